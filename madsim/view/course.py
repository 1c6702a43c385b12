"""The space axis of a space-time diagram."""

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.worlds.scene import Point

_WRONG_WAY = 100.0
"""What a stretch that runs the other way costs, in m². It settles where a course crosses itself."""


def along(course: list[Point], places: Array, headings: Floats, starts: Ints) -> Floats:
    """For places as x + iy, the metres along the course or, without one, along their own track."""
    if len(course) > 1:
        line = np.array(course) @ [1, 1j]
        lengths, ways = np.abs(np.diff(line)), np.exp(-1j * np.angle(np.diff(line)))
        metres, before = np.zeros(len(places)), np.cumsum(lengths) - lengths
        _project(line, ways, lengths, before, places, np.exp(1j * headings), metres)
        return metres
    gone = np.cumsum(np.abs(np.diff(places, prepend=0)))
    return gone - np.repeat(gone[starts[:-1]], np.diff(starts))


@kernel("void(c16[::1], c16[::1], f8[::1], f8[::1], c16[::1], c16[::1], f8[::1])")
def _project(
    course: Array, ways: Array, lengths: Floats, before: Floats, places: Array, facings: Array,
    metres: Floats,
) -> None:  # fmt: skip
    for i in range(len(places)):
        least = np.inf
        for k in range(len(lengths)):
            seen = (places[i] - course[k]) * ways[k]
            on = min(max(seen.real, 0.0), lengths[k])
            cost = (seen.real - on) ** 2 + seen.imag**2
            cost += _WRONG_WAY * (1 - (facings[i] * ways[k]).real)
            if cost < least:
                least, metres[i] = cost, before[k] + on
