"""What the test beds share: fixed groups of one agent each, who all have the same signals."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from madsim.arrays import Floats, Ints
from madsim.errors import UsageError, unknown
from madsim.quantities import Metric
from madsim.randomness import normal, stream
from madsim.settings import Mistake
from madsim.worlds.frame import ALIVE, ENTERED, RUNNING, TIME, Frame
from madsim.worlds.interface import Members, Setup, World, WorldSpec

REGRET = Metric("", "Summed over the episode.", ("regret",), lambda each: each.sum, per_agent=True)


class Bed(WorldSpec):
    max_copies: ClassVar[int] = 65_536
    agents_a_thread: ClassVar[int] = 10**9
    roles: ClassVar[dict[str, dict[str, Any]]]
    """Each group's defaults."""

    def group_defaults(self, group: str) -> dict[str, Any]:
        if group not in self.roles:
            raise Mistake(unknown("group", group, self.roles), "groups", group)
        return {"count": 1} | self.roles[group]

    def implied_groups(self, groups: Mapping[str, Members]) -> dict[str, dict[str, Any]]:
        for name, group in groups.items():
            if group.count != 1:
                raise Mistake("this world has one agent in each group", "groups", name, "count")
        return {name: {} for name in self.roles if name not in groups}

    def default_steps(self) -> int:
        return 10

    def tick_seconds(self) -> float:
        return 1.0

    def default_record(self) -> list[str]:
        return list(self.own_signals())


class BedWorld(World):
    """Keeps one row of signals for each copy, and shows it to every group."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        frame.dt, self.table = 1.0, np.tile(frame.vacant, (frame.copies, 1))
        self.seeds = np.zeros(frame.copies, np.int64)
        self.specs: list[Any] = [None] * frame.copies

    def begin(self, copies: Ints) -> None:
        """Set the signals that do not start at 0."""

    def advance(self, copies: Ints) -> None:
        raise NotImplementedError

    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        self.seeds[copies], self.frame.status[copies] = seeds, RUNNING
        for copy, setup in zip(copies.tolist(), setups):
            self.specs[copy] = setup.spec
        self.table[copies] = self.frame.vacant
        self.table[copies, ALIVE] = self.table[copies, ENTERED] = 1
        self.begin(copies)
        self._show()

    def step(self, recycle: bool) -> None:
        (copies,) = self.frame.active.nonzero()
        self.advance(copies)
        self.table[copies, ENTERED] = 0
        self.table[copies, TIME] += 1
        self._show()

    def remove(self, rows: Ints) -> None:
        raise UsageError("nobody leaves a test bed, so its groups can have no `end`")

    def signal(self, name: str) -> Floats:
        """A view, as [copy, number]."""
        columns = self.frame.columns[name]
        return self.table[:, columns.start : columns.stop]

    def command(self, group: str, name: str, copies: Ints) -> Floats:
        given = self.frame.commands[self.frame.rows(group)][copies]
        return np.nan_to_num(given[:, self.frame.command_columns[name]])

    def setting(self, name: str, copies: Ints) -> Floats:
        return np.array([getattr(self.specs[copy], name) for copy in copies.tolist()], float)

    def starting(self, copies: Ints) -> Ints:
        return copies[self.table[copies, ENTERED] > 0]

    def normal(self, name: str, copies: Ints, size: int) -> Floats:
        seeds, ticks = self.seeds[copies], self.table[copies, TIME].astype(np.int64)
        return np.column_stack([normal(seeds, stream(f"{name} {n}"), ticks) for n in range(size)])

    def _show(self) -> None:
        for group in self.frame.slots:
            self.frame.values[self.frame.rows(group)] = self.table
