"""From a command's arguments to the scenario and the learner that it trains."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from madsim import plugins
from madsim.envs.control import controlled, seat_names
from madsim.errors import ScenarioError, unknown
from madsim.runs.inputs import Document, Inputs, worlds_of
from madsim.scenario.loading import Changes, Source, load, tasks_of
from madsim.scenario.migration import migrated
from madsim.scenario.references import split_kind
from madsim.scenario.scenario import Scenario
from madsim.scenario.schema import VERSION
from madsim.scenario.trees import overrides_between
from madsim.settings import Mistake, settings_model
from madsim_agents.learners.common.learner import Learner

DEFAULT_LEARNER = "ppo"
_ADJUSTABLE = "steps", "minutes", "device", "threads", "checkpoint_seconds", "learners"
_DIGEST = re.compile(r"@[0-9a-f]{16}")
"""The digest of an input, in a marked tree."""


@dataclass(frozen=True)
class TrainingSetup:
    """A training's scenario and learner, checked, with their defaults filled in."""

    scenario: Scenario
    groups: list[str]
    seats: list[str]
    """The seats that learn: whole groups, or single agents."""
    learner: type[Learner]
    settings: Mapping[str, Any]
    tasks: dict[str, Scenario]
    """Empty unless the learner takes them."""
    resolved: dict[str, Any]
    """The scenario that trains the same again."""
    real: TrainingSetup | None = None
    """The same on the scenario's own world, where `training.changes` move it to that one's twin."""

    @classmethod
    def of(cls, source: Source, seats: Changes, overrides: Changes) -> Self:
        learner = learner_of(load(source, seats, overrides, training=True, strict=False))
        own = cls._of(load(source, seats, overrides, training=learner))
        if not (kind := _twin_moved_to(own.scenario)):
            return own
        with offering_real(own.scenario):
            scenario = load(own.scenario, None, {"world.kind": kind}, strict=False)
            scenario.overridden = own.scenario.overridden
            twin = cls._of(scenario)
        # What is stored names the real world, on which `madsim run FOLDER` then plays.
        training = twin.resolved["training"] | {"changes": {"world": {"kind": kind}}}
        return replace(twin, resolved=own.resolved | {"training": training}, real=own)

    @classmethod
    def _of(cls, scenario: Scenario) -> Self:
        plan = scenario.plan
        with scenario.blaming("learner"):
            kind, own = _kind_and_settings(scenario)
            learner, name = plugins.find("learner", kind) if isinstance(kind, str) else (kind, None)
            if not (isinstance(learner, type) and issubclass(learner, Learner)):
                raise Mistake(f"{kind!r} is no subclass of madsim_agents.learners.Learner")
        for key in "learners", "changes_for":
            with scenario.blaming("training", key):
                for other in getattr(plan.training, key).keys() - plugins.registered("learner"):
                    raise Mistake(unknown("learner", other, plugins.registered("learner")), other)
        suggested = plan.training.learners.get(name or "", {})
        with scenario.blaming("training", "learners", name or ""):
            if suggested:
                settings_model(learner).model_validate(suggested)
        with scenario.blaming("learner"):
            settings = settings_model(learner).model_validate(suggested | own)
            for group in set(opponents := learner.opponents(dict(settings))) - plan.groups.keys():
                raise Mistake(
                    f"the adversaries need a group: {unknown('group', group, plan.groups)}"
                )
        if added := [group for group in opponents if group not in plan.control]:
            scenario = load(scenario, None, {"control": [*plan.control, *added]})
        shares, variants = controlled(scenario, None), tasks_of(scenario)
        with scenario.blaming("training", "tasks"):
            if learner.takes_tasks and not variants:
                raise Mistake(f"the learner {name or kind} needs some tasks to be listed here")
        tasks = variants if learner.takes_tasks else {}
        for (task, each), group in product((tasks or {"": scenario}).items(), shares):
            paid = learner.imitates or group in opponents
            if group in each.plan.groups and not (paid or each.plan.groups[group].reward):
                where = f" in the task {task}" * bool(task)
                raise ScenarioError(f"{scenario.name}: {group} has no reward to learn from{where}")
        learning = seat_names(shares)
        base = scenario.resolved()
        training = plan.training.model_dump(exclude={"changes", "changes_for"})
        for task, variant in variants.items():  # so that their paths are absolute too
            training["tasks"][task]["overrides"] = overrides_between(base, variant.resolved())
        resolved = base | {
            "control": learning,
            "seed": plan.seed or 0,
            "learner": {
                "kind": name or plugins.name_of(learner),
                **settings.model_dump(mode="json"),
            },
            "training": to_jsonable_python(training),
        }
        return cls(scenario, list(shares), learning, learner, dict(settings), tasks, resolved)

    def resuming(self, stored: Mapping[str, Any], folder: Path) -> TrainingSetup:
        """A run goes on only as it began, though with any budget and on any device.

        Its files may have moved, but not changed. The command that began it keeps the meaning
        that it had in any older version of the scenario format.
        """
        inputs, began = Inputs(output=folder.resolve()), Document(migrated(stored))
        with suppress(ScenarioError):  # it cannot be loaded if it names a lambda, say
            began = TrainingSetup.of(stored, None, None).document
        theirs = _leaves(inputs.marked(began))
        free = tuple(f"training.{key}" for key in _ADJUSTABLE)
        differences = []
        for version in range(VERSION, 0, -1):
            setup = TrainingSetup.of(self.own.scenario, None, {"version": version})
            ours = _leaves(inputs.marked(setup.document))
            keys = (key for key in {**theirs, **ours} if not key.startswith(free))
            if not (changed := [key for key in keys if ours.get(key) != theirs.get(key)]):
                return setup
            differences.append([_difference(k, theirs.get(k), ours.get(k)) for k in changed])
        told = "; ".join(min(differences, key=len)[:4])
        advice = f"to go on as it began: madsim train {folder} --resume"
        raise ScenarioError(f"{folder} was trained otherwise ({told}); {advice}")

    @property
    def own(self) -> TrainingSetup:
        """On the scenario's own world, whether or not it trains there."""
        return self.real or self

    @property
    def document(self) -> Document:
        return Document(self.resolved, worlds_of(self.own.scenario))


def learner_of(scenario: Scenario) -> bool | str:
    """As `load` takes it for `training`: the learner's name, or True for a class."""
    with scenario.blaming("learner"):
        kind, _ = _kind_and_settings(scenario)
    return kind if isinstance(kind, str) else True


def _kind_and_settings(scenario: Scenario) -> tuple[Any, dict[str, Any]]:
    given = scenario.plan.learner or {}
    given = {"kind": DEFAULT_LEARNER} | given if isinstance(given, dict) else given
    return split_kind(given, "learner")


@contextmanager
def offering_real(real: Scenario) -> Iterator[None]:
    """To a twin's refusal of this scenario, add the way to train without the twin."""
    try:
        yield
    except ScenarioError as refusal:
        kind = real.plan.world.kind
        raise ScenarioError(
            f"{refusal}\nThis scenario trains on the twin of {kind}."
            f" To train on {kind} itself, add:",
            override=f"world.kind={kind}",
        ) from refusal


def _twin_moved_to(scenario: Scenario) -> str | None:
    world, changes = scenario.plan.world, scenario.plan.training.changes
    if world.pair and world.kind == world.pair.real:
        return world.pair.twin if changes == {"world": {"kind": world.pair.twin}} else None
    return None


def _difference(key: str, was: Any, now: Any) -> str:
    if _DIGEST.sub("", str(was)) == _DIGEST.sub("", str(now)) and _DIGEST.search(str(now)):
        return f"a file behind {key} has changed"
    return _DIGEST.sub("", f"{key} was {was}, and is {now}")


def _leaves(tree: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(tree, Mapping):
        return {prefix[:-1]: tree}
    return {k: v for key, item in tree.items() for k, v in _leaves(item, f"{prefix}{key}.").items()}
