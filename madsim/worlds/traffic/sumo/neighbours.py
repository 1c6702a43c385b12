"""Finds each vehicle's neighbours from lane positions, following lanes across junctions.

One sort serves all vehicles. Asking SUMO would take up to six calls for each, and its answers
leave out the follower's minGap and stop at distances that vary with speed.
"""

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.sumo.fleet import CAME_FROM, LANE, NOWHERE, ROUTE, ROUTE_AHEAD
from madsim.worlds.traffic.sumo.lanes import (
    COUNT,
    EDGE,
    INDEX,
    INTERNAL,
    LENGTH,
    NEXT,
    NEXT_END,
    OFFSET,
    PREVIOUS,
    PREVIOUS_END,
    TOWARD,
)

SPEED, CAR_LENGTH, POSITION = COLUMN["speed"], COLUMN["length"], COLUMN["lane_position"]
DROP, COLLIDED = COLUMN["lane_drop_distance"], COLUMN["collided"]
PLATE, LEADER_PLATE = COLUMN["plate"], COLUMN["leader_plate"]
LEADER_GAP = COLUMN["leader_gap"]
"""Then the leader's speed, the follower's two, and those four for the left and right lanes."""

ROUTE_END = -2
"""In a route, after its last edge. NOWHERE there means that the route is not known."""
LONGEST_VEHICLE = 30.0
"""How far past a fork, or past the range of sight, a vehicle whose tail matters is sought."""
_OFF_ROUTE = -1
_MOST_LANES = 512
"""Bounds one search, in a maze of short empty lanes."""


@kernel()
def _bisect(keys: Floats, key: float) -> int:
    """As `np.searchsorted`, which takes far longer to compile."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@kernel()
def _joins(lane: int, table: Ints) -> bool:
    """Whether several lanes lead into this one."""
    return table[lane, PREVIOUS_END] - table[lane, PREVIOUS] > 1


@kernel()
def _came_by(car: int, searched: Floats, state: Ints, table: Ints) -> bool:
    """Whether a car came to its last junction by the edge of one of the lanes `searched`."""
    came = False
    for k in range(len(searched)):
        came |= table[int(searched[k, 0]), EDGE] == state[car, CAME_FROM]
    return came


@kernel()
def _leader(
    me: int, lane: int, first: int, cars: Floats, order: Ints, keys: Floats, state: Ints,
    table: Ints, measures: Floats, links: Ints, sight: float, may_overlap: bool, todo: Floats,
) -> tuple[int, float, float]:  # fmt: skip
    """The nearest vehicle ahead from `order[first]` on, its gap, and where the lane drops.

    `cars` holds position and length. A row of `todo` is a lane, the distance to its start, the
    place in the route, for a lane off the route the distance to its fork, and the distance to
    the first point where lanes join.
    """
    best, best_gap, reach = NOWHERE, sight, 0.0
    todo[0, 0], todo[0, 1], todo[0, 2], todo[0, 3] = lane, -cars[me, 0], 0, 0.0
    todo[0, 4] = np.inf
    done, count = 0, 1
    while done < count:
        joint = todo[done, 4]
        lane, start, cursor, fork = (
            int(todo[done, 0]),
            todo[done, 1],
            int(todo[done, 2]),
            todo[done, 3],
        )
        at = first if done == 0 else _bisect(keys, measures[lane, OFFSET] - 0.5)
        done += 1
        if at < len(order) and state[order[at], LANE] == lane:
            gap = start + cars[order[at], 0] - cars[order[at], 1]
            if cursor == _OFF_ROUTE:  # it matters only if its tail is still before the fork
                if gap >= fork or not _came_by(order[at], todo[:done], state, table):
                    gap = sight
            elif gap < 0 and joint < np.inf and not may_overlap:
                gap = joint  # its tail is beside me, on the lane by which it came
            if gap < best_gap:
                best, best_gap = order[at], gap
        end = start + measures[lane, LENGTH]
        wanted = state[me, ROUTE + cursor] if 0 <= cursor < ROUTE_AHEAD else NOWHERE
        if cursor != _OFF_ROUTE:
            dead_end = table[lane, NEXT] == table[lane, NEXT_END]
            reach = max(
                reach, sight if wanted == ROUTE_END or (wanted == NOWHERE and dead_end) else end
            )
            fork = end
        if end > sight + LONGEST_VEHICLE or end > fork + LONGEST_VEHICLE:
            continue
        for link in range(table[lane, NEXT], table[lane, NEXT_END]):
            following = links[link]
            on_route = cursor != _OFF_ROUTE and wanted in (NOWHERE, table[following, TOWARD])
            if count < len(todo):
                onward = cursor + 1 - table[following, INTERNAL] if on_route else _OFF_ROUTE
                todo[count, 0], todo[count, 1], todo[count, 2], todo[count, 3] = (
                    following,
                    end,
                    onward,
                    fork,
                )
                todo[count, 4] = min(joint, end) if _joins(following, table) else joint
                count += 1
    return best, best_gap, min(reach, sight)


@kernel()
def _heads_for(car: int, edge: int, state: Ints) -> bool:
    for k in range(ROUTE, ROUTE + ROUTE_AHEAD):
        if state[car, k] == edge or state[car, k] == NOWHERE:
            return True
    return False


@kernel()
def _follower(
    me: int, lane: int, cars: Floats, order: Ints, keys: Floats, state: Ints,
    table: Ints, measures: Floats, links: Ints, sight: float, may_overlap: bool, todo: Floats,
) -> tuple[int, float]:  # fmt: skip
    """The nearest vehicle on the lanes before `lane` whose route leads here, and its gap.

    A row of `todo` is a lane, the distance from its start to my rear bumper, and the same from the
    next point where lanes join.
    """
    best, best_gap, edge = NOWHERE, sight, table[lane, TOWARD]
    todo[0, 0], todo[0, 1], todo[0, 2] = lane, cars[me, 0] - cars[me, 1], 0.0
    done, count = 0, 1
    while done < count:
        lane, behind = int(todo[done, 0]), todo[done, 1]
        joint = behind if _joins(lane, table) else todo[done, 2]
        done += 1
        for link in range(table[lane, PREVIOUS], table[lane, PREVIOUS_END]):
            if behind >= best_gap or count == len(todo):
                break
            before = links[link]
            reach = behind + measures[before, LENGTH]
            todo[count, 0], todo[count, 1], todo[count, 2] = before, reach, joint
            count += 1
            at = _bisect(keys, measures[before, OFFSET] + measures[before, LENGTH] + 0.5) - 1
            while at >= 0 and state[order[at], LANE] == before:
                gap = reach - cars[order[at], 0]
                if gap < 0 and not may_overlap:
                    gap -= joint  # my tail is beside it, on the lane by which I came
                if gap < best_gap and _heads_for(order[at], edge, state):
                    best, best_gap = order[at], gap
                    break
                at -= 1
    return best, best_gap


@kernel(
    "void(f8[:, :], i8[::1], i8[:, ::1], f8[::1], i8[::1],"
    " i8[:, ::1], f8[:, ::1], i8[::1], f8, b1, b1)"
)
def find_neighbours(
    values: Floats, rows: Ints, state: Ints, places: Floats, order: Ints,
    table: Ints, measures: Floats, links: Ints, sight: float, sides: bool, drops: bool,
) -> None:  # fmt: skip
    """Write the own lane's neighbour signals; with `sides`, the next lanes'; and with `drops`,
    the distance to a lane drop. `order` sorts the `places`."""
    cars, keys, todo = np.empty((len(rows), 2)), np.empty(len(rows)), np.empty((_MOST_LANES, 5))
    for i in range(len(rows)):
        cars[i, 0], cars[i, 1] = values[rows[i], POSITION], values[rows[i], CAR_LENGTH]
        keys[i] = places[order[i]]

    for rank in range(len(order)):
        me = order[rank]
        row, own = rows[me], state[me, LANE]
        for side in range(3 if sides else 1):
            shift = (0, 1, -1)[side]
            leader, follower, leader_gap, follower_gap = NOWHERE, NOWHERE, sight, sight
            if own != NOWHERE and (not side or 0 <= table[own, INDEX] + shift < table[own, COUNT]):
                lane, first, last = own + shift, rank + 1, rank - 1
                may_overlap = side > 0 or values[row, COLLIDED] > 0
                if side > 0:
                    abreast = measures[lane, OFFSET] + min(cars[me, 0], measures[lane, LENGTH])
                    first = _bisect(keys, abreast)
                    last = first - 1
                # Most neighbours are on the same edge, and need no search. The sum is in the
                # search's order, so that watching `drops` changes no last bit.
                if first < len(order) and state[order[first], LANE] == lane and (side or not drops):
                    leader = order[first]
                    leader_gap = cars[leader, 0] - cars[me, 0] - cars[leader, 1]
                else:
                    leader, leader_gap, drop = _leader(
                        me, lane, first, cars, order, keys, state, table, measures, links, sight,
                        may_overlap, todo,
                    )  # fmt: skip
                    if side == 0:
                        values[row, DROP] = drop
                if last >= 0 and state[order[last], LANE] == lane:
                    follower = order[last]
                    follower_gap = cars[me, 0] - cars[me, 1] - cars[follower, 0]
                else:
                    follower, follower_gap = _follower(
                        me, lane, cars, order, keys, state, table, measures, links, sight,
                        may_overlap, todo,
                    )  # fmt: skip
            if side == 0:
                values[row, LEADER_PLATE] = (
                    values[rows[leader], PLATE] if leader_gap < sight else -1
                )
            column = LEADER_GAP + 4 * side
            values[row, column] = min(leader_gap, sight)
            values[row, column + 1] = values[rows[leader if leader_gap < sight else me], SPEED]
            values[row, column + 2] = min(follower_gap, sight)
            values[row, column + 3] = values[rows[follower if follower_gap < sight else me], SPEED]
