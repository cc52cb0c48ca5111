_target_: wheatdet.models.schedules.Linear
final: 0.01
