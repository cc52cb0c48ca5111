# A synthetic field that wheatdet draws itself.
defaults: [folder]

root: data/demo
demo: true
crops_per_image: 2
