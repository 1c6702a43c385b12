"""`madsim.compare`: a twin and its real simulator, run on the same seeds."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from madsim.arrays import Floats
from madsim.errors import UsageError
from madsim.runs import folder
from madsim.runs.copies import verify
from madsim.runs.inputs import worlds_of
from madsim.runs.intervals import Estimate, mean
from madsim.runs.playing import EpisodePlayer
from madsim.runs.result import Result
from madsim.runs.running import run
from madsim.scenario.loading import Changes, Source, load
from madsim.scenario.scenario import Scenario
from madsim.worlds.interface import Pair

DEFAULT_EPISODES = 20
COMPARISON = "comparison.json"
ROUNDING = 1e-4
"""A smaller relative difference is never marked, even where every seed gives the same number."""
_REHEARSED_TICKS = 100

Progress = Callable[[str, int, int, int, int | None], None]
"""Told the world's name, and then all that a run's progress is told."""


class Agreement(NamedTuple):
    """One metric in both worlds. Whatever is undefined is NaN."""

    real: Estimate
    twin: Estimate
    difference: Estimate
    """The twin's less the real one's, in the metric's unit."""
    differs: bool
    """The twin's mean is outside the real one's interval, and 0 is outside the difference's."""

    @classmethod
    def of(cls, real: Floats, twin: Floats) -> Self:
        """From each episode's value, in the order of their seeds."""
        ours, theirs = mean(twin), mean(real)
        if np.array_equal(np.isfinite(real), np.isfinite(twin)):
            difference = mean(twin - real)  # paired, since a seed draws the same settings in both
        else:
            gap, margin = ours.value - theirs.value, math.hypot(ours.margin, theirs.margin)
            difference = Estimate(gap, gap - margin, gap + margin)
        size = abs(difference.value)
        limits = difference.margin, theirs.margin, ROUNDING * abs(theirs.value) + 1e-9
        defined = sorted(np.isfinite(values).sum() for values in (real, twin))
        only_in_one = len(real) > 1 and defined == [0, len(real)]
        return cls(theirs, ours, difference, only_in_one or all(size > each for each in limits))

    @property
    def relative(self) -> Estimate:
        """The difference as a share of the real mean's size."""
        return self.difference.times(1 / abs(self.real.value) if self.real.value else math.nan)

    def summary(self) -> dict[str, Any]:
        return {
            name: {k: float(v) if math.isfinite(v) else None for k, v in each._asdict().items()}
            for name in ("real", "twin", "difference", "relative")
            for each in [getattr(self, name)]
        } | {"differs": self.differs}


@dataclass(frozen=True)
class TimedRun:
    """One world's side of a comparison."""

    world: str
    result: Result
    startup_seconds: float
    """Of a short run beforehand, which compiles or loads the kernels and starts the simulator."""
    total_seconds: float
    """Of all the episodes, with their resets and warm-ups."""

    @property
    def ticks_a_second(self) -> float:
        """Of all episodes together, over the time spent in stepping alone."""
        return self.result.steps / self.result.seconds

    def summary(self) -> dict[str, Any]:
        names = "world", "ticks_a_second", "startup_seconds", "total_seconds"
        by_episode = [asdict(episode) for episode in self.result.by_episode]
        own = {name: getattr(self, name) for name in names}
        return own | self.result.summary() | {"by_episode": by_episode}


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns."""

    real: TimedRun
    twin: TimedRun
    metrics: dict[str, Agreement]
    headline: list[str]
    """The metrics that the scenario puts first."""

    @property
    def speedup(self) -> float:
        return self.twin.ticks_a_second / self.real.ticks_a_second

    def summary(self) -> dict[str, Any]:
        """What `madsim compare --json` prints."""
        shared = {key: getattr(self.real.result, key) for key in ("scenario", "seed", "episodes")}
        return shared | {
            "metrics": {name: each.summary() for name, each in self.metrics.items()},
            "speedup": self.speedup,
            "real": self.real.summary(),
            "twin": self.twin.summary(),
        }


def compare(
    scenario: Source,
    seed: int | None = None,
    episodes: int | None = None,
    out: str | Path | None = None,
    *,
    seats: Changes = None,
    overrides: Changes = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run a scenario on a real simulator and on its twin, whichever of the two it names.

    `episodes` defaults to the scenario's if it has several, and else to 20.
    """
    given = {k: v for k, v in {"seed": seed, "episodes": episodes}.items() if v is not None}
    loaded = load(scenario, seats, changes := {**(overrides or {}), **given})
    if loaded.plan.episodes == 1 and "episodes" not in changes:
        loaded = load(loaded, None, {"episodes": DEFAULT_EPISODES})
    pair = _pair_of(loaded)
    for name in (COMPARISON, *pair) if out is not None else ():
        if os.path.lexists(Path(out or "", name)):
            raise UsageError(f"{out} already holds {name}; choose another folder")

    # Whatever can fail does so before the long runs, and the twin's errors come soonest.
    sides = {world: load(loaded, None, {"world.kind": world}) for world in (pair.twin, pair.real)}
    for each in sides.values():
        verify({key: item for key, item in each.tree.items() if key != "learner"}, worlds_of(each))
        each.plan.world.versions()  # raises if the simulator is missing
    startup = {world: _rehearse(each) for world, each in sides.items()}
    if out is not None:  # apart from the timed runs, which a recording would slow down
        for world, each in sides.items():
            run(each, episodes=1, out=Path(out, world))

    runs = {}
    for world, each in sides.items():
        began = time.perf_counter()
        result = run(each, progress=progress and partial(progress, world))
        runs[world] = TimedRun(world, result, startup[world], time.perf_counter() - began)
    real, twin = runs[pair.real], runs[pair.twin]
    metrics = {
        name: Agreement.of(_values(real.result, name), _values(twin.result, name))
        for name in real.result.metrics
    }
    comparison = Comparison(real, twin, metrics, loaded.plan.headline)
    if out is not None:
        folder.write_json(Path(out, COMPARISON), {"version": folder.VERSION} | comparison.summary())
    return comparison


def _pair_of(scenario: Scenario) -> Pair:
    world = scenario.plan.world
    if world.pair is None:
        raise UsageError(
            f"{scenario.name}: the world {world.kind} has no twin, so there is nothing to compare"
            " it with; `madsim run` runs it"
        )
    return world.pair


def _rehearse(scenario: Scenario) -> float:
    """Make the first ticks of a run, so that no kernel is compiled while it is timed."""
    began = time.perf_counter()
    with EpisodePlayer(scenario, scenario.plan.episodes) as player:
        player.simulation.reset(scenario.plan.seed or 0)
        for _ in range(_REHEARSED_TICKS):
            if not player.simulation.finished:
                player.simulation.tick()
    return time.perf_counter() - began


def _values(result: Result, metric: str) -> Floats:
    return np.array([episode.metrics.get(metric) for episode in result.by_episode], float)
