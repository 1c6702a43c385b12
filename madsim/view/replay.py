"""The HTML replay: one file that holds its data, its style and its script."""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pyarrow.compute as pc

from madsim.arrays import Array, Floats
from madsim.drawing import style
from madsim.runs.columns import ACTION, REWARD
from madsim.runs.folder import written_whole
from madsim.runs.loading import Run
from madsim.view.course import along
from madsim.view.tracks import Tracks, recorded_episodes

MOST_EPISODES = 200
MOST_NUMBERS = 12_000_000
"""In a page. Each takes one or two bytes, and steps are thinned until they fit."""
_SCRIPTS = "data", "canvas", "stage", "diagram", "inspector", "pane", "player"
_DIGITS, _CENTIMETRE, _ABSENT = 4, 0.01, -(2**31)


def write_replay(runs: Sequence[Run], file: Path, episodes: Sequence[int] = ()) -> None:
    """One run, or several side by side. By default each shows its first episodes."""
    content = {
        "paints": style.PAINTS,
        "shortest": style.SHORTEST_BODY,
        "runs": [_Packed(run, episodes, MOST_NUMBERS // len(runs)).plain() for run in runs],
    }
    assets = files(__package__) / "page"
    script = "".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    page = Template((assets / "page.html").read_text("utf-8")).substitute(
        style=(assets / "page.css").read_text("utf-8"),
        script=script,
        checksum=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with written_whole(file) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


class _Packed:
    def __init__(self, run: Run, episodes: Sequence[int], most_numbers: int) -> None:
        self.run, self.recorded = run, recorded_episodes(run)
        self.episodes = sorted(set(episodes)) or self.recorded[:MOST_EPISODES]
        self.scene = run.stage(self.episodes[0])[0]
        schema = run.read(where=pc.scalar(False)).schema
        hidden = {"time", "entered", "left", *self.scene.events}
        self.units = {
            name: unit
            for name, unit in run.recording["units"].items()
            if name not in hidden
            and (name.startswith(ACTION) or not schema.field(name).type.num_fields)
        }
        self.tracks = Tracks(run, self.episodes, most_numbers // (len(self.units) + 1))

    def plain(self) -> dict[str, Any]:
        run, tracks = self.run, self.tracks
        about = {key: run.recording[key] for key in ("description", "players")}
        return about | {
            "scenario": Path(run.recording["scenario"]).name,  # a page is passed around
            "folder": run.folder.resolve().name,
            "partial": run.partial,
            "recorded": max(len(self.recorded), len(run.by_episode)),
            "every": tracks.every,
            "groups": [
                {"name": name, "colour": style.colour_of(number)}
                for number, name in enumerate(run.recording["groups"])
            ],
            "metrics": run.metrics,
            "metricUnits": run.recording["metric_units"],
            "names": tracks.names,
            "groupOf": tracks.groups.tolist(),
            "starts": tracks.starts.tolist(),
            "steps": _packed(tracks.steps, 1),
            "columns": dict(self._columns()),
            **self._episodes(),
        }

    def _columns(self) -> Any:
        places = {name for body in self.scene.bodies() for name in (body.x, body.y)}
        for name, unit in self.units.items():
            kind = next((k for k in (ACTION, REWARD) if name.startswith(k)), "signal").rstrip("_")
            table = self.tracks.column(name)
            for i, values in enumerate(table.T):
                if np.isfinite(values).any():
                    label = name + f"[{i}]" * (table.shape[1] > 1)
                    grain = _CENTIMETRE if name in places else _grain(values)
                    yield label, {"kind": kind, "unit": unit, **_packed(values, grain)}

    def _episodes(self) -> dict[str, Any]:
        run, tracks, body = self.run, self.tracks, self.scene.agent
        nowhere = np.zeros((len(tracks.steps), 1))
        x, y, heading = (
            tracks.column(name) if name else nowhere
            for name in ((body.x, body.y, body.heading) if body else (None,) * 3)
        )
        events = self._events()
        scenes: dict[str, int] = {}
        episodes, distances = [], []
        for number in self.episodes:
            scene, dt = run.stage(number)
            first, end = np.searchsorted(tracks.episodes, [number, number + 1]).tolist()
            starts = tracks.starts[first : end + 1]
            rows = slice(starts[0], starts[-1])
            if scene.speed:
                places = (x[rows] + 1j * y[rows])[:, 0]
                distances.append(along(scene.course, places, heading[rows, 0], starts - starts[0]))
            played = run.by_episode[number] if run.by_episode else None
            episodes.append(
                {
                    "number": number,
                    "dt": dt,
                    "tracks": [first, end],
                    "steps": [int(tracks.steps[rows].min()), int(tracks.steps[rows].max())],
                    "scene": scenes.setdefault(scene.model_dump_json(), len(scenes)),
                    "outlook": style.outlook(scene, np.hstack([x[rows], y[rows]]))._asdict(),
                    "events": [e for e in events if first <= e["track"] < end],
                    "seed": played and str(played.seed),  # too long for JavaScript's numbers
                    "metrics": played.metrics if played else {},
                }
            )
        return {
            "episodes": episodes,
            "scenes": list(map(json.loads, scenes)),
            "along": _packed(np.concatenate(distances), 0.1) if distances else None,
        }

    def _events(self) -> list[dict[str, Any]]:
        events = []
        for name in self.scene.events:
            rows = np.flatnonzero(self.tracks.column(name))
            tracks = np.searchsorted(self.tracks.starts, rows, "right") - 1
            for track, step in zip(tracks.tolist(), self.tracks.steps[rows].tolist()):
                events.append({"name": name, "track": track, "step": step})
        return events


def _grain(values: Floats) -> float:
    """The power of ten that keeps some digits of the largest value."""
    largest = np.abs(values[np.isfinite(values)]).max()
    return float(10 ** (np.ceil(np.log10(largest)) - _DIGITS)) if largest > 1e-200 else 1.0


def _packed(values: Array, grain: float) -> dict[str, Any]:
    """Whole numbers of grains, each as its difference from the last, by planes of bytes."""
    whole = np.where(np.isfinite(values), np.rint(values / grain), _ABSENT).astype("<i4")
    changes = np.diff(whole, prepend=np.int32(0))
    zigzag = (changes << 1) ^ (changes >> 31)  # so that a small fall has few bytes, as a rise does
    planes = zigzag.view(np.uint8).reshape(-1, 4).T.tobytes()
    return {"grain": grain, "bytes": base64.b64encode(zlib.compress(planes, 4)).decode()}
