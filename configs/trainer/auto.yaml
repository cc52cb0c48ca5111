# Other arguments of Lightning's Trainer can be given too; docs/training.md lists the exceptions.
accelerator: auto
devices: 1
num_nodes: 1
precision: auto
accumulate_grad_batches: 1
gradient_clip_val: 10.0
log_every_n_steps: 20
