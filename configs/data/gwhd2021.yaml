# The official splits, where `wheatdet data download gwhd2021` puts them.
defaults: [folder]

root: data/gwhd_2021
rescale: false
