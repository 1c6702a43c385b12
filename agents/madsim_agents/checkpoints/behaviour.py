"""A training run's folder as a behaviour, which brings its own way of observing and acting."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from madsim.arrays import Array, Floats, Ints
from madsim.behaviour import GroupBehaviour, batched
from madsim.errors import MadsimError, UsageError, unknown
from madsim.quantities import Entities
from madsim.runs.copies import verify
from madsim.scenario.references import terms_for
from madsim.settings import Mistake
from madsim.specs.kinds import AgentKind
from madsim.worlds.interface import WorldSpec
from madsim_agents.checkpoints import store


@batched
class Checkpoint(GroupBehaviour):
    """Plays what `madsim train` has learned. A run's folder alone is short for this."""

    folder: Annotated[Path, Field(description="The training run's.")]
    which: Annotated[store.Which, Field(description="`best` or `latest`.")] = "best"
    group: Annotated[
        str | None, Field(description="The trained group; by default the seat's, or the only one.")
    ] = None
    task: Annotated[str | None, Field(description="Of a curriculum; by default its last.")] = None
    sample: Annotated[
        bool, Field(description="Draw actions as in training, in place of taking the best.")
    ] = False

    @classmethod
    def fitted(cls, settings: Any, world: WorldSpec, kind: AgentKind) -> Any:
        group = kind.group
        try:
            manifest = store.read(settings.folder, settings.which)
            known = list(manifest.policies)
            name = settings.group or (known[0] if len(known) == 1 else group)
            if name not in known:
                problem = unknown("trained group", name, known)
                raise Mistake(f"in {settings.folder}, {problem} (as {{kind: FOLDER, group: NAME}})")
            policy = manifest.policies[name]
            verify([policy.actor, policy.observe, policy.reward, policy.tasks])
            if differences := list(_differences(policy, kind)):
                raise Mistake(f"{settings.folder} cannot play {group}: {'; '.join(differences)}")
            task = settings.task or next(reversed(policy.tasks), None)
            if task and task not in policy.tasks:
                problem = unknown("task", task, policy.tasks) if policy.tasks else "it has no tasks"
                raise Mistake(f"in {settings.folder}, {problem}")
            if settings.sample and not policy.log_deviations:
                why = "only PPO and its relatives store a distribution, from madsim 0.2 on"
                raise Mistake(f"{settings.folder} cannot be sampled: {why}")
            from madsim_agents.checkpoints.playing import trained  # torch takes seconds to load

            file = settings.folder / store.FOLDER / manifest.tensors
            rewards = policy.tasks.get(task or "", policy.reward) if policy.history else {}
            try:
                terms = terms_for(kind, policy.observe, rewards)
            except Mistake as cause:
                raise Mistake(f"{settings.folder} cannot play {group}: {cause}") from None
            number = list(policy.tasks).index(task) if task else 0
            made = partial(trained, file=file, group=name, task=number)
            made(policy.model_dump_json())  # so that a damaged one is refused at once
            return policy, made, *terms
        except MadsimError as error:
            raise Mistake(str(error)) from None

    @staticmethod
    def contents(folder: Path, which: store.Which) -> dict[Path, Any]:
        """What a run copies of a checkpoint in a seat."""
        return store.playable(folder, which)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if not settings:  # it has been seated
            policy, made, observed, rewards = self._context.fit
            repeat = max(1, round(policy.seconds / self.dt))
            terms = observed, policy.actions, policy.history, repeat, rewards
            self.pipeline = self._context.pipeline(*terms)
            width, entities = self.pipeline.width, self.pipeline.entities()
            if policy.entities is not None and _resized(policy, entities) == width:
                policy = policy.model_copy(update={"observations": width, "entities": entities})
            if width != policy.observations:
                wanted = f"learned from {policy.observations} numbers"
                raise UsageError(f"{self.folder} {wanted}, and its terms now give {width}")
            self.trained = made(policy.model_dump_json())

    def act(self, agents: Any) -> dict[str, Floats]:
        noise = self._noise() if self.sample else None
        return self.pipeline.play(self._context.rows, partial(self._decide, noise))

    def _noise(self) -> Floats:
        """For each row. Gumbel noise makes the highest score a draw from their softmax."""
        uniforms = (self.uniform().clip(1e-300) for _ in range(self.trained.role.options))
        normals = (deviation * self.normal() for deviation in self.trained.deviations)
        return np.column_stack([*(-np.log(-np.log(each)) for each in uniforms), *normals])

    def _decide(
        self, noise: Floats | None, rows: Ints, observations: Array, masks: Array
    ) -> dict[str, Floats]:
        role, state = self.trained.role, self.memory("state", self.trained.actor.memory)
        allowed = role.allowed(masks if masks.size else None, rows.shape)
        seats = np.divmod(rows, len(self._context.ticks))
        own = 0.0 if noise is None else noise[rows]
        commands, state[rows] = self.trained.act(observations, allowed, state[rows], *seats, own)
        return commands


def _resized(policy: store.Policy, entities: list[Entities]) -> int | None:
    """The size of the policy's observation with these numbers of entities, if they are its own."""
    own = policy.entities or []
    if [(each.name, each.size) for each in own] != [(each.name, each.size) for each in entities]:
        return None
    return policy.observations + sum((b.number - a.number) * a.size for a, b in zip(own, entities))


def _differences(policy: store.Policy, kind: AgentKind) -> Iterator[str]:
    signals, actions = kind.signals, kind.actions
    for what, needed, there in (
        ("signals", policy.signals, signals),
        ("actions", policy.actions, actions),
    ):
        if lacking := [name for name in needed if name not in there]:
            yield f"the kind {kind.name} lacks the {what} {', '.join(lacking)}"
    for name in policy.signals.keys() & signals.keys():
        resizes = policy.entities is not None and signals[name].entities
        if (size := signals[name].size) != policy.signals[name] and not resizes:
            yield f"it observes {policy.signals[name]} numbers of {name}, which here has {size}"
    for name in policy.actions.keys() & actions.keys():
        theirs, ours = policy.actions[name], actions[name]
        if (theirs.size, theirs.discrete) != (ours.size, ours.discrete):
            yield f"its action {name} is of another size or kind here"
        elif theirs.discrete and theirs.high > ours.high:
            yield f"it has {theirs.high + 1:g} options for {name}, which here has {ours.high + 1:g}"
