"""TorchRL collects from a road with inflows, with accelerations and lane changes."""

from torchrl.envs import PettingZooWrapper

import madsim

env = PettingZooWrapper(madsim.parallel_env("merge", fixed=True, overrides={"repeat": 5}))
env.set_seed(0)
rollout = env.rollout(200)
print("steps:", len(rollout))
print("with a car in the slot:", int(rollout["av", "observation"][..., -1].sum()))
env.close()
