"""Positions in the plane from positions along lanes, as SUMO works them out."""

from collections.abc import Iterable, Sequence

import numpy as np

from madsim.arrays import Array, kernel
from madsim.worlds.traffic.records import Point, Roadway
from madsim.worlds.traffic.tables import blank


def line_of(points: Iterable[Sequence[float]] | None) -> Array:
    """SUMO's points as x + iy."""
    return np.array([complex(*point[:2]) for point in points or ()], complex)


def centre_line(shape: Array, length: float) -> Array:
    """A lane's `Point`s, from its shape as x + iy. Its `length` may differ from the shape's."""
    points, pieces = np.empty(len(shape), blank(Point).dtype), np.diff(shape)
    along = np.cumsum([0, *np.hypot(pieces.real, pieces.imag)])  # `abs` rounds otherwise
    points["position"] = along * length / max(along[-1], 1e-9)
    points["x"], points["y"] = shape.real, shape.imag
    return points


@kernel(inline=False)
def point_on(road: Roadway, lane: int, position: float) -> tuple[float, float]:
    low, high = road.lanes[lane].points, road.lanes[lane].points_end - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if road.points[middle].position <= position else (low, middle)
    start, end = road.points[low], road.points[high]
    share = (position - start.position) / max(end.position - start.position, 1e-9)
    return start.x + share * (end.x - start.x), start.y + share * (end.y - start.y)
