defaults:
  - _self_
  - data: folder
  - model: ssd
  - matcher: task_aligned
  - loss: task_aligned
  - augment: field
  - optimizer: muon
  - scheduler: cosine
  - callbacks: default
  - logger: tensorboard
  - trainer: auto
  - experiment: null

run_dir: null # default: hydra.run.dir or hydra.sweep.dir, which are runs/<date and time>
overwrite: false # replace an earlier run in run_dir
resume: null # a run folder to continue
init: null # "bundled" or a model to start from; it also sets the architecture
teacher: null # a model to imitate, beside learning from the labels
seed: 0
plugins: [] # your modules that register a backbone or hold a _target_

# Typed, or in a config of your own, either of these replaces both.
epochs: 30
minutes: null

validation:
  every_epochs: 1
  keep: best # or last: which weights become model.safetensors
  calibrate_on_train: false # too few validation images cannot fix a threshold alone

distillation: # with a teacher
  weight: 1.5 # of its scores and boxes, against the labels'
  feature_weight: 7.5
  views: 0.5 # the share of steps in which it sees the crops flipped or transposed

checkpoint_minutes: 2
compile: false # torch.compile
pack: true # add the quick graph for CPUs to the finished model
