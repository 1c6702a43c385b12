"""Road networks and their traffic, made from a few settings."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from madsim.randomness import fraction, stream
from madsim.settings import Mistake, Settings

Length = Annotated[float, Field(ge=20, le=1_000_000)]
Lanes = Annotated[int, Field(ge=1, le=16)]
Speed = Annotated[float, Field(gt=0, le=100)]
Inflow = Annotated[float, Field(ge=0, le=10_000)]
Element = tuple[str, dict[str, Any]]
"""An XML tag and its attributes."""

FOREVER = 1e9
VEHICLE_TYPE = "car"
LONGEST_ARC = 1000
"""SUMO's cost for a vehicle grows with the number of vehicles on the next edge."""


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

    def _road(self, length: float, **attributes: Any) -> dict[str, Any]:
        return {"length": length, "numLanes": self.lanes, "speed": self.speed_limit} | attributes


class Loop(Generated):
    """A closed road, on which each group's `count` of vehicles starts at rest."""

    placement: Literal["spread", "blocks", "random"] = "spread"
    """How groups are mixed along the road."""

    @abstractmethod
    def circuit(self) -> dict[str, float]:
        """The edges in driving order, with the metres of each on which vehicles may start."""

    def main_road(self) -> list[str]:
        return list(self.circuit())

    def room(self, vehicle_length: float) -> int:
        """How many vehicles fit, with a tenth of a metre between them."""
        return int(sum(self.circuit().values()) / (vehicle_length + 0.1)) * self.lanes

    def traffic(self, counts: Mapping[str, int], seed: int, metres: float) -> Iterator[Element]:
        """A route that lasts for `metres`, and vehicles that are called as their agents are."""
        edges, lengths = list(self.circuit()), np.array(list(self.circuit().values()))
        laps = math.ceil(metres / lengths.sum()) + 2
        yield "route", {"id": "loop", "edges": " ".join(edges), "repeat": laps}
        names = self._order(counts, seed)
        ends, abreast = np.cumsum(lengths), math.ceil(len(names) / self.lanes)
        for i, name in enumerate(names):
            along = (i // self.lanes + 0.5) / abreast * ends[-1]
            edge_index = int(np.searchsorted(ends, along))
            yield (
                "vehicle",
                {
                    "id": name,
                    "type": VEHICLE_TYPE,
                    "route": "loop",
                    "departEdge": edge_index,
                    "depart": 0,
                    "departLane": i % self.lanes,
                    "departPos": max(0.0, along - ends[edge_index] + lengths[edge_index]),
                    "departSpeed": 0,
                    "insertionChecks": "none",
                },
            )

    def _order(self, counts: Mapping[str, int], seed: int) -> list[str]:
        """From the back to the front."""
        shares = {f"{g}_{i}": (i + 0.5) / n for g, n in counts.items() for i in range(n)}
        if self.placement == "random":
            return sorted(shares, key=lambda name: fraction(seed, stream(f"place {name}")))
        return (
            sorted(shares, key=shares.__getitem__) if self.placement == "spread" else list(shares)
        )


class Ring(Loop):
    junctions: ClassVar[bool] = False

    length: Length = 260

    def circuit(self) -> dict[str, float]:
        pieces = max(2, math.ceil(self.length / LONGEST_ARC))
        return {f"arc{i}": self.length / pieces for i in range(pieces)}

    def layout(self) -> Layout:
        radius, arcs, layout = self.length / math.tau, self.circuit(), Layout()
        span = 360 / len(arcs)
        for i, (name, length) in enumerate(arcs.items()):
            angle = math.radians(i * span)
            layout.node(f"n{i}", radius * math.cos(angle), radius * math.sin(angle))
            road = self._road(length, shape=_arc(0, 0, radius, i * span, (i + 1) * span))
            layout.edge(name, f"n{i}", f"n{(i + 1) % len(arcs)}", **road)
        return layout


class FigureEight(Loop):
    """Two loops joined by a crossing, where one direction has priority."""

    radius: Annotated[float, Field(ge=15, le=10_000)] = 30

    def circuit(self) -> dict[str, float]:
        arc = 1.5 * math.pi * self.radius
        return {"upper": arc, "east": 0, "west": 0, "lower": arc, "south": 0, "north": 0}

    def layout(self) -> Layout:
        r, arc, layout = self.radius, self.circuit()["upper"], Layout()
        layout.node("centre", 0, 0, type="priority")
        for name, x, y in ("n", 0, r), ("e", r, 0), ("s", 0, -r), ("w", -r, 0):
            layout.node(name, x, y)
        layout.edge("upper", "n", "e", **self._road(arc, shape=_arc(r, r, r, 180, -90)))
        layout.edge("lower", "w", "s", **self._road(arc, shape=_arc(-r, -r, r, 90, 360)))
        layout.edge("east", "e", "centre", **self._road(r, priority=1))
        layout.edge("west", "centre", "w", **self._road(r, priority=1))
        layout.edge("south", "s", "centre", **self._road(r, priority=2))
        layout.edge("north", "centre", "n", **self._road(r, priority=2))
        layout.connect("east", "west")
        layout.connect("south", "north")
        return layout


class Open(Generated):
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

    def traffic(self) -> Iterator[Element]:
        for name, (edges, per_hour) in self.demand().items():
            if per_hour < 1e-3:
                continue
            even = self.arrivals == "even"
            rate = {"vehsPerHour": per_hour} if even else {"period": f"exp({per_hour / 3600:.9f})"}
            yield "route", {"id": name, "edges": edges}
            flow = {"id": name, "type": VEHICLE_TYPE, "route": name, "begin": 0, "end": FOREVER}
            speed = "max" if self.entry_speed is None else self.entry_speed
            yield "flow", flow | rate | {"departLane": self._entry_lane(), "departSpeed": speed}

    def _entry_lane(self) -> str:
        return "random"

    def _approach(self) -> float:
        """The shortest way from an entry to where a vehicle may have to stop."""
        return math.inf


class Highway(Open):
    junctions: ClassVar[bool] = False

    length: Length = 1000
    lanes: Lanes = 3

    def main_road(self) -> list[str]:
        return ["road"]

    def demand(self) -> dict[str, tuple[str, float]]:
        return {"main": ("road", self.inflow * self.lanes)}

    def layout(self) -> Layout:
        layout = Layout()
        layout.node("start", 0, 0)
        layout.node("end", self.length, 0)
        layout.edge("road", "start", "end", **self._road(self.length))
        return layout


class Merge(Open):
    """A one-lane ramp that joins a highway, and gives way to it."""

    before: Length = 500
    after: Length = 200
    ramp: Annotated[float, Field(ge=50, le=10_000)] = 200
    ramp_inflow: Inflow = 200

    def _approach(self) -> float:
        return self.ramp

    def main_road(self) -> list[str]:
        return ["before", "after"]

    def demand(self) -> dict[str, tuple[str, float]]:
        main = self.inflow * self.lanes
        return {"main": ("before after", main), "ramp": ("ramp after", self.ramp_inflow)}

    def layout(self) -> Layout:
        layout, angle = Layout(), math.radians(30)
        layout.node("start", -self.before, 0)
        layout.node("ramp", -self.ramp * math.cos(angle), -self.ramp * math.sin(angle))
        layout.node("merge", 0, 0, type="priority")
        layout.node("end", self.after, 0)
        layout.edge("before", "start", "merge", **self._road(self.before, priority=2))
        layout.edge("ramp", "ramp", "merge", **self._road(self.ramp, priority=1, numLanes=1))
        layout.edge("after", "merge", "end", **self._road(self.after, priority=2))
        for lane in range(self.lanes):
            layout.connect("before", "after", fromLane=lane, toLane=lane)
        layout.connect("ramp", "after", fromLane=0, toLane=0, visibility=min(100, self.ramp))
        return layout


class Intersection(Open):
    """Four two-way arms."""

    arm: Annotated[float, Field(ge=50, le=10_000)] = 200
    speed_limit: Speed = 13.9
    inflow: Inflow = 300
    arrivals: Literal["even", "poisson"] = "poisson"
    turning: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The share that turns, half each way."""
    control: Literal["lights", "priority", "all-way-stop"] = "lights"

    def demand(self) -> dict[str, tuple[str, float]]:
        arms, shares = "nesw", (self.turning / 2, 1 - self.turning, self.turning / 2)
        pairs = [
            (a, arms[(i + k + 1) % 4], s) for i, a in enumerate(arms) for k, s in enumerate(shares)
        ]
        return {
            a + b: (f"{a}_in {b}_out", self.inflow * self.lanes * share) for a, b, share in pairs
        }

    def layout(self) -> Layout:
        types = {"lights": "traffic_light", "priority": "priority", "all-way-stop": "allway_stop"}
        layout = Layout()
        layout.node("centre", 0, 0, type=types[self.control])
        for name, x, y in ("n", 0, 1), ("e", 1, 0), ("s", 0, -1), ("w", -1, 0):
            layout.node(name, x * self.arm, y * self.arm)
            road = self._road(self.arm, priority=1 + abs(x))
            layout.edge(f"{name}_in", name, "centre", **road)
            layout.edge(f"{name}_out", "centre", name, **road)
        return layout

    def _entry_lane(self) -> str:
        return "best"

    def _approach(self) -> float:
        return self.arm


def _arc(x: float, y: float, radius: float, start: float, end: float) -> str:
    angles = np.radians(np.linspace(start, end, math.ceil(abs(end - start) / 10) + 1))
    return " ".join(
        f"{x + radius * math.cos(a):.3f},{y + radius * math.sin(a):.3f}" for a in angles
    )
