description: Three automated cars, evenly spread, damp the waves of 19 human drivers.
extends: ring-smoothing
groups:
  human: {count: 19}
  av: {count: 3}
training: {steps: 3e4, episodes: 2, evaluations: 4}
