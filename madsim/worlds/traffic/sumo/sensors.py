"""Reads from SUMO the signals that something watches."""

import math
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints
from madsim.worlds.frame import Frame
from madsim.worlds.traffic.catalogue import COLUMN, GAPS, LANES, STANDING
from madsim.worlds.traffic.fuel import engine_of
from madsim.worlds.traffic.neighbours import DROP, FOLLOWER, LEADER, PLATE
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.sumo.changes import read_changes, read_classes, read_closures
from madsim.worlds.traffic.sumo.connection import Connection
from madsim.worlds.traffic.sumo.derived import (
    INVALID,
    note_lanes,
    note_motion,
    note_smooth_fuel,
    store,
)
from madsim.worlds.traffic.sumo.fleet import CLASS, ENGINE, LANE, MAY_PARK, ONCOMING, TYPE_ID, Fleet
from madsim.worlds.traffic.sumo.lanes import LaneGraph
from madsim.worlds.traffic.sumo.poses import place
from madsim.worlds.traffic.sumo.road import RoadTables, find_neighbours
from madsim.worlds.traffic.sumo.routes import may_have_changed, read_routes
from madsim.worlds.traffic.values import boolean

PETROL = 742
"""Milligrams in a millilitre, for a user's own SUMO that reports fuel by mass."""
LIGHTS = {"y": 1, "Y": 1, "r": 2, "R": 2, "u": 2}

_IN_LANE = ["lane", "lane_count", "lane_position", "lane_end_distance", "lane_change"]
_READINGS = {
    "fuel": ["fuel"],
    "backlog": ["backlog"],
    "distance": ["distance"],
    "position": ["x", "y"],
    "position heading": ["heading"],
    "lights": ["light", "light_distance"],
    "lanes": [*_IN_LANE, "has_left_lane", "has_right_lane"],
    "lanes limits": ["speed_limit"],
    "lanes turns": ["turn"],
    "lanes neighbours": [*GAPS, "leader_plate"],
    "lanes neighbours drops": ["lane_drop_distance"],
    "lanes neighbours sides": [f"{lane}{gap}" for lane in LANES[1:] for gap in GAPS],
    "lanes changes": ["can_change_left", "can_change_right"],
}
_NEEDS = {signal: set(key.split()) for key, signals in _READINGS.items() for signal in signals}


class Sensors:
    """Writes the watched signals of the fleet's vehicles into the frame after each step.

    The frame's values must be looked up at each use, since the frame may have grown.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._needs: set[str] = set()
        self._readers: list[Callable[[], None]] = []
        self._road: RoadTables | None = None
        self._road_network: object = None
        self._started = False

    def start(self, sumo: Connection, fleet: Fleet, spec: TrafficSettings) -> None:
        self.sumo, self.vehicle, self.fleet, self.spec = sumo, sumo.vehicle, fleet, spec
        if not spec.plain or spec.network != self._road_network:  # files may have changed
            self._road, self._road_network = None, spec.plain and spec.network
        self._started, self._plain = True, spec.plain
        self._rerouters = sumo.rerouter.getIDCount()
        self._calibrators = sumo.calibrator.getIDCount()
        self._volumetric = boolean(sumo.simulation.getOption("emissions.volumetric-fuel"))
        # Whether driving is the only way for a vehicle to get into another lane.
        self._only_driving = spec.plain and not (spec.sublanes or spec.collisions == "teleport")
        self._choose_readers()

    def watch(self, signal: str) -> None:
        """Read this signal from now on, and leave those that are already read as they are."""
        if _NEEDS.get(signal, set()) <= self._needs:
            return
        known = [name for name, needs in _NEEDS.items() if needs <= self._needs]
        before = self._readers
        self._needs |= _NEEDS[signal]
        if self._started:
            # Vehicles may have been removed since the tick's reading.
            columns = [column for name in known for column in self.frame.columns[name]]
            kept = self.frame.values[:, columns]
            self._choose_readers()
            for reader in self._readers:
                if reader != self._lanes or reader not in before:  # it compares two ticks
                    reader()
            if signal == "turn" and not self.road.graph.routes_matter:  # so none were read
                self._routes(self.fleet.state[:, LANE])
            self.frame.values[:, columns] = kept

    def read(self, time: float, dt: float) -> None:
        fleet = self.fleet
        if self._calibrators:  # they can give a vehicle another type
            for i in np.flatnonzero(fleet.changed(TYPE_ID, self.vehicle.getTypeID)).tolist():
                self.read_type(i)
        if not self._plain:  # only a user's vehicles can park
            self._note_parking()
        speeds = self._each(self.vehicle.getSpeed)
        may_turn = note_motion(
            self.frame.table, fleet.rows, speeds, fleet.state, fleet.asked, time, dt
        )
        self._same_lanes = self._only_driving and not may_turn
        for reader in self._readers:
            reader()

    def read_type(self, i: int) -> None:
        """Read what the fleet's vehicle `i` has from its type."""
        name, vehicle = self.fleet.names[i], self.vehicle
        values = self.frame.values[self.fleet.rows[i]]
        values[COLUMN["length"]] = vehicle.getLength(name)
        values[COLUMN["width"]] = vehicle.getWidth(name)
        self.fleet.state[i, CLASS] = NONE
        self.fleet.state[i, ENGINE] = engine_of(
            vehicle.getVehicleClass(name),
            vehicle.getEmissionClass(name),
            self.spec.fuel == "smooth",
        )

    @property
    def road(self) -> RoadTables:
        if self._road is None:
            self._road = RoadTables(self.frame, LaneGraph(self.sumo.lane, self._plain))
        return self._road

    def _choose_readers(self) -> None:
        by_lanes = self._only_driving and "position" in self._needs
        readers = {
            "fuel": self._smooth_fuel if self.spec.fuel == "smooth" else self._sumos_fuel,
            "backlog": self._backlog,
            "distance": self._distance,
            "lights": self._lights,
            "lanes": self._lanes,
            "position": self._poses if by_lanes else self._position,
            "heading": None if by_lanes else self._heading,
            "limits": None if self.spec.plain else self._limits,
            "neighbours": self._neighbours,
            "changes": self._changes,
        }
        needs = self._needs | {"lanes"} if by_lanes else self._needs
        self._readers = [read for need, read in readers.items() if read and need in needs]

    def _each(self, getter: Callable[[str], float]) -> Floats:
        names = self.fleet.names
        return np.fromiter(map(getter, names), float, len(names))

    def _store(self, signal: str, readings: Floats) -> None:
        store(self.frame.values, self.fleet.rows, COLUMN[signal], readings)

    def _backlog(self) -> None:
        waiting = self.sumo.simulation.getParameter("", "stats.vehicles.waiting")
        self.frame.values[:, COLUMN["backlog"]] = int(waiting)

    def _note_parking(self) -> None:
        fleet = self.fleet
        for name in self.sumo.simulation.getParkingStartingVehiclesIDList():
            if name in fleet.names:
                fleet.state[fleet.names.index(name), MAY_PARK] = 1

    def _smooth_fuel(self) -> None:
        """A parked vehicle has its engine off."""
        values, fleet = self.frame.values, self.fleet
        note_smooth_fuel(self.frame.table, fleet.rows, fleet.state)
        if self._plain:
            return
        halting = values[:, COLUMN["speed"]][fleet.rows] <= STANDING
        for i in np.logical_and(halting, fleet.state[:, MAY_PARK]).nonzero()[0].tolist():
            if self.vehicle.getLaneID(fleet.names[i]):
                fleet.state[i, MAY_PARK] = 0
            else:
                values[fleet.rows[i], COLUMN["fuel"]] = 0

    def _sumos_fuel(self) -> None:
        fuel = self._each(self.vehicle.getFuelConsumption)
        self._store(
            "fuel", fuel if self._volumetric else np.where(fuel < INVALID, fuel, fuel / PETROL)
        )

    def _distance(self) -> None:
        self._store("distance", self._each(self.vehicle.getDistance))

    def _position(self) -> None:
        names = self.fleet.names
        pairs = chain.from_iterable(map(self.vehicle.getPosition, names))
        points = np.fromiter(pairs, float, 2 * len(names))
        self._store("x", points[::2].copy())
        self._store("y", points[1::2].copy())

    def _poses(self) -> None:
        values, fleet = self.frame.values, self.fleet
        if place(self.road.addresses(), fleet.rows, fleet.state):
            headings = values[:, COLUMN["heading"]]
            for i in np.isnan(headings[fleet.rows]).nonzero()[0].tolist():
                headings[fleet.rows[i]] = _heading_of(self.vehicle.getAngle(fleet.names[i]))

    def _heading(self) -> None:
        compass = self._each(self.vehicle.getAngle)
        self._store("heading", np.where(compass < INVALID, compass, _heading_of(compass)))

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
        fleet, road = self.fleet, self.road
        graph = road.graph
        if self._same_lanes:
            lanes = fleet.state[:, LANE]
        else:
            names = map(self.vehicle.getLaneID, fleet.names)
            lanes = np.fromiter(map(graph.number.__getitem__, names), np.int64, len(fleet.names))
        positions = self._each(self.vehicle.getLanePosition)
        if graph.routes_matter or "turns" in self._needs:
            self._routes(lanes)
        if self._rerouters:
            read_closures(graph, lanes)
        if not self._plain:
            read_classes(self.vehicle, fleet, graph)
            overtaking = (fleet.state[:, ONCOMING] != NONE) & (lanes != NONE)
            lanes = np.where(overtaking, fleet.state[:, ONCOMING], lanes)
            positions = np.where(overtaking, graph.lanes["length"][lanes] - positions, positions)
        note_lanes(
            self.frame.values, road.addresses(), fleet.rows, lanes, positions, fleet.state,
            fleet.asked, fleet.places,
        )  # fmt: skip

    def _routes(self, lanes: Ints) -> None:
        due = not self._only_driving and may_have_changed(self.frame, self.vehicle, self.fleet)
        read_routes(self.frame.values, self.vehicle, self.fleet, self.road.graph, lanes, due)

    def _limits(self) -> None:
        """Signs in a user's network can change a limit at any time."""
        graph, lanes = self.road.graph, self.fleet.state[:, LANE]
        occupied = np.unique(lanes[lanes != NONE]).tolist()
        graph.lanes["limit"][occupied] = [
            self.sumo.lane.getMaxSpeed(graph.names[i]) for i in occupied
        ]
        self._store(
            "speed_limit", np.where(lanes == NONE, 2 * INVALID, graph.lanes["limit"][lanes])
        )

    def _neighbours(self) -> None:
        fleet, wanted = self.fleet, LEADER | FOLLOWER | PLATE | DROP * ("drops" in self._needs)
        find_neighbours(
            self.road.addresses(), fleet.rows, fleet.state, fleet.places.argsort(kind="stable"),
            self.spec.sight, wanted, "sides" in self._needs,
        )  # fmt: skip

    def _changes(self) -> None:
        if (self.fleet.state[:, ONCOMING] != NONE).any():
            self.watch("right_leader_gap")
        read_changes(self.frame.values, self.vehicle, self.fleet)


def _heading_of(compass: Any) -> Any:
    return ((270 - compass) % 360 - 180) * (math.pi / 180)
