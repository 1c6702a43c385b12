"""A recording regrouped by agent, and thinned to what a viewer can hold."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from madsim.arrays import Floats, Ints
from madsim.errors import UsageError
from madsim.runs.columns import REWARD
from madsim.runs.folder import SCENARIO
from madsim.runs.loading import Run


def recorded_episodes(run: Run) -> list[int]:
    episodes: list[int] = pc.unique(run.read(["episode"])["episode"]).to_pylist()
    if not episodes and run.recording:
        raise UsageError(f"there is nothing to show: nobody was in the world in {run.folder}")
    if not episodes:
        again = f"madsim run {run.folder / SCENARIO} --out DIR"
        raise UsageError(f"{run.folder} holds no trajectories; to record them here: {again}")
    return episodes


class Tracks:
    """Rows in order of episode, agent and step. Track t has the rows from `starts[t]` on."""

    def __init__(self, run: Run, episodes: Sequence[int], most_rows: int) -> None:
        known = recorded_episodes(run)
        for episode in set(episodes) - set(known):
            problem = "nobody in" if 0 <= episode < len(run.by_episode) else "no"
            raise UsageError(
                f"{run.folder} has {problem} episode {episode}; its last with agents is {known[-1]}"
            )
        self.run, self._where = run, pc.field("episode").isin(episodes)
        keys = run.read(["episode", "step", "agent"], self._where)
        agents = keys["agent"].combine_chunks().dictionary_encode()
        names = agents.dictionary.to_pylist()
        tracks = keys["episode"].to_numpy() * len(names) + agents.indices.to_numpy()
        self._order = np.argsort(tracks, kind="stable")
        tracks, steps = tracks[self._order], keys["step"].to_numpy()[self._order]

        self.every = run.recording["every"] * math.ceil(len(steps) / most_rows)
        """Each track's ends are kept too, and so are the steps of its events."""
        first = np.diff(tracks, prepend=-1) > 0
        kept = (steps % self.every == 0) | first | np.roll(first, -1)
        for event in run.stage(episodes[0])[0].events:
            kept |= self._whole(event)[:, 0] > 0
        self._kept = np.flatnonzero(kept)
        self.steps: Ints = steps[kept]
        self.starts: Ints = np.flatnonzero(np.append(first[kept], True))
        self.episodes: Ints = tracks[first] // len(names)
        self.names = [names[agent] for agent in (tracks[first] % len(names)).tolist()]
        groups = run.recording["groups"]
        self.groups = np.array([groups.index(name.rpartition("_")[0]) for name in self.names])

    def column(self, name: str) -> Floats:
        """A row of numbers for each row; NaN for none. A reward includes those thinned away."""
        values = self._whole(name)
        if name == REWARD or name.startswith(f"{REWARD}_"):
            return np.add.reduceat(values, np.concatenate([[0], self._kept[:-1] + 1]))
        return values[self._kept]

    def _whole(self, name: str) -> Floats:
        column = self.run.read([name], self._where)[name].combine_chunks()
        if not pa.types.is_list(column.type):
            return column.cast("float64").to_numpy(zero_copy_only=False)[self._order, None]
        sizes = column.value_lengths().fill_null(0).to_numpy()
        values = np.full((len(column), sizes.max()), np.nan)
        values[np.arange(sizes.max()) < sizes[:, None]] = column.flatten().to_numpy()
        return values[self._order]
