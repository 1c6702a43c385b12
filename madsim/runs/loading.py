"""`madsim.load_run`: a run folder, read back."""

import warnings
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pydantic import ValidationError

from madsim.errors import UsageError, unknown
from madsim.runs import folder as f
from madsim.runs.result import Episode
from madsim.simulation.metrics import Metrics
from madsim.worlds.scene import Scene

_KEYS = pa.schema(
    {"episode": "int64", "step": "int64", "agent": "str", "group": "str", "time": "float64"}
)


def load_run(folder: str | Path) -> Run:
    """The run that `--out` kept in this folder. A partial one is loaded with a warning."""
    run = Run(Path(folder))
    if run.partial:
        warnings.warn(f"{folder} holds a partial run, which stopped or is under way", stacklevel=2)
    return run


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.partial = not (folder / f.SUMMARY).is_file()
        """It was interrupted, failed or is still under way, and so has no metrics."""
        recorded = (folder / f.RECORDING).is_file()
        if self.partial and not recorded:
            problem = "holds no run" if folder.is_dir() else "is no folder"
            raise UsageError(f"{folder} {problem}; `madsim run --out DIR` keeps one")
        self.summary: dict[str, Any] = {} if self.partial else f.read_json(folder / f.SUMMARY)
        self.recording: dict[str, Any] = f.read_json(folder / f.RECORDING) if recorded else {}
        self.metrics: Metrics = self.summary.get("metrics", {})
        self.by_episode = [Episode(**episode) for episode in self.summary.get("by_episode", [])]
        self._parts = sorted(map(str, (folder / f.TRAJECTORIES).glob("*.parquet")))
        self._scenes = sorted((folder / f.SCENES).glob("[0-9]" * 6 + ".json"))

    @cached_property
    def trajectories(self) -> pa.Table:
        """A row for each agent and recorded step."""
        return self.read()

    @cached_property
    def events(self) -> pa.Table:
        """A row for each event of each agent, such as a collision or a goal."""
        tables = [_KEYS.empty_table().append_column("event", pa.array([], "str"))]
        for name in self.stage(0)[0].events if self._parts else ():
            rows = self.read(_KEYS.names, pc.field(name).cast("bool"))
            tables.append(rows.append_column("event", pa.repeat(name, len(rows))))
        return pa.concat_tables(tables, promote_options="default").sort_by(
            [("episode", "ascending"), ("step", "ascending")]
        )

    def read(self, columns: Sequence[str] | None = None, where: Any = None) -> pa.Table:
        """Part of the trajectories, without loading the rest. `where` is an Arrow expression."""
        if not self._parts:
            return _KEYS.empty_table()
        names = [columns] if isinstance(columns, str) else columns and list(columns)
        if not isinstance(where, pc.Expression | None):
            raise UsageError('`where` is an Arrow expression, such as pc.field("step") > 0')
        try:
            parts = ds.dataset(self._parts)
            for name in set(names or ()).difference(parts.schema.names):
                problem = unknown("column", name, parts.schema.names)
                raise UsageError(f"{problem} (`record.signals` says which signals are kept)")
            return parts.to_table(names, where)
        except (pa.ArrowInvalid, OSError) as error:
            raise UsageError(f"cannot read {self.folder / f.TRAJECTORIES}: {error}") from None

    def stage(self, episode: int) -> tuple[Scene, float]:
        """An episode's scene, and the seconds in its steps."""
        if not self._scenes:
            raise UsageError(f"{self.folder} has lost its {f.SCENES}")
        file = self._scenes[bisect_right(self._scenes, episode, key=lambda f: int(f.stem)) - 1]
        content = f.read_json(file)
        try:
            return Scene.model_validate(content), float(content["dt"])
        except ValidationError, KeyError, TypeError, ValueError:
            raise UsageError(f"{file} is damaged") from None

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}{', partial' * self.partial})"
