"""Gives a departing vehicle its group and its slot, and takes vehicles off the road."""

import math

from madsim.arrays import kernel
from madsim.randomness import fraction, mix
from madsim.worlds.frame import ALIVE, ENTERED, LEFT, SERIAL, TIME
from madsim.worlds.traffic.catalogue import COLUMN, OF_DRIVING
from madsim.worlds.traffic.fuel import NO_ENGINE
from madsim.worlds.traffic.records import NONE, got, put
from madsim.worlds.traffic.twin.lanes import cut_trail, flag, unlink
from madsim.worlds.traffic.twin.records import DRIVING, RESTING, VACANT, Flow
from madsim.worlds.traffic.twin.state import Car, Sim


def _columns(*signals: str) -> tuple[int, ...]:
    return tuple(COLUMN[signal] for signal in signals)


_EVENTS = _columns("collided", "at_fault", "teleported", "lane_change", "lane_overridden")
_OF_DRIVING = _columns(*OF_DRIVING)
_SPEED, _LENGTH, _WIDTH, _PLATE = _columns("speed", "length", "width", "plate")
_ON_ROAD, _BURNS_FUEL, _TRIP_TIME = _columns("on_road", "burns_fuel", "trip_time")
_DEPARTED, _ARRIVED, _REMOVED = _columns("departed", "arrived", "removed")
_SHARE = 1


@kernel()
def vehicle_key(sim: Sim, flow: Flow, number: int) -> int:
    """From which all is drawn that a flow's vehicle departs with."""
    return mix(mix(sim.run.seed, flow.stream), number)


@kernel(inline=False)
def group_of(sim: Sim, flow: Flow, number: int, kind: int) -> int:
    """The first that takes this vehicle of a flow, counting those that are `waiting` for each."""
    takers = flow.groups
    for k in range(sim.run.named_count):
        if sim.named[k].stream == flow.stream and sim.named[k].number == number:
            takers |= sim.named[k].groups
    takers &= -1 if flow.placed else sim.types[kind].groups
    draw = fraction(vehicle_key(sim, flow, number), _SHARE)
    for index in range(sim.run.group_count):
        group = sim.groups[index]
        if takers >> index & 1:
            draw -= 0.0 if math.isnan(group.share) else group.share
            drawn = math.isnan(group.share) or -group.share <= draw < 0
            if drawn and group.taken + group.waiting < group.count:
                return index
    return sim.run.group_count - 1  # shares that add up to 1 only nearly


@kernel()
def vacant_slot(sim: Sim, index: int) -> int:
    group = sim.groups[index]
    while group.free < group.end and sim.cars[group.free].state != VACANT:
        group.free += 1
    return group.free if group.free < group.end else NONE


@kernel()
def put_on_road(sim: Sim, car: Car) -> None:
    car.state, car.weighed = DRIVING, sim.run.tick
    cut_trail(sim, car)
    put(sim, car.row, _SPEED, car.speed)
    put(sim, car.row, _ON_ROAD, 1.0)
    put(sim, car.row, _BURNS_FUEL, sim.types[car.type].engine != NO_ENGINE)


@kernel()
def register(sim: Sim, car: Car) -> None:
    """Make a departing vehicle an agent."""
    run, group, kind = sim.run, sim.groups[car.group], sim.types[car.type]
    for column in range(sim.layout.columns):
        put(sim, car.row, column, sim.vacant[column])
    run.plates += 1
    run.living += 1
    car.plate, car.assists = run.plates, group.assists
    car.engine = sim.engines[car.row] = kind.engine
    put(sim, car.row, ALIVE, 1.0)
    put(sim, car.row, SERIAL, group.taken)
    put(sim, car.row, _PLATE, car.plate)
    put(sim, car.row, _LENGTH, kind.length)
    put(sim, car.row, _WIDTH, kind.width)
    flag(sim, car, ENTERED, 1.0)
    flag(sim, car, _DEPARTED, 1.0)
    group.taken += 1
    put_on_road(sim, car)


@kernel(inline=False)
def clear_events(sim: Sim, car: Car) -> None:
    """As a tick begins. Those that stood ready at the reset show as departed in the first too."""
    put(sim, car.row, ENTERED, 0.0)
    put(sim, car.row, LEFT, 0.0)
    car.flagged = sim.run.tick == sim.run.first_tick
    if car.state != RESTING:
        for column in _EVENTS:
            put(sim, car.row, column, 0.0)
        if not car.flagged:
            put(sim, car.row, _DEPARTED, 0.0)


@kernel()
def vacate(sim: Sim, car: Car) -> None:
    car.state = VACANT
    sim.groups[car.group].free = min(sim.groups[car.group].free, car.index)


@kernel(inline=False)
def take_off_road(sim: Sim, car: Car) -> None:
    """In mid-tick. It keeps the signals of the tick before, but for those of driving."""
    unlink(sim, car)
    cut_trail(sim, car)
    car.lane, sim.new_speeds[car.row] = NONE, math.nan
    for column in _OF_DRIVING:
        put(sim, car.row, column, 0.0)
    put(sim, car.row, _TRIP_TIME, got(sim, car.row, _TRIP_TIME) + sim.run.dt)


@kernel(inline=False)
def retire(sim: Sim, car: Car, arrived: bool) -> None:
    """End the trip of a vehicle that is on no lane."""
    run = sim.run
    car.state = RESTING
    run.living -= 1
    put(sim, car.row, ALIVE, 0.0)
    flag(sim, car, LEFT, 1.0)
    put(sim, car.row, _ARRIVED if arrived else _REMOVED, 1.0)


@kernel()
def end_trip(sim: Sim, car: Car, arrived: bool) -> None:
    """In mid-tick."""
    put(sim, car.row, TIME, (sim.run.tick + 1 - sim.run.first_tick) * sim.run.dt)
    retire(sim, car, arrived)


@kernel(inline=False)
def remove(sim: Sim, car: Car) -> None:
    """Between ticks. It keeps all its signals."""
    if car.state == DRIVING:
        unlink(sim, car)
        cut_trail(sim, car)
    else:
        sim.run.teleporting -= 1
    retire(sim, car, False)
