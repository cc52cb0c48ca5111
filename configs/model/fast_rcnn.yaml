defaults: [ssd]

second_stage:
  pool_size: 6
  channels: 192
  detail: 32 # channels of the finer map that it pools; 0 pools the first stage's
