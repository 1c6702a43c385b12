"""A tick of all copies, in SUMO's order: lights, plans, moves, changes of lane, departures."""

import math

import numpy as np

from madsim.arrays import Flags, Floats, Ints, kernel
from madsim.randomness import mix
from madsim.worlds.frame import ALIVE, RUNNING, TIME, TRUNCATED
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.fuel import note_fuel
from madsim.worlds.traffic.motion import ask_lanes, ask_speeds, note_speeds
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.tables import prefetch
from madsim.worlds.traffic.twin.changing import change_lanes
from madsim.worlds.traffic.twin.collisions import check_junction, check_lane
from madsim.worlds.traffic.twin.departures import admit, count_waiting
from madsim.worlds.traffic.twin.lanes import flag
from madsim.worlds.traffic.twin.lights import report_lights, switch_lights
from madsim.worlds.traffic.twin.moving import move, pass_lane_end
from madsim.worlds.traffic.twin.planning import plan
from madsim.worlds.traffic.twin.records import (
    DRIVING,
    NEVER,
    RESTING,
    SAFE_SPEED,
    TELEPORT,
    TELEPORTING,
)
from madsim.worlds.traffic.twin.reports import BACKLOG, MEAN_SPEED, report_vehicles
from madsim.worlds.traffic.twin.right_of_way import give_way
from madsim.worlds.traffic.twin.roster import clear_events, remove, vacate
from madsim.worlds.traffic.twin.state import Sim, open_sim
from madsim.worlds.traffic.twin.teleports import go_on, teleport

DRIVE, ADMIT, REPORT, REMOVE_DOOMED, COUNT_WAITING = range(5)
"""Where in a tick `advance` takes up its work. The last two are jobs of their own."""

_TRIP_TIME, _MEAN_SPEED, _BACKLOG = COLUMN["trip_time"], COLUMN["mean_speed"], COLUMN["backlog"]
_LANE_OVERRIDDEN = COLUMN["lane_overridden"]


@kernel(inline=False)
def _plan_all(sim: Sim, recycle: bool, lanes_matter: bool) -> None:
    for slot in range(sim.layout.slots):
        car = sim.cars[slot]
        for line in range(3 if car.state == DRIVING else 1):  # of the same slot in the next copy
            prefetch(sim.cars[slot + sim.layout.slots], line)
        if car.flagged:
            clear_events(sim, car)
        if car.state == DRIVING:
            asked = sim.asked_speeds[car.row]
            car.request = sim.asked_lanes[car.row] if lanes_matter else math.nan
            car.commanded, car.held = not math.isnan(asked), False
            if abs(car.request) > 0:  # until it is granted
                flag(sim, car, _LANE_OVERRIDDEN, 1.0)
            if car.commanded and not car.assists & SAFE_SPEED:
                car.next_speed, car.reach = asked, math.inf if asked > 0 else 0.0
            else:
                plan(sim, car, asked)
        elif car.state == RESTING and recycle:
            vacate(sim, car)
    if sim.run.yield_count:
        give_way(sim)


@kernel(inline=False)
def _move_all(sim: Sim) -> None:
    slots, leaving = range(sim.layout.slots), 0
    for slot in slots:
        car = sim.cars[slot]
        if car.state == DRIVING:
            move(sim, car)
            if car.position > car.lane_end or car.waiting > sim.run.teleport_after:
                sim.leaving[leaving] = slot
                leaving += 1
    for k in range(leaving):
        car = sim.cars[sim.leaving[k]]
        while car.state == DRIVING and car.position > car.lane_end:
            pass_lane_end(sim, car)
    for slot in slots:
        car = sim.cars[slot]
        if car.state == DRIVING:
            check_lane(sim, car)
            if sim.run.junction_collisions and sim.lanes[car.lane].internal:
                check_junction(sim, car)
    for k in range(leaving):  # of a queue that is stuck, only the first is moved on
        car = sim.cars[sim.leaving[k]]
        car.stuck = (
            car.state == DRIVING and car.ahead == NONE and car.waiting > sim.run.teleport_after
        )
    for k in range(leaving):
        if sim.cars[sim.leaving[k]].stuck:
            teleport(sim, sim.cars[sim.leaving[k]])


@kernel(inline=False)
def _take_out_doomed(sim: Sim, teleports: bool) -> None:
    sim.run.doomed = False
    for slot in range(sim.layout.slots):
        car = sim.cars[slot]
        if car.doomed and teleports and car.state == DRIVING:
            teleport(sim, car)
        elif car.doomed and not teleports and car.state >= TELEPORTING:
            remove(sim, car)
        car.doomed = False


@kernel()
def _drive(sim: Sim, recycle: bool, any_requests: bool) -> None:
    run = sim.run
    run.key = mix(run.seed, run.tick)
    if run.light_count:
        switch_lights(sim)
    _plan_all(sim, recycle, any_requests or run.wide_count > 0)
    _move_all(sim)
    if run.wide_count:
        change_lanes(sim)
    if run.doomed and run.collisions == TELEPORT:
        _take_out_doomed(sim, True)
    for slot in range(sim.layout.slots if run.teleporting else 0):
        if sim.cars[slot].state == TELEPORTING:
            go_on(sim, sim.cars[slot])


@kernel()
def _is_over(sim: Sim) -> bool:
    run = sim.run
    if run.end != NONE:
        return run.time >= run.end
    return not (run.living or run.backlog) and run.next_due == NEVER


@kernel(inline=False)
def _spread(column: Floats, alive: Floats, by_copy: Floats) -> None:
    """Give each living agent its copy's value, unless that is NaN."""
    copies = len(by_copy)
    for first in range(0, len(alive), copies):
        for copy in range(copies):
            row = np.uint64(first + copy)
            value, kept = by_copy[copy], column[row]
            column[row] = value if (alive[row] != 0) & (not math.isnan(value)) else kept


@kernel(
    "b1(i8[:, ::1], b1[::1], i8, i8, b1, f8[:, ::1], f8[:, ::1], i8[::1], i8[::1], f8[:, ::1],"
    " i8[::1], b1[::1], f8[:, ::1], f8[::1], i8)",
    allocates=False,
)
def advance(
    addresses: Ints, chosen: Flags, stage: int, wanted: int, recycle: bool, table: Floats,
    commands: Floats, drivers: Ints, status: Ints, speeds: Floats, engines: Ints, moving: Flags,
    by_copy: Floats, bounds: Floats, models: int,
) -> bool:  # fmt: skip
    """Make a tick of the `chosen` copies from `stage` on, and write the signals that are `wanted`.

    Returns False if a copy is `lacking` slots. With more of those, call it again from ADMIT.
    `speeds` has the rows' asked speeds, asked lanes and new speeds; `moving` and `by_copy` are
    scratch; `models` has a bit for each fuel model in use.
    """
    rows, copies, whole, requests = len(drivers), len(chosen), True, 0
    asked, new_speeds, alive = speeds[0], speeds[2], table[ALIVE][:rows]
    if stage == DRIVE:
        for first in range(0, rows, copies):
            for copy in range(copies):
                at = np.uint64(first + copy)
                moving[at], new_speeds[at] = chosen[copy] & (alive[at] != 0), math.nan
        ask_speeds(table, commands, moving, bounds, asked)
        ask_lanes(commands, drivers, asked, speeds[1])
        for row in range(rows):
            requests += abs(speeds[1, row]) > 0

    for copy in range(copies):
        sim = open_sim(addresses[copy])
        run = sim.run
        if stage != ADMIT:
            by_copy[0, copy] = by_copy[1, copy] = by_copy[2, copy] = math.nan
        if not chosen[copy] or (stage == ADMIT and run.lacking == NONE):
            continue
        if stage == DRIVE:
            _drive(sim, recycle, requests > 0)
        if stage <= ADMIT:
            run.lacking = NONE
            if run.backlog or run.next_due <= run.time:
                admit(sim)
            if run.lacking != NONE:
                whole = False
                continue
            run.tick, run.time = run.tick + 1, run.time + run.tick_time
            status[copy] = TRUNCATED if _is_over(sim) else RUNNING
        if stage <= REPORT:
            report_vehicles(sim, wanted)
            if run.light_count and (stage != REPORT or run.tick == run.first_tick):
                report_lights(sim)
            by_copy[0, copy] = (run.tick - run.first_tick) * run.dt
            by_copy[1, copy], by_copy[2, copy] = run.mean_speed, run.backlog
        if stage == COUNT_WAITING:
            count_waiting(sim)
    if not whole:
        return False

    if stage <= ADMIT:
        note_speeds(table, new_speeds, asked, bounds[3])
        trip_times = table[_TRIP_TIME]
        for row in range(rows):
            trip_times[row] += 0.0 if math.isnan(new_speeds[row]) else bounds[3]
        note_fuel(table, engines, models)
    if stage <= REPORT:
        _spread(table[TIME], alive, by_copy[0])
        if wanted & MEAN_SPEED:
            _spread(table[_MEAN_SPEED], alive, by_copy[1])
        if wanted & BACKLOG:
            _spread(table[_BACKLOG], alive, by_copy[2])
    for copy in range(copies):
        sim = open_sim(addresses[copy])
        if sim.run.doomed and chosen[copy]:
            _take_out_doomed(sim, False)
    return True
