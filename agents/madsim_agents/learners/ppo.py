"""PPO (Schulman et al. 2017), with one policy for each group, and MAPPO (Yu et al. 2022)."""

import math
from typing import Annotated, ClassVar, NamedTuple, SupportsFloat

import torch
from torch import Tensor, nn

from madsim_agents.actors.layouts import Layout
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition, View, stacked
from madsim_agents.learners.common.encoders import Encoder, normaliser_for
from madsim_agents.learners.common.factory import NetworkFactory, Shunned
from madsim_agents.learners.common.idle import without_choices, without_numbers
from madsim_agents.learners.common.learner import Figures, Idle, about
from madsim_agents.learners.common.networks import Normaliser, mean_over
from madsim_agents.learners.common.optimizers import ClippedAdam
from madsim_agents.learners.common.rollouts import (
    Chances,
    advantages,
    explained_variance,
    rows_of,
    sequences,
)


class Rollout(NamedTuple):
    """One group's steps between two updates."""

    steps: Transition
    """[time, copy, slot, ...]"""
    memory: Tensor
    """[copy, slot, gru], before the first step."""
    states: Tensor
    """[time, copy, number]: what a critic reads beside an agent's own features."""
    next_states: Tensor


class Batch(NamedTuple):
    """Steps of agents, as [time, copy, slot, ...] or, in a minibatch, [step, sequence, ...]."""

    seen: Tensor
    """The normalised observations."""
    allowed: Tensor
    actions: Tensor
    alive: Tensor
    goes_on: Tensor
    memory: Tensor
    """Before the step."""
    log_probs: Tensor
    """Under the policy that acted."""
    advantages: Tensor
    returns: Tensor
    """Normalised, as the critic predicts them."""


class PPO(NetworkFactory):
    """Clipped policy gradients. Each agent's value is judged from its own observation."""

    central: ClassVar[bool] = False
    shares_networks: ClassVar[bool] = True

    lr: Annotated[float, about("Adam's rate at first. It falls to 0 with the budget.")] = 1e-3
    beta2: Annotated[float, about("Adam's β₂; a lower one suits a short run.", 0, 0.99999)] = 0.999
    rollout: Annotated[int, about("Steps between updates; at most a quarter of all.", 1, 1e7)] = (
        2048
    )
    epochs: Annotated[int, about("Passes over each rollout.", 1)] = 5
    batch: Annotated[int, about("Agent-steps in a gradient step.", 1)] = 256
    gamma: Annotated[float, about("The discount for each step.", 0, 1)] = 0.99
    trace: Annotated[float, about("GAE's λ.", 0, 1)] = 0.95
    clip: Annotated[float, about("How far a probability ratio may stray from 1.")] = 0.2
    entropy: Annotated[float, about("The bonus for uncertain choices.")] = 0.003
    noise: Annotated[float, about("The first deviation of numbers, in half ranges.", 1e-4)] = 0.37
    last_noise: Annotated[
        float | None,
        about("It falls to this in 3/4 of the budget; by default it is learned.", 1e-4),
    ] = None
    shunned: Shunned = ()
    gradient_limit: Annotated[float, about("Gradients are clipped to this norm.")] = 0.5

    def __init__(self, arena: Arena) -> None:
        state = arena.state_layout if self.central else Layout(0)
        self.models = {
            group: ActorCritic(self, role, state).to(arena.device)
            for group, role in arena.roles.items()
        }
        self.actors = {group: model.actor for group, model in self.models.items()}
        self.optimizers = {
            g: self.make_optimizer([model], self.lr) for g, model in self.models.items()
        }
        self.updates = 0

    def make_optimizer(self, networks: list[nn.Module], lr: float) -> ClippedAdam:
        return ClippedAdam(networks, lr, self.gradient_limit, (0.9, self.beta2))

    def reads_sets(self, arena: Arena) -> bool:
        return self.central or super().reads_sets(arena)

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        yield from without_numbers(arena.roles.values(), "noise", "last_noise")
        yield from without_choices(arena.roles.values(), "entropy")

    def log_deviations(self, group: str) -> list[Tensor]:
        return [self.models[group].log_deviation]

    def learn(self, arena: Arena) -> Figures:
        def states() -> tuple[Tensor, Tensor]:
            return arena.states() if self.central else (no_state, no_state)

        no_state = torch.empty(arena.copies, 0, device=arena.device)
        steps, seen = list[dict[str, Transition]](), [states()]
        memories = {group: arena.memory(group, self.gru) for group in arena.roles}
        with torch.no_grad():
            for model in self.models.values():
                model.anneal(self.progress)
            for group in arena.roles.keys() & self.models.keys():
                self.models[group].actor.shun(self.shunned)
            due = max(int(min(self.rollout, self.budget / 4)) // arena.copies, 1)
            while not steps or arena.steps < self.budget:
                steps.append(self.step(arena))
                seen.append(states())
                if self.enough(arena) and len(steps) >= due:
                    break
        reached, started = map(torch.stack, zip(*seen))
        figures: dict[str, SupportsFloat] = {}
        for group, memory in memories.items():
            rollout = Rollout(stacked(s[group] for s in steps), memory, started[:-1], reached[1:])
            figures |= {f"{group}.{k}": v for k, v in self.update(group, rollout).items()}
        return figures

    def step(self, arena: Arena) -> dict[str, Transition]:
        return arena.step({group: self.explore(arena, group) for group in arena.roles})

    def explore(self, arena: Arena, group: str) -> Tensor:
        actions, memory = self.models[group].sample(
            arena.views[group], arena.memory(group, self.gru)
        )
        arena.remember(group, memory)
        return actions

    def enough(self, arena: Arena) -> bool:
        """Asked after each step: whether the rollout may end here."""
        return True

    def update(self, group: str, rollout: Rollout, penalties: Tensor | None = None) -> Figures:
        """Each step's penalty comes off its advantage, and the critic does not learn it."""
        model, alive, figures = self.models[group], rollout.steps.alive, dict[str, Tensor]()
        if alive.sum() > 1 and model.states.count:  # the first rollout only sets the scales
            states = model.states(rollout.states).flatten(0, 1)
            table, explained = self.estimate(model, rollout, states, penalties)
            rows = sequences(alive, self.sequence_length)
            for _ in range(self.epochs):
                order = self.shuffled(rows[0] // alive.shape[2], len(states))
                for picks in order.tensor_split(
                    min(max(rows.numel() // self.batch, 1), len(order))
                ):
                    picked = rows.index_select(1, picks)
                    batch = Batch(*(rows_of(column, picked) for column in table))
                    loss, terms = self.loss(model, batch, states, picked // alive.shape[2])
                    self.optimizers[group].step(loss, lr_scale=1 - self.progress)
                    self.updates += 1
            figures = self.diagnostics(*terms, batch.alive) | {"explained_variance": explained}
        model.actor.normaliser.show(rows_of(rollout.steps.observations, alive))
        model.states.show(rollout.states[alive.any(-1)])
        return figures

    @torch.no_grad()
    def estimate(
        self, model: ActorCritic, rollout: Rollout, states: Tensor, penalties: Tensor | None
    ) -> tuple[Batch, Tensor]:
        """What the epochs learn from, and the share of the returns' variance that is explained."""
        steps, actor = rollout.steps, model.actor
        seen = actor.normaliser(steps.observations)
        features = actor.encoder.unroll(seen, rollout.memory, steps.goes_on)
        after = actor.encoder.memory_in(features)
        before = torch.cat([rollout.memory[None], (after * steps.goes_on[..., None])[:-1]])
        values, next_values = model.values(rollout, features, states)
        gae = advantages(steps, values, next_values, model.gamma, self.trace)
        returns = gae + values
        model.returns.show(returns[steps.alive, None])
        gae = gae if penalties is None else gae - penalties
        deviation, mean = torch.std_mean(gae[steps.alive])
        return Batch(
            seen, steps.allowed, steps.actions, steps.alive, steps.goes_on, before,
            log_probs=model.chances(features, steps.allowed).judge(steps.actions)[0],
            advantages=(gae - mean) / (deviation + 1e-8),
            returns=(returns - model.returns.mean) / model.returns.deviation,
        ), explained_variance(values[steps.alive], returns[steps.alive])  # fmt: skip

    def shuffled(self, owners: Tensor, states: int) -> Tensor:
        """An order of sequences, given the global state at which each starts.

        If the critic attends to the state, those of one state stay together and share the work.
        """
        if self.central and self.attention:
            return torch.randperm(states, device=owners.device)[owners].argsort()
        return torch.randperm(len(owners), device=owners.device)

    def loss(
        self, model: ActorCritic, batch: Batch, states: Tensor, owners: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The loss, and its terms for `diagnostics`. Each step's state is `states[owners]`."""
        features = model.actor.encoder.unroll(batch.seen, batch.memory[0], batch.goes_on)
        log_probs, entropies = model.chances(features, batch.allowed).judge(batch.actions)
        ratios = (log_probs - batch.log_probs).clamp(max=20).exp()
        clipped = ratios.clamp(1 - self.clip, 1 + self.clip)
        objectives = torch.minimum(ratios * batch.advantages, clipped * batch.advantages)
        errors = (model.value(features, states, owners) - batch.returns).square()
        loss = mean_over(0.5 * errors - objectives - self.entropy * entropies, batch.alive)
        return loss, [ratios, objectives, errors, entropies]

    @torch.no_grad()
    def diagnostics(self, *terms: Tensor) -> dict[str, Tensor]:
        """Of an update's last minibatch, by when the policy has moved furthest."""
        ratios, objectives, errors, entropies, alive = terms
        figures = {
            "gain": objectives,
            "value_error": errors,
            "entropy": entropies,
            "kl": ratios - 1 - ratios.clamp(min=1e-10).log(),
            "clip_fraction": (ratios - 1).abs() > self.clip,
        }
        return {name: mean_over(values, alive) for name, values in figures.items()}


class MAPPO(PPO):
    """PPO whose critic also sees the global state."""

    central: ClassVar[bool] = True


class ActorCritic(nn.Module):
    """One group's networks. The critic reads the actor's features too."""

    def __init__(
        self, settings: PPO, role: Role, state: Layout,
        noises: tuple[float, float | None] | None = None,
    ) -> None:  # fmt: skip
        """`noises` take the place of the settings' `noise` and `last_noise`."""
        super().__init__()
        self.noise, self.last_noise = noises or (settings.noise, settings.last_noise)
        self.actor, self.gamma = settings.make_actor(role), settings.gamma
        self.log_deviation = nn.Parameter(torch.full((role.numbers,), self.noise).log())
        self.log_deviation.requires_grad_(not self.last_noise)
        self.states, self.returns = normaliser_for(state, settings.attention), Normaliser(1)
        self.state_encoder = Encoder(state, settings.attention)
        self.critic = settings.make_critic(self.actor, self.state_encoder.size)

    def anneal(self, progress: float) -> None:
        if self.last_noise:
            fall = (self.last_noise / self.noise) ** min(progress / 0.75, 1)
            self.log_deviation.data.fill_(math.log(self.noise * fall))

    def chances(self, features: Tensor, allowed: Tensor) -> Chances:
        return Chances(self.actor.role, self.actor.raw(features), self.log_deviation, allowed)

    def sample(self, view: View, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The actions, and the memory after them."""
        features = self.actor.features(view.observations, memory)
        return self.chances(features, view.allowed).sample(), self.actor.encoder.memory_in(features)

    def value(self, features: Tensor, states: Tensor, owners: Tensor) -> Tensor:
        """The normalised values of agents whose normalised global states are `states[owners]`."""
        if self.state_encoder.pools:
            distinct, owners = torch.unique(owners, return_inverse=True)
            states = self.state_encoder(states[distinct])
        if self.state_encoder.size:
            features = torch.cat([features, rows_of(states[None, None], owners)], -1)
        return self.critic(features)[..., 0]

    def values(self, rollout: Rollout, features: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Before and after each step, in the rewards' units. Most are one step's and the next's."""
        steps, slots = rollout.steps, features.shape[2]

        def spread(where: Tensor, values: Tensor) -> Tensor:
            scaled = values * self.returns.deviation + self.returns.mean
            return torch.zeros_like(steps.rewards).masked_scatter_(where, scaled)

        def owners(where: Tensor) -> Tensor:
            return where.flatten().nonzero()[:, 0] // slots

        alive = steps.alive
        values = spread(alive, self.value(rows_of(features, alive), states, owners(alive)))
        followed = torch.cat([steps.goes_on[:-1], torch.zeros_like(alive[:1])])
        last = alive & steps.next_alive & ~followed
        memory = rows_of(self.actor.encoder.memory_in(features), last)
        reached = self.actor.features(rows_of(steps.next_observations, last), memory)
        ahead = self.value(reached, self.states(rollout.next_states).flatten(0, 1), owners(last))
        return values, values.roll(-1, 0).where(followed, spread(last, ahead))
