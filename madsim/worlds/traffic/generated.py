"""What the road networks that are made from a few settings have in common."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from madsim.arrays import Array
from madsim.settings import Mistake, Settings

Length = Annotated[float, Field(ge=20, le=1_000_000)]
Lanes = Annotated[int, Field(ge=1, le=16)]
Speed = Annotated[float, Field(gt=0, le=100)]
Inflow = Annotated[float, Field(ge=0, le=10_000)]
Element = tuple[str, dict[str, Any]]
"""An XML tag and its attributes."""

FOREVER, _LEAST_INFLOW = 1e9, 1e-3
VEHICLE_TYPE, MIXED_TYPE = "car", "all.types"


@dataclass
class Layout:
    """The input of SUMO's netconvert."""

    nodes: list[Element] = field(default_factory=list)
    edges: list[Element] = field(default_factory=list)
    connections: list[Element] = field(default_factory=list)

    def node(self, name: str, x: float, y: float, **attributes: Any) -> None:
        self.nodes.append(("node", {"id": name, "x": x, "y": y, **attributes}))

    def edge(self, name: str, start: str, end: str, **attributes: Any) -> None:
        self.edges.append(("edge", {"id": name, "from": start, "to": end, **attributes}))

    def connect(self, start: str, end: str, **attributes: Any) -> None:
        self.connections.append(("connection", {"from": start, "to": end, **attributes}))

    def axes(self) -> dict[str, Array]:
        """Each node's place, and each edge's line, as x + iy."""
        axes = {node["id"]: np.array([complex(node["x"], node["y"])]) for _, node in self.nodes}
        for _, edge in self.edges:
            shape = [complex(*map(float, xy.split(","))) for xy in edge.get("shape", "").split()]
            axes[edge["id"]] = np.array(shape or [*axes[edge["from"]], *axes[edge["to"]]])
        return axes

    def without(self, *measures: str) -> object:
        """All but the nodes' places, and these `measures` of the edges that state their length."""
        nodes = [node | {"x": 0, "y": 0} for _, node in self.nodes]
        edges = [e | dict.fromkeys(measures if "length" in e else ()) for _, e in self.edges]
        return nodes, edges, self.connections


class Generated(Settings):
    junctions: ClassVar[bool] = True
    """Whether vehicles drive across junctions, rather than straight from edge to edge."""

    kind: str
    lanes: Lanes = 1
    speed_limit: Speed = 30

    @abstractmethod
    def layout(self) -> Layout: ...

    def main_road(self) -> list[str]:
        """The edges, if any, along which all traffic flows."""
        return []

    def is_stretched(self, other: Generated) -> bool:
        """Whether it has the other's lanes and junctions, and differs at most in its measures."""
        measures = "length", "shape", *["speed"] * (not self.junctions)  # speeds time the lights
        return self.layout().without(*measures) == other.layout().without(*measures)

    def _road(self, length: float, **attributes: Any) -> dict[str, Any]:
        return {"length": length, "numLanes": self.lanes, "speed": self.speed_limit} | attributes


class OpenNetwork(Generated):
    """A road that vehicles enter and leave."""

    inflow: Inflow = 1200
    """Vehicles an hour for each entering lane."""
    entry_speed: Annotated[float, Field(ge=0, le=100)] | None = None
    """By default the fastest that is safe."""
    arrivals: Literal["even", "poisson"] = "even"

    @abstractmethod
    def demand(self) -> dict[str, tuple[str, float]]:
        """Each flow's route, and its vehicles an hour."""

    @model_validator(mode="after")
    def _check_entry_speed(self) -> Self:
        """SUMO drops a vehicle that could not stop before the first junction, and goes on."""
        speed = self.entry_speed or 0
        if speed > self.speed_limit:
            raise Mistake(f"this is over the speed limit of {self.speed_limit:g}", "entry_speed")
        if (needed := 10 + speed + speed**2 / 9) > self._approach():
            raise Mistake(
                f"to stop from this, the way in must be {needed:.0f} m long", "entry_speed"
            )
        return self

    def traffic(self, vehicle_type: str) -> Iterator[Element]:
        for name, (edges, per_hour) in self.demand().items():
            if per_hour < _LEAST_INFLOW:
                continue
            even = self.arrivals == "even"
            rate = {"vehsPerHour": per_hour} if even else {"period": f"exp({per_hour / 3600:.9f})"}
            yield "route", {"id": name, "edges": edges}
            flow = {"id": name, "type": vehicle_type, "route": name, "begin": 0, "end": FOREVER}
            speed = "max" if self.entry_speed is None else self.entry_speed
            yield "flow", flow | rate | {"departLane": self._entry_lane(), "departSpeed": speed}

    @property
    def without_inflow(self) -> bool:
        return all(per_hour < _LEAST_INFLOW for _, per_hour in self.demand().values())

    def _entry_lane(self) -> str:
        return "random"

    def _approach(self) -> float:
        """The shortest way from an entry to where a vehicle may have to stop."""
        return math.inf


def arc_of(x: float, y: float, radius: float, start: float, end: float) -> str:
    angles = np.radians(np.linspace(start, end, math.ceil(abs(end - start) / 10) + 1))
    return " ".join(
        f"{x + radius * math.cos(a):.3f},{y + radius * math.sin(a):.3f}" for a in angles
    )
