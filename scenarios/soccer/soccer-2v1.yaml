description: Two attackers against an expert keeper.
extends: soccer-1v1
groups:
  offense: {count: 2}
training:
  steps: 3e6
  changes_for:  # easier starts, from which a goal can be found by chance
    ppo: &at_the_ball {world: {on_ball: {choice: [0, 0, null]}}}
    mappo: *at_the_ball
    maddpg: &nearer
      world: {on_ball: {choice: [0, 0, null]}, ball_x: [0, 0.8]}
      training: {steps: 1e7, evaluations: 10}
    ps-maddpg: *nearer
    qmix: {training: {steps: 1.5e6}}
