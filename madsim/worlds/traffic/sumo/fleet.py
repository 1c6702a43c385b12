"""The vehicles in the network, in a dense order that suits SUMO's one-at-a-time calls."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from madsim.arrays import Array, Flags, Floats, Ints
from madsim.worlds.traffic.neighbours import ROUTE_AHEAD
from madsim.worlds.traffic.records import NONE

# The columns of `Fleet.state`. ONCOMING is the lane of a vehicle that overtakes against the
# traffic, ROUTED_ON the edge on which its route was last read, and CAME_FROM the edge before its
# last junction. The two ids are hashes. MAY_PARK is 0 while a vehicle is known to be on a lane.
# From ROUTE on come the edges ahead, with NONE past the last.
LANE, ONCOMING, ROUTED_ON, CAME_FROM, ROUTE_ID, TYPE_ID, CLASS, ENGINE = range(8)
MAY_PARK, MODE, NEXT_MODE, ROUTE = range(8, 12)
# The columns of `Fleet.asked`.
ASKED_SPEED, ASKED_LANE = range(2)


class Fleet:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.rows: Ints = np.empty(0, np.int64)
        """Each vehicle's row of the frame."""
        self.state: Ints = np.empty((0, ROUTE + ROUTE_AHEAD), np.int64)
        self.asked: Floats = np.empty((0, 2))
        """What each was last told to do; NaN where SUMO's driver decided."""
        self.places: Floats = np.empty(0)
        """Each one's position with all lanes laid end to end, by which neighbours are sorted."""

    def follow(self, row_of: Mapping[str, int], left: list[int]) -> None:
        """Drop the vehicles at the ascending indices `left`, and append the roster's newcomers."""
        self.names = list(row_of)
        self.rows = np.fromiter(row_of.values(), np.int64, len(row_of))
        self.state = self._resized(self.state, left, NONE)
        self.asked = self._resized(self.asked, left, np.nan)
        self.places = self._resized(self.places, left, NONE)

    def changed(self, column: int, id_of: Callable[[str], str]) -> Flags:
        """Which vehicles have another id, such as that of their route, than when last asked."""
        ids = np.fromiter(map(hash, map(id_of, self.names)), np.int64, len(self.names))
        changed: Flags = ids != self.state[:, column]
        self.state[:, column] = ids
        return changed

    def _resized(self, table: Array, left: list[int], fill: float) -> Array:
        kept = [table[after + 1 : before] for after, before in pairwise([-1, *left, len(table)])]
        entered = len(self.names) - len(table) + len(left)
        return np.concatenate([*kept, np.full((entered, *table.shape[1:]), fill, table.dtype)])
