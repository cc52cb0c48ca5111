_target_: wheatdet.data.augment.FieldAugment
size: 256 # of the square crop, in network pixels
zoom: [0.65, 1.5]
wide_zoom_share: 0.1
colour: 1.0 # strength of exposure, gamma, hue and saturation changes
degrade_share: 0.2 # blur, low resolution, compression or sharpening
poor_share: 0.08 # very dark, burnt out or out of focus
shake_share: 0.0 # blurred along one direction, as a frame of a video is
clutter_share: 0.02 # drawn pictures without wheat
dense_share: 0.35 # two crops grown into each other, for a denser stand
transforms: [] # applied last, as [{_target_:albumentations.NAME,p:0.5},...]
