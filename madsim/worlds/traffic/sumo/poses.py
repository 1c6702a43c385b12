"""Works out positions and headings from lanes as SUMO does, which is far quicker than asking."""

import math
from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.sumo.fleet import LANE, NOWHERE
from madsim.worlds.traffic.sumo.lanes import LENGTH, PREVIOUS, PREVIOUS_END, LaneGraph

_X, _Y, _HEADING = COLUMN["x"], COLUMN["y"], COLUMN["heading"]
_POSITION, _LENGTH = COLUMN["lane_position"], COLUMN["length"]
_FIRST, _LAST, _ONLY_WAY_IN = range(3)


def centre_lines(lane: Any, graph: LaneGraph) -> tuple[Ints, Floats]:
    """Each lane's first and last point and its one predecessor; and the points.

    A point is a lane position, x and y.
    """
    lines = []
    for name, length in zip(graph.names, graph.measures[:, LENGTH]):
        points = np.array(lane.getShape(name))
        along = np.cumsum([0, *np.hypot(*np.diff(points, axis=0).T)])
        lines.append(np.column_stack([along * length / max(along[-1], 1e-9), points]))
    ends = np.cumsum([0, *map(len, lines)])
    ways_in = [graph.links[start:end] for start, end in graph.table[:, [PREVIOUS, PREVIOUS_END]]]
    only = [each[0] if len(each) == 1 else NOWHERE for each in ways_in]
    return np.column_stack([ends[:-1], ends[1:] - 1, only]), np.concatenate(lines)


@kernel()
def _point(lanes: Ints, points: Floats, lane: int, position: float) -> tuple[float, float]:
    low, high = lanes[lane, _FIRST], lanes[lane, _LAST]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if points[middle, 0] <= position else (low, middle)
    share = (position - points[low, 0]) / max(points[high, 0] - points[low, 0], 1e-9)
    return (
        points[low, 1] + share * (points[high, 1] - points[low, 1]),
        points[low, 2] + share * (points[high, 2] - points[low, 2]),
    )


@kernel("b1(f8[:, :], i8[::1], i8[:, ::1], i8[:, ::1], f8[:, ::1])", allocates=False)
def place(values: Floats, rows: Ints, state: Ints, lanes: Ints, points: Floats) -> bool:
    """Returns whether any heading is NaN, since only SUMO knows which lane the back is on."""
    unsure = False
    for i in range(len(rows)):
        row, lane = rows[i], state[i, LANE]
        if lane == NOWHERE:
            continue
        x, y = values[row, _X], values[row, _Y] = _point(
            lanes, points, lane, values[row, _POSITION]
        )
        back = values[row, _POSITION] - values[row, _LENGTH]
        if back < 0 and lanes[lane, _ONLY_WAY_IN] != NOWHERE:
            lane = lanes[lane, _ONLY_WAY_IN]
            back += points[lanes[lane, _LAST], 0]
        back_x, back_y = _point(lanes, points, lane, back)
        values[row, _HEADING] = math.atan2(y - back_y, x - back_x) if back >= 0 else math.nan
        unsure |= back < 0
    return unsure
