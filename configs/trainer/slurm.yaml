# One task for each GPU, started by srun.
defaults: [auto]

accelerator: gpu
devices: ${oc.decode:${oc.env:SLURM_NTASKS_PER_NODE,1}}
num_nodes: ${oc.decode:${oc.env:SLURM_NNODES,1}}
enable_progress_bar: false
