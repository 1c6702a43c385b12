"""`madsim train`: a learner's loop, with its evaluations, logs and checkpoints."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from madsim.envs.control import Control
from madsim.envs.vector import VectorEnv
from madsim.errors import MadsimError, UsageError, UserCodeError, describe
from madsim.randomness import mix, stream
from madsim.runs import folder as files
from madsim.runs.copies import Copies, copying, verify
from madsim.runs.inputs import without_outputs, worlds_of
from madsim.runs.result import versions
from madsim.scenario.loading import Changes, Source
from madsim.scenario.reading import read_file
from madsim.simulation.global_random import GlobalRandom
from madsim_agents.actors.actor import thread_limit
from madsim_agents.checkpoints import store
from madsim_agents.learners.common import worst
from madsim_agents.learners.common.arena import Arena
from madsim_agents.learners.common.checkpointer import Checkpointer
from madsim_agents.learners.common.evaluation import Evaluator, ValidationEpisodes, confirmation
from madsim_agents.learners.common.idle import refuse_idle_settings
from madsim_agents.learners.common.logger import TrainingLogger, TrainingStatus
from madsim_agents.learners.common.preflight import (
    require_both_worlds,
    require_effect,
    require_slots,
)
from madsim_agents.learners.common.setup import TrainingSetup
from madsim_agents.learners.common.tasks import TaskArena

DEFAULT_STEPS, DEFAULT_COPIES = 200_000, 16
TASKS = "tasks"


@dataclass(frozen=True)
class TrainingResult:
    """What `train` returns."""

    folder: Path
    steps: int
    seconds: float
    evaluations: list[store.Evaluation]
    best: store.Evaluation
    confirmation: dict[str, Any] | None = None
    """After a training on a twin, the best checkpoint's metrics there and on the real world."""


def train(
    scenario: Source,
    out: str | Path,
    learner: Any = None,
    *,
    steps: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    control: Control = None,
    seats: Changes = None,
    overrides: Changes = None,
    resume: bool = False,
    validation: ValidationEpisodes | None = None,
    progress: Callable[[TrainingStatus], None] | None = None,
) -> TrainingResult:
    """Train the `control` seats, and leave in `out` a behaviour that plays them."""
    folder = Path(out)
    stored = store.read(folder, "latest") if store.file_of(folder, "latest").exists() else None
    changes = {} if learner is None else {"learner": learner}
    changes |= overrides or {}
    changes |= {k: v for k, v in {"seed": seed, "control": control}.items() if v is not None}
    if steps is not None or minutes is not None:
        changes |= {"training.steps": steps, "training.minutes": minutes}
    own = isinstance(scenario, str | Path) and Path(scenario).resolve() == folder.resolve()
    setup = TrainingSetup.of(stored.scenario if stored and own else scenario, seats, changes)
    verify(setup.own.scenario.tree, setup.document.worlds)
    if stored and stored.steps:  # one without any has only ever failed
        if not resume:
            raise UsageError(f"{folder} already holds a training run; choose another, or --resume")
        setup = setup.resuming(stored.scenario, folder)
        setup.scenario.name = setup.own.scenario.name = stored.name
    for name in () if stored else (*files.CONTENTS, *_outputs(setup)):
        if os.path.lexists(folder / name):
            raise UsageError(f"{folder} already holds {name}; choose another folder")
    stored = stored if stored and stored.steps else None
    threads = setup.scenario.plan.training.threads
    with (
        files.locked(folder, "training"),
        copying(folder) as copies,
        _own_torch(threads),
        ExitStack() as opened,
    ):
        seated = copies.seated(setup.own.scenario, copies.stored(*setup.document))
        setup = setup if seated is setup.own.scenario else TrainingSetup.of(seated, None, None)
        try:
            return _Training(setup, folder, copies, stored, validation, progress, opened).run()
        except MadsimError, OSError:
            raise
        except Exception as error:
            raise UserCodeError(f"the learner raised {describe(error)}") from error


class _Training:
    """One training under way: its arena, learner, evaluator, checkpointer and logger."""

    def __init__(
        self, setup: TrainingSetup, folder: Path, copies: Copies, stored: store.Manifest | None,
        validation: ValidationEpisodes | None, progress: Callable[[TrainingStatus], None] | None,
        opened: ExitStack,
    ) -> None:  # fmt: skip
        self.setup, self.folder, scenario = setup, folder, setup.scenario
        self.copies, self.scenario = copies, copies.stored(*setup.document)
        self.plan = plan = scenario.plan.training
        self.evaluations = stored.evaluations if stored else []
        seed = mix(mix(setup.resolved["seed"], stream("training")), stored.steps if stored else 0)
        require_effect(setup)
        require_both_worlds(setup)
        for trained in () if stored else setup.tasks.values() or [scenario]:
            require_slots(trained)  # a run that resumes must keep the slots that it has
        opened.enter_context(GlobalRandom()).seed(seed)
        count = plan.copies or (DEFAULT_COPIES if scenario.plan.world.max_copies > 1 else 1)
        envs = {
            task: opened.enter_context(VectorEnv(each, count, None, False, plan.threads))
            for task, each in (setup.tasks or {"": scenario}).items()
        }
        device = _device(plan.device)
        self.arena = TaskArena(envs, seed, device) if setup.tasks else Arena(envs[""], seed, device)
        self.arena.tally = store.Tally() if plan.tally else None
        self.evaluator = Evaluator(setup, folder, validation)
        torch.manual_seed(seed)
        budget = plan.steps or (math.inf if plan.minutes else DEFAULT_STEPS)
        self.learner = setup.learner.made(setup.settings, self.arena, budget)
        self.learner.evaluate = self._evaluate
        self.checkpointer = Checkpointer(folder, self.learner, self.arena, setup, copies)
        if stored:
            self.checkpointer.restore(stored)
            if store.file_of(folder, "best").exists():  # release 0.1.0 named the originals
                store.amend(
                    folder, "best", policies=self.checkpointer.policies, scenario=self.scenario
                )
        else:
            refuse_idle_settings(setup, self.learner, self.arena)
            self.checkpointer.start_from_seats(scenario.plan, setup.seats)
        self.logger = opened.enter_context(closing(TrainingLogger(folder, self.arena, progress)))
        # The clock starts only now, since compiling is no learning.
        self.began = time.monotonic() - (stored.seconds if stored else 0)

    def run(self) -> TrainingResult:
        arena, learner, count = self.arena, self.learner, self.plan.evaluations
        if self._spent() < 1 or not self.evaluations:
            (self.folder / files.SUMMARY).unlink(missing_ok=True)  # its budget has been raised
            self._save()
            self._describe()
        stage = int(self._spent() * count)
        try:
            while (spent := self._spent()) < 1:
                if int(spent * count) > stage or not self.evaluations:
                    self._evaluate()
                    stage = int(self._spent() * count)
                elif time.monotonic() - self.saved > self.plan.checkpoint_seconds:
                    self._save()
                learner.progress, before = spent, arena.steps
                figures = learner.learn(arena) or {}
                if arena.steps == before:
                    raise UsageError("the learner's learn() must call arena.step() at least once")
                self.logger.log(figures, self._spent(), self.evaluations[-1])
        except KeyboardInterrupt, SystemExit:
            self._save()
            raise
        if not self.evaluations or self.evaluations[-1].steps < arena.steps:
            learner.finish()
            self._evaluate()
        return self._conclude()

    def _spent(self) -> float:
        by_minutes = self._seconds() / 60 / (self.plan.minutes or math.inf)
        return max(self.arena.steps / self.learner.budget, by_minutes)

    def _seconds(self) -> float:
        return time.monotonic() - self.began

    def _save(self, which: store.Which = "latest") -> None:
        self.checkpointer.save(
            which,
            name=self.setup.scenario.name,
            scenario=self.scenario,
            seconds=self._seconds(),
            evaluations=self.evaluations,
        )
        self.saved = time.monotonic()

    def _evaluate(self) -> store.Evaluation:
        """Evaluate the checkpoint itself, played as `madsim run` would play it."""
        arena = self.arena
        if self.evaluations and self.evaluations[-1].steps == arena.steps:
            return self.evaluations[-1]
        self._save()
        task = arena.tasks[arena.task] or None
        evaluation = self.evaluator.evaluate(arena.steps, self._seconds(), task)
        self.evaluations = [*self.evaluations, evaluation]
        if self.evaluator.best(self.evaluations) is evaluation:
            self._save("best")
        store.amend(self.folder, "latest", evaluations=self.evaluations)
        self.logger.log_evaluation(evaluation)
        return evaluation

    def _describe(self) -> None:
        """Write the scenario with the trained seats taken, for `madsim run FOLDER`."""
        own = self.setup.own

        def seated(tree: dict[str, Any], **checkpoint: str) -> dict[str, Any]:
            playing = dict.fromkeys(self.setup.seats, {"kind": "checkpoint"} | checkpoint)
            tree = without_outputs(tree, own.scenario.plan.world)
            return tree | {"seats": tree["seats"] | playing}

        files.write_yaml(self.folder / files.SCENARIO, seated(self.scenario, folder="."))
        for task, scenario in own.tasks.items():
            tree = self.copies.stored(scenario.resolved(), worlds_of(scenario), depth=1)
            tree = seated(tree, folder="..", task=task)
            files.write_yaml(self.folder / TASKS / f"{task}.yaml", tree)
        used = versions(self.setup.scenario.plan.world) | versions(own.scenario.plan.world)
        files.write_json(self.folder / files.VERSIONS, used | {"torch": torch.__version__})

    def _conclude(self) -> TrainingResult:
        best, seconds = self.evaluator.best(self.evaluations), self.evaluations[-1].seconds
        summary: dict[str, Any] = {
            "version": files.VERSION,
            "scenario": self.setup.scenario.name,
            "learner": self.scenario["learner"]["kind"],
            "seed": self.setup.resolved["seed"],
            "steps": self.arena.steps,
            "seconds": seconds,
            "best_steps": best.steps,
            "metrics": best.metrics,
            "evaluations": [each.model_dump() for each in self.evaluations],
        }
        # A study's validation episodes are on the real world already.
        if (real := self.setup.real) and not self.evaluator.validation:
            self.logger.announce_confirmation(real.scenario.plan.world.kind, self.evaluations[-1])
            summary["confirmation"] = confirmation(self.setup, self.folder)
        summary |= self.learner.conclude(
            self.setup.own.scenario, self.setup.seats, summary["seed"], self.folder
        )
        for episode in summary.get("worst", ()):  # the learner has named the original inputs
            tree = read_file(file := self.folder / episode["file"], episode["file"])
            files.write_yaml(file, self.copies.stored(tree, self.setup.document.worlds, depth=1))
        if tally := self.arena.tally:
            summary["training"] = {"episodes": tally.episodes, "metrics": tally.means()}
        files.write_json(self.folder / files.SUMMARY, summary)
        return TrainingResult(
            self.folder,
            self.arena.steps,
            seconds,
            self.evaluations,
            best,
            summary.get("confirmation"),
        )


def _outputs(setup: TrainingSetup) -> Iterator[str]:
    """The further files that a training would replace."""
    yield f"{store.FOLDER}/best.json"
    yield from (f"{TASKS}/{task}.yaml" for task in setup.tasks)
    if setup.learner.opponents(setup.settings):
        yield from (f"{worst.FOLDER}/{rank + 1}.yaml" for rank in range(worst.KEPT))


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("training.device is cuda, and torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def _own_torch(threads: int) -> Iterator[None]:
    """Leaves the caller's generator and threads as they were."""
    torch.set_flush_denormal(True)  # an idle unit's moments decay to numbers that are very slow
    # Once glibc has freed one such block it keeps smaller ones, which saves a fifth of the time.
    torch.empty(30 << 20, dtype=torch.uint8)
    try:
        with torch.random.fork_rng([]), thread_limit(threads):
            yield
    finally:
        torch.set_flush_denormal(False)
