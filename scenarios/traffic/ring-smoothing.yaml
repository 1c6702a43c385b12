description: One automated car damps the waves of 21 human drivers.
extends: ring-waves
warmup: 3000  # the wave forms while the automated car still drives like the others
steps: 6000
control: [av]
groups:
  human: {count: 21}
  av:
    count: 1
    warmup_behaviour: {kind: idm, noise: 0.2}
    behaviour: {kind: follower-stopper, speed: 4.5}
    reward: {mean_speed: 1.0}
training:
  steps: 4e4
  episodes: 1
  evaluations: 5
  changes:
    repeat: 10
    groups:
      av:
        # A crash would waste a warm-up. So SUMO prevents it, and the car pays for that help.
        assists: {safe_speed: true}
        reward:
          pace: {kind: squared, signal: speed, around: 5, weight: -0.3}
          speed_overridden: -10
          jolts: {kind: squared, signal: acceleration, weight: -2}
  learners:
    ppo: &on_policy {rollout: 1200, epochs: 10, batch: 200, gamma: 0.98, trace: 0.9, noise: 0.12}
    mappo: *on_policy
    maddpg: &off_policy {update_every: 2, warmup: 1200, noise: 0.08, gamma: 0.98, lookahead: 5}
    ps-maddpg: *off_policy
