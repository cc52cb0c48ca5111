defaults: [ssd]

second_stage:
  pool_size: 4
  channels: 192
