description: An adversary may add up to 0.5 m/s² to each human driver, against one automated car.
extends: ring-smoothing
control: [adversary]
headline: [mpg, mean_speed]
groups:
  human: {reward: speed}  # a fine here would pay the adversary for crashes
  adversary:
    perturbs: {group: human, actions: {acceleration: 0.5}}
    observe: [speed, leader_gap, leader_speed, follower_gap, mean_speed]
    reward: {at_fault: -1e4}  # more than a crash could gain it
learner: rarl
training:
  steps: 9e3
  copies: 3
  evaluations: 1
  episodes: 5
  changes: {warmup: 200, steps: 1000, groups: {av: {assists: null, behaviour: {headway: 0}}}}
  learners:
    ppo: {rollout: 900, batch: 200}  # ring-smoothing's are for many more copies
    rarl: &rarl
      protagonist: human  # whose return is the traffic's speed, at which fuel goes furthest
      own_reward: 1
      adversary_gamma: 0  # one driver in 21 does less than a critic errs, so it learns best without one
      adversary_lr: 2e-3
      adversary_noise: 0.6
      rollout: 150
      epochs: 4
      batch: 512
    dmalt: {<<: *rarl, adversaries: 3, low: 1400, high: 4400}
