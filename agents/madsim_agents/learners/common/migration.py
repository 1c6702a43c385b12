"""Brings a learner's state from an older checkpoint version up to the current one."""

from typing import Any

import torch
from torch import Tensor

from madsim_agents.learners.common.learner import Learner

State = dict[Any, Any]

_RENAMED = {
    "teams": "models",
    "descent": "optimizer",
    "descents": "optimizers",
    "judge_descents": "judge_optimizers",
    "critic_descent": "critic_optimizer",
    "actor_descent": "actor_optimizer",
}


def migrated(state: State, version: int, learner: Learner) -> State:
    """The state of a learner of the user's own is as it was."""
    if version > 1:
        return state
    names = {k.__name__ for k in type(learner).__mro__ if k.__module__.startswith("madsim_agents.")}
    if names & {"PPO", "DDPG", "RIAL", "BC"}:
        state = {_RENAMED.get(key, key): value for key, value in state.items()}
    for name, change in {"PPO": _ppo, "PDDPG": _pddpg, "MADDPG": _maddpg}.items():
        if name in names:
            change(state, learner)
    return state


def _ppo(state: State, learner: Any) -> None:
    """The critic normalised observations itself, and adversaries' noise could be frozen."""
    for name, model in state["models"].items():
        observations = len(model["actor.normaliser.mean"])
        model["states.count"] = model.pop("inputs.count")
        for moment in "mean", "variance":
            model[f"states.{moment}"] = model.pop(f"inputs.{moment}")[observations:]
        moments, size = state["optimizers"][name]["state"][0], len(learner.optimizers[name].vector)
        for moment in "exp_avg", "exp_avg_sq":  # the deviations are a model's first parameters
            moments[moment] = torch.nn.functional.pad(
                moments[moment], (size - len(moments[moment]), 0)
            )


def _pddpg(state: State, learner: Any) -> None:
    for model in *state["models"].values(), *state["targets"].values():
        del model["usable"], model["small"]
        model.pop("rivals", None)


def _maddpg(state: State, learner: Any) -> None:
    """Critics now read parameters' sines and cosines too. Those get weights of 0."""
    for key in "models", "targets":
        state[key] = dict(zip(learner.models, state[key].values()))
    moments, indices, first = state["critic_optimizer"]["state"][0], [], 1
    for group, model in state["models"].items():
        target, rows = state["targets"][group], _rows_from_0_1(learner, group)
        magnitude = (model["rewards.variance"] + model["rewards.mean"].square()).sqrt()
        model["reward_scale"] = target["reward_scale"] = magnitude.where(magnitude > 0, 1.0)
        for name in [name for name in model if name.startswith("critics.")]:
            places = first + torch.arange(model[name].numel()).view_as(model[name])
            first += places.numel()
            if name.endswith(".weights0"):
                places, model[name], target[name] = (
                    torch.cat([each.new_zeros(len(each), 1, each.shape[2]), each], 1)[:, rows]
                    for each in (places, model[name], target[name])
                )
            indices.append(places.flatten())
    for moment in "exp_avg", "exp_avg_sq":
        moments[moment] = torch.nn.functional.pad(moments[moment], (1, 0))[torch.cat(indices)]


def _rows_from_0_1(learner: Any, group: str) -> Tensor:
    """For each input of a group's critics, its old place counted from 1, or 0 if it is new."""
    kept = []
    for name in sorted(learner.models, key=lambda name: name != group):
        role = learner.models[name].actor.role
        new = 2 * role.numbers * role.parameterized
        kept += ([1] * (role.observations + role.width) + [0] * new + [1]) * len(role.slots)
    return torch.tensor(kept).cumsum(0) * torch.tensor(kept)
