"""Writes the signals that need the lanes, each only once something watches it."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN, GAPS
from madsim.worlds.traffic.neighbours import (
    DROP,
    FOLLOWER,
    LEADER,
    PLATE,
    first_behind,
    report_own_lane,
    report_side,
)
from madsim.worlds.traffic.poses import point_on
from madsim.worlds.traffic.records import NONE, put, step_after
from madsim.worlds.traffic.twin.changing import blockers
from madsim.worlds.traffic.twin.collisions import pose_of
from madsim.worlds.traffic.twin.lanes import has_lane, link_from, state_of
from madsim.worlds.traffic.twin.motives import keenness_of
from madsim.worlds.traffic.twin.records import DRIVING, RED, YELLOW
from madsim.worlds.traffic.twin.state import Car, Sim

_SIDES, _CHANGES, _POSITION, _DISTANCE, _POINT, _FACING, _LIGHT, BACKLOG, MEAN_SPEED = (
    DROP << bit for bit in range(1, 10)
)
READINGS = {
    LEADER: GAPS[:2],
    FOLLOWER: GAPS[2:],
    PLATE: ["leader_plate"],
    DROP: ["lane_drop_distance"],
    _SIDES: [f"{side}_{gap}" for side in ("left", "right") for gap in GAPS],
    _CHANGES: ["can_change_left", "can_change_right"],
    _POSITION: ["lane_position", "lane_end_distance"],
    _DISTANCE: ["distance"],
    _POINT: ["x", "y"],
    _FACING: ["heading"],
    _LIGHT: ["light", "light_distance"],
    BACKLOG: ["backlog"],
    MEAN_SPEED: ["mean_speed"],
}
"""The signals that each bit asks for. The others are always written."""

_X, _Y, _HEADING, _DRIVEN = COLUMN["x"], COLUMN["y"], COLUMN["heading"], COLUMN["distance"]
_ALONG, _TO_END = COLUMN["lane_position"], COLUMN["lane_end_distance"]
_COLOUR, _TO_LIGHT = COLUMN["light"], COLUMN["light_distance"]
_CAN_LEFT, _CAN_RIGHT = COLUMN["can_change_left"], COLUMN["can_change_right"]
_THE_REST = _SIDES | _CHANGES | _POSITION | _DISTANCE | _POINT | _FACING | _LIGHT


@kernel()
def _next_light(sim: Sim, car: Car) -> tuple[float, int]:
    """Its distance and colour. Where a lane stops serving the route, the best lane's counts."""
    lane, step = sim.lanes[car.lane], car.step
    distance = lane.length - car.position
    while distance < sim.run.sight and step_after(sim, lane, step) != NONE:
        ahead = link_from(sim, lane, step)
        if ahead == NONE:
            choices = sim.steps[step].choices + lane.index
            ahead = sim.choices[choices + sim.choices[choices].offset].link
        if ahead == NONE:
            break
        link = sim.links[ahead]
        if link.light != NONE and not lane.internal:
            state = state_of(sim, link)
            return max(distance, 0.0), 2 if state == RED else int(state == YELLOW)
        lane, step = sim.lanes[link.lane], step_after(sim, lane, step)
        distance += lane.length
    return sim.run.sight, 0


@kernel()
def _report_changes(sim: Sim, lane: int, side: int) -> None:
    each = sim.occupancy[lane].first
    there = 0 <= sim.lanes[lane].index + side < sim.lanes[lane].count
    behind = sim.occupancy[lane + side].first if there else NONE
    while each != NONE:
        car = sim.cars[each]
        can = has_lane(sim, car, side)
        if can:
            behind = first_behind(sim, behind, car.position)
            found = blockers(sim, car, lane + side, behind, keenness_of(sim, car).assertive, False)
            can = not (found[2] or found[3])
        put(sim, car.row, _CAN_LEFT if side > 0 else _CAN_RIGHT, can)
        each = car.behind


@kernel(inline=False)
def _report_rest(sim: Sim, car: Car, wanted: int) -> None:
    if wanted & _POSITION:
        put(sim, car.row, _ALONG, car.position)
        put(sim, car.row, _TO_END, max(0.0, sim.lanes[car.lane].length - car.position))
    if wanted & _DISTANCE:
        put(sim, car.row, _DRIVEN, car.distance)
    if wanted & _POINT:
        x, y = point_on(sim, car.lane, car.position)
        put(sim, car.row, _X, x)
        put(sim, car.row, _Y, y)
    if wanted & _FACING:
        _, _, east, north = pose_of(sim, car)
        put(sim, car.row, _HEADING, math.atan2(north, east))
    if wanted & _LIGHT:
        distance, colour = _next_light(sim, car)
        put(sim, car.row, _TO_LIGHT, distance)
        put(sim, car.row, _COLOUR, colour)
    for side in range(-1, 2, 2):
        if wanted & _SIDES and car.ahead == NONE:
            report_side(sim, car.lane, side, sim.run.sight)
        if wanted & _CHANGES and car.ahead == NONE:
            _report_changes(sim, car.lane, side)


@kernel(inline=False)
def report_vehicles(sim: Sim, wanted: int) -> None:
    total, count, sight = 0.0, 0, sim.run.sight
    for slot in range(sim.layout.slots):
        car = sim.cars[slot]
        if car.state == DRIVING:
            total, count = total + car.speed, count + 1
            report_own_lane(sim, car, sight, wanted)
            if wanted & _THE_REST:
                _report_rest(sim, car, wanted)
    sim.run.mean_speed = total / max(count, 1)
