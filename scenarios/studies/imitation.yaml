description: Does RAIL have a lighter tail than GAIL? The expert is PPO, or the scripted driver.
scenarios:
  reacher: {expert: ppo}
  hopper: {expert: ppo}
  sudden-braking: {expert: scripted, metrics: [collisions], overrides: {training.copies: 1}}
learners: [ppo, bc, gail, rail]
steps: {all: 7e5, reacher: 2e5, sudden-braking: 5e4}
seeds: 3
evaluations: 4
validation: {episodes: {all: 4, reacher: 50, sudden-braking: 20}}
test: {episodes: {all: 170, reacher: 500}}
baselines: false
behaviours: [scripted]
quick:
  scenarios:
    hopper: null
  learners: {bc: {episodes: 4}, gail: {episodes: 4}, rail: {episodes: 4}}
  steps: {reacher: 1e4, sudden-braking: 2000}
  seeds: 2
  evaluations: 1
  validation: {episodes: 4}
  test: {episodes: 20}
