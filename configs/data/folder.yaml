root: null # a data set's folder or label file
format: null # only needed where a folder holds several
head_class: null # only needed where the labels have several classes
classes: [] # give each head one of these classes of the labels
demo: false # draw the synthetic field in root
val_share: 0.15 # for data without a validation split
hold_out: [] # domains to validate on and never train on
folds: null # cross-validate in this many folds, by domain where there are as many
fold: null # the one to score, from 0
extra: {} # more data sets to train on, as +data.extra.NAME={root:PATH,share:0.15}
negatives: [] # folders of pictures without heads
negative_share: 0.06 # of the crops
unlabelled: [] # folders for self-training: the init= model labels them
unlabelled_share: 0.5
scale: 0.5 # images are resized by this for the network
rescale: true # bring heads far from the priors' size to it; a typed data.scale turns this off
gsd_mm: null # mm per pixel of these images; by default what `select` recorded, or a guess from the heads
crops_per_image: 4 # in each epoch
balance: 0.0 # 0 draws every image equally often, and 1 every domain
batch_size: auto
workers: auto
cache_gb: 1.5 # of decoded images, over all workers
