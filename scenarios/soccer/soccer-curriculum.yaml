description: One attacker learns to go to the ball, to dribble, and then to score for goals alone.
extends: soccer-1v0
groups:
  offense: {reward: {goal: 5}}
learner: curriculum
training:
  steps: 3.5e6
  copies: 128
  episodes: 200
  evaluations: 1
  changes: {steps: 300}
  tasks:  # the first two bests come from the mean distances at the start: 0.452 and 1.156, in units of 43 m
    go-to-ball:
      best: 0.452
      overrides: {groups.offense.reward: move_to_ball, end: kickable}
    dribble:
      best: 3.468
      overrides:
        groups.offense.reward: {ball_to_goal: 3}
        world.on_ball: 0
        end: {kind: above, signal: ball_x, value: 50}
    shoot:
      best: 5
