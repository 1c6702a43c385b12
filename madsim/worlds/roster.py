"""Slots and serials for a world, of one copy, whose agents come and go."""

import heapq

import numpy as np

from madsim.worlds.frame import ALIVE, ENTERED, LEFT, SERIAL, Frame


class Roster:
    """Gives each newcomer its group's lowest free slot, and keeps the frame's flags true."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.row_of: dict[str, int] = {}
        """By the simulator's own name, in order of entry."""
        self.serials = dict.fromkeys(frame.slots, 0)
        self._seats: dict[str, tuple[str, int]] = {}
        self._free = {group: list(range(slots)) for group, slots in frame.slots.items()}
        self._resting: list[tuple[str, int]] = []
        self._flagged = False
        frame.values[:] = frame.vacant

    def begin_tick(self, recycle: bool) -> None:
        if self._flagged:
            self.frame.values[:, ENTERED] = self.frame.values[:, LEFT] = 0
            self._flagged = False
        while recycle and self._resting:
            group, slot = self._resting.pop()
            heapq.heappush(self._free[group], slot)

    def enter(self, name: str, group: str) -> int:
        if not self._free[group]:
            self._grow(group)
        slot = heapq.heappop(self._free[group])
        self._seats[name] = group, slot
        row = self.row_of[name] = self.frame.rows(group).start + slot
        values = self.frame.values[row]
        values[:] = self.frame.vacant
        values[ALIVE], values[ENTERED], values[SERIAL] = 1, 1, self.serials[group]
        self.serials[group] += 1
        self._flagged = True
        return row

    def leave(self, name: str) -> int:
        row = self.row_of.pop(name)
        self._resting.append(self._seats.pop(name))
        self.frame.values[row, ALIVE], self.frame.values[row, LEFT] = 0, 1
        self._flagged = True
        return row

    def group_of(self, name: str) -> str:
        return self._seats[name][0]

    def names_at(self, rows: np.ndarray) -> list[str]:
        wanted = set(rows.tolist())
        return [name for name, row in self.row_of.items() if row in wanted]

    def _grow(self, group: str) -> None:
        before, end = self.frame.slots[group], self.frame.rows(group).stop
        added = max(4, before // 2)
        self.frame.grow(group, before + added)
        self._free[group] = list(range(before, before + added))
        self.row_of = {name: row + added * (row >= end) for name, row in self.row_of.items()}
