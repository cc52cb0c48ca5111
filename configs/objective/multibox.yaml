matcher:
  _target_: wheatdet.models.matchers.IouMatcher
  threshold: 0.5
loss:
  _target_: wheatdet.models.losses.MultiBoxLoss
  negatives_per_match: 3
