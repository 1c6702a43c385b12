"""A checkpoint on disk: a JSON file, and the safetensors file that it names."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_jsonable_python

from madsim.arrays import Array
from madsim.errors import UsageError
from madsim.quantities import Action, Entities
from madsim.runs.folder import read_json, write_json, written_whole
from madsim.settings import anchored

VERSION = 2
FOLDER = "checkpoints"
TASK, WORST_TASK = "task:", "worst_task"
"""The metrics of a curriculum."""
Which = Literal["best", "latest"]
_WEIGHTS = r"-\d+-[0-9a-f]{8}\.safetensors"


class Policy(BaseModel):
    """All that it takes to play one trained group, beside its weights."""

    actor: str
    options: dict[str, Any]
    observe: list[Any]
    signals: dict[str, int]
    """The size of each signal that the policy observes directly."""
    reward: dict[str, Any]
    """The reward's terms, which the policy's history includes."""
    history: int = Field(ge=0)
    seconds: float = Field(gt=0)
    """The time between the policy's decisions."""
    observations: int
    entities: list[Entities] | None = None
    """The sets in an observation, if the actor takes any numbers of those."""
    slots: list[int] = Field(min_length=1)
    actions: dict[str, Action]
    tasks: dict[str, dict[str, Any]] = {}
    """A curriculum's, each with its own `reward`."""
    embedding: tuple[Literal["weight", "state", "none"], int] = ("none", 0)
    """The task embedding's kind and size."""
    log_deviations: list[list[float]] = []
    """Of a policy that can be sampled: for its numbers, once or for each task."""


class Evaluation(BaseModel):
    """The figures of one evaluation during training."""

    steps: int
    seconds: float
    score: float | None
    metrics: dict[str, float | None]
    task: str | None = None
    """The one that a curriculum had been training."""


class Tally(BaseModel):
    """Each metric's sum over the training episodes in which it is defined."""

    episodes: int = 0
    sums: dict[str, tuple[float, int]] = {}

    def add(self, episodes: Sequence[Mapping[str, float | None]]) -> None:
        self.episodes += len(episodes)
        for episode in episodes:
            for name, value in episode.items():
                if value is not None:
                    total, count = self.sums.get(name, (0.0, 0))
                    self.sums[name] = total + value, count + 1

    def means(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self.sums.items()}


class Manifest(BaseModel):
    """A checkpoint's JSON file."""

    version: int = VERSION
    tensors: str = Field("", pattern=r"^[\w.-]*$")
    steps: int
    seconds: float
    policies: dict[str, Policy]
    evaluations: list[Evaluation]
    tally: Tally | None = None
    name: str = ""
    scenario: dict[str, Any]
    """The resolved scenario that was trained."""
    state: Any = None
    """The learner's state, from which the latest checkpoint goes on."""


def file_of(run: Path, which: Which) -> Path:
    return run / FOLDER / f"{which}.json"


def save(run: Path, which: Which, manifest: Manifest, tensors: Mapping[str, Array]) -> None:
    """The JSON changes last and in one move, so a kill leaves either the old or the new."""
    from safetensors.numpy import save as packed

    actors = b"".join(
        each.tobytes() for name, each in tensors.items() if name.startswith("actors/")
    )
    name = f"{which}-{manifest.steps}-{hashlib.sha256(actors).hexdigest()[:8]}.safetensors"
    with written_whole(run / FOLDER / name) as draft:
        draft.write_bytes(packed(dict(tensors)))
    write_json(file_of(run, which), manifest.model_dump(mode="json") | {"tensors": name}, None)
    for old in (run / FOLDER).iterdir():
        if old.name != name and re.fullmatch(rf"(\.\d+\.)?{which}{_WEIGHTS}", old.name):
            with suppress(OSError):
                old.unlink()


def amend(run: Path, which: Which, **fields: Any) -> None:
    """Spares writing the tensors again, which may hold a large replay memory."""
    file = file_of(run, which)
    write_json(file, read_json(file, VERSION) | to_jsonable_python(fields), None)


def read(run: Path, which: Which) -> Manifest:
    """A checkpoint's manifest, with absolute names for the copies in the run's `files`."""
    file = file_of(run, which)
    if not file.is_file():
        problem = f"holds no {which} checkpoint" if run.is_dir() else "is no folder"
        raise UsageError(f"{run} {problem}; `madsim train --out DIR` makes one")
    try:
        content = read_json(file, VERSION)
        for key in content.keys() & {"policies", "scenario"}:
            content[key] = anchored(content[key], run.resolve())
        return Manifest.model_validate(content)
    except ValidationError as invalid:
        place = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise UsageError(f"{file} is damaged at {place}") from None


def playable(run: Path, which: Which) -> dict[Path, Any]:
    """What each file holds in a copy that can only be played: the policies, and the actors."""
    from safetensors.numpy import save as packed

    manifest = read(run, which)
    bare = {"seconds": 0, "evaluations": [], "scenario": {}}
    kept = manifest.model_dump(mode="json", include={"version", "tensors", "steps", "policies"})
    weights = run / FOLDER / manifest.tensors
    actors = {f"actors/{k}": v for k, v in tensors_in(weights, "actors/", "np").items()}
    return {file_of(run, which): kept | bare, weights: packed(actors)}


def tensors_in(file: Path, prefix: str = "", framework: str = "pt") -> dict[str, Any]:
    """The tensors whose name has this prefix, without it."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, framework) as opened:
            names = [name for name in opened.keys() if name.startswith(prefix)]  # noqa: SIM118
            found = {name.removeprefix(prefix): opened.get_tensor(name) for name in names}
            return {k: v.clone() for k, v in found.items()} if framework == "pt" else found
    except (SafetensorError, OSError) as error:
        raise UsageError(f"cannot read {file}: {error}") from None
