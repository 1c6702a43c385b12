description: What the soccer curriculum owes to its embedding, its order and its easier tasks.
scenarios: [soccer-curriculum]
learners:
  weight embedding: curriculum
  state embedding: {kind: curriculum, embedding: state}
  size 128: {kind: curriculum, embedding_size: 128}
  no embedding: {kind: curriculum, embedding: none}
  no ordering: {kind: curriculum, ordering: random}
  goals alone: pddpg
steps: 3.8e6
seeds: 3
evaluations: 6
metric: goal_rate
metrics: ["task:go-to-ball", "task:dribble", "task:shoot"]
validation: {episodes: 200}
test: {episodes: 2000}
quick:
  steps: 6e4
  seeds: 2
  evaluations: 2
  overrides: {training.episodes: 8}
  validation: {episodes: 8}
  test: {episodes: 32}
