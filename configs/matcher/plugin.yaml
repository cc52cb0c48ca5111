# @package objective.matcher
# No arguments to remove: give objective.matcher._target_ and your own.
_target_: null
