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


def sampled(line: Array) -> tuple[Array, Array]:
    """Positions along a centre line, and the points there as x + iy."""
    length = line["position"][-1]
    positions = np.linspace(0, length, min(int(length / _SPACING), 400) + 2)
    return positions, np.interp(positions, line["position"], line["x"] + 1j * line["y"])


def meeting(
    own: tuple[Array, Array], other: tuple[Array, Array], width: float, forks: bool, merges: bool
) -> dict[str, Any] | None:
    """The fields of a `Conflict` between two `sampled` lanes, of which the other is so wide."""
    distances = abs(own[1][:, None] - other[1])
    nearest = distances.min()
    if nearest > (_APART if forks else _IN_REACH):
        return None
    crosses = nearest < 2 * _SPACING
    kind = FORKING if forks else MERGING if merges else CROSSING if crosses else PASSING
    near = distances < (width / 2 if kind == CROSSING else max(_APART, nearest + _SPACING))
    mine, theirs = own[0][near.any(axis=1)], other[0][near.any(axis=0)]
    if kind == FORKING:
        return {"kind": kind, "start": mine[-1], "foe_start": theirs[-1]}
    sizes = {"size": mine[-1] - mine[0], "foe_size": theirs[-1] - theirs[0]}
    if kind == MERGING:  # both count back from the end that they share
        left = sizes["size"]
        return {"kind": kind, "start": mine[0], "foe_start": other[0][-1] - left, "size": left}
    return {"kind": kind, "start": mine[0], "foe_start": theirs[0]} | sizes
