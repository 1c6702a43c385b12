"""The loop of learners that step once, and then update from their memory."""

from typing import Annotated, NamedTuple, SupportsFloat

import torch
from torch import Tensor

from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.factory import Perceptron
from madsim_agents.learners.common.learner import Figures, Learner, about
from madsim_agents.learners.common.replay import Replay, Sample


class Batch(NamedTuple):
    """One group's part of a sample, as [row, slot, ...], with what its encoder makes of that."""

    steps: Transition
    features: Tensor
    next_features: Tensor
    """With no gradient."""
    discounts: Tensor
    """On what follows each step."""
    returns: Tensor
    """To the episode's end, or NaN where that is not known."""


class OffPolicy(Learner):
    """A subclass has `play`, `settle` and `study`."""

    lr: Annotated[float, about("Adam's rate for the values.")] = 1e-3
    annealing: Annotated[
        float, about("Rates fall to 0 in this last share of the budget.", 0, 1)
    ] = 0.5
    batch: Annotated[int, about("Steps in an update.", 1, 1e6)] = 256
    update_every: Annotated[float, about("Steps for each update, summed over copies.", 0.01)] = 16
    replay: Annotated[int, about("Steps to remember, of each task.", 1, 1e8)] = 200_000
    warmup: Annotated[int, about("Steps before the first update; at most half of all.", 1)] = 2000
    gamma: Annotated[float, about("The discount for each step.", 0, 1)] = 0.97
    lookahead: Annotated[int, about("Steps of real reward in a target.", 1, 100)] = 3
    tau: Annotated[float, about("How far targets follow at an update.", 0, 1)] = 0.02
    settling: Annotated[float, about("The share of the budget that sets the scales.", 0, 1)] = 0.1
    gradient_limit: Annotated[float, about("Gradients are clipped to this norm.")] = 0.5

    def __init__(self, arena: Arena) -> None:
        self.memories = [Replay(self.replay, arena.copies) for _ in arena.tasks]
        self.updates, self.owed = 0, 0.0

    @property
    def pace(self) -> float:
        return min(1.0, (1 - self.progress) / self.annealing) if self.annealing else 1.0

    def learn(self, arena: Arena) -> Figures:
        memory, figures = self.memories[arena.task], dict[str, SupportsFloat]()
        warm = memory.written * arena.copies >= min(self.warmup, self.budget / 2)
        with torch.no_grad():
            transitions = self.play(arena, memory, warm)
        if not warm or self.progress < self.settling:
            self.settle(arena, transitions)
        self.owed += warm * arena.copies / self.update_every
        while self.owed >= 1:
            self.updates, self.owed = self.updates + 1, self.owed - 1
            figures.update(self.study(memory))
        return figures

    def play(self, arena: Arena, memory: Replay, warm: bool) -> dict[str, Transition]:
        """Explore for one step, and remember it."""
        raise NotImplementedError

    def settle(self, arena: Arena, transitions: dict[str, Transition]) -> None:
        """Show them to the normalisers."""
        raise NotImplementedError

    def study(self, memory: Replay) -> Figures:
        """Make one update."""
        raise NotImplementedError

    def finish(self) -> None:
        for memory in self.memories:
            memory.clear()


def falling_epsilon(last: float, updates: int, over: int) -> float:
    """The chance of a random action, which falls from 1 to `last` over so many updates."""
    return 1 - (1 - last) * min(updates / over, 1)


def perceive(arena: Arena, group: str, actor: Perceptron, extras: dict[str, Tensor]) -> Tensor:
    """The actor's features of the group's view. Its memory is carried on, and noted in `extras`."""
    before = arena.memory(group, actor.memory)
    features = actor.features(arena.views[group].observations, before)
    arena.remember(group, after := actor.encoder.memory_in(features))
    if actor.memory:
        extras |= {f"{group}.memory": before, f"{group}.next_memory": after}
    return features


def encoded(sample: Sample, group: str, actor: Perceptron) -> Batch:
    """A GRU starts each sequence from the memory that it had in play, as in R2D2."""
    steps, extras = sample.steps[group], sample.extras
    if actor.memory:
        columns = actor.normaliser(steps.observations), extras[f"{group}.memory"], steps.goes_on
        seen, memory, goes_on = (each.unflatten(0, (sample.length, -1)) for each in columns)
        features = actor.encoder.unroll(seen, memory[0], goes_on).flatten(0, 1)
    else:
        features = actor.features(steps.observations)
    with torch.no_grad():
        next_features = actor.features(steps.next_observations, extras.get(f"{group}.next_memory"))
    returns = extras.get(f"{group}.returns", torch.full_like(steps.rewards, torch.nan))
    return Batch(steps, features, next_features, sample.discounts.expand_as(returns), returns)
