"""The vehicles that are already on a junction, and the room that there is beyond it."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import STANDING
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.following import speed_behind, stop_speed
from madsim.worlds.traffic.twin.lanes import (
    footprint,
    link_from,
    next_on,
    state_of,
    tail_on,
)
from madsim.worlds.traffic.twin.records import (
    CROSSING,
    FORKING,
    LENGTHS_AHEAD,
    MARGIN,
    MERGING,
    PASSING,
    RED,
    STUCK_AFTER,
    WAITING,
    YELLOW,
    Conflict,
    Lane,
    Link,
)
from madsim.worlds.traffic.twin.state import Car, Occupancy, Sim


@kernel()
def goes_first(sim: Sim, foe: Car, car: Car, lane: Lane, conflict: Conflict) -> bool:
    """Whether `foe` has the way over a vehicle that is on `lane`, or bound for it."""
    if lane.junction != sim.lanes[car.lane].junction:
        return True
    if lane.junction != sim.lanes[foe.lane].junction:  # it is on its way out
        return True
    mine, theirs = car.entered, foe.entered
    if conflict.kind != FORKING:
        own = state_of(sim, sim.links[lane.entry])
        other = state_of(sim, sim.links[sim.lanes[conflict.lane].entry])
        yields, is_yielded_to = conflict.yields, conflict.is_yielded_to
        if RED in (own, other):  # whoever is left over from the last phase must get out
            yields = is_yielded_to = True
        elif (own > YELLOW) != (other > YELLOW):
            yields, is_yielded_to = other > YELLOW, own > YELLOW
        mine = car.committed if yields else car.claimed
        theirs = foe.claimed if yields and not is_yielded_to else foe.committed
    if mine != theirs:
        return mine > theirs
    return foe.speed > car.speed if foe.speed != car.speed else foe.plate < car.plate


@kernel()
def _speed_for_foe(
    sim: Sim, car: Car, lane: Lane, start: float, conflict: Conflict, foe: Car, tail: float
) -> float:
    """`start` is the distance to `lane`, and `tail` the foe's position on the conflict's lane."""
    least_gap, on_its_lane = sim.types[car.type].min_gap, foe.lane == conflict.lane
    if conflict.kind >= PASSING:
        return 0.0 if conflict.kind == WAITING and start > 0 and on_its_lane else math.inf
    distance, foes_distance = start + conflict.start, conflict.foe_start - tail
    if conflict.kind != MERGING and (distance < 0 or foes_distance + conflict.foe_size < 0):
        return math.inf  # one of the two is past the other's way
    has_come = foes_distance < foe.length
    in_the_way = has_come and conflict.kind != FORKING
    if conflict.kind == MERGING:
        in_the_way = has_come and distance > foes_distance - foe.length
    stays_back = (
        foe.reach <= sim.lanes[conflict.lane].length - foe.position and foe.speed < STANDING
    )
    if not in_the_way:
        if conflict.kind != FORKING and on_its_lane and stays_back:
            return math.inf
        if not goes_first(sim, foe, car, lane, conflict):
            return math.inf
    gap = distance - least_gap - foes_distance - conflict.foe_size
    safe = speed_behind(sim, car, foe, gap) if gap >= 0 else stop_speed(sim, car, start - MARGIN)
    if conflict.kind == CROSSING:  # it may drive up to the crossing, timed to let the foe pass
        seconds = (distance - gap) / max(foe.speed, STANDING)
        final = max(car.speed, 2 * (distance - least_gap) / seconds - car.speed)
        paced = car.speed + (final - car.speed) / seconds * sim.run.dt
        safe = max(safe, min(paced, stop_speed(sim, car, distance - least_gap)))
    return safe


@kernel(inline=False)
def speed_among_foes(sim: Sim, car: Car, lane: Lane, start: float) -> tuple[float, bool]:
    """The safe speed toward a lane inside a junction, which begins `start` ahead.

    Also returns whether a vehicle that holds it up is stuck, or came by the same lane.
    """
    safe, stuck = math.inf, False
    for k in range(lane.conflicts, lane.conflicts_end):
        conflict = sim.conflicts[k]
        each, tail = next_on(sim, conflict.lane, NONE)
        while each != NONE:
            foe = sim.cars[each]
            if each != car.index:
                speed = _speed_for_foe(sim, car, lane, start, conflict, foe, tail)
                safe = min(safe, speed)
                if speed < STANDING:
                    stuck |= conflict.kind == FORKING or foe.waiting > STUCK_AFTER
            each, tail = next_on(sim, conflict.lane, each)
    return safe, stuck


@kernel()
def _measured(sim: Sim, number: int) -> Occupancy:
    """A lane's occupancy, with its `room` and `jammed` for this tick."""
    occupancy = sim.occupancy[number]
    if occupancy.measured != sim.run.tick:
        each, moving = occupancy.last, 0.0
        while each != NONE and sim.cars[each].speed >= STANDING:
            moving += footprint(sim, sim.cars[each])
            each = sim.cars[each].ahead
        end = sim.lanes[number].length
        if each != NONE:
            end = sim.cars[each].position - sim.cars[each].length
        else:
            leaver, tail = tail_on(sim, number)
            if leaver != NONE and sim.cars[leaver].speed < STANDING:
                each, end = leaver, tail
        waits = occupancy.last != NONE and sim.cars[occupancy.last].was_held
        occupancy.measured, occupancy.room = sim.run.tick, end - moving
        occupancy.jammed = each != NONE or (waits and not sim.lanes[number].internal)
    return occupancy


@kernel(inline=False)
def has_room_beyond(sim: Sim, car: Car, link: Link, step: int) -> bool:
    """Whether it could get clear of the junction that `link` enters, from the edge of `step`."""
    room, seen, jammed, crossing = 0.0, 0.0, False, True
    step = sim.steps[step].next
    while not jammed:
        lane = sim.lanes[link.lane]
        if lane.internal and crossing:
            room -= sim.occupancy[link.lane].load
        else:
            occupancy = _measured(sim, link.lane)
            room, jammed = room + occupancy.room, occupancy.jammed
        seen += 0.0 if lane.internal else lane.length
        ahead = link_from(sim, lane, step)
        if ahead == NONE or seen > LENGTHS_AHEAD * car.length:
            break
        link, step = sim.links[ahead], step_after(sim, lane, step)
        if not lane.internal:
            crossing = link.keeps_clear
        if state_of(sim, link) == RED:
            break
    each = car.index if jammed else NONE
    while each != NONE and room >= 0:  # those ahead of it need their room first
        room -= footprint(sim, sim.cars[each])
        each = sim.cars[each].ahead
    return not jammed or room >= 0
