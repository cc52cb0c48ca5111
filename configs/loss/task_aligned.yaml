# @package objective.loss
_target_: wheatdet.models.losses.TaskAlignedLoss
box_weight: 3.0
