description: Three busy lanes become two. When should automated cars leave the one that ends?
world:
  kind: sumo
  network: {kind: lane-drop, before: 400, after: 200, inflow: 1300, arrivals: poisson}
  step: 0.5
steps: 600
control: [av]
headline: [arrived, mean_trip_duration]
groups:
  human: {behaviour: sumo}
  av:
    share: 0.25
    capacity: 32
    behaviour: [idm, sumo]
    act: [acceleration, lane_change]
    observe: [speed, lane, lane_drop_distance, leader_gap, leader_speed, can_change_left, can_change_right]
    reward:  # every tick costs, so leave soon and smoothly, and let the others in
      alive: -1
      mean_speed: 0.02
      waiting: {kind: "madsim_agents.terms:backlog_share", weight: -0.25}
      jolts: {kind: squared, signal: acceleration, weight: -1}
      ripple: {kind: squared, signal: jerk, weight: -0.5}
      speed_shortfall: -1
      collided: -1e5
      removed: -1e5
training:
  changes: {world: {kind: traffic}}
