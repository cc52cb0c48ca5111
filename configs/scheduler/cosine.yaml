_target_: wheatdet.models.schedules.Cosine
final: 0.01 # of the rate, at the end
