"""Each driver looks ahead along its route, and finds the fastest speed that is safe."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.following import (
    approach_speed,
    braking_distance,
    fastest,
    horizon_at,
    slowest,
    speed_behind,
    stop_speed,
)
from madsim.worlds.traffic.twin.junctions import has_room_beyond, speed_among_foes
from madsim.worlds.traffic.twin.lanes import (
    limit_for,
    link_from,
    rearmost,
    state_of,
    tail_on,
)
from madsim.worlds.traffic.twin.records import (
    ALL_ASSISTS,
    LENGTHS_AHEAD,
    LIGHTS,
    MARGIN,
    NEVER,
    RED,
    RIGHT_OF_WAY,
    SLACK,
    YELLOW,
    ZIPPER,
    Link,
)
from madsim.worlds.traffic.twin.state import Car, Sim

_LINE_OFFSET = 1.0
"""Drivers stop so far short of a light, where they can."""
_YELLOW_BRAKING = 3.0
"""The least deceleration that a driver will use to stop for a light, m/s²."""
_IDM_HORIZON = 4
"""IDM heeds what lies several braking distances ahead, where Krauss's model needs only one."""
_CREEPING = 1e-4


@kernel()
def _stop_at_link(sim: Sim, car: Car, distance: float, braking: float, offset: float) -> float:
    if distance >= braking:
        offset = min(offset, distance - braking)
    return stop_speed(sim, car, max(0.0, distance - max(offset, MARGIN)))


@kernel()
def _note_yield(
    sim: Sim, car: Car, link: int, distance: float, waits: float, passes: float, can_brake: bool
) -> None:
    noted = sim.yields[sim.run.yield_count]
    noted.car, noted.link, noted.distance = car.index, link, distance
    noted.wait_speed, noted.pass_speed, noted.can_brake = waits, passes, can_brake
    sim.run.yield_count += 1


@kernel()
def _hold(car: Car, distance: float) -> None:
    """It will not pass the link that lies `distance` ahead."""
    car.reach, car.held = min(car.reach, distance), True


@kernel()
def _offset_at(link: Link, state: int) -> float:
    if state in (RED, YELLOW):
        return _LINE_OFFSET
    return min(link.visibility - MARGIN, _LINE_OFFSET if state > YELLOW else 0.0)


@kernel(inline=False)
def _look_ahead(sim: Sim, car: Car, safe: float, horizon: float) -> float:
    """Lower `safe` for all that lies beyond its lane. Links at which it gives way are noted."""
    kind, number, step = sim.types[car.type], car.lane, car.step
    assists = car.assists if car.commanded else ALL_ASSISTS
    distance = sim.lanes[number].length - car.position
    comfortable = slowest(sim, kind, car.speed)
    braking = braking_distance(sim, car.speed, kind.deceleration)
    before, beyond = NONE, 0.0  # the last link passed; the metres of edges seen after its own
    while True:
        lane = sim.lanes[number]
        if step_after(sim, lane, step) == NONE:
            if kind.idm:
                limit = max(limit_for(sim, car, lane), comfortable)
                left = distance - lane.length + min(car.arrival, lane.length) - limit * sim.run.dt
                safe = min(safe, max(SLACK, approach_speed(sim, car, left, limit)))
            return safe
        ahead = link_from(sim, lane, step)
        if ahead == NONE:
            _hold(car, distance)
            return min(safe, stop_speed(sim, car, distance))
        link = sim.links[ahead]
        state = state_of(sim, link)
        if state in (RED, YELLOW) and assists & LIGHTS:
            firmly = max(min(_YELLOW_BRAKING, kind.emergency), kind.deceleration)
            needed = braking_distance(sim, car.speed, firmly)
            if state == RED or distance >= needed:
                _hold(car, distance)
                return min(safe, _stop_at_link(sim, car, distance, needed, _LINE_OFFSET))

        if lane.conflicts < lane.conflicts_end and assists & RIGHT_OF_WAY:
            start = distance - lane.length
            among, stuck = speed_among_foes(sim, car, lane, start)
            if among < safe and before != NONE:  # it can at least drive up to this lane
                offset = _offset_at(sim.links[before], state_of(sim, sim.links[before]))
                among = max(among, _stop_at_link(sim, car, start, braking, offset))
            safe = min(safe, among)
            if stuck and safe < MARGIN:
                _hold(car, distance)
                if before == NONE:  # it lets all others on the junction go first
                    car.claimed = car.committed = NEVER
                return safe
        crowded = link.keeps_clear and not sim.lanes[car.lane].roundabout
        if crowded and distance >= braking + MARGIN and not has_room_beyond(sim, car, link, step):
            _hold(car, distance)
            return min(safe, _stop_at_link(sim, car, distance, braking, _offset_at(link, state)))
        gives_way = (state < YELLOW or state == ZIPPER) and not link.waits_inside
        if gives_way and assists & RIGHT_OF_WAY:
            waits = min(safe, _stop_at_link(sim, car, distance, braking, _offset_at(link, state)))
            if waits < safe or state == ZIPPER:
                if sim.run.yield_count == sim.layout.most_yields:
                    return waits
                _note_yield(sim, car, ahead, distance, waits, safe, distance > braking)

        if safe <= 0 or (
            distance > horizon and (beyond > LENGTHS_AHEAD * car.length or not kind.idm)
        ):
            return safe
        before, number, step = ahead, link.lane, step_after(sim, lane, step)
        following = sim.lanes[number]
        limit = limit_for(sim, car, following)
        if limit < safe or kind.idm:
            safe = min(safe, max(approach_speed(sim, car, distance, limit), comfortable - SLACK))
        leader, tail = rearmost(sim, number)
        if leader != NONE and leader != car.index:
            gap = distance + tail - kind.min_gap
            if gap < 0 and tail < 0 and tail_on(sim, link.source)[0] != leader:
                # It came from another lane, and its tail is still there.
                short = distance - MARGIN - (lane.length if lane.internal else 0.0)
                safe = min(safe, stop_speed(sim, car, short))
            else:
                safe = min(safe, speed_behind(sim, car, sim.cars[leader], gap))
        distance += following.length
        beyond += 0.0 if following.internal else following.length


@kernel()
def plan(sim: Sim, car: Car, asked: float) -> None:
    """Set `next_speed` to the most that is safe, before giving way. `asked` is a command or NaN."""
    kind, lane = sim.types[car.type], sim.lanes[car.lane]
    most = fastest(sim, kind, car.speed)
    safe = min(most, max(car.limit, slowest(sim, kind, car.speed)))
    if car.commanded:
        safe = min(safe, asked)
    leader, car.led_speed, car.least_speed, car.reach = car.ahead, math.inf, 0.0, math.inf
    if leader == NONE:
        leader, tail = tail_on(sim, car.lane)
    else:
        tail = sim.cars[leader].position - sim.cars[leader].length
    if leader != NONE and leader != car.index:
        gap = tail - car.position - kind.min_gap
        car.led_speed = speed_behind(sim, car, sim.cars[leader], gap)
        safe = min(safe, car.led_speed)
    horizon = horizon_at(sim, kind, max(safe, car.speed)) + kind.min_gap + _LINE_OFFSET
    heeded = max(horizon * (_IDM_HORIZON if kind.idm else 1), sim.run.zipper_sight)
    # A leader's tail may hang back from the next lane, and inside a junction it has foes to heed.
    hanging = sim.layout.longest if leader == NONE else 0.0
    near = lane.length - car.position < heeded + hanging or (kind.idm and leader == NONE)
    if safe > (0.0 if car.commanded else _CREEPING) and (near or lane.internal):
        safe = _look_ahead(sim, car, safe, horizon)
    if min(car.led_speed, safe if car.commanded else math.inf) < _CREEPING:
        car.reach = 0.0
    car.next_speed = safe
