# For a GPU. Use it with optimizer=adamw optimizer.lr=1e-4.
defaults: [ssd]

backbone: vit_small_patch14_reg4_dinov2.lvd142m
