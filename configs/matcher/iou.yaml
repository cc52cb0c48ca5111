# @package objective.matcher
_target_: wheatdet.models.matchers.IouMatcher
threshold: 0.5
