description: Does RAIL have a lighter tail than GAIL? The expert is PPO, or the scripted racer.
scenarios:
  reacher: {expert: ppo}
  hopper: {expert: ppo}
  race-solo:
    expert: scripted
    overrides: {steps: 1500, groups.racer.start: {spread: 500, position_spread: 0.5}}
learners: [ppo, bc, gail, rail]
steps: {all: 7e5, reacher: 2e5, race-solo: 1e5}
seeds: 3
evaluations: 4
validation: {episodes: {all: 8, reacher: 50}}
test: {episodes: {all: 170, reacher: 500}}
baselines: false
behaviours: [scripted]
quick:
  scenarios:
    hopper: null
    race-solo: {overrides: {steps: 300}}
  learners: {bc: {episodes: 4}, gail: {episodes: 4}, rail: {episodes: 4}}
  steps: {reacher: 1e4, race-solo: 2000}
  seeds: 2
  evaluations: 1
  validation: {episodes: 4}
  test: {episodes: 20}
