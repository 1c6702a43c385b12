"""Saves a learner's checkpoints, and brings a learner back from the latest."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from madsim import plugins
from madsim.errors import UsageError
from madsim.runs.copies import Copies
from madsim.scenario.scenario import Scenario
from madsim.scenario.schema import Plan
from madsim_agents.actors.actor import Actor
from madsim_agents.checkpoints import store
from madsim_agents.checkpoints.behaviour import Checkpoint
from madsim_agents.learners.common.arena import Arena
from madsim_agents.learners.common.learner import Learner
from madsim_agents.learners.common.migration import migrated
from madsim_agents.learners.common.setup import TrainingSetup
from madsim_agents.learners.common.state import flattened, restored, state_of, unflattened


class Checkpointer:
    """Writes and reads one training's checkpoints, for the training loop."""

    def __init__(
        self, folder: Path, learner: Learner, arena: Arena, setup: TrainingSetup, copies: Copies
    ) -> None:
        self.folder, self.learner, self.arena = folder, learner, arena
        self._not_stored = {*setup.settings, "actors", "budget", "progress"}
        actors = getattr(learner, "actors", {})
        if missing := [g for g in arena.roles if not isinstance(actors.get(g), Actor)]:
            raise UsageError(
                f"the learner's self.actors needs a subclass of Actor for {', '.join(missing)}"
            )
        self.policies = {}
        for group in arena.roles:
            policy = self._policy(group, setup.tasks)
            naming_files = policy.model_dump(include={"actor", "observe", "reward", "tasks"})
            self.policies[group] = policy.model_copy(update=copies.stored(naming_files))

    def save(self, which: store.Which, **account: Any) -> None:
        """Only the latest holds more than the actors."""
        arena, tensors = self.arena, dict[str, Tensor]()
        flattened(state_of(dict(self.learner.actors)), tensors, "actors")
        state = flattened(self._state(), tensors, "state") if which == "latest" else None
        for group, policy in self.policies.items():
            policy.log_deviations = [each.tolist() for each in self.learner.log_deviations(group)]
        manifest = store.Manifest(
            steps=arena.steps, tally=arena.tally, policies=self.policies, state=state, **account
        )
        arrays = {
            name: np.require(t.detach().cpu().numpy(), None, "C") for name, t in tensors.items()
        }
        store.save(self.folder, which, manifest, arrays)

    def restore(self, manifest: store.Manifest) -> None:
        found = store.tensors_in(self.folder / store.FOLDER / manifest.tensors)
        tensors = {name: tensor.to(self.arena.device) for name, tensor in found.items()}
        try:
            state = migrated(unflattened(manifest.state, tensors), manifest.version, self.learner)
            restored(vars(self.learner), state)
            for group, actor in self.learner.actors.items():
                own = {name: tensors[f"actors/{group}/{name}"] for name in actor.state_dict()}
                actor.load_state_dict(own)
        except (RuntimeError, KeyError, ValueError) as error:
            changed = "a term or the learner's code has changed the networks"
            raise UsageError(f"{self.folder} cannot go on: {changed}") from error
        self.arena.steps, self.arena.tally = manifest.steps, manifest.tally

    def start_from_seats(self, plan: Plan, learning: Iterable[str]) -> None:
        """A group that learns goes on from the actor of a checkpoint in its seat."""
        for who, lineup in plan.seats.items():
            group, part = who if who in plan.groups else who.rpartition("_")[0], lineup.parts[0]
            if who in learning and part.type is Checkpoint:
                theirs, made, *_ = Checkpoint.fitted(part.settings, plan.world, plan.kind_of(group))
                ours = self.policies[group]
                for key in "actor", "options", "observe", "history", "actions", "embedding":
                    if _placeless(getattr(theirs, key)) != _placeless(getattr(ours, key)):
                        told = f"its {key} is {getattr(theirs, key)}, not {getattr(ours, key)}"
                        raise UsageError(
                            f"{who} cannot learn on from the checkpoint in its seat: {told}"
                        )
                if len(theirs.tasks) != len(ours.tasks):
                    raise UsageError(f"{who} cannot learn on from a checkpoint with other tasks")
                trained = made(theirs.model_dump_json())
                self.learner.actors[group].load_state_dict(trained.actor.state_dict())

    def _state(self) -> Any:
        return state_of({k: v for k, v in vars(self.learner).items() if k not in self._not_stored})

    def _policy(self, group: str, tasks: Mapping[str, Scenario]) -> store.Policy:
        actor, plan = self.learner.actors[group], self.arena.env.scenario.plan
        settings, signals, selector = (
            plan.groups[group],
            plan.kind_of(group).signals,
            actor.role.selector,
        )
        ours = {point.load(): name for name, point in plugins.registered("actor").items()}
        direct = [term.kind for term in settings.observe if term.target is None]
        return store.Policy(
            actor=ours.get(type(actor)) or plugins.name_of(type(actor)),
            options=actor.options,
            **settings.model_dump(mode="json", include={"observe", "reward"}),
            signals={name: signals[name].size for name in direct},
            history=plan.history,
            seconds=plan.repeat * self.arena.env.dt,
            observations=actor.role.observations,
            entities=list(actor.role.layout.entities) if actor.takes_sets else None,
            slots=actor.role.slots,
            actions=actor.role.actions,
            tasks=dict.fromkeys(actor.tasks, settings.model_dump(mode="json")["reward"])
            | {name: each.resolved()["groups"][group]["reward"] for name, each in tasks.items()},
            embedding=(selector.embedding, selector.size) if selector else ("none", 0),
        )


def _placeless(value: Any) -> Any:
    """Without the folders in its paths, since each training names its own copies of the files."""
    if isinstance(value, dict):
        return {key: _placeless(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_placeless(item) for item in value]
    return re.sub(r".*/|[^/]*:(?=[\w.]+:)", "", value) if isinstance(value, str) else value
