"""What a study is made of. Cells that would give the same result share a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from madsim.errors import MadsimError
from madsim.randomness import stream
from madsim_agents.studies.sources import JobPart

VALIDATION, TEST = stream("validation"), stream("test")
"""Mixed with a seed, each gives its own episodes."""

Point = dict[str, Any]


class Job(NamedTuple):
    """The work of one process: a training, or some episodes."""

    key: str
    order: dict[str, Any]
    files: frozenset[Path]
    after: str | None = None
    """The key of the job whose checkpoint it plays or imitates."""


class Cell(NamedTuple):
    """One stage of one contender, in one scenario, at one point and with one seed."""

    stage: Literal["train", "validate", "test"]
    scenario: str
    contender: str
    point: Point
    settings: Point
    """Its choice among the settings in its contender's `try`."""
    seed: int
    job: Job


class Candidate(NamedTuple):
    """A contender with one choice of settings."""

    settings: Point
    fits: list[Cell]
    """By seed, what gives its validation score. A lone behaviour needs none."""
    behaviour: JobPart | None
    """None for a learner."""
    takes_tasks: bool = False


@dataclass(frozen=True)
class Trial:
    """One contender at one point of the study's own grid."""

    contender: str
    point: Point
    candidates: list[Candidate]
    conditions: list[tuple[Point, JobPart]]
    """The points of the test's grid, each with its scenario."""


@contextmanager
def advising_for_a_study() -> Iterator[None]:
    """A training's error may advise a scenario's key, which a study has under `overrides`."""
    try:
        yield
    except MadsimError as error:
        if error.override:
            error.override = f"overrides.{error.override}"
        raise
