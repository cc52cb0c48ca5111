# @package objective.matcher
_target_: wheatdet.models.matchers.TaskAlignedMatcher
top_k: 7
score_power: 0.5
iou_power: 4.0
