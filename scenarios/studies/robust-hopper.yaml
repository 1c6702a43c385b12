description: Does a hopper trained against pushes hold under another mass and friction?
scenarios: [hopper]
learners:
  dmalt: {}
  rarl: {}
  domain randomisation:
    kind: ppo
    overrides: {world.mass: {uniform: [0.7, 1.3]}, world.friction: {uniform: [0.7, 1.3]}}
  none: ppo
overrides: {training.score: agent.return}  # all pick their checkpoint alike
steps: 7e5
seeds: 3
evaluations: 5
validation: {episodes: 4}
test:
  episodes: 5
  grid:
    world.mass: [0.7, 0.85, 1, 1.15, 1.3]
    world.friction: [0.7, 0.85, 1, 1.15, 1.3]
quick:
  steps: 1e4
  seeds: 2
  evaluations: 1
  test: {episodes: 2, grid: {world.mass: [0.7, 1.3], world.friction: [0.7, 1.3]}}
