"""Finds each vehicle's neighbours in the order of the lanes, following them across junctions.

Asking SUMO would take up to six calls for each vehicle, and its answers leave out the follower's
minGap and stop at distances that vary with speed.
"""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.records import (
    ANY_EDGE,
    NONE,
    SEARCHED_LANES,
    Car,
    Lane,
    Roadway,
    got,
    put,
    step_after,
)

LEADER, FOLLOWER, PLATE, DROP = (1 << bit for bit in range(4))
"""What `report_own_lane` is to write."""
ROUTE_AHEAD = 24
"""How many edges of a route are searched."""

_DROP, _COLLIDED = COLUMN["lane_drop_distance"], COLUMN["collided"]
_LEADER_PLATE = COLUMN["leader_plate"]
_LEADER_GAP = COLUMN["leader_gap"]
"""Then the leader's speed, the follower's two, and those four for the left and right lanes."""
_LONGEST_VEHICLE = 30.0
"""How far past a fork, or past the range of sight, a vehicle whose tail matters is sought."""
_OFF_ROUTE = -2


@kernel()
def _joins(lane: Lane) -> bool:
    """Whether several lanes lead into this one."""
    return lane.incoming_end - lane.incoming > 1


@kernel()
def _came_by(road: Roadway, car: Car, visited: int) -> bool:
    """Whether a car came to its last junction by the edge of a lane that has been searched."""
    came = False
    for k in range(visited):
        came |= road.lanes[road.visits[k].lane].edge == car.came_from
    return came


@kernel(inline=False)
def _leader(
    road: Roadway, car: Car, number: int, first: int, sight: float, may_overlap: bool, drops: bool
) -> tuple[int, float, float]:
    """The nearest vehicle ahead on a lane from `first` on, its gap, and where the lane drops.

    A visit has the distances to its lane's start, for a lane off the route to its fork, and to the
    first point where lanes join.
    """
    best, best_gap, reach = NONE, sight, 0.0
    visit = road.visits[0]
    visit.lane, visit.distance, visit.step, visit.joint = number, -car.position, car.step, math.inf
    done, count = 0, 1
    while done < count:
        visit = road.visits[done]
        lane, fork = road.lanes[visit.lane], visit.fork
        found = road.occupancy[visit.lane].last if done else first
        done += 1
        if found != NONE:
            gap = visit.distance + road.cars[found].position - road.cars[found].length
            if visit.step == _OFF_ROUTE:  # it matters only if its tail is still before the fork
                if gap >= fork or not _came_by(road, road.cars[found], done):
                    gap = sight
            elif gap < 0 and visit.joint < math.inf and not may_overlap:
                gap = visit.joint  # its tail is beside me, on the lane by which it came
            if gap < best_gap:
                best, best_gap = found, gap
        end, onward, wanted = visit.distance + lane.length, _OFF_ROUTE, NONE
        if visit.step != _OFF_ROUTE:
            onward, fork = step_after(road, lane, visit.step), end
            wanted = NONE if onward == NONE else road.steps[onward].edge
            goes_on = wanted != NONE and (wanted != ANY_EDGE or lane.links < lane.links_end)
            reach = max(reach, end if goes_on else sight)
        if end > min(sight, fork) + _LONGEST_VEHICLE:
            continue
        if end > best_gap + road.layout.longest and not drops:
            continue
        for link in range(lane.links, min(lane.links_end, lane.links + SEARCHED_LANES - count)):
            later, following = road.visits[count], road.lanes[road.links[link].lane]
            later.lane, later.distance, later.fork = road.links[link].lane, end, fork
            later.step = onward if wanted in (ANY_EDGE, following.toward) else _OFF_ROUTE
            later.joint = min(visit.joint, end) if _joins(following) else visit.joint
            count += 1
    return best, best_gap, min(reach, sight)


@kernel()
def _heads_for(road: Roadway, car: Car, edge: int) -> bool:
    step = step_after(road, road.lanes[car.lane], car.step)
    for _ in range(ROUTE_AHEAD):
        if step == NONE or road.steps[step].edge in (edge, ANY_EDGE):
            return step != NONE
        step = road.steps[step].next
    return False


@kernel(inline=False)
def follower_before(
    road: Roadway, car: Car, number: int, sight: float, may_overlap: bool
) -> tuple[int, float]:
    """The nearest vehicle on the lanes before this one whose route leads here, and its gap.

    A visit has the distances to my rear bumper from its lane's start, and from the next point
    where lanes join.
    """
    best, best_gap, edge = NONE, sight, road.lanes[number].toward
    visit = road.visits[0]
    visit.lane, visit.distance, visit.joint = number, car.position - car.length, 0.0
    done, count = 0, 1
    while done < count:
        visit = road.visits[done]
        lane = road.lanes[visit.lane]
        joint = visit.distance if _joins(lane) else visit.joint
        done += 1
        for k in range(lane.incoming, lane.incoming_end):
            if visit.distance >= best_gap or count == SEARCHED_LANES:
                break
            earlier, before = road.visits[count], road.links[road.incoming[k]].source
            earlier.lane, earlier.joint = before, joint
            earlier.distance = visit.distance + road.lanes[before].length
            count += 1
            each = road.occupancy[before].first
            while each != NONE:
                gap = earlier.distance - road.cars[each].position
                if gap >= best_gap:
                    break
                if gap < 0 and not may_overlap:
                    gap -= joint  # my tail is beside it, on the lane by which I came
                if gap < best_gap and _heads_for(road, road.cars[each], edge):
                    best, best_gap = each, gap
                    break
                each = road.cars[each].behind
    return best, best_gap


@kernel()
def _write(road: Roadway, car: Car, column: int, other: int, gap: float, sight: float) -> None:
    put(road, car.row, column, min(gap, sight))
    put(road, car.row, column + 1, road.cars[other].speed if gap < sight else car.speed)


@kernel()
def report_own_lane(road: Roadway, car: Car, sight: float, wanted: int) -> None:
    """Write the signals of the leader and the follower that are `wanted`."""
    if wanted & (LEADER | PLATE | DROP):
        leader = car.ahead
        if leader != NONE and not wanted & DROP:  # most leaders need no search
            gap = road.cars[leader].position - car.position - road.cars[leader].length
        else:
            crashed = got(road, car.row, _COLLIDED) > 0
            leader, gap, drop = _leader(
                road, car, car.lane, leader, sight, crashed, wanted & DROP > 0
            )
            if wanted & DROP:
                put(road, car.row, _DROP, drop)
        if wanted & LEADER:
            _write(road, car, _LEADER_GAP, leader, gap, sight)
        if wanted & PLATE:
            put(road, car.row, _LEADER_PLATE, road.cars[leader].plate if gap < sight else -1)
    if wanted & FOLLOWER:
        follower = car.behind
        if follower != NONE:
            gap = car.position - car.length - road.cars[follower].position
        else:
            crashed = got(road, car.row, _COLLIDED) > 0
            follower, gap = follower_before(road, car, car.lane, sight, crashed)
        _write(road, car, _LEADER_GAP + 2, follower, gap, sight)


@kernel()
def first_behind(road: Roadway, each: int, position: float) -> int:
    """The first vehicle, from `each` backward along its lane, that is short of `position`."""
    while each != NONE and road.cars[each].position >= position:
        each = road.cars[each].behind
    return each


@kernel()
def ahead_of(road: Roadway, lane: int, behind: int) -> int:
    """The vehicle just ahead of `behind` in a lane, or its last if that is NONE."""
    return road.occupancy[lane].last if behind == NONE else road.cars[behind].ahead


@kernel(inline=False)
def report_side(road: Roadway, number: int, side: int, sight: float) -> None:
    """Write the neighbours to the left (1) or the right (−1) of all the vehicles on a lane."""
    lane, column, beside = road.lanes[number], _LEADER_GAP + (4 if side > 0 else 8), number + side
    there = 0 <= lane.index + side < lane.count
    each, behind = road.occupancy[number].first, road.occupancy[beside].first if there else NONE
    while each != NONE:
        car = road.cars[each]
        leader, follower, leader_gap, follower_gap = NONE, NONE, sight, sight
        if there:
            follower = behind = first_behind(
                road, behind, min(car.position, road.lanes[beside].length)
            )
            leader = ahead_of(road, beside, behind)
            if leader == NONE:
                leader, leader_gap, _ = _leader(road, car, beside, leader, sight, True, False)
            else:
                leader_gap = road.cars[leader].position - car.position - road.cars[leader].length
            if follower == NONE:
                follower, follower_gap = follower_before(road, car, beside, sight, True)
            else:
                follower_gap = car.position - car.length - road.cars[follower].position
        _write(road, car, column, leader, leader_gap, sight)
        _write(road, car, column + 2, follower, follower_gap, sight)
        each = car.behind
