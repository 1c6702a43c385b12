description: The same in three larger MuJoCo tasks, with Hopper's settings.
extends: imitation
scenarios:
  reacher: null
  hopper: null
  sudden-braking: null
  half-cheetah: {scenario: hopper, overrides: {world.env: HalfCheetah-v5}}
  walker: {scenario: hopper, overrides: {world.env: Walker2d-v5}}
  humanoid: {scenario: hopper, overrides: {world.env: Humanoid-v5}}
expert: ppo
steps: 1e7
quick:
  scenarios: null
  steps: 3000
  overrides: {steps: 50}
