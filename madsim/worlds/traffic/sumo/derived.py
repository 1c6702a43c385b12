"""Writes SUMO's readings into the frame, with the signals that follow from them."""

import math

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.frame import ENTERED, TIME
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.fuel import NO_ENGINE
from madsim.worlds.traffic.sumo.fleet import (
    ASKED_LANE,
    ASKED_SPEED,
    CLASS,
    ENGINE,
    LANE,
    NOWHERE,
)
from madsim.worlds.traffic.sumo.lanes import (
    BANNED,
    COUNT,
    EDGE,
    INDEX,
    LENGTH,
    LIMIT,
    NEXT,
    NEXT_END,
    OFFSET,
)

INVALID = -1e9
"""SUMO gives -2^30 for a vehicle that is off the road."""

SPEED = COLUMN["speed"]
ACCELERATION = COLUMN["acceleration"]
JERK = COLUMN["jerk"]
MEAN_SPEED = COLUMN["mean_speed"]
TRIP_TIME = COLUMN["trip_time"]
ON_ROAD = COLUMN["on_road"]
TELEPORTED = COLUMN["teleported"]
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


@kernel("b1(f8[:, :], i8[::1], f8[::1], i8[:, ::1], f8[:, ::1], f8, f8)", allocates=False)
def note_motion(
    values: Floats, rows: Ints, speeds: Floats, state: Ints, asked: Floats, time: float, dt: float
) -> bool:
    """Returns whether any vehicle can have driven into another lane."""
    total, moving, may_turn = 0.0, 0, False
    for i in range(len(rows)):
        row, on_road = rows[i], speeds[i] > INVALID
        drove = on_road and values[row, ON_ROAD] > 0 and not values[row, ENTERED]
        drove &= not values[row, TELEPORTED]  # a teleport can begin and end within a tick
        reach = max(speeds[i], values[row, SPEED]) * dt + 0.1
        may_turn |= not drove or values[row, LANE_COUNT] > 1 or reach >= values[row, LANE_END]
        acceleration = (speeds[i] - values[row, SPEED]) / dt if drove else 0.0
        values[row, JERK] = (acceleration - values[row, ACCELERATION]) / dt if drove else 0.0
        values[row, ACCELERATION] = acceleration
        short = asked[i, ASKED_SPEED] - speeds[i] if drove else 0.0  # NaN if nothing was asked
        values[row, SPEED_OVERRIDDEN] = abs(short) > 1e-6
        values[row, SHORTFALL] = short if short > 1e-6 else 0.0
        values[row, ON_ROAD], values[row, TIME] = on_road, time
        values[row, BURNS_FUEL] = on_road and state[i, ENGINE] != NO_ENGINE
        if not values[row, ENTERED]:
            values[row, TRIP_TIME] += dt
        if on_road:
            values[row, SPEED] = speeds[i]
            total += speeds[i]
            moving += 1
    for row in rows:
        values[row, MEAN_SPEED] = total / max(moving, 1)
    return may_turn


@kernel("i8(i8, i8, i8[:, ::1], i8[::1])")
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
    "void(f8[:, :], i8[::1], i8[:], f8[::1], i8[:, ::1], f8[:, ::1], f8[::1],"
    " i8[:, ::1], f8[:, ::1], i8[::1])",
    allocates=False,
)
def note_lanes(
    values: Floats, rows: Ints, lanes: Ints, positions: Floats, state: Ints, asked: Floats,
    places: Floats, table: Ints, measures: Floats, links: Ints,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        row, lane, before = rows[i], lanes[i], state[i, LANE]
        state[i, LANE] = lane
        values[row, CHANGE] = values[row, LANE_OVERRIDDEN] = 0
        if lane == NOWHERE:
            values[row, HAS_LEFT] = values[row, HAS_RIGHT] = 0
            places[i] = NOWHERE
            continue
        if before != NOWHERE and before != lane and not values[row, TELEPORTED]:
            values[row, CHANGE] = _sideways(before, lane, table, links)
        if not math.isnan(asked[i, ASKED_LANE]):
            values[row, LANE_OVERRIDDEN] = values[row, CHANGE] != asked[i, ASKED_LANE]
        index, count, own_class = table[lane, INDEX], table[lane, COUNT], max(state[i, CLASS], 0)
        values[row, LANE_INDEX], values[row, LANE_COUNT] = index, count
        values[row, POSITION] = max(positions[i], 0.0)
        places[i] = measures[lane, OFFSET] + values[row, POSITION]
        values[row, LANE_END] = max(measures[lane, LENGTH] - positions[i], 0.0)
        values[row, SPEED_LIMIT] = measures[lane, LIMIT]
        values[row, HAS_LEFT] = index + 1 < count and not table[lane + 1, BANNED] & own_class
        values[row, HAS_RIGHT] = index > 0 and not table[lane - 1, BANNED] & own_class
