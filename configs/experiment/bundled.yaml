# @package _global_
# The model that ships with wheatdet. docs/model-card.md has the commands.
epochs: null
minutes: 58
trainer: {accelerator: cpu, devices: 2}
data: {batch_size: 6}
augment: {zoom: [0.6, 1.45]}
optimizer: {lr: 3.0e-3, weight_decay: 0.05}
validation: {every_epochs: 5}
