"""A caller's agents laid out as arrays of [copy, slot], for rosters of a constant size."""

from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Flags, Floats, Ints
from madsim.envs import spaces
from madsim.envs.caller import Caller
from madsim.worlds.frame import ALIVE, SERIAL


class SlotReport(NamedTuple):
    observations: Array
    rewards: Floats
    alive: Flags
    entered: Flags
    left: Flags
    masks: Array
    """With no columns where no action has a mask."""


class Slots:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        only = caller.share.only
        self.numbers = list(range(caller.capacity or 0)) if only is None else only
        """What each slot is called: its index, or the serial of the one agent that it is for."""
        self.shape = (caller.group.frame.copies, len(self.numbers))
        self.bounds = [(min(low, 0), max(high, 0)) for low, high in caller.bounds]
        self.observation_space = spaces.box(self.bounds)

    def places(self, rows: Ints) -> Ints:
        """Where these rows lie in a flattened [copy, slot] array."""
        slots, copies = np.divmod(rows, self.shape[0])
        if self.caller.share.only is not None:
            slots = np.searchsorted(self.numbers, self.caller.group.values[rows, SERIAL])
        return copies * self.shape[1] + slots

    def collect(self, stepped: bool) -> SlotReport:
        """Unless it has `stepped`, all but the slots of newcomers are blank."""
        acted = len(self.caller.rows) * stepped
        rows, observations, rewards, _, masks = self.caller.collect(stepped)
        places = self.places(rows)
        alive = self.caller.group.values[rows, ALIVE] > 0
        entered = np.arange(len(rows)) >= acted
        size = self.shape[0] * self.shape[1]
        in_order = len(rows) == size and bool((places == np.arange(size)).all())

        def spread(values: Array) -> Array:
            table = values
            if not in_order:
                table = np.zeros((size, *values.shape[1:]), values.dtype)
                table[places] = values
            return table.reshape(*self.shape, *values.shape[1:])

        masks = np.empty((len(rows), 0), np.int8) if masks is None else masks
        return SlotReport(*map(spread, (observations, rewards, alive, entered, ~alive, masks)))
