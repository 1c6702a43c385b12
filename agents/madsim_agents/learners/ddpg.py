"""What P-DDPG and MADDPG share: deterministic actors that climb critics of actions."""

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Annotated, ClassVar

import torch
from torch import Tensor, nn

from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.factory import NetworkFactory, Perceptron, Shunned
from madsim_agents.learners.common.idle import without_choices, without_numbers
from madsim_agents.learners.common.learner import Figures, Idle, about
from madsim_agents.learners.common.networks import Normaliser
from madsim_agents.learners.common.off_policy import (
    Batch,
    OffPolicy,
    encoded,
    falling_epsilon,
    perceive,
)
from madsim_agents.learners.common.optimizers import ClippedAdam, soft_update
from madsim_agents.learners.common.parameterized import masked
from madsim_agents.learners.common.replay import Replay, Sample


class ActorAndCritics(nn.Module):
    """One group's networks. A subclass adds the critics."""

    reward_scale: Tensor
    usable: Tensor
    """The options that are not shunned."""

    def __init__(self, actor: Perceptron, shunned: tuple[int, ...]) -> None:
        super().__init__()
        self.actor, self.rewards, options = actor, Normaliser(1), actor.role.options
        self.register_buffer("usable", torch.ones(options, dtype=torch.bool), persistent=False)
        self.register_buffer("reward_scale", torch.ones(1))
        actor.shun(shunned)
        self.usable[list(shunned)] = False

    def settle(self, step: Transition) -> None:
        self.actor.normaliser.show(step.observations[step.alive])
        self.rewards.show(step.rewards[step.alive, None])
        self.reward_scale = self.rewards.magnitude.where(self.rewards.magnitude > 0, 1.0)

    def evaluators(self) -> list[nn.Module]:
        """All that the critics' loss trains. That includes the actor's encoder."""
        return [each for each in self.children() if each is not self.actor] + [self.actor.encoder]


class DDPG(OffPolicy, NetworkFactory):
    """A subclass makes the networks, and has the rule for an update."""

    if TYPE_CHECKING:
        actors: dict[str, Perceptron]
        models: Mapping[str, ActorAndCritics]
        targets: Mapping[str, ActorAndCritics]

    momentum: ClassVar[float] = 0.9

    actor_lr: Annotated[float, about("Adam's rate for the actors.")] = 3e-4
    actor_delay: Annotated[int, about("Critics' updates for each actor's; MATD3 has 2.", 1)] = 1
    shunned: Shunned = ()
    favour: Annotated[float, about("The further weight of a step with rare options.")] = 0.0
    epsilon: Annotated[float, about("The chance of a random action, in the end.", 0, 1)] = 0.1
    epsilon_updates: Annotated[int, about("It falls from 1 over so many.", 1)] = 3000
    noise: Annotated[float, about("The deviation of exploring numbers, in half ranges.")] = 0.3
    noise_chance: Annotated[float, about("For each number.", 0, 1)] = 0.2
    trying: Annotated[float, about("The further chance of random scores alone.", 0, 1)] = 0.05
    averaging: Annotated[int, about("The played actor averages up to so many updates.", 1)] = 5000

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        self.models = {g: model.to(arena.device) for g, model in self.make_models(arena).items()}
        self.targets = {
            g: deepcopy(model).requires_grad_(False) for g, model in self.models.items()
        }
        models, settings = self.models.values(), (self.gradient_limit, (self.momentum, 0.999))
        self.actors = {group: deepcopy(model.actor) for group, model in self.models.items()}
        for group, model in self.models.items():
            self.actors[group].normaliser = model.actor.normaliser
        critics = [part for model in models for part in model.evaluators()]
        self.critic_optimizer = ClippedAdam(critics, self.lr, *settings)
        actors = [model.actor.layers for model in models]
        self.actor_optimizer = ClippedAdam(actors, self.actor_lr, *settings)
        self.update_targets = soft_update(self.targets.values(), models)
        self.update_averages = soft_update(self.actors.values(), [model.actor for model in models])

    def make_models(self, arena: Arena) -> dict[str, ActorAndCritics]:
        raise NotImplementedError

    def critic_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        raise NotImplementedError

    def actor_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        raise NotImplementedError

    def idle_settings(self, arena: Arena) -> Idle:
        roles = arena.roles.values()
        yield from super().idle_settings(arena)
        yield from without_numbers(roles, "noise", "noise_chance")
        yield from without_choices(roles, "trying")
        if not (self.noise and self.noise_chance):
            for name in "noise", "noise_chance":
                yield name, "numbers get noise only if noise and noise_chance are both above 0"
        if self.epsilon == 1:
            yield "epsilon_updates", "epsilon is 1"
        if not any(action.mask for role in roles for action in role.actions.values()):
            yield "favour", "every option is always allowed"

    def play(self, arena: Arena, memory: Replay, warm: bool) -> dict[str, Transition]:
        if not arena.steps:  # the played actors may have come from a checkpoint
            soft_update([model.actor for model in self.models.values()], self.actors.values())(1)
            self.update_targets(1)
            for group, model in self.models.items():  # which may have shunned other options
                self.actors[group].resting.copy_(model.actor.resting)
        vectors, actions, extras = {}, {}, dict[str, Tensor]()
        for group, model in self.models.items():
            actor, allowed = model.actor, arena.views[group].allowed & model.usable
            features = perceive(arena, group, actor, extras)
            explored = self.explore(actor.role, actor.squash(actor.raw(features)))
            vectors[group] = masked(actor.role, explored, allowed)
            actions[group] = actor.role.best(vectors[group], allowed)
        steps = {g: step._replace(actions=vectors[g]) for g, step in arena.step(actions).items()}
        memory.add(steps, arena.ended, extras)
        return steps

    def explore(self, role: Role, vectors: Tensor) -> Tensor:
        """ε-greedy, with uniform scores and numbers. Otherwise some numbers are nudged."""
        numbers = vectors[..., role.options :]
        nudged = torch.rand_like(numbers) < self.noise_chance
        numbers.add_(nudged * torch.randn_like(numbers), alpha=self.noise).clamp_(-1, 1)
        epsilon = falling_epsilon(self.epsilon, self.updates, self.epsilon_updates)
        draws = torch.rand_like(vectors[..., :1])
        random = (draws < epsilon).repeat(1, 1, role.width)
        random[..., : role.options] = draws < epsilon + self.trying * self.pace
        return vectors.where(~random, torch.rand_like(vectors) * 2 - 1)

    def settle(self, arena: Arena, transitions: dict[str, Transition]) -> None:
        for group, step in transitions.items():
            model = self.models[group]
            model.settle(step)
            if self.scales_only_down(model.actor.role):
                space = arena.env.observation_space(group)
                small = torch.from_numpy((space.low >= -1) & (space.high <= 1))
                model.actor.normaliser.exempt(small.to(arena.device))
                model.reward_scale.clamp_(min=1)

    def scales_only_down(self, role: Role) -> bool:
        """Whether small rewards, and observations that stay within ±1, are left as they are.

        Random parameters earn almost nothing, so a scale from them would later be far too large.
        """
        return role.parameterized

    def study(self, memory: Replay) -> Figures:
        settings = self.gamma, self.lookahead, self.favour, self.sequence_length
        return self.update(self.batches(memory.sample(self.batch, *settings)))

    def batches(self, sample: Sample) -> dict[str, Batch]:
        return {group: encoded(sample, group, model.actor) for group, model in self.models.items()}

    def update(self, batches: Mapping[str, Batch]) -> Figures:
        self.critic_optimizer.step(error := self.critic_loss(batches), self.pace)
        if self.updates % self.actor_delay:
            return {"value_error": error.detach()}
        self.actor_optimizer.step(loss := self.actor_loss(batches), self.pace)
        self.update_targets(self.tau)
        self.update_averages(max(1 / self.averaging, 10 / (self.updates // self.actor_delay + 9)))
        return {"value_error": error.detach(), "actor_loss": loss.detach()}
