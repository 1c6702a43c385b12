description: A share of automated cars calms a crowded three-lane highway of sluggish drivers.
world:
  kind: sumo
  network: {kind: highway, length: 1800, lanes: 3, inflow: 2160, entry_speed: 20}
  step: 0.5
  ballistic: true
  vehicle: {model: IDM}
  collisions: continue
steps: 1300
window: {start: -600}
control: [av]
groups:
  human:
    behaviour:
      - &human {kind: idm, acceleration: 0.3, deceleration: 2, noise: 0.354}
      - {kind: sumo, speed_gain: 0.1, keep_right: 0}
    capacity: 512
  av:
    share: 0.1
    behaviour: {kind: follower-stopper, speed: 12}
    reward: {mean_speed: 1.0}
  aggressive:
    share: 0
    behaviour: [*human, aggressive]
