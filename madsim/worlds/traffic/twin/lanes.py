"""Which vehicles are on each lane, in order, and where a vehicle's route takes it next."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.neighbours import ahead_of
from madsim.worlds.traffic.records import NONE, put, step_after
from madsim.worlds.traffic.twin.records import MARGIN, Choice, Lane, Link
from madsim.worlds.traffic.twin.state import Car, Sim

_LANE, _LANE_COUNT, _LIMIT = COLUMN["lane"], COLUMN["lane_count"], COLUMN["speed_limit"]
_HAS_LEFT, _HAS_RIGHT, _TURN = COLUMN["has_left_lane"], COLUMN["has_right_lane"], COLUMN["turn"]


@kernel()
def flag(sim: Sim, car: Car, column: int, value: float) -> None:
    """Write an event, which the next tick clears."""
    put(sim, car.row, column, value)
    car.flagged = True


@kernel()
def state_of(sim: Sim, link: Link) -> int:
    if link.light == NONE:
        return link.state
    return sim.letters[sim.lights[link.light].letters + link.signal]


@kernel()
def limit_for(sim: Sim, car: Car, lane: Lane) -> float:
    kind = sim.types[car.type]
    return min(kind.top_speed, min(kind.desired_speed, lane.limit) * car.factor)


@kernel()
def footprint(sim: Sim, car: Car) -> float:
    """The length of lane that it takes in a queue."""
    return car.length + sim.types[car.type].min_gap


@kernel()
def may_use(sim: Sim, car: Car, lane: int) -> bool:
    return not sim.lanes[lane].banned & sim.types[car.type].class_bit


@kernel()
def has_lane(sim: Sim, car: Car, side: int) -> bool:
    """Whether there is one for it on that `side`: 1 is left, and −1 right."""
    lane = sim.lanes[car.lane]
    return 0 <= lane.index + side < lane.count and may_use(sim, car, car.lane + side)


@kernel()
def may_change(sim: Sim, car: Car, side: int) -> bool:
    lane = sim.lanes[car.lane]
    barred = lane.barred_left if side > 0 else lane.barred_right
    return has_lane(sim, car, side) and not barred & sim.types[car.type].class_bit


@kernel()
def choice_of(sim: Sim, lane: Lane, step: int) -> Choice:
    """Inside a junction, that of the lane on which this one comes out."""
    if lane.internal:
        lane = sim.lanes[sim.links[lane.links].target]
    return sim.choices[sim.steps[step].choices + lane.index]


@kernel()
def link_from(sim: Sim, lane: Lane, step: int) -> int:
    """By which a route goes on. NONE where it ends, and where this lane does not serve it."""
    return lane.links if lane.internal else choice_of(sim, lane, step).link


@kernel()
def tail_on(sim: Sim, lane: int) -> tuple[int, float]:
    """The vehicle that has driven off a lane but for its tail, and the position of that tail."""
    occupancy = sim.occupancy[lane]
    if occupancy.leaver != NONE:
        car = sim.cars[occupancy.leaver]
        overhang = car.length - (car.distance - occupancy.left_at)
        if overhang > 0 and car.trail == occupancy.trail:
            return occupancy.leaver, sim.lanes[lane].length - overhang
        occupancy.leaver = NONE
    return NONE, math.inf


@kernel()
def rearmost(sim: Sim, lane: int) -> tuple[int, float]:
    """The last vehicle with any part on a lane, and the position of its tail."""
    last = sim.occupancy[lane].last
    if last == NONE:
        return tail_on(sim, lane)
    return last, sim.cars[last].position - sim.cars[last].length


@kernel()
def next_on(sim: Sim, lane: int, after: int) -> tuple[int, float]:
    """Goes through those with any part on a lane, from the front. Start with `after` as NONE."""
    if after == NONE:
        leaver, tail = tail_on(sim, lane)
        if leaver != NONE and sim.cars[leaver].lane != lane:
            return leaver, tail
    on_it = after != NONE and sim.cars[after].lane == lane
    each = sim.cars[after].behind if on_it else sim.occupancy[lane].first
    return each, sim.cars[each].position - sim.cars[each].length if each != NONE else math.inf


@kernel()
def unlink(sim: Sim, car: Car) -> None:
    occupancy = sim.occupancy[car.lane]
    _join(sim, car.lane, car.ahead, car.behind)
    occupancy.load = occupancy.load - footprint(sim, car) if occupancy.last != NONE else 0.0


@kernel()
def _join(sim: Sim, lane: int, ahead: int, behind: int) -> None:
    if ahead == NONE:
        sim.occupancy[lane].first = behind
    else:
        sim.cars[ahead].behind = behind
    if behind == NONE:
        sim.occupancy[lane].last = ahead
    else:
        sim.cars[behind].ahead = ahead


@kernel(inline=False)
def mean_speed_on(sim: Sim, lane: int) -> float:
    """The speed limit, if it is empty."""
    total, count, each = 0.0, 0, sim.occupancy[lane].last
    while each != NONE:
        total, count, each = total + sim.cars[each].speed, count + 1, sim.cars[each].ahead
    return total / count if count else sim.lanes[lane].limit


@kernel()
def rear_sight(sim: Sim, lane: int) -> float:
    """How far back a vehicle could be that would have to brake for one that appears on a lane."""
    speed = 1.3 * sim.lanes[lane].limit
    return 20 + speed + speed * speed / 6


@kernel()
def behind_position(sim: Sim, lane: int, position: float) -> int:
    """The foremost vehicle of a lane that is short of `position`."""
    behind, each = NONE, sim.occupancy[lane].last
    while each != NONE and sim.cars[each].position < position:
        behind, each = each, sim.cars[each].ahead
    return behind


@kernel()
def link_in(sim: Sim, car: Car, behind: int) -> None:
    """Put a vehicle into its lane's order, just ahead of the vehicle `behind`."""
    _join(sim, car.lane, ahead_of(sim, car.lane, behind), car.index)
    _join(sim, car.lane, car.index, behind)
    sim.occupancy[car.lane].load += footprint(sim, car)


@kernel()
def aim(sim: Sim, car: Car, number: int) -> None:
    """Give a vehicle a lane, and all that follows from it, without yet putting it there."""
    lane = sim.lanes[number]
    car.lane, car.link, car.limit = (
        number,
        link_from(sim, lane, car.step),
        limit_for(sim, car, lane),
    )
    car.offset = choice_of(sim, lane, car.step).offset
    arrives = step_after(sim, lane, car.step) == NONE
    car.lane_end = min(car.arrival, lane.length) - MARGIN if arrives else lane.length


@kernel(inline=False)
def enter(sim: Sim, car: Car, number: int, behind: int) -> None:
    """Put a vehicle on a lane, and write the signals that change only then."""
    aim(sim, car, number)
    link_in(sim, car, behind)
    lane, turn = sim.lanes[number], sim.steps[car.step].turn
    put(sim, car.row, _LANE, lane.index)
    put(sim, car.row, _LANE_COUNT, lane.count)
    put(sim, car.row, _LIMIT, lane.limit)
    put(sim, car.row, _HAS_LEFT, has_lane(sim, car, 1))
    put(sim, car.row, _HAS_RIGHT, has_lane(sim, car, -1))
    for way in range(0 if lane.internal or turn == NONE else 3):
        put(sim, car.row, _TURN + way, way == turn)


@kernel()
def cut_trail(sim: Sim, car: Car) -> None:
    """Its tail is no longer on the lanes that it has driven off."""
    sim.run.trails += 1
    car.trail = sim.run.trails


@kernel(inline=False)
def leader_beyond(sim: Sim, car: Car, number: int, reach: float) -> tuple[int, float]:
    """The next vehicle on its route past the end of a lane of its edge, and the gap to it.

    The gap is from bumper to bumper. No lane that begins more than `reach` ahead is searched.
    """
    (leader, tail), start, step = tail_on(sim, number), -car.position, car.step
    while leader == NONE:
        lane = sim.lanes[number]
        link, start = link_from(sim, lane, step), start + lane.length
        if link == NONE or start > reach:
            return NONE, math.inf
        number, step = sim.links[link].lane, step_after(sim, lane, step)
        leader, tail = rearmost(sim, number)
    return (NONE, math.inf) if leader == car.index else (leader, start + tail)
