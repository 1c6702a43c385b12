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
    reward: {mean_speed: 1, fuel: -1, collided: -1e6}
training:
  steps: 2.3e6
  copies: 192
  episodes: 8
  evaluations: 4
  changes:
    world: {kind: traffic}
    steps: 3000
    window: {start: -1000}
    repeat: 10
    groups:
      av:
        # A crash would waste a warm-up. So the safe speed prevents it, and the car pays for that help.
        assists: {safe_speed: true}
        behaviour: {headway: 0.5}  # FollowerStopper's own gaps are too short for SUMO's safe speed
        observe: [speed, leader_gap, leader_speed, braking_need]
        reward:
          mean_speed: null
          fuel: null
          flow: {kind: scaled, signal: mean_speed, around: 4.5, by: 4}
          pace: {kind: squared, signal: speed, around: 4.6, weight: -1}
          jolts: {kind: squared, signal: acceleration, weight: -3}
          speed_shortfall: -1000
  learners:
    # Much noise at first takes the car into the danger that it must learn to brake out of.
    # The copies meet the wave together, so a rollout is a whole episode of each: in shorter ones
    # the car would forget the wave while the road is calm.
    ppo: &on_policy
      {hidden: [32, 32], lr: 3e-3, rollout: 57600, epochs: 5, batch: 1200, noise: 0.3, last_noise: 0.05}
    mappo: *on_policy
    maddpg: &off_policy
      {lr: 3e-3, actor_lr: 1e-3, batch: 256, update_every: 192, warmup: 57600, replay: 6e5,
       lookahead: 1, tau: 0.05, noise: 0.2, restraint: 0.01, settling: 1}
    ps-maddpg: *off_policy
