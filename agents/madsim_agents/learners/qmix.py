"""QMIX (Rashid et al. 2018), and VDN (Sunehag et al. 2017) as a setting."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from madsim.errors import UsageError
from madsim_agents.actors.layouts import Layout
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.encoders import Encoder, normaliser_for
from madsim_agents.learners.common.factory import NetworkFactory
from madsim_agents.learners.common.learner import Figures, Idle, about
from madsim_agents.learners.common.networks import Layers, Normaliser, mean_over
from madsim_agents.learners.common.off_policy import (
    Batch,
    OffPolicy,
    encoded,
    falling_epsilon,
    perceive,
)
from madsim_agents.learners.common.optimizers import ClippedAdam, soft_update
from madsim_agents.learners.common.replay import Replay


class QMIX(OffPolicy, NetworkFactory):
    """Q-learning of each group's mean reward, by a monotonic mix of its agents' own values."""

    shares_networks: ClassVar[bool] = True

    mixer: Annotated[
        Literal["qmix", "vdn"],
        Field(description="`qmix` weighs the values by the global state, and `vdn` adds them."),
    ] = "qmix"
    mixer_width: Annotated[int, about("Of the mixing network's hidden layer.", 1, 4096)] = 32
    epsilon: Annotated[float, about("The chance of a random option, in the end.", 0, 1)] = 0.05
    epsilon_updates: Annotated[int, about("It falls from 1 over so many.", 1)] = 3000
    gradient_limit = 10.0

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        for group, role in arena.roles.items():
            if numbers := [name for name, action in role.actions.items() if not action.discrete]:
                told = f"qmix takes only discrete actions, and {group} has {', '.join(numbers)}"
                raise UsageError(f"{told}; name others in groups.{group}.act")
        self.models = {
            group: TeamValue(self, role, arena.state_layout).to(arena.device)
            for group, role in arena.roles.items()
        }
        self.targets = {
            g: deepcopy(model).requires_grad_(False) for g, model in self.models.items()
        }
        self.actors = {group: model.actor for group, model in self.models.items()}
        self.optimizer = ClippedAdam(list(self.models.values()), self.lr, self.gradient_limit)
        self.update_targets = soft_update(self.targets.values(), self.models.values())

    def reads_sets(self, arena: Arena) -> bool:
        return self.mixer == "qmix" or super().reads_sets(arena)

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        if self.mixer == "vdn":
            yield "mixer_width", "mixer is `vdn`"
        if self.epsilon == 1:
            yield "epsilon_updates", "epsilon is 1"

    def play(self, arena: Arena, memory: Replay, warm: bool) -> dict[str, Transition]:
        if not arena.steps:  # the actors may have come from a checkpoint
            self.update_targets(1)
        epsilon = falling_epsilon(self.epsilon, self.updates, self.epsilon_updates)
        actions, extras = {}, {"state": arena.states()[1]} if self.mixer == "qmix" else {}
        for group, model in self.models.items():
            values = model.actor.raw(perceive(arena, group, model.actor, extras))
            values = values.where(
                torch.rand_like(values[..., :1]) >= epsilon, torch.rand_like(values)
            )
            actions[group] = model.actor.role.best(values, arena.views[group].allowed)
        steps = arena.step(actions)
        extras |= {"next_state": arena.states()[0]} if self.mixer == "qmix" else {}
        memory.add(steps, arena.ended, extras)
        return steps

    def settle(self, arena: Arena, transitions: dict[str, Transition]) -> None:
        for group, step in transitions.items():
            model = self.models[group]
            model.actor.normaliser.show(step.observations[step.alive])
            model.rewards.show(team_rewards(step)[step.alive.any(-1), None])
            if model.mixer:
                model.mixer.states.show(arena.states()[0])

    def study(self, memory: Replay) -> Figures:
        sample = memory.sample(self.batch, self.gamma, self.lookahead, length=self.sequence_length)
        errors = [
            self.error(group, encoded(sample, group, model.actor), sample.extras)
            for group, model in self.models.items()
        ]
        self.optimizer.step(error := torch.stack(errors).sum(), self.pace)
        self.update_targets(self.tau)
        return {"value_error": error.detach()}

    def error(self, group: str, batch: Batch, extras: Mapping[str, Tensor]) -> Tensor:
        """y = r + γ Q'(s', a'), where the learning network picks a': double Q-learning."""
        model, target, steps = self.models[group], self.targets[group], batch.steps
        now, then = (
            model.mixer.states(extras[key]) if model.mixer else None
            for key in ("state", "next_state")
        )
        with torch.no_grad():
            best = model.actor.role.best(model.actor.raw(batch.next_features), steps.next_allowed)
            future = target(batch.next_features, best, steps.next_alive, then)
            rewards = team_rewards(steps) / model.rewards.magnitude.clamp(min=1)
            wanted = rewards + batch.discounts[:, 0] * steps.next_alive.any(-1) * future
        values = model(batch.features, steps.actions, steps.alive, now)
        return mean_over((values - wanted).square(), steps.alive.any(-1))


def team_rewards(steps: Transition) -> Tensor:
    return (steps.rewards * steps.alive).sum(-1) / steps.alive.sum(-1).clamp(min=1)


class TeamValue(nn.Module):
    """One group's value of a joint action. The actor's outputs are an agent's own Q-values."""

    def __init__(self, settings: QMIX, role: Role, state: Layout) -> None:
        super().__init__()
        self.actor, self.rewards = settings.make_actor(role), Normaliser(1)
        self.mixer = Mixer(settings, len(role.slots), state) if settings.mixer == "qmix" else None

    def forward(
        self, features: Tensor, actions: Tensor, alive: Tensor, states: Tensor | None
    ) -> Tensor:
        own = (self.actor.raw(features) * actions).sum(-1) * alive
        return self.mixer(own, states) if self.mixer else own.sum(-1)


class Mixer(nn.Module):
    """Two layers whose weights come from the global state, and are never negative.

    So the team's best joint action is each agent's own best.
    """

    def __init__(self, settings: QMIX, slots: int, state: Layout) -> None:
        super().__init__()
        self.states = normaliser_for(state, settings.attention)
        self.encoder, width = Encoder(state, settings.attention), settings.mixer_width
        self.sizes = [slots * width, width, width, 1]
        self.hypernetwork = Layers([self.encoder.size, 2 * width, sum(self.sizes)], last_gain=0.5)

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        """From [row, slot] of the agents' values and the normalised states, to [row]."""
        first, bias, second, last = torch.split(
            self.hypernetwork(self.encoder(states)), self.sizes, -1
        )
        hidden = bias + (values[..., None] * first.abs().view(*values.shape, -1)).sum(1)
        return (nn.functional.elu(hidden) * second.abs()).sum(-1) + last[:, 0]
