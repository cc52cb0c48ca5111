# @package objective.loss
# No arguments to remove: give objective.loss._target_ and your own.
_target_: null
