description: A four-way junction with lights, at which a fifth of the cars are automated.
world:
  kind: sumo
  network: {kind: intersection, control: lights}
  step: 0.5
steps: 1200
control: [av]
headline: [mean_trip_duration, mpg]
groups:
  human: {behaviour: sumo}
  av:
    share: 0.2
    capacity: 16
    behaviour: idm
    observe: [speed, leader_gap, leader_speed, light_distance, light]
    reward: {speed: 1.0, fuel: -2.0}
