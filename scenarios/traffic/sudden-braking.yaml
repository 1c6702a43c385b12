description: The car ahead makes an emergency stop, at any moment. Can a driver with a slow foot stop in time?
world:
  kind: sumo
  network: {kind: highway, length: 600, lanes: 1, inflow: 0}
  assists: {safe_speed: false}
  max_deceleration: 8
steps: 200
control: [av]
metrics:
  least_gap: {kind: leader_gap, reduce: min}
headline: [collisions, av.least_gap]
groups:
  leader:
    count: 1
    start: {distance: 60, speed: 25}
    behaviour: {kind: braking, at: {uniform: [2, 8]}, dip: 25, deceleration: {uniform: [5, 8]}, pause: 20}
  av:
    count: 1
    start: {distance: {uniform: [20, 35]}, speed: 25}
    behaviour: idm
    delay: 5
    reward: {speed: 0.01, fuel: -0.02, collided: -100}
training:
  steps: 2e5
  copies: 10
  episodes: 20
  changes:
    world: {kind: traffic}
    repeat: 2
    groups:
      av:
        observe: [speed, leader_gap, leader_speed, braking_need]
        reward: {speed: 0.02, braking_need: -0.02}  # a larger fine would pay it to stop at once
  learners:
    ppo: &ppo {rollout: 1000, epochs: 10, lr: 2e-3, gamma: 0.97, noise: 0.3}
    gail: &gail {<<: *ppo, judge_lr: 1e-3}
    rail: *gail
