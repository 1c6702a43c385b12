"""A caller's agents laid out as arrays of [copy, slot], for rosters of a constant size."""

from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Flags, Ints, kernel
from madsim.envs import spaces
from madsim.envs.caller import Caller
from madsim.worlds.frame import SERIAL


class SlotReport(NamedTuple):
    observations: Array
    rewards: Array
    masks: Array
    """With no columns where no action has a mask."""
    alive: Array
    entered: Array
    left: Array

    def of(self, copies: range) -> "SlotReport":
        """A view."""
        if len(copies) == len(self.alive):
            return self
        return SlotReport(*[part[copies.start : copies.stop] for part in self])


class Slots:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        only = caller.share.only
        self.numbers = list(range(caller.capacity or 0)) if only is None else only
        """What each slot is called: its index, or the serial of the one agent that it is for."""
        self.shape = (caller.group.frame.copies, len(self.numbers))
        self.bounds = [(min(low, 0), max(high, 0)) for low, high in caller.bounds]
        self.observation_space = spaces.box(self.bounds)
        self._acting = caller.rows, caller.rows

    def blank(self, copies: int) -> SlotReport:
        """A report to collect into. Its contents are arbitrary."""
        shape = copies, self.shape[1]
        readings = self.caller.blank(copies * self.shape[1])
        parts = [part.reshape(*shape, *part.shape[1:]) for part in readings]
        return SlotReport(*parts, *np.empty((3, *shape), np.bool_))

    def acting(self) -> Ints:
        """Where the caller's rows lie in a flattened [copy, slot] array."""
        if self._acting[0] is not self.caller.rows:
            self._acting = self.caller.rows, self._places(self.caller.rows)
        return self._acting[1]

    def rows(self) -> Ints:
        """The same agents' rows of the frame."""
        return self.caller.rows + self.caller.group.offset

    def collect(self, stepped: bool, into: SlotReport, copies: Ints | None = None) -> None:
        """Fill the report, or its part for these `copies` if only they have been reset."""
        rows, acted, _ = roll = self.caller.call_roll(stepped)
        places = self.acting() if rows is self.caller.rows else self._places(rows)
        size = self.shape[0] * self.shape[1]
        if len(rows) < (size if copies is None else len(copies) * self.shape[1]):
            for part in into:
                part[slice(None) if copies is None else copies] = 0
        flat = [part.reshape(size, *part.shape[2:]) for part in into]
        self.caller.read(roll, places, (flat[0], flat[1], flat[2]))
        _flag(places, rows, acted, self.caller.group.alive, *flat[3:])

    def _places(self, rows: Ints) -> Ints:
        if self.caller.share.only is None:
            return rows if self.shape[1] == 1 else _transposed(rows, *self.shape)
        slots = np.searchsorted(self.numbers, self.caller.group.values[rows, SERIAL])
        return rows % self.shape[0] * self.shape[1] + slots


@kernel("i8[::1](i8[::1], i8, i8)")
def _transposed(rows: Ints, copies: int, slots: int) -> Ints:
    places, slot = np.empty_like(rows), 0
    for i, row in enumerate(rows):
        if not 0 <= row - slot * copies < copies:  # a division is slow, and rows come in order
            slot = row // copies
        places[i] = (row - slot * copies) * slots + slot
    return places


@kernel("void(i8[::1], i8[::1], i8, b1[::1], b1[::1], b1[::1], b1[::1])")
def _flag(
    places: Ints, rows: Ints, acted: int, living: Flags, alive: Flags, entered: Flags, left: Flags
) -> None:
    for i, place in enumerate(places):
        at, lives = np.uint64(place), living[np.uint64(rows[i])]
        alive[at], entered[at], left[at] = lives, i >= acted, not lives
