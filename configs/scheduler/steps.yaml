_target_: wheatdet.models.schedules.Steps
at: [0.7, 0.9] # fractions of the run
factor: 0.1
