# Every GPU of this machine.
defaults: [auto]

accelerator: gpu
devices: -1
