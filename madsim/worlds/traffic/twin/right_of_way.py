"""A driver at a minor link looks up the roads that have priority, and waits or goes."""

import math
from typing import NamedTuple

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import STANDING
from madsim.worlds.traffic.records import NONE, SEARCHED_LANES, step_after
from madsim.worlds.traffic.twin.following import (
    braking_distance,
    fastest,
    follow_speed,
    horizon_at,
    slowest,
    speed_after,
    speed_to_stop_in,
    stop_speed,
    stopping_distance,
)
from madsim.worlds.traffic.twin.junctions import speed_among_foes
from madsim.worlds.traffic.twin.lanes import limit_for, link_from, rearmost, state_of
from madsim.worlds.traffic.twin.records import (
    ALL_STOP,
    EQUAL,
    GREEN,
    LENGTHS_AHEAD,
    LIGHTS,
    MARGIN,
    RED,
    SLACK,
    STOP,
    YELLOW,
    ZIPPER,
    Link,
)
from madsim.worlds.traffic.twin.state import Car, Sim, Yield

_TIME_GAP = 1.0
"""The seconds that a driver wants between itself and a vehicle with priority."""
_NOTICE = 80.0
"""A driver sees the foes on lanes that end within so many metres of the last before the link."""
_ZIPPING = 10.0
"""A driver who is so many seconds from a zipper brakes for it only comfortably."""


class Passage(NamedTuple):
    """When and how fast a vehicle expects to reach a link, and to be clear of the junction."""

    arrives: float
    leaves: float
    arrival_speed: float
    leave_speed: float


@kernel(inline=False)
def _passage(sim: Sim, car: Car, link: Link, distance: float, speed: float) -> Passage:
    """For a vehicle whose next speed is `speed`."""
    kind, lane = sim.types[car.type], sim.lanes[link.lane]
    source = sim.lanes[link.source]
    final = speed_after(kind, speed, min(distance, source.length))
    final = min(final, car.led_speed if car.lane == link.source else math.inf)
    final = max(0.0, min(final, limit_for(sim, car, source)))
    minor = state_of(sim, link) <= YELLOW and distance > link.visibility
    if minor and distance > braking_distance(sim, car.speed, kind.deceleration):
        looking = speed_to_stop_in(sim, kind, car.speed, link.visibility, 0.0, True)
        final = min(final, speed_after(kind, looking, link.visibility))
    rate = kind.acceleration if final >= speed else -kind.deceleration
    changing = (final * final - speed * speed) / (2 * rate)
    if distance >= changing:
        seconds = (final - speed) / rate + (distance - changing) / max(speed, final, STANDING)
    else:
        seconds = (math.sqrt(max(0.0, speed * speed + 2 * rate * distance)) - speed) / rate
    across = lane.length if lane.internal else 0.0
    leaving = min(limit_for(sim, car, lane), speed_after(kind, final, across))
    leader, tail = rearmost(sim, link.lane)
    if leader != NONE and leader != car.index:
        ahead, gap = sim.cars[leader], distance + tail - kind.min_gap
        braking = sim.types[ahead.type].apparent
        leaving = max(0.0, min(leaving, follow_speed(sim, car, leaving, gap, ahead.speed, braking)))
    if lane.internal:
        leaving = max(0.0, min(leaving, speed_among_foes(sim, car, lane, distance)[0]))
    clearing = (across + car.length) / max((final + leaving) / 2, SLACK)
    return Passage(seconds, seconds + clearing, final, leaving)


@kernel()
def _stops_sooner(sim: Sim, leader: Car, speed: float, follower: Car, behind: float) -> bool:
    """Whether a leader at `speed` could stop in less way than a follower at `behind`."""
    braking, following = sim.types[leader.type].deceleration, sim.types[follower.type].deceleration
    return speed * speed / braking <= behind * behind / following


@kernel()
def _if_it_brakes(
    sim: Sim, foe: Car, arrives: float, distance: float, soon: float, impatience: float
) -> tuple[float, float]:
    """When and how fast a foe arrives, as an impatient driver expects it to brake from `soon`."""
    braking = sim.types[foe.type].deceleration * impatience
    speed = distance / max(arrives, sim.run.dt)
    left = max(0.0, distance - speed * soon)
    if speed * speed <= 2 * braking * left:
        return arrives + 30 * impatience, 0.0
    final = math.sqrt(speed * speed - 2 * braking * left)
    return arrives + impatience * max(0.0, soon + (speed - final) / braking - arrives), final


@kernel()
def _blocks(
    sim: Sim, foe: Car, other: Link, distance: float, car: Car, noted: Yield, mine: Passage
) -> bool:
    """Whether `foe`, which is `distance` from the link `other`, keeps a vehicle from going."""
    link, kind = sim.links[noted.link], sim.types[foe.type]
    state, speed = state_of(sim, link), max(0.0, foe.next_speed)
    theirs = _passage(sim, foe, other, distance, speed)
    if state == ALL_STOP and (-car.waiting, mine.arrives, car.plate) < (
        -foe.waiting,
        theirs.arrives,
        foe.plate,
    ):
        return False
    # Where each gives way to the next in a circle, the one that has waited longest goes.
    in_circle = state == EQUAL and foe.was_held and foe.waiting > _TIME_GAP
    if in_circle and (-car.waiting, car.plate) < (-foe.waiting, foe.plate):
        return False
    merges, arrives = link.target == other.target, theirs.arrives
    if theirs.leaves < mine.arrives:
        close = mine.arrives - theirs.leaves < _TIME_GAP
        unsafe = _stops_sooner(sim, foe, theirs.leave_speed, car, mine.arrival_speed)
        return merges and (close or unsafe)
    impatience = sim.types[car.type].impatience + car.waiting / sim.run.impatient_after
    impatience = min(impatience, 1.0) if noted.can_brake else 1.0
    braked = 0.0
    if impatience > 0 and mine.arrives + sim.run.dt < arrives:
        arrives, braked = _if_it_brakes(sim, foe, arrives, distance, mine.arrives, impatience)
    elif distance < stopping_distance(sim, kind, speed):
        braked = math.sqrt(max(0.0, speed * speed - 2 * kind.deceleration * distance))
    if arrives <= mine.leaves + _TIME_GAP:
        return True
    return merges and _stops_sooner(sim, car, mine.leave_speed, foe, braked)


@kernel()
def _can_stay_behind(sim: Sim, follower: Car, leader: Car, lead: float) -> bool:
    """Whether a second of braking keeps it behind a leader that is so many metres ahead."""
    return lead > max(0.0, follower.speed - sim.types[follower.type].deceleration - leader.speed)


@kernel()
def _seconds_to(sim: Sim, distance: float, speed: float, final: float) -> float:
    return max(1.0, math.ceil(2 * distance / max(speed + final, SLACK) / sim.run.dt) * sim.run.dt)


@kernel(inline=False)
def _zipper_speed(
    sim: Sim, foe: Car, other: Link, distance: float, car: Car, noted: Yield, mine: Passage
) -> float:
    """To reach a zipper one headway after a foe that is `distance` from it, if that is ahead."""
    kind, theirs, own = sim.types[car.type], sim.types[foe.type], noted.distance
    arrives = _passage(sim, foe, other, distance, max(0.0, foe.next_speed)).arrives
    is_later = (arrives, distance, foe.lane) > (mine.arrives, own, car.lane)
    if _can_stay_behind(sim, foe, car, distance - own) or (
        is_later and not _can_stay_behind(sim, car, foe, own - distance)
    ):
        return math.inf
    gap, speed = own - distance - foe.length - kind.min_gap, noted.pass_speed
    following = follow_speed(sim, car, car.speed, gap, foe.speed, theirs.deceleration)
    final = min(foe.limit, speed_after(theirs, foe.speed, distance))
    due = _seconds_to(sim, distance, foe.speed, final) + kind.headway
    rate = (
        -speed * speed / (2 * own) if due * speed > 2 * own > 0 else 2 * (own / due - speed) / due
    )
    # The nearer it is, the harder it may brake.
    final = min(car.limit, speed_after(kind, car.speed, own), final)
    calm = min(1.0, _seconds_to(sim, own, car.speed, final) / _ZIPPING)
    braking = kind.emergency + calm * (kind.deceleration - kind.emergency)
    return max(following, car.speed + max(rate, -braking) * sim.run.dt)


@kernel()
def _is_coming(sim: Sim, car: Car, wanted: int, distance: float) -> bool:
    """Whether it is bound for the link `wanted`, which is `distance` ahead, and signals that.

    A driver signals the next junction or two, unless it may have to wait at a link on the way.
    """
    kind, lane, link, step = sim.types[car.type], sim.lanes[car.lane], car.link, car.step
    braking, horizon = (
        braking_distance(sim, car.speed, kind.deceleration),
        horizon_at(sim, kind, fastest(sim, kind, car.speed)),
    )
    seen, enters = lane.length - car.position, not sim.lanes[sim.links[wanted].source].internal
    edges, inside = 0.0, seen if lane.internal else 0.0
    while link not in (NONE, wanted) and seen < distance - SLACK:
        passed = sim.links[link]
        is_minor = enters and state_of(sim, passed) <= YELLOW and seen > braking
        is_held = car.was_held and sim.lanes[passed.target].roundabout
        if is_minor and (seen > passed.visibility or is_held):
            return False
        if seen > horizon and edges > max(LENGTHS_AHEAD * car.length, car.length + inside):
            return False
        lane, step = sim.lanes[passed.lane], step_after(sim, lane, step)
        link, seen = link_from(sim, lane, step), seen + lane.length
        edges, inside = (
            edges + lane.length * (not lane.internal),
            inside + lane.length * lane.internal,
        )
    return link == wanted


@kernel(inline=False)
def _speed_past(sim: Sim, car: Car, noted: Yield, mine: Passage, wanted: int) -> float:
    """The speed that those who are coming to the link `wanted` leave a vehicle."""
    other, safe = sim.links[wanted], math.inf
    source = sim.lanes[other.source]
    zips = state_of(sim, sim.links[noted.link]) == ZIPPER
    sight = 1.5 * source.limit * (mine.leaves + 2 * _TIME_GAP)
    if zips:
        sight = noted.distance + source.limit
    elif other.target == sim.links[noted.link].target and (car.waiting or not noted.can_brake):
        sight = math.inf  # it will not pull out ahead of a faster vehicle, however far off
    sim.visits[0].lane, sim.visits[0].distance = other.source, 0.0
    done, count = 0, 1
    while done < count:
        number, end = sim.visits[done].lane, sim.visits[done].distance
        done += 1
        lane, each = sim.lanes[number], sim.occupancy[number].first
        while each != NONE:
            foe = sim.cars[each]
            distance = end + lane.length - foe.position
            if distance > sight or (foe.reach <= distance - SLACK and not zips):
                break  # nor will any that are behind it come
            if each != car.index and _is_coming(sim, foe, wanted, distance):
                comes = foe.reach > distance + SLACK
                if comes and zips:
                    safe = min(safe, _zipper_speed(sim, foe, other, distance, car, noted, mine))
                elif comes and _blocks(sim, foe, other, distance, car, noted, mine):
                    return noted.wait_speed
            each = foe.behind
        if each == NONE and end + lane.length < min(sight, source.length + _NOTICE):
            for k in range(
                lane.incoming, min(lane.incoming_end, lane.incoming + SEARCHED_LANES - count)
            ):
                link = sim.links[sim.incoming[k]]
                if state_of(sim, link) != RED:
                    sim.visits[count].lane = link.source
                    sim.visits[count].distance = end + lane.length
                    count += 1
    return safe


@kernel()
def _speed_through(sim: Sim, car: Car, noted: Yield) -> float:
    link = sim.links[noted.link]
    state, source = state_of(sim, link), sim.lanes[link.source]
    entry = state_of(sim, sim.links[source.entry]) if source.internal else state
    if entry == GREEN:
        return math.inf
    if noted.distance > link.visibility:
        if state == ZIPPER:
            braking = braking_distance(sim, noted.pass_speed, sim.types[car.type].deceleration)
            if noted.distance > braking + noted.pass_speed * sim.run.dt:
                return math.inf
        elif entry < YELLOW and (not car.commanded or car.assists & LIGHTS):
            return noted.wait_speed
    if state in (STOP, ALL_STOP) and car.waiting == 0:
        return noted.wait_speed
    mine, safe = _passage(sim, car, link, noted.distance, noted.pass_speed), math.inf
    for k in range(link.foes, link.foes_end):
        other = sim.links[sim.foes[k]]
        if (safe > noted.wait_speed or state == ZIPPER) and state_of(sim, other) != RED:
            safe = min(safe, _speed_past(sim, car, noted, mine, sim.foes[k]))
    return safe


@kernel(inline=False)
def give_way(sim: Sim) -> None:
    """Settle the links that drivers have noted in planning, once all have planned."""
    for i in range(sim.run.yield_count):  # the speeds stay as planned until all have looked
        noted = sim.yields[i]
        car = sim.cars[noted.car]
        noted.wait_speed = (
            _speed_through(sim, car, noted) if noted.distance < car.reach else math.inf
        )
    for i in range(sim.run.yield_count):
        noted = sim.yields[i]
        car, link = sim.cars[noted.car], sim.links[noted.link]
        kind = sim.types[car.type]
        if state_of(sim, link) == ZIPPER:
            car.next_speed = min(car.next_speed, noted.wait_speed)
        elif noted.wait_speed == math.inf:
            needed = min((noted.distance + MARGIN) / sim.run.dt, noted.pass_speed)
            if car.next_speed + SLACK < needed and noted.can_brake and car.next_speed < car.speed:
                # It could not get across in one go, so it stays short of the line.
                stops = max(slowest(sim, kind, car.speed), stop_speed(sim, car, noted.distance))
                car.next_speed = min(car.next_speed, stops)
            elif noted.distance <= link.visibility:
                car.least_speed = needed
        elif link.light != NONE or noted.distance >= braking_distance(
            sim, car.speed, kind.emergency
        ):
            car.next_speed, car.held = min(car.next_speed, noted.wait_speed), True
    sim.run.yield_count = 0
