"""A road network, with its vehicles."""

from collections.abc import Iterable, Mapping

from madsim.arrays import Array
from madsim.worlds.scene import Body, Scene, Shape, beside, points_of, ribbon
from madsim.worlds.traffic.generated import Generated
from madsim.worlds.traffic.settings import TrafficSettings


def scene(
    spec: TrafficSettings, junctions: Iterable[Array], lanes: Mapping[str, tuple[Array, float]]
) -> Scene:
    """Outlines and centre lines are x + iy. `lanes` are by SUMO's ids, with their widths."""
    roads = [Shape(points=points_of(each), paint="road") for each in junctions if len(each) > 2]
    markings, axes = [], {}
    for name, (middle, width) in lanes.items():
        if len(middle) < 2:
            continue
        half = width / 2
        left, (edge, _, index) = beside(middle, half), name.rpartition("_")
        roads.append(ribbon(left, beside(middle, -half), "road"))
        if f"{edge}_{int(index) + 1}" not in lanes:
            axes[edge] = left  # where a generated road has its stated length
        elif not edge.startswith(":"):
            markings.append(Shape(points=points_of(left), paint="line", style="dashed"))
    main_road = spec.network.main_road() if isinstance(spec.network, Generated) else []
    return Scene(
        shapes=roads + markings,
        agent=Body(
            heading="heading", length="length", width="width" if spec.types else 1.8, by_front=True
        ),
        events=["collided", "teleported"],
        speed="speed",
        course=[point for edge in main_road for point in points_of(axes[edge])],
    )
