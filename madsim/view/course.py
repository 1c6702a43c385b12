"""The space axis of a space-time diagram."""

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.worlds.scene import Point

_WRONG_WAY = 100.0
"""What a stretch that runs the other way costs, in m². It settles where a course crosses itself."""


def along(course: list[Point], places: Array, headings: Floats, starts: Ints) -> Floats:
    """For places as x + iy, the metres along the course or, without one, along their own track."""
    if len(course) > 1:
        return _projected(np.array(course) @ [1, 1j], places, np.exp(1j * headings))
    gone = np.cumsum(np.abs(np.diff(places, prepend=0)))
    return gone - np.repeat(gone[starts[:-1]], np.diff(starts))


@kernel("f8[::1](c16[::1], c16[::1], c16[::1])")
def _projected(course: Array, places: Array, facings: Array) -> Floats:
    lengths, ways = np.abs(np.diff(course)), np.exp(-1j * np.angle(np.diff(course)))
    before = np.cumsum(lengths) - lengths
    metres = np.zeros(len(places))
    for i in range(len(places)):
        least = np.inf
        for k in range(len(lengths)):
            seen = (places[i] - course[k]) * ways[k]
            on = min(max(seen.real, 0.0), lengths[k])
            cost = (seen.real - on) ** 2 + seen.imag**2
            cost += _WRONG_WAY * (1 - (facings[i] * ways[k]).real)
            if cost < least:
                least, metres[i] = cost, before[k] + on
    return metres
