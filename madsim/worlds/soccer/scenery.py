"""Half a pitch, with its players and its ball."""

import numpy as np

from madsim.worlds.scene import Body, Paint, Scene, Shape, points_of
from madsim.worlds.soccer import rules as r

_STRIPES, _CIRCLE, _PENALTY_SPOT, _NET = 10, 9.15, 11.0, 2.44
_PENALTY_AREA, _GOAL_AREA = (16.5, 20.16), (5.5, 9.16)


def scene() -> Scene:
    end, stripe = r.PITCH_LENGTH, r.PITCH_LENGTH / _STRIPES
    to_the_box = np.arccos((_PENALTY_AREA[0] - _PENALTY_SPOT) / _CIRCLE)
    lawn = [_box(n * stripe, (n + 1) * stripe, r.HALF_WIDTH, "lawn") for n in range(0, _STRIPES, 2)]
    lines = [
        _box(0, end, r.HALF_WIDTH, "line"),
        _box(end, end + _NET, r.GOAL_HALF_WIDTH, "line"),
        *(_box(end - depth, end, half, "line") for depth, half in (_PENALTY_AREA, _GOAL_AREA)),
        _arc(0, -np.pi / 2, np.pi / 2),
        _arc(end - _PENALTY_SPOT, np.pi - to_the_box, np.pi + to_the_box),
    ]
    return Scene(
        ground="grass",
        shapes=lawn + lines,
        agent=Body(heading="heading", length=2 * r.KICKABLE),
        props=[Body(x="ball_x", y="ball_y", length=0.9)],
        events=["goal", "stop"],
    )


def _box(start: float, end: float, half: float, paint: Paint) -> Shape:
    points = [(start, -half), (end, -half), (end, half), (start, half), (start, -half)]
    return Shape(points=points, paint=paint, style="line" if paint == "line" else "filled")


def _arc(x: float, start: float, end: float) -> Shape:
    line = x + _CIRCLE * np.exp(1j * np.linspace(start, end, 33))
    return Shape(points=points_of(line), paint="line", style="line")
