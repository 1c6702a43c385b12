"""Where two lanes inside a junction meet, from their shapes."""

from typing import Any

import numpy as np

from madsim.arrays import Array
from madsim.worlds.traffic.twin.records import CROSSING, FORKING, MERGING, PASSING

_SPACING = 0.25
"""Between the points at which lanes are compared, m."""
_APART = 2.5
"""Lanes that merge or fork count as one until they are so many metres apart."""
_IN_REACH = 4.0
"""Vehicles on lanes that come so near can touch, since their tails cut the curves."""


Line = tuple[Array, Array]
"""Positions along a lane, and the points there as x + iy."""


def sampled(line: Array) -> Line:
    length = line["position"][-1]
    positions = np.linspace(0, length, min(int(length / _SPACING), 400) + 2)
    return positions, np.interp(positions, line["position"], line["x"] + 1j * line["y"])


def _scale(line: Line) -> float:
    """A lane's length over its shape's. The lanes of one edge share their length."""
    return max(float(line[0][-1]), _SPACING) / max(float(abs(np.diff(line[1])).sum()), _SPACING)


def parting(own: Line, other: Line, passed: float, foe_passed: float) -> dict[str, Any] | None:
    """The fields of a `Conflict` between lanes on two ways that fork, or None if they are apart.

    `own` begins `passed` metres after the fork, and `other` `foe_passed` metres.
    """
    near = abs(own[1][:, None] - other[1]) < _APART
    if not near.any():
        return None
    ends = own[0][near.any(axis=1)][-1] + passed, other[0][near.any(axis=0)][-1] + foe_passed
    if foe_passed:  # SUMO's drivers follow a vehicle that turns from a second line all the way
        ends = own[0][-1] + passed, other[0][-1] + foe_passed
    if min(ends) <= max(passed, foe_passed):
        return None
    return {"kind": FORKING, "start": min(ends) - passed, "foe_start": min(ends) - foe_passed}


def meeting(own: Line, other: Line, width: float, merges: bool) -> dict[str, Any] | None:
    """The fields of a `Conflict` where `own` meets `other`, which is `width` wide, or None."""
    distances = abs(own[1][:, None] - other[1])
    if (nearest := distances.min()) > _IN_REACH:
        return None
    kind = MERGING if merges else CROSSING if nearest < 2 * _SPACING else PASSING
    near = distances < (width / 2 if kind == CROSSING else max(_APART, nearest + _SPACING))
    if not near.any():  # in a lane that is narrower than the spacing
        return None
    mine, theirs = own[0][near.any(axis=1)], other[0][near.any(axis=0)]
    conflict = {"kind": kind, "start": mine[0], "size": mine[-1] - mine[0]}
    if merges:  # both count back the same way on the map, from the end that they share
        size = conflict["size"] * _scale(other) / _scale(own)
        return conflict | {"foe_start": other[0][-1] - size}
    return conflict | {"foe_start": theirs[0], "foe_size": theirs[-1] - theirs[0]}
