"""The lanes, routes and vehicles that the kernels of both traffic worlds read."""

from collections.abc import Sequence, Sized

import numpy as np

from madsim.arrays import Array, Ints, kernel
from madsim.worlds.traffic.tables import Index, Record, Table

NONE = -1
"""The index of no lane, link, vehicle or step."""
ANY_EDGE = -2
"""In a step beyond the part of a route that is known."""
SEARCHED_LANES = 512
"""Bounds one search, in a maze of short empty lanes."""


class Lane(Record):
    """The lanes of an edge have consecutive numbers, from the kerb outward."""

    length: float
    limit: float
    edge: int
    index: int
    count: int
    """Of its edge's lanes."""
    internal: bool
    """It lies inside a junction."""
    toward: int
    """The first edge that is not inside a junction, from this lane on."""
    banned: int
    """A bit for each class of vehicle that may not use it."""
    links: int
    links_end: int
    """Those that leave it are `links` up to this."""
    incoming: int
    incoming_end: int
    """Likewise in the table `incoming`, for the links that lead into it."""
    points: int
    points_end: int


class Link(Record):
    """From the end of one lane to the start of the next."""

    source: int
    lane: int


class Point(Record):
    """Of a lane's centre line."""

    position: float
    x: float
    y: float


class Step(Record):
    """One edge of a route. Routes that end alike share their steps."""

    edge: int
    next: int = NONE


class Car(Record):
    """Any vehicle."""

    position: float
    """Of its front, along its lane."""
    speed: float
    length: float
    lane: Index = NONE
    ahead: Index = NONE
    """The next vehicle in its lane."""
    behind: Index = NONE
    row: Index
    """In the frame."""
    step: Index
    """That of its edge, or inside a junction that of the next edge."""
    plate: Index
    came_from: Index = NONE
    """The edge before its last junction."""


class Occupancy(Record):
    """The vehicles whose fronts are on a lane."""

    first: Index = NONE
    last: Index = NONE


class Visit(Record):
    """A lane that a search has reached."""

    lane: int
    distance: float
    step: int
    fork: float
    joint: float


class Layout(Record):
    stride: int
    """Between two of the frame's columns in memory."""
    longest: float = 30.0
    """No vehicle is longer. A search goes on for so far past the nearest leader yet."""


class Roadway:
    """The tables that a search for neighbours needs. A world's records may have more fields."""

    lanes: Table[Lane]
    links: Table[Link]
    incoming: Table[int]
    points: Table[Point]
    steps: Table[Step]
    cars: Table[Car]
    occupancy: Table[Occupancy]
    visits: Table[Visit]
    layout: Layout
    signals: Table[float]
    """The frame's table."""


def spans(lists: Sequence[Sized]) -> tuple[Ints, Ints]:
    """Where each begins and ends, once they are joined."""
    sizes = np.array([len(each) for each in lists], np.int64)
    return np.cumsum(sizes) - sizes, np.cumsum(sizes)


def index_links(lanes: Array, links: Array) -> Ints:
    """Tell `lanes` their `links`, which are in order of source, and return the table `incoming`."""
    incoming, every = np.argsort(links["lane"], kind="stable"), np.arange(len(lanes))
    for field, keys in ("links", links["source"]), ("incoming", links["lane"][incoming]):
        lanes[field] = np.searchsorted(keys, every)
        lanes[f"{field}_end"] = np.searchsorted(keys, every, "right")
    return incoming


@kernel()
def put(sim: Roadway, row: int, column: int, value: float) -> None:
    """Write a signal to the frame."""
    sim.signals[column * sim.layout.stride + row] = value


@kernel()
def got(sim: Roadway, row: int, column: int) -> float:
    return sim.signals[column * sim.layout.stride + row]


@kernel()
def step_after(sim: Roadway, lane: Lane, step: int) -> int:
    """That of a vehicle once it has left this lane. NONE at its route's end."""
    return step if lane.internal else sim.steps[step].next
