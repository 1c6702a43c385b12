description: An adversary may add up to 0.5 m/s² to each human driver, against one automated car.
extends: ring-smoothing
groups:
  human: {assists: {safe_speed: true}}
  adversary:
    perturbs: {group: human, actions: {acceleration: 0.5}}
    observe: [speed, leader_gap, leader_speed, follower_gap, mean_speed]
    reward: {at_fault: -1e4}  # more than a crash could gain it
training:
  learners:
    rarl: &rarl {protagonist: av, own_reward: 1, rollout: 1000, epochs: 10, batch: 200, noise: 0.4, last_noise: 0.035}
    dmalt: {<<: *rarl, adversaries: 3, low: -30000, high: 0}
