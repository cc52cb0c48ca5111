# @package objective.loss
_target_: wheatdet.models.losses.MultiBoxLoss
negatives_per_match: 3
