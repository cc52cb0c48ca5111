# Several priors on several levels, as in the original SSD.
defaults: [ssd]

levels:
  - {stride: 8, min_sizes: [20], max_sizes: [36], aspect_ratios: [2]}
  - {stride: 16, min_sizes: [36], max_sizes: [64], aspect_ratios: [2, 3]}
  - {stride: 32, min_sizes: [64], max_sizes: [120], aspect_ratios: [2]}
