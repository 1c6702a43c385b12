"""Traffic lights run their programmes, and those that are agents end their greens on command."""

import math

from madsim.arrays import kernel
from madsim.worlds.frame import ALIVE, ENTERED, SERIAL
from madsim.worlds.traffic.catalogue import COLUMN, SHORTEST_GREEN, STANDING, SWITCH_COMMAND
from madsim.worlds.traffic.records import NONE, put
from madsim.worlds.traffic.twin.state import Light, Sim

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
def _count(sim: Sim, light: Light) -> tuple[int, int, int, int]:
    """The standing vehicles and all vehicles on its lanes with green, and on all its lanes."""
    served = flowing = standing = traffic = 0
    first = light.approaches + (light.phase - light.first_phase) * light.approach_count
    for k in range(first, first + light.approach_count):
        green, each = sim.approaches[k].green, sim.occupancy[sim.approaches[k].lane].first
        while each != NONE:
            stands, each = sim.cars[each].speed < STANDING, sim.cars[each].behind
            served, flowing = served + (stands & green), flowing + green
            standing, traffic = standing + stands, traffic + 1
    return served, flowing, standing, traffic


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
        served, flowing, standing, traffic = _count(sim, light)
        put(sim, row, _QUEUE, standing)
        put(sim, row, _GREEN_QUEUE, served)
        put(sim, row, _RED_QUEUE, standing - served)
        put(sim, row, _GREEN_TRAFFIC, flowing)
        put(sim, row, _RED_TRAFFIC, traffic - flowing)
