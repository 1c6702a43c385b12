description: One car learns to keep to the road, to lap fast, and then to pass slower cars.
world: {kind: torcs, track: g-track-1, laps: 3}
steps: 1500
control: [racer]
groups:
  racer:
    start: {distance: 0, position_spread: 0.4, speed: 10}
    end: [damaged, off_track, backwards, stalled]
  traffic:
    count: 6
    races: false
    behaviour: {kind: constant-speed, speed: 15}
    start: {distance: 80, spacing: 80, spread: 25, position: 0.3, position_spread: 0.2, alternate: true, speed: 15}
learner: curriculum
training:
  steps: 2e5
  copies: 16
  episodes: 8
  evaluations: 1
  changes:
    repeat: 10
    groups:
      racer:
        act: [target_position, target_speed]
        observe: [speed, lateral_speed, yaw_rate, angle, track_position, curvatures, cars_ahead]
  learners:
    curriculum:
      {update_every: 8, warmup: 2000, gamma: 0.97, lookahead: 3, epsilon_updates: 500, averaging: 500, period: 2500, settling: 1}
    ppo-curriculum: {gamma: 0.98, trace: 0.9, noise: 0.3, period: 200}
  tasks:  # the last two bests are the metres that `racer` covers
    cruise:
      best: 1500
      overrides:
        groups.traffic.count: 0
        groups.racer.start: {distance: 0, spread: 1000, speed: 10}
        groups.racer.reward: [{kind: capped, signal: track_speed, at: 15}]
    race:
      best: 1157
      overrides:
        groups.traffic.count: 0
        groups.racer.reward: progress
    overtake:
      best: 945
      overrides: {groups.racer.reward: progress}
