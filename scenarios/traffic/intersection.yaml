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
    reward:  # every tick costs, so leave soon and smoothly, and let the others in
      alive: -1
      mean_speed: 0.02
      waiting: {kind: "madsim_agents.terms:backlog_share", weight: -0.2}
      jolts: {kind: squared, signal: acceleration, weight: -1}
      ripple: {kind: squared, signal: jerk, weight: -0.1}
      speed_shortfall: -1
      collided: -1e5
      removed: -1e5
training:
  changes: {world: {kind: traffic}}
