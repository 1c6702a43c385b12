"""A road network, with its vehicles."""

import numpy as np

from madsim.arrays import Array
from madsim.worlds.scene import Body, Scene, Shape, beside, points_of, ribbon
from madsim.worlds.traffic.sumo.connection import Connection


def scene(sumo: Connection, main_road: list[str], widths_differ: bool) -> Scene:
    """`main_road` has the edges along which a space-time diagram measures."""
    lane, names = sumo.lane, sumo.lane.getIDList()
    corners = (_line(sumo.junction.getShape(name)) for name in sumo.junction.getIDList())
    roads = [Shape(points=points_of(each), paint="road") for each in corners if len(each) > 2]
    markings, known, axes = [], set(names), {}
    for name in names:
        middle, half = _line(lane.getShape(name)), lane.getWidth(name) / 2
        if len(middle) < 2:
            continue
        left, (edge, _, index) = beside(middle, half), name.rpartition("_")
        roads.append(ribbon(left, beside(middle, -half), "road"))
        if f"{edge}_{int(index) + 1}" not in known:
            axes[edge] = left  # where a generated road has its stated length
        elif not edge.startswith(":"):
            markings.append(Shape(points=points_of(left), paint="line", style="dashed"))
    width = "width" if widths_differ else 1.8
    return Scene(
        shapes=roads + markings,
        agent=Body(heading="heading", length="length", width=width, by_front=True),
        events=["collided", "teleported"],
        speed="speed",
        course=[point for edge in main_road for point in points_of(axes[edge])],
    )


def _line(points: list[tuple[float, float]]) -> Array:
    return np.array([complex(x, y) for x, y in points], complex)
