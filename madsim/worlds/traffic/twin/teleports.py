"""A vehicle that is stuck or has crashed moves along its route unseen, until it finds room."""

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.records import NONE, got, put, step_after
from madsim.worlds.traffic.twin.entering import finds_gap
from madsim.worlds.traffic.twin.lanes import aim, behind_position, enter, flag, mean_speed_on
from madsim.worlds.traffic.twin.records import NEVER, TELEPORTING
from madsim.worlds.traffic.twin.roster import end_trip, put_on_road, take_off_road
from madsim.worlds.traffic.twin.state import Car, Sim

_TELEPORTED, _TRIP_TIME = COLUMN["teleported"], COLUMN["trip_time"]
_ZEROED = tuple(
    COLUMN[signal] for signal in ("acceleration", "jerk", "has_left_lane", "has_right_lane", "fuel")
)
_LEAST_SPEED = 1.0
"""At which it passes an edge that is jammed, m/s."""


@kernel(inline=False)
def teleport(sim: Sim, car: Car) -> None:
    """From its last edge it is removed."""
    lane = sim.lanes[car.lane]
    take_off_road(sim, car)
    flag(sim, car, _TELEPORTED, 1.0)
    car.step = step_after(sim, lane, car.step)
    if car.step == NONE:
        end_trip(sim, car, False)
        return
    for column in _ZEROED:
        put(sim, car.row, column, 0.0)
    car.state, car.moves_on, car.waiting, car.speed_change = TELEPORTING, NEVER, 0.0, 0.0
    car.entered = car.claimed = car.committed = NEVER
    car.distance += max(0.0, lane.length - car.position)
    sim.run.teleporting += 1


@kernel()
def _emptiest_lane(sim: Sim, car: Car) -> int:
    """Of those that serve its route."""
    step, best = sim.steps[car.step], NONE
    for index in range(sim.lanes[step.lane].count):
        choice, number = sim.choices[step.choices + index], step.lane + index
        serves = choice.link != NONE or (step.next == NONE and choice.reach > 0)
        if serves and (best == NONE or sim.occupancy[number].load < sim.occupancy[best].load):
            best = number
    return best


@kernel(inline=False)
def go_on(sim: Sim, car: Car) -> None:
    """One tick of a teleport."""
    run, lane = sim.run, _emptiest_lane(sim, car)
    if car.moves_on != NEVER:  # in the tick in which it began, that has been counted
        put(sim, car.row, _TRIP_TIME, got(sim, car.row, _TRIP_TIME) + run.dt)
    aim(sim, car, lane)
    car.speed, length = car.limit, sim.lanes[lane].length
    if finds_gap(sim, car, min(car.length, length)):
        run.teleporting -= 1
        car.distance += car.position
        put_on_road(sim, car)
        enter(sim, car, lane, behind_position(sim, lane, car.position))
        return
    car.lane = NONE
    if car.moves_on < run.time:
        car.step, car.distance = sim.steps[car.step].next, car.distance + length
        if car.step == NONE:
            run.teleporting -= 1
            end_trip(sim, car, False)
            return
    if not run.time <= car.moves_on < NEVER:
        lane = _emptiest_lane(sim, car)
        seconds = sim.lanes[lane].length / max(mean_speed_on(sim, lane), _LEAST_SPEED)
        car.moves_on = run.time + int(1000 * seconds)
