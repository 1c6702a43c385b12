"""Writes SUMO's readings into the frame, with the signals that follow from them."""

import math

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.frame import ENTERED, TIME
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.fuel import NO_ENGINE, note_fuel
from madsim.worlds.traffic.motion import note_speeds
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.sumo.fleet import ASKED_LANE, ASKED_SPEED, CLASS, ENGINE, LANE
from madsim.worlds.traffic.sumo.road import Road, open_road

INVALID = -1e9
"""SUMO gives -2^30 for a vehicle that is off the road."""
_PASSED_LANES = 64
"""Bounds the search for the way that a vehicle has come in one tick."""

SPEED = COLUMN["speed"]
ACCELERATION = COLUMN["acceleration"]
JERK = COLUMN["jerk"]
MEAN_SPEED = COLUMN["mean_speed"]
TRIP_TIME = COLUMN["trip_time"]
ON_ROAD = COLUMN["on_road"]
TELEPORTED = COLUMN["teleported"]
FUEL = COLUMN["fuel"]
BURNS_FUEL = COLUMN["burns_fuel"]
SPEED_OVERRIDDEN = COLUMN["speed_overridden"]
SHORTFALL = COLUMN["speed_shortfall"]
LANE_INDEX = COLUMN["lane"]
LANE_COUNT = COLUMN["lane_count"]
POSITION = COLUMN["lane_position"]
LANE_END = COLUMN["lane_end_distance"]
SPEED_LIMIT = COLUMN["speed_limit"]
CHANGE = COLUMN["lane_change"]
HAS_LEFT = COLUMN["has_left_lane"]
HAS_RIGHT = COLUMN["has_right_lane"]
LANE_OVERRIDDEN = COLUMN["lane_overridden"]


@kernel("void(f8[:, :], i8[::1], i8, f8[::1])", allocates=False)
def store(values: Floats, rows: Ints, column: int, readings: Floats) -> None:
    """A vehicle that is off the road keeps its last reading."""
    for i in range(len(rows)):
        if readings[i] > INVALID:
            values[rows[i], column] = readings[i]


@kernel("b1(f8[:, ::1], i8[::1], f8[::1], i8[:, ::1], f8[:, ::1], f8, f8)")
def note_motion(
    table: Floats, rows: Ints, speeds: Floats, state: Ints, asked: Floats, time: float, dt: float
) -> bool:
    """Returns whether any vehicle can have driven into another lane."""
    values, by_row = table.T, np.full((2, table.shape[1]), np.nan)
    new_speeds, asked_speeds = by_row[0], by_row[1]
    total, moving, may_turn = 0.0, 0, False
    for i in range(len(rows)):
        row, on_road = rows[i], speeds[i] > INVALID
        drove = on_road and values[row, ON_ROAD] > 0 and not values[row, ENTERED]
        drove &= not values[row, TELEPORTED]  # a teleport can begin and end within a tick
        reach = max(speeds[i], values[row, SPEED]) * dt + 0.1
        may_turn |= not drove or values[row, LANE_COUNT] > 1 or reach >= values[row, LANE_END]
        if drove:
            new_speeds[row], asked_speeds[row] = speeds[i], asked[i, ASKED_SPEED]
        else:
            values[row, SPEED] = speeds[i] if on_road else values[row, SPEED]
            for column in ACCELERATION, JERK, SPEED_OVERRIDDEN, SHORTFALL:
                values[row, column] = 0.0
        values[row, ON_ROAD], values[row, TIME] = on_road, time
        values[row, BURNS_FUEL] = on_road and state[i, ENGINE] != NO_ENGINE
        if not values[row, ENTERED]:
            values[row, TRIP_TIME] += dt
        if on_road:
            total += speeds[i]
            moving += 1
    note_speeds(table, new_speeds, asked_speeds, dt)
    for row in rows:
        values[row, MEAN_SPEED] = total / max(moving, 1)
    return may_turn


@kernel("void(f8[:, ::1], i8[::1], i8[:, ::1])")
def note_smooth_fuel(table: Floats, rows: Ints, state: Ints) -> None:
    engines, models = np.full(table.shape[1], NO_ENGINE), 0
    for i in range(len(rows)):
        table[FUEL, rows[i]], engines[rows[i]] = 0.0, state[i, ENGINE]
        if state[i, ENGINE] != NO_ENGINE:
            models |= 1 << state[i, ENGINE]
    note_fuel(table, engines, models)


@kernel()
def _sideways(road: Road, before: int, now: int) -> int:
    """The change of lane between two ticks, in which the vehicle may also have passed junctions."""
    road.visits[0].lane, done, count, shift = before, 0, 1, 0
    while done < count:
        number = road.visits[done].lane
        lane = road.lanes[number]
        done += 1
        if number == now:
            return 0
        if lane.edge == road.lanes[now].edge:
            shift = 1 if now > number else -1
            continue
        for link in range(lane.links, min(lane.links_end, lane.links + _PASSED_LANES - count)):
            road.visits[count].lane = road.links[link].lane
            count += 1
    return shift


@kernel(
    "void(f8[:, :], i8[::1], i8[::1], i8[:], f8[::1], i8[:, ::1], f8[:, ::1], f8[::1])",
    allocates=False,
)
def note_lanes(
    values: Floats, addresses: Ints, rows: Ints, lanes: Ints, positions: Floats, state: Ints,
    asked: Floats, places: Floats,
) -> None:  # fmt: skip
    road = open_road(addresses)
    for i in range(len(rows)):
        row, number, before = rows[i], lanes[i], state[i, LANE]
        state[i, LANE] = number
        values[row, CHANGE] = values[row, LANE_OVERRIDDEN] = 0
        if number == NONE:
            values[row, HAS_LEFT] = values[row, HAS_RIGHT] = 0
            places[i] = NONE
            continue
        if before != NONE and before != number and not values[row, TELEPORTED]:
            values[row, CHANGE] = _sideways(road, before, number)
        if not math.isnan(asked[i, ASKED_LANE]):
            values[row, LANE_OVERRIDDEN] = values[row, CHANGE] != asked[i, ASKED_LANE]
        lane, own_class = road.lanes[number], max(state[i, CLASS], 0)
        index, count = lane.index, lane.count
        values[row, LANE_INDEX], values[row, LANE_COUNT] = index, count
        values[row, POSITION] = max(positions[i], 0.0)
        places[i] = lane.offset + values[row, POSITION]
        values[row, LANE_END] = max(lane.length - positions[i], 0.0)
        values[row, SPEED_LIMIT] = lane.limit
        values[row, HAS_LEFT] = index + 1 < count and not road.lanes[number + 1].banned & own_class
        values[row, HAS_RIGHT] = index > 0 and not road.lanes[number - 1].banned & own_class
