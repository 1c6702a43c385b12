"""Each vehicle takes its next speed, moves, and passes from lane to lane."""

import math

from madsim.arrays import kernel
from madsim.randomness import fraction
from madsim.worlds.traffic.catalogue import STANDING
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.collisions import collide
from madsim.worlds.traffic.twin.following import braked, slowest, stop_speed
from madsim.worlds.traffic.twin.lanes import choice_of, enter, state_of, unlink
from madsim.worlds.traffic.twin.records import LIGHTS, MARGIN, NEVER, RED
from madsim.worlds.traffic.twin.roster import end_trip, take_off_road
from madsim.worlds.traffic.twin.state import Car, Sim

_AT_REST = 1e-4
"""An acceleration that would end in less speed than this, in m/s², leaves a vehicle at rest."""


@kernel()
def _drivers_speed(sim: Sim, car: Car) -> float:
    """The world's own driver dawdles, and helps changes of lane."""
    kind, safe = sim.types[car.type], car.next_speed
    hardest = braked(sim, car.speed, kind.emergency)
    least = min(slowest(sim, kind, car.speed), max(safe, hardest))
    speed = most = max(safe, least)
    if kind.sigma and most > 0:
        lapse = kind.sigma * fraction(sim.run.key, car.plate) * min(most, kind.acceleration)
        speed = max(least, most - lapse * sim.run.dt, 0.0)
    advice = car.advice
    if car.reserved:
        room = choice_of(sim, sim.lanes[car.lane], car.step).reach - car.position - car.reserved
        if room > MARGIN and not sim.lanes[car.lane].internal:
            short = stop_speed(sim, car, room - MARGIN)
            advice = min(advice, max(short if short >= hardest else least, 0.0))
        car.reserved = 0.0
    if advice <= most:
        speed = min(speed, advice)
    elif car.urge:
        speed = (speed + (most if car.urge > 0 else max(least, 0.0))) / 2
    return max(speed, min(car.least_speed, safe)) if speed > 0 else speed


@kernel()
def move(sim: Sim, car: Car) -> None:
    dt, before = sim.run.dt, car.speed
    speed = car.next_speed
    if not car.commanded:
        speed = _drivers_speed(sim, car)
        speed = 0.0 if abs(speed) < _AT_REST * dt else speed
    way = max(speed, 0.0) * dt
    if sim.run.ballistic:
        way = (before + speed) / 2 * dt if speed >= 0 else before**2 / (before - speed) / 2 * dt
    car.speed = sim.new_speeds[car.row] = speed = max(speed, 0.0)
    car.position += way
    car.distance += way
    car.speed_change, car.was_held = speed - before, car.held
    if sim.run.wide_count:
        car.advice, car.urge = math.inf, 0
    if speed > STANDING or speed - before > sim.types[car.type].acceleration * dt / 2:
        car.waiting = 0.0
    else:
        car.waiting += dt


@kernel()
def _is_barred(sim: Sim, car: Car) -> bool:
    if car.link == NONE:
        return True
    heeds_lights = not car.commanded or car.assists & LIGHTS > 0
    return heeds_lights and state_of(sim, sim.links[car.link]) == RED


@kernel()
def _cross(sim: Sim, car: Car) -> None:
    """Onto the next lane."""
    link, lane, left = sim.links[car.link], sim.lanes[car.lane], sim.occupancy[car.lane]
    unlink(sim, car)
    car.position -= lane.length
    left.leaver, left.trail, left.left_at = car.index, car.trail, car.distance - car.position
    car.step = step_after(sim, lane, car.step)
    if not lane.internal:
        car.came_from, car.entered = lane.edge, sim.run.tick
    if sim.lanes[link.lane].internal:
        car.claimed, car.committed = car.entered, NEVER if link.waits_inside else sim.run.tick
    else:
        car.entered = car.claimed = car.committed = NEVER
    behind, each = NONE, sim.occupancy[link.lane].last
    while each != NONE and sim.cars[each].position < car.position:
        if sim.cars[each].crossed != sim.run.tick or sim.cars[each].came_by == link.source:
            collide(sim, car, sim.cars[each])
        behind, each = each, sim.cars[each].ahead
    if sim.lanes[link.lane].count == 1:
        car.left_gain = car.right_gain = car.keep_right = car.recent_speed = 0.0
    car.crossed, car.came_by = sim.run.tick, link.source
    enter(sim, car, link.lane, behind)


@kernel(inline=False)
def pass_lane_end(sim: Sim, car: Car) -> None:
    """Take the foremost of its lane's vehicles that are past their `lane_end` one lane on."""
    while car.ahead != NONE and sim.cars[car.ahead].position > sim.cars[car.ahead].lane_end:
        car = sim.cars[car.ahead]
    each, lane = car.ahead, sim.lanes[car.lane]
    while each != NONE and sim.cars[each].position < min(car.position, car.lane_end + car.length):
        collide(sim, car, sim.cars[each])
        each = sim.cars[each].ahead
    if step_after(sim, lane, car.step) == NONE:
        take_off_road(sim, car)
        car.doomed = False
        end_trip(sim, car, True)
    elif _is_barred(sim, car):  # SUMO stops it dead
        car.distance -= car.position - lane.length
        car.position, car.speed, sim.new_speeds[car.row] = lane.length, 0.0, 0.0
    else:
        _cross(sim, car)
