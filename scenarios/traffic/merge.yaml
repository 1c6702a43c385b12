description: A ramp feeds a busy two-lane highway, on which a tenth of the cars are automated.
world:
  kind: sumo
  network: {kind: merge, lanes: 2, inflow: 1200, ramp_inflow: 300, arrivals: poisson}
  step: 0.2
steps: 3000
control: [av]
headline: [mean_speed, arrived]
groups:
  human:
    behaviour: [{kind: idm, noise: 0.2}, sumo]
  av:
    share: 0.1
    capacity: 16
    behaviour: [idm, mobil]
    act: [acceleration, lane_change]
    observe: [speed, lane, leader_gap, leader_speed, can_change_left, can_change_right]
    reward:  # every tick costs, so leave soon and smoothly, and let the others in
      alive: -1
      mean_speed: 0.02
      waiting: {kind: "madsim_agents.terms:backlog_share", weight: -0.1}
      jolts: {kind: squared, signal: acceleration, weight: -1}
      ripple: {kind: squared, signal: jerk, weight: -0.08}
      speed_shortfall: -1
      collided: -1e5
      removed: -1e5
training:
  changes: {world: {kind: traffic}}
