"""One policy for a list of tasks, told apart by an embedding and learned in order (Naik 2018)."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from madsim_agents.actors.embeddings import Kind, TaskSelector
from madsim_agents.checkpoints.store import TASK
from madsim_agents.learners.common.learner import Figures, Idle, Learner, about
from madsim_agents.learners.pddpg import PDDPG
from madsim_agents.learners.ppo import PPO


class Curriculum(Learner):
    """Goes before a learner that counts its `updates`, as a further base class."""

    takes_tasks: ClassVar[bool] = True

    embedding: Annotated[
        Kind, Field(description="`weight` multiplies a hidden layer, `state` joins the inputs.")
    ] = "weight"
    embedding_size: Annotated[int, about("The numbers for each task.", 1, 16_384)] = 8
    ordering: Annotated[
        Literal["sequential", "random"], Field(description="`random` takes all tasks by turns.")
    ] = "sequential"
    period: Annotated[int, about("Updates between evaluations.", 1)] = 10_000
    mastery: Annotated[float, about("The share of its best that passes a task.")] = 0.8
    rehearsal: Annotated[float, about("The share of training on the other tasks so far.", 0, 1)] = (
        0.25
    )

    def __init__(self, arena: Any) -> None:
        self.selector = TaskSelector(len(arena.tasks), self.embedding, self.embedding_size)
        for role in arena.roles.values():
            role.selector = self.selector
        self.task, self.furthest, self.due, self.updates = 0, 0, 0, 0
        super().__init__(arena)
        actors = self.actors.values()
        arena.require_alike(all(each.takes_sets for each in actors), self.shares_networks)

    def idle_settings(self, arena: Any) -> Idle:
        yield from super().idle_settings(arena)
        if self.embedding == "none":
            yield "embedding_size", "embedding is `none`"
        for name in ("mastery", "rehearsal") if self.ordering == "random" else ():
            yield name, "ordering is `random`"

    def learn(self, arena: Any) -> Figures:
        sequential = self.ordering == "sequential"
        if self.updates >= self.due:
            self.due = self.updates - self.updates % self.period + self.period
            metrics = self.evaluate().metrics
            self.task = first_below(self.mastery, [metrics[TASK + name] for name in arena.tasks])
        if not sequential:
            self.task = int(torch.randint(len(arena.tasks), ()))
        self.selector.task, self.furthest = self.task, max(self.furthest, self.task)
        if sequential and self.furthest and torch.rand(()) < self.rehearsal:
            other = int(torch.randint(self.furthest, ()))
            self.selector.task = other + (other >= self.task)
        arena.switch(self.selector.task)
        figures = super().learn(arena) or {}
        arena.switch(self.task)
        return {**figures, "task": self.task}


class PDDPGCurriculum(Curriculum, PDDPG):
    """P-DDPG on the scenario's `training.tasks`, each until it is mastered."""

    anchoring: Annotated[float, about("The pull of an actor to its play in the task before.")] = (
        0.02
    )

    def ascent(self, group: str, features: Tensor, vectors: Tensor, allowed: Tensor) -> Tensor:
        """Far from a sparse reward a critic is only noise, which would wear a skill away."""
        ascent, task = super().ascent(group, features, vectors, allowed), self.selector.task
        if task and self.anchoring:
            self.selector.task = task - 1
            with torch.no_grad():
                ascent += self.anchoring * (self.actors[group].raw(features) - vectors)
            self.selector.task = task
        return ascent


class PPOCurriculum(Curriculum, PPO):
    """PPO on the scenario's `training.tasks`, each until it is mastered."""

    period = 500


def first_below(mastery: float, shares: Sequence[float | None]) -> int:
    """The first task whose share is below `mastery`; the last, once all are mastered."""
    return next((n for n, share in enumerate(shares) if (share or 0) < mastery), len(shares) - 1)
