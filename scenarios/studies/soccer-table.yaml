description: P-DDPG in the games of Naik (2018), whose rates are over all training episodes.
scenarios:
  1v0: soccer-1v0
  2v0 independent: soccer-2v0
  2v0 shared replay: {scenario: soccer-2v0, overrides: {learner.sharing: replay}}
  2v0 shared layers: {scenario: soccer-2v0, overrides: {learner.sharing: layers}}
  1v1 expert keeper: soccer-1v1
  1v1 naive keeper: {scenario: soccer-1v1, seats: {defense: naive-keeper}}
  1v1 learning keeper: {scenario: soccer-1v1, control: [offense, defense]}
  2v1 independent: soccer-2v1
  2v1 shared replay: {scenario: soccer-2v1, overrides: {learner.sharing: replay}}
learners: [pddpg]
steps: 5e6
seeds: 3
overrides: {training.tally: true}
metric: goal_rate
metrics: [frames_per_goal, training.goal_rate, training.frames_per_goal]
validation: {episodes: 200}
test: {episodes: 2000}
quick:
  steps: 3e4
  seeds: 2
  evaluations: 2
  validation: {episodes: 8}
  test: {episodes: 32}
