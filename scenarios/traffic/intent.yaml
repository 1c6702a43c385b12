description: Two cars reach a crossroads together, and neither knows which way the other will turn.
world:
  kind: sumo
  network: {kind: intersection, control: priority, arm: 50, inflow: 0, speed_limit: 10}
  step: 0.25
  assists: {safe_speed: false}
steps: 80
messages:
  other: {carries: [x, y, speed, action_acceleration]}
control: [car]
headline: [mean_trip_duration, collisions]
groups:
  car:
    count: 2
    start:
      - {route: {choice: [wn, we, ws]}, distance: {uniform: [14, 20]}, speed: 8}
      - {route: {choice: [sw, sn, se]}, distance: {uniform: [14, 20]}, speed: 8}
    behaviour: {kind: giving-way, acceleration: 2, deceleration: 3}
    observe: [x, y, speed, turn]
    reward: {alive: -0.25, fuel: -0.05, collided: -30}
training:
  steps: 2e4
  copies: 1  # rial and dial unroll every copy for one update, so more would mean fewer updates
  episodes: 12
  changes:
    world: {kind: traffic}
    steps: 48
    repeat: 2
    groups: {car: {reward: {speed: 0.06}}}  # pay for distance, or a learner waits for ever
  learners:
    ppo: &on_policy {rollout: 480, epochs: 8, batch: 128, gamma: 0.95, noise: 0.5}
    mappo: *on_policy
    som: {<<: *on_policy, goal: turn}
    rial: &recurrent {unroll: 48, lr: 3e-3, gamma: 0.95}
    dial: *recurrent
    maddpg: &off_policy {batch: 128, update_every: 6, gamma: 0.95, warmup: 1000}
    ps-maddpg: *off_policy
