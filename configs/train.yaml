defaults:
  - _self_
  - data: folder
  - model: ssd
  - objective: task_aligned
  - augment: field
  - trainer: auto
  - experiment: null

run_dir: null # default: runs/<date and time>
overwrite: false # replace an earlier run in run_dir
resume: null # a run folder to continue
init: null # "bundled" or a model to start from; it also sets the architecture
seed: 0
plugins: [] # your modules that register a backbone or hold a _target_

# Typed on the command line, either of these replaces both.
epochs: 30
minutes: null

optimizer:
  name: muon # or adamw
  lr: 4.0e-3
  weight_decay: 0.03
  warmup_steps: 100
  average_decay: 0.999 # of the weight average, which is what gets validated and saved
  frozen: [] # parts that do not learn, such as backbone.body.layer1; it makes steps quicker

validation:
  every_epochs: 1
  keep: best # or last: which weights become model.safetensors
  calibrate_on_train: false # too few validation images cannot fix a threshold alone

checkpoint_minutes: 2
compile: false # torch.compile
