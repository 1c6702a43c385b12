"""TorchRL's PPO trains one policy for all automated cars of a road with inflows."""

import torch
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal
from torchrl.objectives import ClipPPOLoss

import madsim

torch.manual_seed(0)
overrides = {"repeat": 5, "groups.av.act": "acceleration"}
env = PettingZooWrapper(madsim.parallel_env("merge", fixed=True, overrides=overrides))
env.set_seed(0)
size = env.observation_spec["av", "observation"].shape[-1]


def network(outputs, *rest):
    layers = MLP(size, outputs, num_cells=[32, 32])
    return torch.nn.Sequential(torch.nn.LayerNorm(size), layers, *rest)


seen, spread = [("av", "observation")], [("av", "loc"), ("av", "scale")]
actor = ProbabilisticActor(
    TensorDictModule(network(2, NormalParamExtractor()), seen, spread),
    in_keys=spread,
    out_keys=[("av", "action")],
    distribution_class=TanhNormal,
    distribution_kwargs={"low": -4.5, "high": 2.6},
    return_log_prob=True,
)
ppo = ClipPPOLoss(actor, TensorDictModule(network(1), seen, [("av", "value")]), reduction="none")
ppo.set_keys(**{key: ("av", key) for key in ("action", "value", "reward", "done", "terminated")})
adam, before = torch.optim.Adam(ppo.parameters(), 1e-3), None

with torch.no_grad():
    rollout = env.rollout(200, actor)
    ppo.make_value_estimator(gamma=0.95, lmbda=0.9)
    ppo.value_estimator(rollout)
present = rollout["av", "observation"][..., -1]  # the last number says whether a car is there
for _ in range(10):
    losses = ppo(rollout)
    each = (losses["loss_objective"] + losses["loss_critic"]).view_as(present)
    loss = (each * present).sum() / present.sum()
    before = before or loss.item()
    adam.zero_grad()
    loss.backward()
    adam.step()

assert loss < before  # it has learned something from this rollout
print("steps:", len(rollout))
print("with a car in the slot:", int(present.sum()))
env.close()
