"""A study as cells. Each has a job, whose key says all that its result depends on."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from madsim.envs.control import scored
from madsim.errors import ScenarioError, unknown
from madsim.randomness import mix
from madsim.runs.playing import usual_episodes
from madsim.scenario.loading import load, shipped, tasks_of
from madsim.scenario.reading import locate
from madsim.scenario.scenario import Scenario
from madsim.scenario.trees import split_key
from madsim.scenario.unused import refuse_unused
from madsim.settings import Located, Mistake, absolute
from madsim_agents.checkpoints.store import TASK
from madsim_agents.studies.cells import (
    TEST,
    VALIDATION,
    Candidate,
    Cell,
    Job,
    Point,
    Trial,
    advising_for_a_study,
)
from madsim_agents.studies.loading import LoadedStudy
from madsim_agents.studies.readings import Derived, Readings, derived_of
from madsim_agents.studies.schema import (
    OVERRIDES,
    SCRIPTED,
    TRY,
    Grid,
    Validation,
    for_scenario,
    points,
    unnamed,
)
from madsim_agents.studies.sources import JobPart, Sources, digest_of
from madsim_agents.studies.unused import unused

MAX_CELLS = 100_000
TALLIED = "training."
_GRID: TypeAdapter[Grid] = TypeAdapter(Grid)


class StudyPlan:
    """All of a study's cells, in a section for each scenario."""

    def __init__(self, loaded: LoadedStudy) -> None:
        self.loaded, self.study, self.sources = loaded, loaded.study, Sources()
        study = self.study
        self.tries = {
            name: self._tries(key, name, given)
            for key, named in (("learners", study.learners), ("behaviours", study.fixed))
            for name, given in named.items()
        }
        fits = sum(_size(grid) for grid in self.tries.values() if grid or study.learners)
        cells = len(study.scenarios) * _size(study.grid) * len(study.seeds)
        cells *= fits + len(self.tries) * _size(study.test.grid)
        if cells > MAX_CELLS:
            raise ScenarioError(f"{loaded.source}: {cells:,} cells; the limit is {MAX_CELLS:,}")
        self.derived: dict[str, Derived] = {}
        for name, given in study.derived.items():
            with loaded.blaming("derived", name):
                self.derived[name] = derived_of(given)
        self.extra = self.sources.piece([*self._files()])
        self.sections = [Section(self, name) for name in study.scenarios]

    def job(self, call: str, seed: int, *pieces: JobPart, after: Job | None = None) -> Job:
        key = digest_of(call, seed, [p.digest for p in (self.extra, *pieces)], after and after.key)
        order = {"call": call, "seed": seed}
        for piece in pieces:
            order |= piece.tree
        files = self.extra.files.union(*(p.files for p in pieces), after.files if after else ())
        return Job(key, order, files, after and after.key)

    def _tries(self, key: str, name: str, given: Any) -> Grid:
        with self.loaded.blaming(key, name, TRY):
            return _GRID.validate_python(given.get(TRY, {}) if isinstance(given, dict) else {})

    def _files(self) -> Iterator[str]:
        for number, written in enumerate(self.study.files):
            with self.loaded.blaming("files", number):
                path = _existing(written, "file or folder")
            yield str(path)


class Section:
    """One of the study's scenarios."""

    def __init__(self, plan: StudyPlan, name: str) -> None:
        self.plan, self.name, self.sources = plan, name, plan.sources
        self.study = study = plan.study
        self.entry = entry = study.scenarios[name]
        with plan.loaded.blaming("scenarios", name):
            source = _source(entry.scenario)
        control = entry.control or study.control
        overrides = _stacked(
            study.overrides, entry.overrides, {"control": control} if control else {}
        )
        self._given = given = source, study.seats | entry.seats, overrides
        self.base = load(*given, strict=False)
        with plan.loaded.blaming("scenarios", name):
            for file in self.base.plan.world.fixed_outputs():
                raise Mistake(f"every cell would write {file}; give the world a folder for outputs")
        taught = study.learners or self._asks_tasks
        self.taught = load(*given, training=True, strict=False) if taught else None
        layers = study.overrides, entry.overrides, study.axes, study.test.overrides
        keys = [locate(key, plan.loaded.source) for layer in layers for key in layer]
        self._unused = dict.fromkeys(map(split_key, keys), "")
        """The keys that have no effect in any condition so far, each with the reason."""
        self.steps = for_scenario(study.steps, name)

        first = _changed(self.base, _stacked(points(study.axes)[0], study.test.overrides))
        first, self.usual = scored(first)
        self.seats = first.plan.control
        self.signed = entry.metric or study.metric or self.usual
        self.metric = self.signed.removeprefix("-")
        self.sign = -1 if self.signed.startswith("-") else 1
        self.metrics = list(dict.fromkeys([self.metric, *study.metrics, *entry.metrics]))
        self._check_metrics(first)
        self.units = {name: metric.unit for name, metric in first.plan.world.metrics().items()}
        self.caveats = list(first.plan.world.caveats.values())

        self.expert = entry.expert or study.expert
        with plan.loaded.blaming(*("scenarios", name) * bool(entry.expert), "expert"):
            if self.expert and self.expert not in plan.tries:
                raise Mistake(unknown("contender", self.expert, plan.tries))
            if self.expert and plan.tries[self.expert]:
                raise Mistake("an expert is one contender, and so can have no `try`")

        self.behaviours = {
            name: [(p, self._behaviour(first, name, given, p)) for p in points(plan.tries[name])]
            for name, given in study.fixed.items()
        }
        self.trials: dict[str, list[Trial]] = {name: [] for name in plan.tries}
        for point in points(study.grid):
            for trial in self._trials(point):
                self.trials[trial.contender].append(trial)
        refuse_unused(keys, self._unused.get)

    def tests(self, trial: Trial, chosen: Candidate) -> Iterator[Cell]:
        """The test's cells, by condition and then by seed."""
        cued = JobPart({"cued": chosen.takes_tasks}, "", frozenset())
        for point, condition in trial.conditions:
            for number, seed in enumerate(self.study.seeds):
                after = None if chosen.behaviour else chosen.fits[number].job
                pieces = condition, chosen.behaviour or cued
                job = self.plan.job("play", mix(seed, TEST), *pieces, after=after)
                yield Cell("test", self.name, trial.contender, point, chosen.settings, seed, job)

    @property
    def _asks_tasks(self) -> bool:
        return any(name.startswith(TASK) for name in (*self.study.metrics, *self.entry.metrics))

    def _check_metrics(self, scenario: Scenario) -> None:
        own, derived = scenario.plan.metric_names(), self.plan.derived
        tasks = [TASK + name for name in self.taught.plan.training.tasks] if self.taught else []
        shown = [*own, *derived, *tasks, *(TALLIED + name for name in own)]
        for name in self.metrics:
            known = [*own, *derived] if name == self.metric else shown
            key = "metric" if name == self.metric else "metrics"
            where = ("scenarios", self.name) * bool(getattr(self.entry, key))
            with self.plan.loaded.blaming(*where, key):
                if name not in known:
                    raise Mistake(f"in {self.name}, {unknown('metric', name, known)}")
        ones = Readings({name: [1.0] for name in (*own, *tasks)}, derived)
        ones.reference = ones.means(derived=False)
        for name in derived:
            ones[name]

    def _note_effects(self, scenario: Scenario, imitated: bool = False) -> None:
        reasons = ((keys, unused(self.study, scenario, keys, imitated)) for keys in self._unused)
        self._unused = {keys: reason for keys, reason in reasons if reason}

    def _behaviour(self, scenario: Scenario, name: str, given: Any, settings: Point) -> JobPart:
        given = _with_settings(given, settings)
        if given in (SCRIPTED, {"kind": SCRIPTED}):
            return self.sources.piece({"behaviour": None})
        seated = load(scenario, {_beside(who, name): given for who in self.seats})
        return self.sources.piece({"behaviour": seated.resolved()["seats"][self.seats[0]]})

    def _trials(self, point: Point) -> Iterator[Trial]:
        study = self.study
        conditions = [
            (point | each, self._condition(study.test, point, each))
            for each in points(study.test.grid)
        ]
        validation = cache(lambda: self._condition(study.validation, point))  # if anyone needs it
        teaching: list[Cell] = []
        for name in sorted(study.learners, key=lambda name: name != self.expert):
            tries = points(self.plan.tries[name])
            tried = [self._learner(name, each, point, validation(), teaching) for each in tries]
            teaching = tried[0].fits if name == self.expert else teaching
            yield Trial(name, point, tried, conditions)
        for name, behaviours in self.behaviours.items():
            tried, judged = [], study.learners or self.plan.tries[name]
            for settings, piece in behaviours:
                tried.append(candidate := Candidate(settings, [], piece))
                for seed in study.seeds if judged else ():
                    job = self.plan.job("play", mix(seed, VALIDATION), validation(), piece)
                    cell = Cell("validate", self.name, name, point, settings, seed, job)
                    candidate.fits.append(cell)
            yield Trial(name, point, tried, conditions)

    def _condition(self, stage: Validation, point: Point, tested: Point | None = None) -> JobPart:
        overrides = _stacked(point, stage.overrides, tested or {})
        scenario, _ = scored(_changed(self.base, overrides))
        self._note_effects(scenario)
        if self.metric not in (*scenario.plan.metric_names(), *self.plan.derived):
            told = f"in {self.name}, the score {self.metric} is not a metric of every condition"
            advice = "name the contenders' seats in `control`, or choose another `metric`"
            raise ScenarioError(f"{self.plan.loaded.source}: {told}; {advice}")
        tree = {
            "name": Path(scenario.name).name,
            "scenario": scenario.resolved(),
            "seats": scenario.plan.control,
            "episodes": for_scenario(stage.episodes, self.name) or usual_episodes(scenario),
        }
        if tested is not None and self.taught and self._asks_tasks:
            taught = _changed(self.taught, overrides)
            tree["tasks"] = {
                name: {
                    "scenario": each.resolved(),
                    "metric": goal.metric or own_return,
                    "best": goal.best,
                }
                for name, task in tasks_of(taught).items()
                for each, own_return in [scored(task)]
                for goal in [taught.plan.training.tasks[name]]
            }
        return self.sources.piece(tree, scenario)

    def _learner(
        self, name: str, settings: Point, point: Point, validation: JobPart, teaching: list[Cell]
    ) -> Candidate:
        """Takes the expert's trainings, if it has any."""
        from madsim_agents.learners.common.setup import TrainingSetup, learner_of  # torch is slow

        study, entry = self.study, self.entry
        own, given = _stacked(study.overrides, entry.overrides), study.learners[name]
        given = dict(given) if isinstance(given, dict) else {"kind": given}
        for_itself = given.pop(OVERRIDES, None) or {}
        changes = _stacked(
            {"training.device": "cpu"},  # so that a cell is the same on every machine
            {key: value for key, value in own.items() if key == "training.device"},
            {_beside("learner", name): _with_settings(given, {})},
            {key: value for key, value in own.items() if key.startswith("learner.")},
            point,
            study.train.overrides,
            for_itself,
            {_beside(f"learner.{key}", key): value for key, value in settings.items()},
            {"training.steps": self.steps, "training.minutes": None, "seed": 0},
            {"training.evaluations": study.evaluations},
        )
        assert self.taught
        with advising_for_a_study():
            learner = learner_of(_changed(self.taught, changes))
            suited = load(*self._given, training=learner, strict=False)
            setup = TrainingSetup.of(_changed(suited, changes), None, None)
        if setup.learner.imitates:
            self._note_effects(scored(setup.scenario)[0], imitated=True)
        taught = setup.resolved | {"training": setup.resolved["training"] | {"learners": {}}}
        score = None if self.metric in self.plan.derived else self.signed
        training = self.sources.piece({"taught": taught, "score": score}, setup.own.scenario)
        follows = setup.learner.imitates and not setup.settings["demonstrations"] and teaching
        fits = []
        for number, seed in enumerate(study.seeds):
            after = teaching[number].job if follows else None
            job = self.plan.job("train", seed, validation, training, after=after)
            fits.append(Cell("train", self.name, name, point, settings, seed, job))
        return Candidate(settings, fits, None, setup.learner.takes_tasks)


def _changed(scenario: Scenario, overrides: Mapping[str, Any]) -> Scenario:
    """One condition may have no use for a key that others need, so none is refused here."""
    return load(scenario, None, overrides, strict=False)


def _source(written: Any) -> Any:
    if not isinstance(written, str | dict):
        raise Mistake("expected a scenario's name, its file, or its map")
    if isinstance(written, dict) or written in shipped():
        return written
    return _existing(written, "scenario or file", shipped())


def _existing(written: Any, what: str, others: Iterable[str] = ()) -> Path:
    """From the folder of the study that names it."""
    with suppress(OSError, ValueError, RuntimeError, TypeError):
        if written and (path := absolute(written, written)).exists():
            return path
    nearby = getattr(written, "folder", Path()).iterdir()
    raise Mistake(unknown(what, written, [*others, *(each.name for each in nearby)]))


def _beside(key: str, written: str) -> str:
    """So that a mistake under the key is found in the study."""
    return written.at(key, written.place, written.folder) if isinstance(written, Located) else key


def _size(grid: Mapping[str, list[Any]]) -> int:
    return math.prod(map(len, grid.values()))


def _stacked(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Overrides apply in order, so one that is given again moves to the end."""
    stack: dict[str, Any] = {}
    for layer in layers:
        stack = {key: value for key, value in stack.items() if key not in layer} | unnamed(layer)
    return stack


def _with_settings(given: Any, settings: Point) -> Any:
    if not isinstance(given, dict):
        return given
    return {key: value for key, value in given.items() if key != TRY} | unnamed(settings)
