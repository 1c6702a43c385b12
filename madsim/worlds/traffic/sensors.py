"""Reads from SUMO the signals that something watches."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.frame import ENTERED, TIME, Frame
from madsim.worlds.traffic.catalogue import COLUMN, LANES
from madsim.worlds.traffic.connection import Connection
from madsim.worlds.traffic.fleet import (
    ASKED_LANE,
    ASKED_SPEED,
    CLASS,
    LANE,
    NOWHERE,
    ROUTE,
    ROUTE_AHEAD,
    ROUTED_ON,
    Fleet,
)
from madsim.worlds.traffic.lanes import (
    BANNED,
    COUNT,
    EDGE,
    INDEX,
    LENGTH,
    LIMIT,
    NEXT,
    NEXT_END,
    LaneGraph,
)
from madsim.worlds.traffic.neighbours import ROUTE_END, find_neighbours
from madsim.worlds.traffic.spec import Traffic

INVALID = -1e9
"""SUMO gives -2^30 for a vehicle that is off the road."""
PETROL = 742
"""Milligrams in a millilitre, for a user's own SUMO that reports fuel by mass."""
LIGHTS = {"y": 1, "Y": 1, "r": 2, "R": 2, "u": 2}
_BLOCKERS = {"left": (0b100, 0b110), "right": (0b101, 0b111)}
"""`getNeighbors` modes for the followers and the leaders that block a change."""

_GAPS = [f"{who}_{what}" for who in ("leader", "follower") for what in ("gap", "speed")]
_IN_LANE = ["lane", "lane_count", "lane_position", "lane_end_distance", "lane_change"]
_READINGS = {
    "fuel": ["fuel"],
    "distance": ["distance"],
    "position": ["x", "y"],
    "heading": ["heading"],
    "lights": ["light", "light_distance"],
    "lanes": [*_IN_LANE, "has_left_lane", "has_right_lane"],
    "lanes limits": ["speed_limit"],
    "lanes neighbours": _GAPS,
    "lanes neighbours drops": ["lane_drop_distance"],
    "lanes neighbours sides": [f"{lane}{gap}" for lane in LANES[1:] for gap in _GAPS],
    "lanes changes": ["can_change_left", "can_change_right"],
}
_NEEDS = {signal: set(key.split()) for key, signals in _READINGS.items() for signal in signals}


class Sensors:
    """The frame's values must be looked up at each use, since the frame may have grown."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._needs: set[str] = set()
        self._readers: list[Callable[[], None]] = []
        self._graph: LaneGraph | None = None
        self._mapped: object = None
        self._started = False

    def start(self, sumo: Connection, fleet: Fleet, spec: Traffic) -> None:
        self.sumo, self.vehicle, self.fleet, self.spec = sumo, sumo.vehicle, fleet, spec
        if not spec.generated or spec.network != self._mapped:  # files may have changed
            self._graph, self._mapped = None, spec.network
        self._started = True
        self._volumetric = sumo.simulation.getOption("emissions.volumetric-fuel") in ("true", "1")
        # Whether driving is the only way for a vehicle to get into another lane.
        self._orderly = spec.generated and not spec.options and spec.collisions != "teleport"
        self._choose_readers()

    def watch(self, signal: str) -> None:
        if not _NEEDS.get(signal, set()) <= self._needs:
            before = list(self._readers)
            self._needs |= _NEEDS[signal]
            if self._started:
                self._choose_readers()
                for reader in self._readers:
                    if reader != self._lanes or reader not in before:  # it compares two ticks
                        reader()

    def read(self, time: float, dt: float) -> None:
        fleet = self.fleet
        speeds = self._each(self.vehicle.getSpeed)
        may_turn = _note_motion(self.frame.values, fleet.rows, speeds, fleet.asked, time, dt)
        self._same_lanes = self._orderly and not may_turn
        for reader in self._readers:
            reader()

    @property
    def graph(self) -> LaneGraph:
        if self._graph is None:
            self._graph = LaneGraph(self.sumo.lane)
        return self._graph

    def _choose_readers(self) -> None:
        readers = {
            "fuel": self._fuel,
            "distance": self._distance,
            "position": self._position,
            "heading": self._heading,
            "lights": self._lights,
            "lanes": self._lanes,
            "limits": None if self.spec.generated else self._limits,
            "neighbours": self._neighbours,
            "changes": self._changes,
        }
        self._readers = [read for need, read in readers.items() if read and need in self._needs]

    def _each(self, getter: Callable[[str], float]) -> Floats:
        names = self.fleet.names
        return np.fromiter(map(getter, names), float, len(names))

    def _store(self, signal: str, readings: Floats) -> None:
        _store(self.frame.values, self.fleet.rows, COLUMN[signal], readings)

    def _fuel(self) -> None:
        fuel = self._each(self.vehicle.getFuelConsumption)
        self._store(
            "fuel", fuel if self._volumetric else np.where(fuel < INVALID, fuel, fuel / PETROL)
        )

    def _distance(self) -> None:
        self._store("distance", self._each(self.vehicle.getDistance))

    def _position(self) -> None:
        points = np.array(list(map(self.vehicle.getPosition, self.fleet.names))).reshape(-1, 2)
        self._store("x", points[:, 0].copy())
        self._store("y", points[:, 1].copy())

    def _heading(self) -> None:
        compass = self._each(self.vehicle.getAngle)
        self._store(
            "heading", np.where(compass < INVALID, compass, np.radians((270 - compass) % 360 - 180))
        )

    def _lights(self) -> None:
        sight, ahead = self.spec.sight, map(self.vehicle.getNextTLS, self.fleet.names)
        seen = [
            (lights[0][2], LIGHTS.get(lights[0][3], 0))
            if lights and lights[0][2] < sight
            else (sight, 0)
            for lights in ahead
        ]
        table = np.array(seen, float).reshape(-1, 2)
        self._store("light_distance", np.maximum(table[:, 0], 0))
        self._store("light", table[:, 1].copy())

    def _lanes(self) -> None:
        fleet, graph = self.fleet, self.graph
        if self._same_lanes:
            lanes = fleet.state[:, LANE].copy()
        else:
            names = map(self.vehicle.getLaneID, fleet.names)
            lanes = np.fromiter(map(graph.number.__getitem__, names), np.int64, len(fleet.names))
        if not graph.plain:
            self._routes(lanes)
        positions = self._each(self.vehicle.getLanePosition)
        _note_lanes(
            self.frame.values, fleet.rows, lanes, positions, fleet.state, fleet.asked,
            graph.table, graph.measures, graph.links,
        )  # fmt: skip

    def _routes(self, lanes: Ints) -> None:
        """Read the class and the coming edges of each vehicle that is on a new edge."""
        fleet, graph, vehicle = self.fleet, self.graph, self.vehicle
        edges = graph.table[lanes, EDGE]
        for i in np.flatnonzero((edges != fleet.state[:, ROUTED_ON]) & (lanes != NOWHERE)).tolist():
            name, state = fleet.names[i], fleet.state[i]
            if state[CLASS] == NOWHERE:
                state[CLASS] = graph.class_bits.get(vehicle.getVehicleClass(name), 0)
            start = vehicle.getRouteIndex(name) + 1
            ahead = [
                graph.edge_number[e] for e in vehicle.getRoute(name)[start : start + ROUTE_AHEAD]
            ]
            state[ROUTED_ON] = edges[i]
            state[ROUTE:] = ahead + [ROUTE_END] * (ROUTE_AHEAD - len(ahead))

    def _limits(self) -> None:
        """Signs in a user's network can change a limit at any time."""
        graph, lanes = self.graph, self.fleet.state[:, LANE]
        occupied = np.unique(lanes[lanes != NOWHERE]).tolist()
        graph.measures[occupied, LIMIT] = [
            self.sumo.lane.getMaxSpeed(graph.names[i]) for i in occupied
        ]
        self._store(
            "speed_limit", np.where(lanes == NOWHERE, 2 * INVALID, graph.measures[lanes, LIMIT])
        )

    def _neighbours(self) -> None:
        fleet, graph = self.fleet, self.graph
        find_neighbours(
            self.frame.values, fleet.rows, fleet.state, graph.table, graph.measures, graph.links,
            self.spec.sight, "sides" in self._needs, "drops" in self._needs,
        )  # fmt: skip

    def _changes(self) -> None:
        values, fleet = self.frame.values, self.fleet
        blockers: Any = self.vehicle.getNeighbors
        for side, (behind, ahead) in _BLOCKERS.items():
            there = values[fleet.rows, COLUMN[f"has_{side}_lane"]].tolist()
            free = [
                bool(lane) and not blockers(name, behind) and not blockers(name, ahead)
                for name, lane in zip(fleet.names, there)
            ]
            self._store(f"can_change_{side}", np.array(free, float))


SPEED, ACCELERATION, MEAN_SPEED = COLUMN["speed"], COLUMN["acceleration"], COLUMN["mean_speed"]
TRIP_TIME, ON_ROAD, SPEED_OVERRIDDEN = (
    COLUMN["trip_time"],
    COLUMN["on_road"],
    COLUMN["speed_overridden"],
)
LANE_INDEX, LANE_COUNT, POSITION = COLUMN["lane"], COLUMN["lane_count"], COLUMN["lane_position"]
LANE_END, SPEED_LIMIT, CHANGE = (
    COLUMN["lane_end_distance"],
    COLUMN["speed_limit"],
    COLUMN["lane_change"],
)
HAS_LEFT, HAS_RIGHT, LANE_OVERRIDDEN = (
    COLUMN["has_left_lane"],
    COLUMN["has_right_lane"],
    COLUMN["lane_overridden"],
)


@kernel("void(f8[:, ::1], i8[::1], i8, f8[::1])")
def _store(values: Floats, rows: Ints, column: int, readings: Floats) -> None:
    """A vehicle that is off the road keeps its last reading."""
    for i in range(len(rows)):
        if readings[i] > INVALID:
            values[rows[i], column] = readings[i]


@kernel("b1(f8[:, ::1], i8[::1], f8[::1], f8[:, ::1], f8, f8)")
def _note_motion(
    values: Floats, rows: Ints, speeds: Floats, asked: Floats, time: float, dt: float
) -> bool:
    """Returns whether any vehicle can have driven into another lane."""
    total, moving, may_turn = 0.0, 0, False
    for i in range(len(rows)):
        row, on_road = rows[i], speeds[i] > INVALID
        drove = on_road and values[row, ON_ROAD] > 0 and not values[row, ENTERED]
        reach = max(speeds[i], values[row, SPEED]) * dt + 0.1
        may_turn |= not drove or values[row, LANE_COUNT] > 1 or reach >= values[row, LANE_END]
        values[row, ACCELERATION] = (speeds[i] - values[row, SPEED]) / dt if drove else 0.0
        values[row, SPEED_OVERRIDDEN] = drove and abs(speeds[i] - asked[i, ASKED_SPEED]) > 1e-6
        values[row, ON_ROAD], values[row, TIME] = on_road, time
        if not values[row, ENTERED]:
            values[row, TRIP_TIME] += dt
        if on_road:
            values[row, SPEED] = speeds[i]
            total += speeds[i]
            moving += 1
    for row in rows:
        values[row, MEAN_SPEED] = total / max(moving, 1)
    return may_turn


@kernel()
def _sideways(before: int, now: int, table: Ints, links: Ints) -> int:
    """The change of lane between two ticks, in which the vehicle may also have passed junctions."""
    if table[before, EDGE] == table[now, EDGE]:
        return int(np.sign(now - before))
    reached = np.empty(64, np.int64)
    reached[0], done, count, shift = before, 0, 1, 0
    while done < count:
        lane = reached[done]
        done += 1
        if lane == now:
            return 0
        if table[lane, EDGE] == table[now, EDGE]:
            shift = int(np.sign(now - lane))
            continue
        for link in range(table[lane, NEXT], table[lane, NEXT_END]):
            if count < len(reached):
                reached[count] = links[link]
                count += 1
    return shift


@kernel(
    "void(f8[:, ::1], i8[::1], i8[::1], f8[::1], i8[:, ::1], f8[:, ::1],"
    " i8[:, ::1], f8[:, ::1], i8[::1])"
)
def _note_lanes(
    values: Floats, rows: Ints, lanes: Ints, positions: Floats, state: Ints, asked: Floats,
    table: Ints, measures: Floats, links: Ints,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        row, lane, before = rows[i], lanes[i], state[i, LANE]
        state[i, LANE] = lane
        values[row, CHANGE] = values[row, LANE_OVERRIDDEN] = 0
        if lane == NOWHERE:
            values[row, HAS_LEFT] = values[row, HAS_RIGHT] = 0
            continue
        if before != NOWHERE and before != lane:
            values[row, CHANGE] = _sideways(before, lane, table, links)
        if not math.isnan(asked[i, ASKED_LANE]):
            values[row, LANE_OVERRIDDEN] = values[row, CHANGE] != asked[i, ASKED_LANE]
        index, count, own_class = table[lane, INDEX], table[lane, COUNT], max(state[i, CLASS], 0)
        values[row, LANE_INDEX], values[row, LANE_COUNT] = index, count
        values[row, POSITION] = max(positions[i], 0.0)
        values[row, LANE_END] = max(measures[lane, LENGTH] - positions[i], 0.0)
        values[row, SPEED_LIMIT] = measures[lane, LIMIT]
        values[row, HAS_LEFT] = index + 1 < count and not table[lane + 1, BANNED] & own_class
        values[row, HAS_RIGHT] = index > 0 and not table[lane - 1, BANNED] & own_class
