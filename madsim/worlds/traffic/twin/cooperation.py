"""A driver who must change lanes adapts its speed to the gap, and asks those beside it for room."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.twin.following import (
    braked,
    braking_distance,
    changing_gap,
    fastest,
    follow_speed,
    slowest,
    speed_behind,
    stop_speed,
    stopping_distance,
)
from madsim.worlds.traffic.twin.lanes import choice_of, footprint
from madsim.worlds.traffic.twin.motives import (
    PASSING_SPEED,
    Neighbour,
    advise,
    passes_only_left,
    reach_of,
)
from madsim.worlds.traffic.twin.records import MARGIN, SLACK, STUCK_AFTER
from madsim.worlds.traffic.twin.state import Car, Sim

_FALLING_BACK = 7 / 3.6
"""The least deceleration with which a driver drops behind the vehicle beside it, m/s²."""
_LONGEST_RAMP = 200.0
_FAST = 27.0
_HELPED_AFTER = 60.0
"""The seconds after which even fast drivers stop for one that waits to change lanes."""


@kernel()
def _ask(sim: Sim, other: Car, speed: float) -> None:
    willing = min(max(sim.types[other.type].cooperative, 0.0), 1.0)
    advise(sim, other, speed + (1 - willing) * max(0.0, other.speed - speed))


@kernel()
def _passing_distance(
    sim: Sim, passer: Car, speed: float, passed: Car, slower: float, gap: float
) -> float:
    """What one vehicle must gain on another, to be safely ahead of it."""
    braking = sim.types[passer.type].deceleration
    secure = changing_gap(sim, passed, slower, speed, braking)
    return max(0.0, gap + footprint(sim, passed) + passer.length + secure)


@kernel()
def _speed_toward_gap(
    sim: Sim, car: Car, side: int, leader: Neighbour, blocked: bool, room: float, seconds: float
) -> float:
    """Its next speed, or NaN if it will pass the `leader` beside it."""
    kind, dt = sim.types[car.type], sim.run.dt
    planned = min(car.speed, stop_speed(sim, car, room), car.advice)
    if leader.car == NONE:
        return planned
    other = sim.cars[leader.car]
    theirs = other.speed - max(dt, -other.speed_change)  # it may dawdle
    gap, braking = leader.gap + (theirs - planned) * dt, sim.types[other.type].deceleration
    behind = follow_speed(sim, car, car.speed, gap, max(theirs, 0.0), braking)
    behind = max(behind, slowest(sim, kind, car.speed))
    if blocked:
        other.urge = other.urge or 1
        needed = _passing_distance(sim, car, car.speed, other, other.speed, leader.gap)
        is_stuck = (
            other.waiting > STUCK_AFTER and footprint(sim, car) + footprint(sim, other) <= room
        )
        in_time = needed <= (planned - other.speed) * seconds or (
            is_stuck and planned == other.speed
        )
        fits = needed <= room - stopping_distance(sim, kind, car.speed)
        if fits and in_time and not (side > 0 and passes_only_left(sim, car)):
            if not is_stuck:
                _ask(sim, other, other.speed)
            return math.nan
        if sim.lanes[car.lane].internal:  # it does not come to rest on a junction
            behind = max(behind, kind.acceleration * dt)
        if behind < car.speed:
            easing = min(kind.deceleration, max(_FALLING_BACK, (car.speed - behind) / seconds))
            behind = min(planned, max(0.0, car.speed - easing * dt))
    advise(sim, car, behind)
    return min(planned, behind)


@kernel()
def _room_making_speed(sim: Sim, car: Car, planned: float, other: Car, gap: float) -> float:
    """At which `other` stays safely behind a vehicle at the speed `planned`."""
    dt, braking, speed = sim.run.dt, sim.types[car.type].deceleration, 0.0
    least = max(0.0, braked(sim, other.speed, sim.types[other.type].deceleration))
    for _ in range(2):  # the gap depends on the speed that is sought
        later = gap + (planned - speed) * dt
        speed = max(least, follow_speed(sim, other, other.speed, later, planned, braking))
    return speed


@kernel()
def _gap_keeping_speed(sim: Sim, car: Car, planned: float, other: Car, gap: float) -> float:
    """At which a follower that does not block it now does not do so in the next tick either."""
    theirs, braking = sim.types[other.type], sim.types[car.type].deceleration
    speed, least = other.speed, slowest(sim, theirs, other.speed)
    if gap + (planned - speed) * sim.run.dt >= changing_gap(sim, other, speed, planned, braking):
        speed, least = fastest(sim, theirs, speed), speed
    later = gap + (planned - speed) * sim.run.dt
    return max(least, follow_speed(sim, other, other.speed, later, planned, braking))


@kernel()
def _speed_asked_of(
    sim: Sim, car: Car, side: int, other: Car, gap: float, planned: float, seconds: float
) -> float:
    """Of a follower that blocks it. If that one cannot help, it is let by."""
    kind, theirs = sim.types[car.type], sim.types[other.type]
    ahead = planned - other.speed
    short = changing_gap(sim, other, other.speed, planned, kind.deceleration) - gap
    if ahead >= PASSING_SPEED and short < ahead * seconds:
        return planned - PASSING_SPEED
    next_tick = max(0.0, braked(sim, other.speed, theirs.deceleration))
    next_second = max(0.0, other.speed - theirs.deceleration)
    opening = planned - next_second
    lacking = changing_gap(sim, other, next_second, planned, kind.deceleration) - gap - opening
    if lacking <= 0 < gap + opening:
        return _room_making_speed(sim, car, planned, other, gap)
    if opening > 0 and opening * seconds > lacking + MARGIN:
        return next_tick
    if side < 0 and passes_only_left(sim, other):
        return max(next_tick, PASSING_SPEED)
    passing = max(other.speed, car.speed + PASSING_SPEED)
    is_owed_room = side < 0 or planned > _FAST or sim.lanes[car.lane].length > _LONGEST_RAMP
    if other.speed > car.speed and is_owed_room:  # so that those behind it come slowly enough
        if other.speed - car.speed < theirs.deceleration * seconds:
            return next_tick
        passing = max(next_tick, car.speed + PASSING_SPEED)
    needed = _passing_distance(sim, other, passing, car, planned, gap)
    advise(sim, car, max(passing - needed / seconds, slowest(sim, kind, car.speed)))
    return passing


@kernel()
def _reserve(sim: Sim, car: Car, side: int, index: int, room: float) -> None:
    """Where two must change into each other's lanes, one leaves the other the lane's end."""
    if index != NONE and sim.cars[index].wish == -side:
        other = sim.cars[index]
        spare = room - MARGIN - braking_distance(sim, car.speed, sim.types[car.type].deceleration)
        if footprint(sim, other) <= spare:
            car.reserved = max(car.reserved, footprint(sim, other))
        else:
            other.reserved = max(other.reserved, footprint(sim, car))


@kernel(inline=False)
def make_room(
    sim: Sim, car: Car, side: int, leader: Neighbour, follower: Neighbour, by_leader: bool,
    by_follower: bool,
) -> None:  # fmt: skip
    """For an urgent change of lane. The last two say who blocks it."""
    room, changes = reach_of(sim, car, 0) - car.position, abs(car.offset)
    if changes > 1 and not choice_of(sim, sim.lanes[car.lane], car.step).ends_network:
        car.reserved = max(car.reserved, 40.0 if side > 0 else 20.0)  # for those that it cannot see
    _reserve(sim, car, side, leader.car, room)
    _reserve(sim, car, side, sim.turns[car.lane].first_blocked, room)
    seconds = max(sim.run.dt, room / max(car.recent_speed, SLACK) / changes / 2)
    planned = _speed_toward_gap(sim, car, side, leader, by_leader, room - car.reserved, seconds)
    if follower.car == NONE or math.isnan(planned):
        return
    other, planned = sim.cars[follower.car], max(planned, 0.0)
    if by_follower:
        _ask(sim, other, _speed_asked_of(sim, car, side, other, follower.gap, planned, seconds))
        other.in_the_way = side
    elif by_leader:
        _ask(sim, other, _gap_keeping_speed(sim, car, planned, other, follower.gap))


@kernel()
def let_in(sim: Sim, car: Car) -> None:
    """It stays behind those ahead that must come into its lane, if it is slow or they are stuck."""
    kind, turns = sim.types[car.type], sim.turns[car.lane]
    for each in turns.first_blocked, turns.last_blocked:
        if each != NONE:
            other = sim.cars[each]
            gap = other.position - other.length - car.position - kind.min_gap - MARGIN
            if gap > 0 and (car.speed < kind.deceleration or other.waiting >= _HELPED_AFTER):
                _ask(sim, car, speed_behind(sim, car, other, gap))
