"""Finds the vehicles that have run into each other, in a lane or across a junction."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.poses import point_on
from madsim.worlds.traffic.records import NONE, got
from madsim.worlds.traffic.twin.junctions import goes_first
from madsim.worlds.traffic.twin.lanes import flag, link_in, next_on, tail_on, unlink
from madsim.worlds.traffic.twin.records import CONTINUE, FORKING, IGNORE, REMOVE, SLACK, WAITING
from madsim.worlds.traffic.twin.state import Car, Sim

_COLLIDED, _AT_FAULT = COLUMN["collided"], COLUMN["at_fault"]
_SWEEP = 3.0
"""How far along its lane a vehicle can be from a conflict, and still touch one that is in it."""


@kernel()
def _still_touches(sim: Sim, car: Car, other: Car) -> bool:
    """Whether it has run into `other`, and they touched in the last tick too."""
    tick = sim.run.tick
    if car.hit == other.plate and car.hit_at >= tick - 1:
        car.hit_at = tick
    elif car.hit_before == other.plate and car.hit_before_at >= tick - 1:
        car.hit_before_at = tick
    else:
        return False
    return True


@kernel(inline=False)
def collide(sim: Sim, car: Car, victim: Car) -> None:
    """A collision counts once, however long the two touch. The engine takes out the `doomed`."""
    run = sim.run
    if run.collisions == IGNORE or _still_touches(sim, car, victim):
        return
    if _still_touches(sim, victim, car):
        return
    if car.hit_at >= car.hit_before_at:
        car.hit_before, car.hit_before_at = car.hit, car.hit_at
    car.hit, car.hit_at = victim.plate, run.tick
    flag(sim, car, _COLLIDED, 1.0)
    flag(sim, victim, _COLLIDED, 1.0)
    flag(sim, car, _AT_FAULT, got(sim, car.row, _AT_FAULT) + 1)
    if run.collisions != CONTINUE:
        car.doomed, run.doomed = True, True
        victim.doomed |= run.collisions == REMOVE


@kernel(inline=False)
def _restore_order(sim: Sim, lane: int) -> None:
    """After vehicles have driven through each other."""
    each = sim.occupancy[lane].first
    while each != NONE:
        car = sim.cars[each]
        each = car.behind
        while car.ahead != NONE and car.position > sim.cars[car.ahead].position:
            passed = car.ahead
            collide(sim, car, sim.cars[passed])
            unlink(sim, car)
            link_in(sim, car, passed)
    each = sim.occupancy[lane].last
    while each != NONE and sim.cars[each].ahead != NONE:  # some have new neighbours now
        car, leader = sim.cars[each], sim.cars[sim.cars[each].ahead]
        if leader.position - leader.length - car.position < car.contact - SLACK:
            collide(sim, car, leader)
        each = car.ahead


@kernel(inline=False)
def _run_into(sim: Sim, car: Car, victim: Car, tail: float) -> None:
    """A long victim can be hit by several at once."""
    collide(sim, car, victim)
    while car.behind != NONE and sim.cars[car.behind].position > tail:
        car = sim.cars[car.behind]
        collide(sim, car, victim)


@kernel()
def check_lane(sim: Sim, car: Car) -> None:
    """Between a vehicle and the next that has any part on its lane."""
    if car.ahead == NONE:
        leader, tail = tail_on(sim, car.lane)
    else:
        leader, tail = car.ahead, sim.cars[car.ahead].position - sim.cars[car.ahead].length
    if tail - car.position < car.contact - SLACK and sim.cars[leader].plate != car.plate:
        _run_into(sim, car, sim.cars[leader], tail)
        if car.ahead != NONE and car.position > sim.cars[car.ahead].position:
            _restore_order(sim, car.lane)


@kernel(inline=False)
def pose_of(sim: Sim, car: Car) -> tuple[float, float, float, float]:
    """The x and y of its front, and the direction to that from its tail."""
    lane, back = car.lane, car.position - car.length
    while back < 0:
        before, own = NONE, sim.lanes[lane]
        for k in range(own.incoming, own.incoming_end):
            source = sim.links[sim.incoming[k]].source
            if before == NONE or tail_on(sim, source)[0] == car.index:
                before = source
        if before == NONE:
            break
        lane, back = before, back + sim.lanes[before].length
    x, y = point_on(sim, car.lane, car.position)
    back_x, back_y = point_on(sim, lane, back)
    span = max(math.sqrt((x - back_x) ** 2 + (y - back_y) ** 2), 1e-9)
    return x, y, (x - back_x) / span, (y - back_y) / span


@kernel()
def _extent(sim: Sim, car: Car, along: float, across: float) -> float:
    """From its middle, in a direction with these parts along and across it."""
    kind = sim.types[car.type]
    length, width = abs(along) * car.length / 2, abs(across) * kind.width / 2
    return max(length + 0.6 * width, 0.8 * length + width) if kind.rounded else length + width


@kernel(inline=False)
def _overlap(sim: Sim, car: Car, foe: Car) -> bool:
    """By separating axes: each one's length and width, and the diagonals of its cut corners."""
    (x, y, dx, dy), (u, v, du, dv) = pose_of(sim, car), pose_of(sim, foe)
    apart_x = x - dx * car.length / 2 - u + du * foe.length / 2
    apart_y = y - dy * car.length / 2 - v + dv * foe.length / 2
    for axis in range(8):
        base_x, base_y = (dx, dy) if axis < 4 else (du, dv)
        along, across = ((1.0, 0.0), (0.0, 1.0), (0.8, 0.6), (0.8, -0.6))[axis % 4]
        nx, ny = along * base_x - across * base_y, along * base_y + across * base_x
        reach = _extent(sim, car, nx * dx + ny * dy, ny * dx - nx * dy)
        reach += _extent(sim, foe, nx * du + ny * dv, ny * du - nx * dv)
        if abs(nx * apart_x + ny * apart_y) > reach:
            return False
    return True


@kernel(inline=False)
def check_junction(sim: Sim, car: Car) -> None:
    """Between a vehicle inside a junction and those on the lanes that meet its own."""
    lane = sim.lanes[car.lane]
    for k in range(lane.conflicts, lane.conflicts_end):
        conflict = sim.conflicts[k]
        past = car.position - conflict.start
        if conflict.kind in (WAITING, FORKING):
            continue
        if not -_SWEEP < past < conflict.size + car.length + _SWEEP:
            continue
        each, tail = next_on(sim, conflict.lane, NONE)
        while each != NONE:
            foe = sim.cars[each]
            near = -_SWEEP - foe.length < tail - conflict.foe_start < conflict.foe_size + _SWEEP
            if near and each != car.index and _overlap(sim, car, foe):
                yields = goes_first(sim, foe, car, lane, conflict)
                collide(sim, car if yields else foe, foe if yields else car)
            each, tail = next_on(sim, conflict.lane, each)
