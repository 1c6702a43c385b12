description: Does SOM's guess at a partner's goal come near to being told it?
scenarios: [coins]
overrides: {messages.told: {carries: goal}}
learners:
  true goal: ppo
  som: {overrides: {messages.told: null}}
  no model: {kind: ppo, overrides: {messages.told: null}}
  no model, with history: {kind: ppo, overrides: {messages.told: null, history: 10}}
  no model, with a GRU: {kind: ppo, gru: 32, overrides: {messages.told: null}}
steps: 4e5
seeds: 5
evaluations: 4
validation: {episodes: 500}
test: {episodes: 2000}
quick: {steps: 4e4, seeds: 2, evaluations: 1}
