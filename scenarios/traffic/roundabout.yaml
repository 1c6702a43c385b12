description: A third of the cars that find their gap in a roundabout are automated.
world:
  kind: sumo
  network: {kind: roundabout, arm: 80, inflow: 330}
  step: 0.5
steps: 600
control: [av]
headline: [arrived, mean_trip_duration]
groups:
  human: {behaviour: sumo}
  av:
    share: 0.3
    capacity: 32
    behaviour: {kind: idm, acceleration: 2}
    observe: [speed, leader_gap, leader_speed, lane_end_distance, x, y]
    reward:  # every tick costs, so leave soon and smoothly, and let the others in
      alive: -1
      mean_speed: 0.02
      waiting: {kind: "madsim_agents.terms:backlog_share", weight: -0.3}
      jolts: {kind: squared, signal: acceleration, weight: -0.2}
      ripple: {kind: squared, signal: jerk, weight: -0.1}
      speed_shortfall: -0.5
      collided: -1e5
      removed: -1e5
training:
  changes: {world: {kind: traffic}}
