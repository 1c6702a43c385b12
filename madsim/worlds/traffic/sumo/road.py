"""Gives the kernels that both traffic worlds share their tables of lanes, routes and vehicles."""

from typing import get_type_hints

import numpy as np

from madsim.arrays import Array, Ints, kernel
from madsim.worlds.frame import Frame
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.neighbours import ROUTE_AHEAD, report_own_lane, report_side
from madsim.worlds.traffic.records import (
    ANY_EDGE,
    NONE,
    SEARCHED_LANES,
    Car,
    Layout,
    Occupancy,
    Roadway,
    Step,
    Visit,
    got,
    put,
)
from madsim.worlds.traffic.sumo.fleet import CAME_FROM, LANE, ROUTE, ROUTED_ON
from madsim.worlds.traffic.sumo.lanes import Lane, LaneGraph
from madsim.worlds.traffic.tables import Table, blank, opener, table_of

_SPEED, _LENGTH, _POSITION = COLUMN["speed"], COLUMN["length"], COLUMN["lane_position"]
_PLATE, _LEADER_PLATE, _LEADER_GAP = COLUMN["plate"], COLUMN["leader_plate"], COLUMN["leader_gap"]
_UNREAD = 0
"""The step that stands for the part of any route that has not been read. It follows itself."""
_STEPS_A_CAR = 1 + ROUTE_AHEAD


class Road(Roadway):
    """`cars` are in the fleet's order. They, their `steps` and `occupancy` serve one search."""

    lanes: Table[Lane]


open_road = opener(Road)


class RoadTables:
    """Owns the arrays behind a `Road`, with room for a vehicle in each of the frame's rows."""

    def __init__(self, frame: Frame, graph: LaneGraph) -> None:
        self.frame, self.graph = frame, graph
        self._tables: dict[str, Array] = {
            "lanes": graph.lanes,
            "links": graph.links,
            "incoming": graph.incoming,
            "points": graph.points,
            "occupancy": np.tile(blank(Occupancy), len(graph.lanes)),
            "visits": np.zeros(SEARCHED_LANES, blank(Visit).dtype),
        }
        self._follow_frame()

    def addresses(self) -> Ints:
        """For `open_road`. They hold until the frame grows."""
        if self.frame.table is not self._tables["signals"]:
            self._follow_frame()
        return self._addresses

    def _follow_frame(self) -> None:
        tables, rows = self._tables, len(self.frame.values)
        tables["signals"] = self.frame.table
        tables["layout"] = table_of(Layout, [{"stride": self.frame.table.shape[1]}])
        tables["cars"] = np.zeros(rows, blank(Car).dtype)
        tables["steps"] = np.zeros(1 + rows * _STEPS_A_CAR, blank(Step).dtype)
        tables["steps"][_UNREAD] = ANY_EDGE, _UNREAD
        self._addresses = np.array([tables[name].ctypes.data for name in get_type_hints(Road)])


@kernel()
def _lay_route(road: Road, state: Ints, i: int) -> int:
    """Write the route of the fleet's vehicle `i` as steps, and return its first."""
    step, first, lane = _UNREAD, 1 + i * _STEPS_A_CAR, road.lanes[state[i, LANE]]
    if state[i, ROUTED_ON] == NONE:
        return step
    for k in range(ROUTE_AHEAD, 0, -1):
        edge = state[i, ROUTE + k - 1]
        road.steps[first + k].edge, road.steps[first + k].next = edge, step
        step = NONE if edge == NONE else first + k
    road.steps[first].edge, road.steps[first].next = lane.edge, step
    return step if lane.internal else first


@kernel()
def _line_up(road: Road, rows: Ints, state: Ints, order: Ints) -> None:
    """Fill `cars`, and put each at the head of its lane, from the rearmost on."""
    for i in order:
        car, row = road.cars[i], rows[i]
        car.row, car.lane, car.came_from = row, state[i, LANE], state[i, CAME_FROM]
        car.position, car.speed = got(road, row, _POSITION), got(road, row, _SPEED)
        car.length, car.plate = got(road, row, _LENGTH), int(got(road, row, _PLATE))
        if car.lane == NONE:
            continue
        road.layout.longest = max(road.layout.longest, car.length)
        queue = road.occupancy[car.lane]
        car.step, car.ahead, car.behind = _lay_route(road, state, i), NONE, queue.first
        if queue.first == NONE:
            queue.last = i
        else:
            road.cars[queue.first].ahead = i
        queue.first = i


@kernel("void(i8[::1], i8[::1], i8[:, ::1], i8[::1], f8, i8, b1)", allocates=False)
def find_neighbours(
    addresses: Ints, rows: Ints, state: Ints, order: Ints, sight: float, wanted: int, sides: bool
) -> None:
    """Write the own lane's signals that are `wanted`, and with `sides` the next lanes'.

    `order` sorts the fleet by its `places`.
    """
    road = open_road(addresses)
    _line_up(road, rows, state, order)
    for i in range(len(rows)):
        car = road.cars[i]
        if car.lane == NONE:  # off the road, it has no neighbours
            put(road, car.row, _LEADER_PLATE, -1)
            for column in range(_LEADER_GAP, _LEADER_GAP + (12 if sides else 4), 2):
                put(road, car.row, column, sight)
                put(road, car.row, column + 1, car.speed)
            continue
        report_own_lane(road, car, sight, wanted)
        if sides and car.ahead == NONE:
            for side in range(-1, 2, 2):
                report_side(road, car.lane, side, sight)
    for i in range(len(rows)):  # a city has many more lanes than vehicles
        if state[i, LANE] != NONE:
            queue = road.occupancy[state[i, LANE]]
            queue.first = queue.last = NONE
