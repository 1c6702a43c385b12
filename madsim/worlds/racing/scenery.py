"""A track, with its cars."""

import numpy as np

from madsim.arrays import Array
from madsim.worlds.racing.track import point_at
from madsim.worlds.scene import Body, Scene, Shape, points_of, ribbon

_METRES_A_POINT, _POINTS_A_SHAPE = 4, 16


def scene(pieces: Array, length: float) -> Scene:
    along = np.linspace(0, length, round(length / _METRES_A_POINT))
    half = np.interp(along, pieces["start"], pieces["half_width"])
    left, right = (point_at(pieces, along, side * half)[0] for side in (1, -1))
    # In short stretches, since one polygon would have a hole where a track crosses itself.
    spans = [slice(i, i + _POINTS_A_SHAPE + 1) for i in range(0, len(along) - 1, _POINTS_A_SHAPE)]
    start_line = Shape(points=points_of(np.array([left[0], right[0]])), paint="ink", style="line")
    middle = Shape(points=points_of((left + right) / 2), paint="line", style="dashed")
    return Scene(
        shapes=[*(ribbon(left[span], right[span], "road") for span in spans), middle, start_line],
        agent=Body(heading="heading", length=4.5, width=1.9),
        events=["collided", "lap_finished"],
    )
