"""Changes of lane. The vehicles of an edge take their turns from the front to the back."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.neighbours import ahead_of, follower_before
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.twin.collisions import check_lane
from madsim.worlds.traffic.twin.cooperation import make_room
from madsim.worlds.traffic.twin.following import gap_needed, stopping_distance
from madsim.worlds.traffic.twin.lanes import (
    cut_trail,
    enter,
    flag,
    footprint,
    leader_beyond,
    may_change,
    rear_sight,
    unlink,
)
from madsim.worlds.traffic.twin.motives import (
    FOR_ITSELF,
    FOR_ROUTE,
    NO_WISH,
    STAY,
    TO_HELP,
    URGENT,
    Keenness,
    Neighbour,
    keenness_of,
    offset_of,
    own_wish,
    passes_only_left,
    routes_wish,
    stay_behind,
    would_help,
)
from madsim.worlds.traffic.twin.records import ROUTE_CHANGES, SAFE_CHANGES, Car, Sim

_CHANGE, _OVERRIDDEN = COLUMN["lane_change"], COLUMN["lane_overridden"]


@kernel()
def _leader_on(sim: Sim, car: Car, lane: int, leader: int) -> Neighbour:
    """`leader` is the next vehicle on that lane itself, if there is one."""
    kind = sim.types[car.type]
    if leader == NONE:
        reach = stopping_distance(sim, kind, car.speed) + kind.min_gap
        leader, gap = leader_beyond(sim, car, lane, reach)
    else:
        gap = sim.cars[leader].position - sim.cars[leader].length - car.position
    return Neighbour(leader, gap - kind.min_gap)


@kernel(inline=False)
def blockers(
    sim: Sim, car: Car, lane: int, follower: int, assertive: float
) -> tuple[Neighbour, Neighbour, bool, bool]:
    """Its leader and follower on a lane beside it, and whether each is too close for a change.

    `follower` is the next vehicle behind it on that lane itself, if there is one.
    """
    leader = _leader_on(sim, car, lane, ahead_of(sim, lane, follower))
    by_leader = by_follower = False
    if leader.index != NONE:
        by_leader = leader.gap * assertive < gap_needed(sim, car, sim.cars[leader.index])
    if follower == NONE:
        follower, gap = follower_before(sim, car, lane, rear_sight(sim, lane), True)
    else:
        gap = car.position - car.length - sim.cars[follower].position
    if follower != NONE:
        gap -= sim.types[sim.cars[follower].type].min_gap
        by_follower = gap * assertive < gap_needed(sim, sim.cars[follower], car)
    return leader, Neighbour(follower, gap), by_leader, by_follower


@kernel()
def _wish(sim: Sim, car: Car, side: int, keen: Keenness, only_for_route: bool) -> int:
    wish = NO_WISH
    if offset_of(sim, car, 0) or offset_of(sim, car, side):
        wish = routes_wish(sim, car, side, keen)
    if wish == URGENT or (only_for_route and offset_of(sim, car, 0) * side <= 0):
        return wish
    lane = car.lane + side
    beside = _leader_on(sim, car, lane, ahead_of(sim, lane, sim.occupancy[lane].cursor))
    most, held_back = math.inf, False
    if side > 0 and beside.index != NONE and passes_only_left(sim, car):
        most, held_back = stay_behind(sim, car, beside, keen)
    if wish == STAY:
        return STAY
    if car.in_the_way == side and not only_for_route and would_help(sim, car, side, keen):
        return TO_HELP
    own = _leader_on(sim, car, car.lane, car.ahead)
    wish = own_wish(sim, car, side, own, beside, keen, most, held_back)
    if only_for_route and wish == FOR_ITSELF:
        return FOR_ROUTE if car.gain * side > 0 else NO_WISH
    return wish


@kernel(inline=False)
def _change(sim: Sim, car: Car, side: int) -> None:
    unlink(sim, car)
    cut_trail(sim, car)
    lane = car.lane + side
    car.position = min(car.position, sim.lanes[lane].length)
    enter(sim, car, lane, sim.occupancy[lane].cursor)
    car.gain = car.keep_right = car.recent_speed = car.reserved = 0.0
    car.advice, car.urge, car.wish = math.inf, 0, 0
    flag(sim, car, _CHANGE, side)
    check_lane(sim, car)
    if car.behind != NONE:
        check_lane(sim, sim.cars[car.behind])


@kernel()
def _take_turn(sim: Sim, car: Car, request: float) -> int:
    """Returns the side to which it has changed. A `request` of NaN leaves that to its driver."""
    commanded, keen = not math.isnan(request), keenness_of(sim, car)
    if not car.wish:
        car.reserved = 0.0
    car.wish = 0
    for side in range(-1, 2, 2):
        if not may_change(sim, car, side):
            continue
        wish = NO_WISH
        if not commanded or car.assists & ROUTE_CHANGES:
            wish = _wish(sim, car, side, keen, commanded)
        requested = request == side and wish != STAY
        if wish <= STAY and not requested:
            continue
        lane = car.lane + side
        leader, follower, by_leader, by_follower = blockers(
            sim, car, lane, sim.occupancy[lane].cursor, keen.assertive
        )
        forced = requested and wish == NO_WISH and not car.assists & SAFE_CHANGES
        if forced or not (by_leader or by_follower):
            _change(sim, car, side)
            return side
        if wish in (URGENT, FOR_ROUTE):
            car.wish, car.urge = side, 1
        elif wish == TO_HELP:
            car.urge = -1 if by_leader else 1
        if wish == URGENT:
            make_room(sim, car, side, leader, follower, by_leader, by_follower)
    return 0


@kernel()
def _foremost(sim: Sim, lanes: range) -> int:
    """Of those that have not yet had their turns."""
    foremost, position = NONE, -math.inf
    for lane in lanes:
        each = sim.occupancy[lane].cursor
        if each != NONE and sim.cars[each].position > position:
            foremost, position = each, sim.cars[each].position
    return foremost


@kernel(inline=False)
def change_lanes(sim: Sim) -> None:
    memory = 0.1 * sim.run.dt  # a driver forgets a higher speed by a tenth in each second
    for k in range(sim.run.wide_count):
        lanes = range(sim.wide[k], sim.wide[k] + sim.lanes[sim.wide[k]].count)
        for lane in lanes:
            sim.occupancy[lane].cursor, sim.occupancy[lane].passed = sim.occupancy[lane].first, 0.0
        each = _foremost(sim, lanes)
        while each != NONE:
            car = sim.cars[each]
            sim.occupancy[car.lane].cursor = car.behind
            car.recent_speed = max(
                car.speed, car.recent_speed + memory * (car.speed - car.recent_speed)
            )
            request = car.request
            if request or offset_of(sim, car, 0):
                side = _take_turn(sim, car, request)
                if not math.isnan(request) and (side or request):
                    flag(sim, car, _OVERRIDDEN, side != request)
            car.in_the_way = 0
            sim.occupancy[car.lane].passed += footprint(sim, car)
            each = _foremost(sim, lanes)
