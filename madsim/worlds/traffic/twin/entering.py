"""Whether there is room for a vehicle that is to appear on a lane, and at what speed."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.neighbours import ahead_of, follower_before
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.following import (
    entry_speed,
    gap_needed,
    speed_to_stop_in,
    stopping_distance,
)
from madsim.worlds.traffic.twin.junctions import speed_among_foes
from madsim.worlds.traffic.twin.lanes import (
    behind_position,
    leader_beyond,
    limit_for,
    link_from,
    rear_sight,
    state_of,
)
from madsim.worlds.traffic.twin.records import MARGIN, SLACK, YELLOW
from madsim.worlds.traffic.twin.state import Car, Sim


@kernel(inline=False)
def speed_for_road(sim: Sim, car: Car, number: int) -> float:
    """The most of its speed with which, in a lane of its edge, it can keep to the lines and limits
    ahead, and stay clear of those who are on the junctions."""
    kind, lane, step, speed = sim.types[car.type], sim.lanes[number], car.step, car.speed
    distance = lane.length - car.position
    while True:
        if lane.internal:
            among = speed_among_foes(sim, car, lane, distance - lane.length)[0]
            speed = min(speed, max(among, 0.0) + kind.deceleration * sim.run.dt)
        beyond = distance >= stopping_distance(sim, kind, speed) + kind.min_gap
        if beyond or step_after(sim, lane, step) == NONE:
            return speed
        link = link_from(sim, lane, step)
        if link == NONE or state_of(sim, sim.links[link]) <= YELLOW:
            return min(speed, speed_to_stop_in(sim, kind, speed, distance, 0.0, True))
        step, lane = step_after(sim, lane, step), sim.lanes[sim.links[link].lane]
        limit = limit_for(sim, car, lane)
        speed = min(speed, math.sqrt(limit * limit + 2 * kind.deceleration * distance))
        distance += lane.length


@kernel(inline=False)
def fits(sim: Sim, car: Car, may_slow: bool) -> bool:
    """Whether its gaps are safe, at its speed or, if it `may_slow`, at a lower one that it gets."""
    kind, behind = sim.types[car.type], behind_position(sim, car.lane, car.position)
    leader = ahead_of(sim, car.lane, behind)
    if leader == NONE:
        reach = stopping_distance(sim, kind, car.speed) + kind.min_gap
        leader, gap = leader_beyond(sim, car, car.lane, reach)
    else:
        gap = sim.cars[leader].position - sim.cars[leader].length - car.position
    if leader != NONE:
        if gap < kind.min_gap:
            return False
        ahead = sim.cars[leader]
        braking = sim.types[ahead.type].deceleration
        speed = entry_speed(sim, car, gap - kind.min_gap, ahead.speed, braking)
        if speed < car.speed and not may_slow:
            return False
        car.speed = speed
    if behind == NONE:
        behind, gap = follower_before(sim, car, car.lane, rear_sight(sim, car.lane), True)
    else:
        gap = car.position - car.length - sim.cars[behind].position
    if behind == NONE:
        return True
    follower = sim.cars[behind]
    return gap - sim.types[follower.type].min_gap >= gap_needed(sim, follower, car)


@kernel(inline=False)
def finds_gap(sim: Sim, car: Car, position: float) -> bool:
    """Move it to the rearmost place on its lane, from `position` on, at which it fits."""
    wanted, follower = car.speed, sim.occupancy[car.lane].last
    while position <= sim.lanes[car.lane].length:
        car.position, car.speed = position, wanted
        car.speed = speed_for_road(sim, car, car.lane)
        if fits(sim, car, True):
            return True
        if follower == NONE:
            break
        behind = sim.cars[follower]
        room = gap_needed(sim, behind, car) + sim.types[behind.type].min_gap + MARGIN + SLACK
        position, follower = behind.position + room + car.length, behind.ahead
    car.speed = wanted
    return False
