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
headline: [mpg, mean_speed]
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
training:
  steps: 7800
  score: mpg
  episodes: 1
  evaluations: 4
  changes:
    repeat: 2
    state: [speed]
    groups:
      av:
        capacity: 40
        # Never above 0: a car that is paid at every tick learns to block the road and stay.
        reward:
          mean_speed: null
          pace: {kind: squared, signal: speed, around: 14, weight: -0.02}
          jolts: {kind: squared, signal: acceleration, weight: -1}
          speed_overridden: -1
  learners:
    ppo: &on_policy {rollout: 650, batch: 1024, gamma: 0.98, noise: 0.08}
    mappo: *on_policy
    maddpg: &off_policy {batch: 32, update_every: 2, warmup: 650, noise: 0.06, lookahead: 5}
    ps-maddpg: *off_policy
