_target_: wheatdet.models.schedules.Steps
