"""DDPG for parameterized actions (Hausknecht and Stone 2016), alone or in a team."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.learner import Hidden, Idle, about
from madsim_agents.learners.common.networks import mean_over
from madsim_agents.learners.common.off_policy import Batch
from madsim_agents.learners.common.parameterized import (
    ascent_by_option,
    inverting_loss,
    masked,
    played,
    played_size,
)
from madsim_agents.learners.common.replay import Replay, Sample
from madsim_agents.learners.ddpg import DDPG, ActorAndCritics

_LEAK = 0.01


class PDDPG(DDPG):
    """Each slot has an actor of scores and numbers, and a critic of its own."""

    if TYPE_CHECKING:
        models: Mapping[str, OutputsModel]
        targets: Mapping[str, OutputsModel]

    # The played actor is an average, and a plain return would favour its slower, earlier self.
    last_is_best: ClassVar[bool] = True
    momentum: ClassVar[float] = 0.95

    sharing: Annotated[
        Literal["none", "layers", "replay"],
        Field(description="Among a group's slots: `none`, lower `layers`, or the `replay` memory."),
    ] = "none"
    shared_layers: Annotated[int, about("How many `layers` means.", 1, 100)] = 1
    critic: Annotated[
        Literal["played", "outputs"],
        Field(description="It reads the action that is `played`, or all the actor's `outputs`."),
    ] = "played"
    layer_norm: Annotated[bool, Field(description="In the critic's hidden layers.")] = False
    monte_carlo: Annotated[float, about("β, the real return's share of a target.", 0, 1)] = 0.05
    first_weights: Annotated[float, about("Their deviation; 0 fits it to each layer.")] = 0.0
    hidden: Hidden = (128, 64)
    lr, actor_lr, gamma, tau = 1.5e-3, 4e-4, 0.985, 0.025
    update_every, replay, warmup, lookahead, gradient_limit = 64, 500_000, 20_000, 1, 10.0

    def make_models(self, arena: Arena) -> dict[str, ActorAndCritics]:
        kind = PlayedModel if self.critic == "played" else OutputsModel
        return {group: kind(self, role) for group, role in arena.roles.items()}

    def scales_only_down(self, role: Role) -> bool:
        return True

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        if self.sharing != "none" and all(len(role.slots) == 1 for role in arena.roles.values()):
            yield "sharing", "no group that learns has more than one agent"
        if self.sharing != "layers":
            yield "shared_layers", "sharing is not `layers`"
        if self.shared_layers > len(self.hidden):
            yield "shared_layers", f"hidden has only {len(self.hidden)} layers"

    def play(self, arena: Arena, memory: Replay, warm: bool) -> dict[str, Transition]:
        steps = super().play(arena, memory, warm)
        for group, step in steps.items() if self.monte_carlo else ():
            memory.add_returns(group, step, self.gamma, partial(self.cut_off, group, step, memory))
        return steps

    def cut_off(self, group: str, step: Transition, memory: Replay) -> Tensor:
        """The worth of what a time limit has just cut off."""
        kept = memory.newest(f"{group}.next_memory") if self.gru else None
        features = self.models[group].actor.features(step.next_observations, kept)
        return self.future(group, step, features)

    def batches(self, sample: Sample) -> dict[str, Batch]:
        batches = super().batches(sample)
        return (
            {g: dealt(each) for g, each in batches.items()} if self.sharing == "replay" else batches
        )

    def critic_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        errors = []
        for group, batch in batches.items():
            steps = batch.steps
            values = self.models[group].value(batch.features, steps.actions, steps.allowed)
            errors.append(mean_over((values - self.wanted(group, batch)).square(), steps.alive))
        return torch.stack(errors).sum()

    @torch.no_grad()
    def wanted(self, group: str, batch: Batch) -> Tensor:
        """y = β G + (1 − β)(r + γ Q'(s', μ'(s'))), with β = 0 while G is still unknown."""
        future = self.future(group, batch.steps, batch.next_features)
        guess = torch.addcmul(batch.steps.rewards, batch.discounts, future)
        mixed = guess.lerp(batch.returns, self.monte_carlo).where(~batch.returns.isnan(), guess)
        return mixed / self.models[group].reward_scale

    def future(self, group: str, steps: Transition, features: Tensor) -> Tensor:
        """The target networks' value of the next observation, in the rewards' own units."""
        target = self.targets[group]
        value = target.value(features, target.actor.raw(features), steps.next_allowed)
        return value * steps.next_alive * self.models[group].reward_scale

    def actor_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        losses = []
        for group, batch in batches.items():
            features, steps = batch.features.detach(), batch.steps
            vectors = self.models[group].actor.raw(features)
            ascent = self.ascent(group, features, vectors.detach(), steps.allowed)
            losses.append(inverting_loss(vectors, vectors.detach(), ascent, steps.alive))
        return torch.stack(losses).sum()

    def ascent(self, group: str, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        return self.models[group].ascent(features, vectors, allowed)


class PublishedPDDPG(PDDPG):
    """P-DDPG with the settings of its authors' last code."""

    last_is_best: ClassVar[bool] = False

    hidden, shared_layers, first_weights = (1024, 512, 256, 128), 2, 0.01
    lr, actor_lr, annealing, batch, update_every, warmup = 1e-3, 1e-5, 0.0, 32, 10, 1000
    gamma, tau, monte_carlo, averaging = 0.99, 0.001, 0.5, 1
    critic, epsilon_updates, noise_chance, trying = "outputs", 10_000, 0.0, 0.0


class OutputsModel(ActorAndCritics):
    """One group's networks. As published, the critic reads all the actor's outputs."""

    def __init__(self, settings: PDDPG, role: Role) -> None:
        common = min(settings.shared_layers, len(settings.hidden)) * (settings.sharing == "layers")
        layers = {"common": common, "leak": _LEAK}
        super().__init__(settings.make_actor(role, shared=False, **layers), settings.shunned)
        self.critic = settings.make_critic(
            self.actor, self.action_size(role), last_gain=0.1, normed=settings.layer_norm, **layers
        )
        for name, weights in self.named_parameters() if settings.first_weights else ():
            if "weights" in name:
                nn.init.normal_(weights, std=settings.first_weights)

    def action_size(self, role: Role) -> int:
        return role.width

    def value(self, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        actions = masked(self.actor.role, vectors, allowed & self.usable)
        return self.critic(torch.cat([features, actions], -1))[..., 0]

    def ascent(self, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        """∂Q/∂p for each of the actor's outputs."""
        tried = vectors.clone().requires_grad_()
        return torch.autograd.grad(self.value(features, tried, allowed).sum(), tried)[0]


class PlayedModel(OutputsModel):
    """Networks whose critic reads only the option that is taken, and that option's numbers."""

    def action_size(self, role: Role) -> int:
        return played_size(role)

    def value(self, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        role = self.actor.role
        actions = played(role, *role.halves(role.best(vectors, allowed & self.usable)))
        return self.critic(torch.cat([features, actions], -1))[..., 0]

    def ascent(self, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        values = self.critic.varying(features, features.shape[-1])
        return ascent_by_option(self.actor.role, values, vectors, allowed & self.usable)


def dealt(batch: Batch) -> Batch:
    """Shuffles a batch's rows among the slots, so that each learns from all."""
    order = torch.randperm(batch.returns.numel(), device=batch.returns.device)

    def shuffled(table: Tensor) -> Tensor:
        return table.flatten(0, 1).index_select(0, order).view(table.shape)

    steps, *others = batch
    return Batch(Transition(*map(shuffled, steps)), *map(shuffled, others))
