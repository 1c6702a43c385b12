"""Why the world's own driver changes lanes: for its route, for speed, or to keep right.

The rules are those of Erdmann's "SUMO's lane-changing model" (2015), as SUMO applies them today.
"""

import math
from typing import NamedTuple

from madsim.arrays import kernel
from madsim.worlds.frame import NO_DRIVER
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.following import (
    braked,
    changing_gap,
    follow_speed,
    krauss_speed,
    slowest,
    speed_to_stop_in,
    stopping_distance,
)
from madsim.worlds.traffic.twin.lanes import choice_of, footprint, limit_for, link_from
from madsim.worlds.traffic.twin.records import SLACK
from madsim.worlds.traffic.twin.state import Car, Sim

NO_WISH, STAY, URGENT, FOR_ROUTE, TO_HELP, FOR_FLOW, FOR_ITSELF = range(7)
PASSING_SPEED = 10 / 3.6
"""How much faster than another a driver goes to pass it."""

_FORESIGHT = 10.0
"""The seconds before its lane's end at which a driver must change right; twice as many for left."""
_TURN_LANE = 200.0
"""A driver keeps out of a lane that stops serving its route within so many metres."""
_WORTH_STAYING = 20.0
"""The seconds for which a lane must serve the route, for a driver to change into it for speed."""
_LEFT_THRESHOLD, _RIGHT_THRESHOLD = 0.2, 2.0
_WEIGHING, _RAREST_WEIGHING = 0.5, 2.0
"""A wish for speed takes seconds to build up, so a driver weighs it only so often; SUMO's
does at every tick. One who is less keen on speed does so more rarely still."""
_FADING, _SLOW_FADING = -math.log(0.5), -math.log(0.8)
"""The rates at which a wish fades, where the own lane is better or is as good."""
_CONGESTED = 60 / 3.6
_JAM_SOUGHT = 16
"""So many lanes ahead count toward the jam that a driver sees."""


class Keenness(NamedTuple):
    strategic: float
    cooperative: float
    speed_gain: float
    keep_right: float
    assertive: float
    seconds: float
    """Those that this tick adds to its wishes: none, in a tick in which it does not weigh them."""


class Neighbour(NamedTuple):
    car: int
    gap: float
    """Without the follower's `min_gap`."""


@kernel()
def _either(own: float, usual: float) -> float:
    return usual if math.isnan(own) else own


@kernel()
def keenness_of(sim: Sim, car: Car) -> Keenness:
    kind, driver = sim.types[car.type], sim.drivers[sim.driver_of[car.row] - NO_DRIVER]
    waited = min((sim.run.tick - car.weighed) * sim.run.dt, _RAREST_WEIGHING)
    return Keenness(
        _either(driver.strategic, kind.strategic),
        _either(driver.cooperative, kind.cooperative),
        _either(driver.speed_gain, kind.speed_gain),
        _either(driver.keep_right, kind.keep_right),
        _either(driver.assertive, kind.assertive),
        max(waited, sim.run.dt) if sim.run.tick >= car.weighs_at else 0.0,
    )


@kernel()
def note_weighing(sim: Sim, car: Car, keen: Keenness, is_kept_waiting: bool) -> None:
    """A driver who waits for a gap looks again in the next tick."""
    if keen.seconds:
        pause = 0.0 if is_kept_waiting else min(_WEIGHING / keen.speed_gain, _RAREST_WEIGHING)
        car.weighed, car.weighs_at = sim.run.tick, sim.run.tick + int(pause / sim.run.dt + SLACK)


@kernel()
def advise(sim: Sim, car: Car, speed: float) -> None:
    """It takes the lowest speed that it is advised and can reach in comfort."""
    if speed >= slowest(sim, sim.types[car.type], car.speed):
        car.advice = min(car.advice, speed)


@kernel()
def passes_only_left(sim: Sim, car: Car) -> bool:
    flowing = car.speed >= _CONGESTED and sim.lanes[car.lane].limit > _CONGESTED + 0.03
    return flowing and not sim.run.overtakes_right


@kernel()
def reach_of(sim: Sim, car: Car, side: int) -> float:
    """How far a lane of its edge serves its route, from that lane's start."""
    lane = sim.lanes[car.lane + side]
    return choice_of(sim, lane, car.step).reach + (lane.length if lane.internal else 0.0)


@kernel()
def offset_of(sim: Sim, car: Car, side: int) -> int:
    return choice_of(sim, sim.lanes[car.lane + side], car.step).offset


@kernel(inline=False)
def _jam_on(sim: Sim, car: Car, side: int) -> float:
    """The length of the vehicles ahead on a lane of its edge, and on those that follow that."""
    own = sim.lanes[car.lane]
    number = car.lane + min(max(side, -own.index), own.count - 1 - own.index)
    jam, step = sim.turns[number].passed, car.step
    for _ in range(_JAM_SOUGHT):
        lane = sim.lanes[number]
        link = link_from(sim, lane, step)
        if link == NONE:
            break
        number, step = sim.links[link].lane, step_after(sim, lane, step)
        jam += 0.0 if sim.lanes[number].internal else sim.occupancy[number].load
    return jam


@kernel()
def foresight(sim: Sim, car: Car, side: int, keen: Keenness) -> float:
    """The metres that it wants for each change of lane toward that side."""
    seconds = _FORESIGHT * keen.strategic * (2 if side > 0 else 1)
    return car.recent_speed * seconds + 2 * footprint(sim, car) if seconds >= 0 else -1e3


@kernel(inline=False)
def routes_wish(sim: Sim, car: Car, side: int, keen: Keenness, bonus: float) -> int:
    """URGENT, STAY or NO_WISH, where its own lane or the one on that side is not the best.

    Both count as reaching `bonus` metres further.
    """
    offset, needed = car.offset, foresight(sim, car, side, keen)
    if offset * side > 0:
        usable = reach_of(sim, car, 0) + bonus - car.position - _jam_on(sim, car, offset)
        return URGENT if max(usable, 0.0) < needed * abs(offset) else NO_WISH
    beside = reach_of(sim, car, side) + bonus
    usable = beside - car.position - max(_jam_on(sim, car, 0), _jam_on(sim, car, side))
    if max(usable, 0.0) < needed * (abs(offset) + 2):  # it could not get back in time
        return STAY
    leads_elsewhere = not choice_of(sim, sim.lanes[car.lane + side], car.step).ends_network
    return STAY if not (offset or bonus) and leads_elsewhere and beside < _TURN_LANE else NO_WISH


@kernel()
def _follow(sim: Sim, car: Car, speed: float, gap: float, leader: Car) -> float:
    return follow_speed(sim, car, speed, gap, leader.speed, sim.types[leader.type].deceleration)


@kernel()
def stay_behind(sim: Sim, car: Car, leader: Neighbour, keen: Keenness) -> tuple[float, bool]:
    """It does not pass a slower vehicle to its left.

    Returns the speed that this leaves it, and whether it would soon rather go left itself.
    """
    other = sim.cars[leader.car]
    faster = max(car.limit - other.limit, car.speed - other.speed)
    if faster <= 0:
        return math.inf, False
    safe = _follow(sim, car, car.speed, leader.gap, other)
    least = max(0.0, braked(sim, car.speed, sim.types[car.type].deceleration))
    if safe < least:
        safe = max(least, other.speed - PASSING_SPEED)
    if car.left_gain * keen.speed_gain < _LEFT_THRESHOLD:
        safe = max(safe, other.speed)
    advise(sim, car, safe)
    soon = keen.seconds > 0 and _follow(sim, car, car.speed, leader.gap - 8 * faster, other) < safe
    if soon:
        car.left_gain += keen.seconds * faster / max(car.limit, 10.0)
    return safe, soon


@kernel()
def _speed_in_lane(sim: Sim, car: Car, side: int, leader: Neighbour, speeding_up: bool) -> float:
    """That which it expects there."""
    kind, limit = sim.types[car.type], limit_for(sim, car, sim.lanes[car.lane + side])
    gap, ahead, braking = reach_of(sim, car, side), 0.0, kind.deceleration
    if leader.car != NONE:
        other = sim.cars[leader.car]
        gap, ahead, braking = leader.gap, other.speed, sim.types[other.type].deceleration
    if speeding_up:
        soon = car.speed + kind.acceleration * (1 - sim.run.dt)
        return min(limit, follow_speed(sim, car, soon, gap, ahead, braking))
    if leader.car == NONE:
        return min(limit, speed_to_stop_in(sim, kind, car.speed, gap, kind.headway, True))
    return min(limit, krauss_speed(sim, kind, car.speed, gap, ahead, braking, True))


@kernel()
def _free_share(sim: Sim, car: Car, own: Neighbour, beside: Neighbour) -> float:
    """How long it could drive unhindered in the lane to its right, of the time that it likes."""
    kind, most = sim.types[car.type], car.limit
    liked = 7 * most / sim.lanes[car.lane].limit * max(1.0, car.speed)
    room = max(0.0, reach_of(sim, car, -1) - stopping_distance(sim, kind, most))
    seconds = min(liked, room / most)
    if beside.car != NONE and sim.cars[beside.car].speed < most:
        other = sim.cars[beside.car]
        needed = changing_gap(sim, car, most, other.speed, sim.types[other.type].deceleration)
        room = max(0.0, min(room, beside.gap - needed))
        seconds = min(seconds, room / (most - other.speed))
    if own.car != NONE and passes_only_left(sim, car):
        other = sim.cars[own.car]
        if max(other.limit, other.speed) < most:  # it could not pass its own leader from there
            seconds = min(seconds, min(room, own.gap) / (most - other.speed))
    return seconds / liked


@kernel()
def gain_toward(car: Car, side: int) -> float:
    return car.left_gain if side > 0 else car.right_gain


@kernel()
def _speeds_up(sim: Sim, neighbour: Neighbour) -> bool:
    return neighbour.car != NONE and sim.cars[neighbour.car].speed_change > 0


@kernel()
def own_wish(
    sim: Sim, car: Car, side: int, own: Neighbour, beside: Neighbour, keen: Keenness, most: float,
    held_back: bool,
) -> int:  # fmt: skip
    """Add this tick to its wishes for speed and for the right. `most` is what its lane allows."""
    dt, speeding_up = keen.seconds, _speeds_up(sim, own) or _speeds_up(sim, beside)
    here = min(most, _speed_in_lane(sim, car, 0, own, speeding_up))
    there = _speed_in_lane(sim, car, side, beside, speeding_up)
    gain = (there - here) / max(there, 10.0)
    if side > 0:
        if gain > 0:
            car.left_gain += dt * gain
        else:
            car.left_gain *= math.exp(-dt * (_FADING if gain else _SLOW_FADING))
        keen_enough = car.left_gain * keen.speed_gain > _LEFT_THRESHOLD
        keen_enough &= gain > SLACK or held_back
    else:
        if here - there > PASSING_SPEED / 2:
            car.right_gain *= math.exp(-dt * _FADING)
        else:
            car.right_gain += dt * gain
            if keen.keep_right and keen.speed_gain:
                car.keep_right += dt * _free_share(sim, car, own, beside) / 5
                if car.keep_right * keen.keep_right > 1:
                    return FOR_ITSELF
        keen_enough = car.right_gain * keen.speed_gain > _RIGHT_THRESHOLD
    if keen_enough and reach_of(sim, car, side) > _WORTH_STAYING * max(0.1, car.speed):
        return FOR_ITSELF
    on_its_way = car.offset * side > 0 and keen.strategic >= 0
    return FOR_ROUTE if on_its_way and gain >= 0 and gain_toward(car, side) > 0 else NO_WISH


@kernel()
def would_help(sim: Sim, car: Car, side: int, keen: Keenness) -> bool:
    """Whether it moves over for a vehicle that must come into its lane."""
    threshold = _LEFT_THRESHOLD if side > 0 else _RIGHT_THRESHOLD
    reluctance = min(1.0, gain_toward(car, -side) * keen.speed_gain / threshold)
    if not keen.cooperative or reluctance > keen.cooperative:
        return False
    offset, needed = car.offset, foresight(sim, car, side, keen)
    no_worse = offset * side > 0 or not (offset or offset_of(sim, car, side))
    return no_worse or reach_of(sim, car, side) > needed * (abs(offset) + 1)
