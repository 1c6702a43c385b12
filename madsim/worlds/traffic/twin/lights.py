"""Traffic lights run their programmes, and those that are agents end their greens on command."""

import math

from madsim.arrays import kernel
from madsim.worlds.frame import ALIVE, ENTERED, SERIAL
from madsim.worlds.traffic.catalogue import COLUMN, SHORTEST_GREEN, SWITCH_COMMAND
from madsim.worlds.traffic.records import NONE, put
from madsim.worlds.traffic.twin.records import STANDING, Light, Sim

_X, _Y, _HEADING, _SPEED = COLUMN["x"], COLUMN["y"], COLUMN["heading"], COLUMN["speed"]
_PHASE, _PHASE_TIME, _GREEN = COLUMN["phase"], COLUMN["phase_time"], COLUMN["green"]
_QUEUE, _GREEN_QUEUE, _GREEN_TRAFFIC = (
    COLUMN["queue"],
    COLUMN["green_queue"],
    COLUMN["green_traffic"],
)
_RED_QUEUE, _RED_TRAFFIC = COLUMN["red_queue"], COLUMN["red_traffic"]


@kernel()
def _row_of(sim: Sim, light: Light) -> int:
    return (sim.layout.first_light + light.serial) * sim.layout.copies + sim.run.copy


@kernel()
def _phase_time(sim: Sim, light: Light) -> float:
    return (sim.run.tick - max(light.began, sim.run.first_tick)) * sim.run.dt


@kernel(inline=False)
def switch_lights(sim: Sim) -> None:
    """As a tick begins."""
    run = sim.run
    for k in range(run.light_count):
        light = sim.lights[k]
        if light.serial != NONE and run.tick >= run.first_tick:
            row = _row_of(sim, light)
            put(sim, row, ENTERED, 0.0)
            command = sim.commands[SWITCH_COMMAND * sim.layout.stride + row]
            if sim.phases[light.phase].green and not math.isnan(command):
                ends = command and _phase_time(sim, light) >= SHORTEST_GREEN - 1e-9
                light.ends = run.time + (0 if ends else 2 * run.tick_time)
        while light.ends < run.time + run.tick_time:
            phase = sim.phases[light.phase].next
            light.began = light.began if phase == light.phase else run.tick
            light.phase, light.letters = phase, sim.phases[phase].letters
            light.ends += sim.phases[phase].duration


@kernel()
def _count(sim: Sim, light: Light, green: bool) -> tuple[int, int]:
    """The standing vehicles, and all vehicles, on its lanes with or without green."""
    standing = traffic = 0
    first = light.approaches + (light.phase - light.first_phase) * light.approach_count
    for k in range(first, first + light.approach_count):
        approach = sim.approaches[k]
        each = sim.occupancy[approach.lane].first if approach.green == green else NONE
        while each != NONE:
            standing, traffic = standing + (sim.cars[each].speed < STANDING), traffic + 1
            each = sim.cars[each].behind
    return standing, traffic


@kernel(inline=False)
def report_lights(sim: Sim) -> None:
    for k in range(sim.run.light_count):
        light = sim.lights[k]
        if light.serial == NONE:
            continue
        row, phase = _row_of(sim, light), sim.phases[light.phase]
        if sim.run.tick == sim.run.first_tick:
            for column, value in (ALIVE, 1.0), (ENTERED, 1.0), (_X, light.x), (_Y, light.y):
                put(sim, row, column, value)
            put(sim, row, SERIAL, light.serial)
        put(sim, row, _SPEED, sim.run.mean_speed)
        put(sim, row, _PHASE, light.phase - light.first_phase)
        put(sim, row, _PHASE_TIME, _phase_time(sim, light))
        put(sim, row, _GREEN, phase.green)
        if not math.isnan(phase.heading):
            put(sim, row, _HEADING, phase.heading)
        (served, traffic), (held, others) = _count(sim, light, True), _count(sim, light, False)
        put(sim, row, _QUEUE, served + held)
        put(sim, row, _GREEN_QUEUE, served)
        put(sim, row, _RED_QUEUE, held)
        put(sim, row, _GREEN_TRAFFIC, traffic)
        put(sim, row, _RED_TRAFFIC, others)
