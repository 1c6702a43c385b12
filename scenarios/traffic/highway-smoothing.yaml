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
    reward:  # every tick costs, so leave soon and smoothly, and let the others in
      alive: -1
      mean_speed: 0.02
      waiting: {kind: "madsim_agents.terms:backlog_share", weight: -0.1}
      pace: {kind: squared, signal: speed, around: 14, weight: -0.1}
      jolts: {kind: squared, signal: acceleration, weight: -0.5}
      speed_shortfall: -1
      collided: -1e5
      removed: -1e5
  aggressive:
    share: 0
    behaviour: [*human, aggressive]
training:
  steps: 7.8e4
  copies: 4
  episodes: 2
  evaluations: 4
  changes:
    world: {kind: traffic}
    repeat: 2
    state: [speed]
    groups: {av: {capacity: 40}}
  learners:
    ppo: &on_policy {rollout: 2600, batch: 2048, gamma: 0.98, noise: 0.08}
    mappo: *on_policy
    maddpg: &off_policy {batch: 32, update_every: 24, warmup: 2600, noise: 0.06, lookahead: 5}
    ps-maddpg: *off_policy
