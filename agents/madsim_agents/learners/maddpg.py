"""MADDPG (Lowe et al. 2017), its parameter-sharing form, and MATD3's additions as settings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar

import torch
from torch import Tensor, nn

from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena
from madsim_agents.learners.common.encoders import Attention
from madsim_agents.learners.common.factory import Perceptron
from madsim_agents.learners.common.idle import without_numbers
from madsim_agents.learners.common.learner import Idle, about
from madsim_agents.learners.common.networks import Layers, Varying, mean_over
from madsim_agents.learners.common.off_policy import Batch
from madsim_agents.learners.common.parameterized import (
    ascent_by_option,
    inverting_loss,
    played,
    played_size,
)
from madsim_agents.learners.common.rollouts import gumbel
from madsim_agents.learners.ddpg import DDPG, ActorAndCritics

Parts = Mapping[str, Tensor]
"""By group, what critics read of each agent, as [row, slot, number]."""


class MADDPG(DDPG):
    """Each slot has an actor, and a critic that sees all learners' observations and actions."""

    if TYPE_CHECKING:
        models: Mapping[str, CentralModel]
        targets: Mapping[str, CentralModel]

    restraint: Annotated[float, about("The penalty on an actor's squared raw outputs.")] = 1e-3
    critics: Annotated[int, about("MATD3 takes the least of 2.", 1, 10)] = 1
    target_noise: Annotated[float, about("On the target's numbers; MATD3 has 0.2.")] = 0.0
    target_noise_limit: Annotated[float, about("That noise is clipped to this.")] = 0.5
    noise, noise_chance, epsilon, epsilon_updates, trying, averaging = 0.2, 1.0, 0.0, 1, 0.0, 1

    def make_models(self, arena: Arena) -> dict[str, ActorAndCritics]:
        actors = {
            group: self.make_actor(role, shared=self.shares_networks, squashed=True)
            for group, role in arena.roles.items()
        }
        return {group: CentralModel(self, group, actors) for group in actors}

    def reads_sets(self, arena: Arena) -> bool:
        return True

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        yield from without_numbers(arena.roles.values(), "target_noise")
        if not self.target_noise:
            yield "target_noise_limit", "target_noise is 0"

    def explore(self, role: Role, vectors: Tensor) -> Tensor:
        if not role.parameterized:
            vectors[..., : role.options] += gumbel(vectors[..., : role.options])
        return super().explore(role, vectors)

    def critic_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        parts, errors = self.parts(batches), []
        for group, wanted in self.wanted(batches).items():
            for values in self.models[group].values(parts):
                errors.append(mean_over((values - wanted).square(), batches[group].steps.alive))
        return torch.stack(errors).sum()

    def parts(self, batches: Mapping[str, Batch]) -> Parts:
        return {
            g: self.models[g].part(b.features, b.steps.actions, b.steps.allowed, b.steps.alive)
            for g, b in batches.items()
        }

    @torch.no_grad()
    def wanted(self, batches: Mapping[str, Batch]) -> dict[str, Tensor]:
        """y = r + γ Q'(x', a'), where every a' comes from a target actor."""
        parts, wanted = {}, {}
        for group, (steps, _, features, *_) in batches.items():
            target = self.targets[group]
            vectors = target.actor.squash(target.actor.raw(features))
            if self.target_noise:
                numbers, limit = target.actor.role.halves(vectors)[1], self.target_noise_limit
                noise = (torch.randn_like(numbers) * self.target_noise).clamp(-limit, limit)
                numbers.add_(noise).clamp_(-1, 1)
            parts[group] = target.part(features, vectors, steps.next_allowed, steps.next_alive)
        for group, batch in batches.items():
            future = torch.stack(self.targets[group].values(parts)).amin(0) * batch.steps.next_alive
            rewards = batch.steps.rewards / self.models[group].reward_scale
            wanted[group] = torch.addcmul(rewards, batch.discounts, future)
        return wanted

    def actor_loss(self, batches: Mapping[str, Batch]) -> Tensor:
        """Each agent's own action is made afresh, and the others' stay as they were played."""
        with torch.no_grad():
            parts = self.parts(batches)
        losses = []
        for group, batch in batches.items():
            model, steps = self.models[group], batch.steps
            role, allowed = model.actor.role, steps.allowed & model.usable
            raw, values = model.actor.raw(batch.features.detach()), model.of_own_action(parts)
            vectors = model.actor.squash(raw)
            if role.parameterized:
                ascent = ascent_by_option(role, values, vectors.detach(), allowed)
                losses.append(inverting_loss(raw, vectors.detach(), ascent, steps.alive))
            else:
                choices, numbers = role.split(vectors, allowed)
                picks = [nn.functional.gumbel_softmax(scores, hard=True) for scores in choices]
                penalties = self.restraint * raw.square().mean(-1)
                losses.append(
                    mean_over(penalties - values(torch.cat([*picks, numbers], -1)), steps.alive)
                )
        return torch.stack(losses).sum()


class SharedMADDPG(MADDPG):
    """MADDPG in which a group's slots share one actor and one critic (Chu and Ye 2017)."""

    shares_networks: ClassVar[bool] = True


class CentralModel(ActorAndCritics):
    """One group's actors, and its critics of all learners' features and actions.

    A critic reads its agent's part, and then the others': side by side or, with attention, pooled.
    """

    def __init__(self, settings: MADDPG, group: str, actors: Mapping[str, Perceptron]) -> None:
        super().__init__(actors[group], settings.shunned)
        sizes = {g: a.encoder.size + _action_size(a.role) + 1 for g, a in actors.items()}
        self.group, own, width = group, self.actor.encoder.size, settings.attention
        self.pools = nn.ModuleList(Attention(own, size, width) for size in sizes.values() if width)
        joint = sum(len(actors[g].role.slots) * size for g, size in sizes.items())
        further = (sizes[group] + width * len(sizes) if width else joint) - own
        self.critics = nn.ModuleList(
            settings.make_critic(self.actor, further) for _ in range(settings.critics)
        )

    def part(self, features: Tensor, vectors: Tensor, allowed: Tensor, alive: Tensor) -> Tensor:
        """What critics read of each agent: its features, its action and a 1, or zeros if absent."""
        role, alive = self.actor.role, alive[..., None].to(features)
        actions = role.best(vectors, allowed & self.usable)
        actions = played(role, *role.halves(actions)) if role.parameterized else actions
        return torch.cat([features, actions, alive], -1) * alive

    def values(self, parts: Parts) -> list[Tensor]:
        inputs = self._inputs(parts)
        return [critic(inputs)[..., 0] for critic in self.critics]

    def of_own_action(self, parts: Parts) -> Varying:
        """The first critic, as a function of each agent's own action alone."""
        first, critic = self.actor.encoder.size, self.critics[0]
        assert isinstance(critic, Layers)
        with torch.no_grad():
            inputs = self._inputs(parts)
            inputs[..., first : first + _action_size(self.actor.role)] = 0
        return critic.varying(inputs, first)

    def _inputs(self, parts: Parts) -> Tensor:
        own = parts[self.group]
        slots, others = own.shape[1], []
        for pool, theirs in zip(self.pools, parts.values()):
            visible = theirs[:, None, :, -1] > 0
            if theirs is own:
                visible = visible & ~torch.eye(slots, dtype=torch.bool, device=own.device)
            others.append(pool(own[..., : self.actor.encoder.size], theirs, visible))
        if not self.pools:  # its team-mates from the next slot on, and then the other groups
            others = [own.roll(-shift, 1) for shift in range(1, slots)]
            others += (
                p.flatten(1)[:, None].expand(-1, slots, -1) for p in parts.values() if p is not own
            )
        return torch.cat([own, *others], -1)


def _action_size(role: Role) -> int:
    return played_size(role) if role.parameterized else role.width
