description: One attacker must find the ball and score in an empty goal.
world: soccer
steps: 500
control: [offense]
headline: [goal_rate, frames_per_goal]
groups:
  offense:
    count: 1
    behaviour: attacker
    reward:  # the world's, and a cost of time, or it would pay to walk the ball in
      - move_to_ball
      - first_touch
      - {kind: ball_to_goal, weight: 3}
      - {kind: goal, weight: 5}
      - {kind: alive, weight: -0.01}
training:
  steps: 2e6
  copies: 256
  episodes: 200
  evaluations: 4
  changes: {groups: {offense: {reward: null}}}  # the published reward; a discount is the cost of time
  changes_for:
    ppo: &wide {training: {copies: 1024}}
    mappo: *wide
    pddpg: {training: {steps: 8e5}}
    qmix: {groups: {offense: {act: [skill]}}}
  learners:  # a learner that may tackle moves the ball that way, which costs 9 cycles each time
    ppo: &on_policy
      {shunned: [2], lr: 4e-3, beta2: 0.99, rollout: 8192, epochs: 1, batch: 1024, gamma: 0.98, trace: 0.85,
       noise: 0.3}
    mappo: *on_policy
    maddpg: &maddpg
      {shunned: [2], hidden: [128, 64], lr: 1.5e-3, actor_lr: 6e-4, actor_delay: 2, tau: 0.04, gamma: 0.985,
       gradient_limit: 10, update_every: 128, warmup: 20000, averaging: 1000, epsilon: 0.1,
       epsilon_updates: 2000, noise: 0.3, noise_chance: 0.2, trying: 0.05}
    ps-maddpg: *maddpg
    pddpg: {shunned: [2]}
    pddpg-published: {shunned: [2]}
    qmix: {update_every: 128, gamma: 0.99}
