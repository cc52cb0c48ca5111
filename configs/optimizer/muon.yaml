# Any other key is an argument of the optimiser, such as optimizer.momentum.
name: muon
lr: 4.0e-3
weight_decay: 0.03
warmup_steps: 100
average_decay: 0.999 # of the EMA, which is what gets validated and saved
frozen: [] # parts that do not learn, such as backbone.body.layer1; it makes steps quicker
