"""How scenes look, in pictures and on the page alike."""

from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Floats
from madsim.worlds.scene import Scene

PAINTS = {
    "paper": "#fbfbf9",
    "road": "#c9ccd1",
    "grass": "#4f9659",
    "lawn": "#589f62",
    "water": "#a9d1ea",
    "line": "#ffffff",
    "ink": "#20242a",
}
# After Okabe and Ito, whose colours stay apart for the colour-blind.
GROUP_COLOURS = "#0072b2", "#e4572e", "#7b3294", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"
SHORTEST_BODY = 8
"""Pixels. A body that would be smaller is drawn larger than life."""
_MARGIN, _THINNEST, _BARE_REACH = 1.12, 0.1, 10.0


class Outlook(NamedTuple):
    """What a picture takes in."""

    x: float
    y: float
    width: float
    height: float
    stretch: float
    """How much y is exaggerated, so that a long straight road is more than a hair."""

    def scale(self, width: int, height: int) -> float:
        """Pixels a metre along x."""
        return min(width / self.width, height / (self.height * self.stretch))


def colour_of(group: int) -> str:
    return GROUP_COLOURS[group % len(GROUP_COLOURS)]


def outlook(scene: Scene, positions: Floats) -> Outlook:
    """On the still shapes or, in a scene without any, on the agents' `positions`."""
    still: list[Any] = [point for shape in scene.shapes for point in shape.points]
    points = np.array(still) if still else positions if len(positions) else np.zeros((1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    width, height = (np.maximum(high - low, 1.0) * _MARGIN + _BARE_REACH * (not still)).tolist()
    x, y = ((low + high) / 2).tolist()
    return Outlook(x, y, width, height, max(1.0, _THINNEST * width / height))
