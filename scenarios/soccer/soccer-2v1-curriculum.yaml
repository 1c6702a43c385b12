description: Two attackers learn to beat the expert keeper, after a naive one and shots from close by.
extends: soccer-2v1
learner: ppo-curriculum
training:
  steps: 7e6
  copies: 512
  episodes: 500
  evaluations: 1
  score: goal_rate
  changes:
    groups:
      offense: {reward: {move_to_ball: 1, first_touch: 0.2, ball_to_goal: 2, goal: 5}}
  learners:
    ppo-curriculum:
      {embedding: none, period: 2000, rehearsal: 0.3, hidden: [128, 128], lr: 1.5e-3, rollout: 16384, epochs: 2, batch: 2048, gamma: 0.98, trace: 0.85, noise: 0.25}
  tasks:
    naive:
      best: 0.8
      metric: goal_rate
      overrides: {groups.defense.behaviour: naive-keeper, steps: 200}
    finish:
      best: 0.7
      metric: goal_rate
      overrides: {world.ball_x: [0.3, 0.8], world.ball_y: [-0.6, 0.6], world.on_ball: 0, steps: 150}
    match: {best: 1, metric: goal_rate}
