"""Changes of lane. The vehicles of an edge take their turns from the front to the back."""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.neighbours import ahead_of, follower_before
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.twin.collisions import check_lane
from madsim.worlds.traffic.twin.cooperation import let_in, make_room
from madsim.worlds.traffic.twin.entering import speed_for_road
from madsim.worlds.traffic.twin.following import changing_gap, gap_needed, stopping_distance
from madsim.worlds.traffic.twin.lanes import (
    cut_trail,
    enter,
    flag,
    footprint,
    leader_beyond,
    may_change,
    next_on,
    rear_sight,
    unlink,
)
from madsim.worlds.traffic.twin.motives import (
    FOR_FLOW,
    FOR_ITSELF,
    FOR_ROUTE,
    NO_WISH,
    STAY,
    TO_HELP,
    URGENT,
    Keenness,
    Neighbour,
    gain_toward,
    keenness_of,
    note_weighing,
    offset_of,
    own_wish,
    passes_only_left,
    routes_wish,
    stay_behind,
    would_help,
)
from madsim.worlds.traffic.twin.records import MERGING, ROUTE_CHANGES, SAFE_CHANGES, SLACK
from madsim.worlds.traffic.twin.roundabouts import inner_lanes_worth
from madsim.worlds.traffic.twin.state import Car, Sim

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


@kernel()
def _is_too_close(
    sim: Sim, follower: Car, leader: Car, gap: float, assertive: float, changing: bool
) -> bool:
    braking = sim.types[leader.type].deceleration
    secure = gap_needed(sim, follower, leader)
    if gap * assertive >= secure:
        return False
    lesser = changing_gap(sim, follower, follower.speed, leader.speed, braking)
    return not (changing and lesser < secure and gap >= lesser)


@kernel(inline=False)
def blockers(
    sim: Sim, car: Car, lane: int, follower: int, assertive: float, changing: bool
) -> tuple[Neighbour, Neighbour, bool, bool]:
    """Its leader and follower on a lane beside it, and whether each is too close for a change.

    `follower` is the next vehicle behind it on that lane itself, if there is one. Unless it is
    `changing` now, it cannot count on anybody's being on the brakes.
    """
    leader = _leader_on(sim, car, lane, ahead_of(sim, lane, follower))
    by_leader = by_follower = False
    if leader.car != NONE:
        by_leader = _is_too_close(sim, car, sim.cars[leader.car], leader.gap, assertive, changing)
    if follower == NONE:
        follower, gap = follower_before(sim, car, lane, rear_sight(sim, lane), True)
    else:
        gap = car.position - car.length - sim.cars[follower].position
    if follower != NONE:
        gap -= sim.types[sim.cars[follower].type].min_gap
        by_follower = _is_too_close(sim, sim.cars[follower], car, gap, assertive, changing)
    return leader, Neighbour(follower, gap), by_leader, by_follower


@kernel(inline=False)
def _is_unsafe_ahead(sim: Sim, car: Car, number: int) -> bool:
    """Whether a change to this lane would make it, or a vehicle on a junction, brake hard."""
    lane = sim.lanes[number]
    for k in range(lane.conflicts, lane.conflicts_end):
        conflict = sim.conflicts[k]
        if conflict.kind <= MERGING and next_on(sim, conflict.lane, NONE)[0] != NONE:
            return True
    there = speed_for_road(sim, car, number)
    return there < car.speed and there < speed_for_road(sim, car, car.lane) - SLACK


@kernel()
def _wish(sim: Sim, car: Car, side: int, keen: Keenness, only_for_route: bool) -> int:
    wish, offset, bonus = NO_WISH, car.offset, 0.0
    if sim.run.wide_roundabouts:
        best = car.lane + (offset if offset or offset_of(sim, car, side) else side)
        bonus = keen.cooperative * inner_lanes_worth(sim, car, car.lane + max(side, 0), best)
    if offset or offset_of(sim, car, side):
        wish = routes_wish(sim, car, side, keen, bonus)
    if wish == URGENT or (only_for_route and offset * side <= 0):
        return wish
    lane = car.lane + side
    beside = _leader_on(sim, car, lane, ahead_of(sim, lane, sim.turns[lane].next))
    most, held_back = math.inf, False
    if side > 0 and beside.car != NONE and passes_only_left(sim, car):
        most, held_back = stay_behind(sim, car, beside, keen)
    if wish == STAY:
        return STAY
    if bonus and not only_for_route:
        return FOR_FLOW if side > 0 else NO_WISH
    if car.in_the_way == side and not only_for_route and would_help(sim, car, side, keen):
        return TO_HELP
    if not keen.seconds:
        return NO_WISH
    own = _leader_on(sim, car, car.lane, car.ahead)
    wish = own_wish(sim, car, side, own, beside, keen, most, held_back)
    if only_for_route and wish == FOR_ITSELF:
        return FOR_ROUTE if gain_toward(car, side) > 0 else NO_WISH
    return wish


@kernel(inline=False)
def _change(sim: Sim, car: Car, side: int) -> None:
    unlink(sim, car)
    cut_trail(sim, car)
    lane = car.lane + side
    car.position = min(car.position, sim.lanes[lane].length)
    enter(sim, car, lane, sim.turns[lane].next)
    car.left_gain = car.right_gain = car.keep_right = car.recent_speed = car.reserved = 0.0
    car.advice, car.urge, car.wish, car.weighed = math.inf, 0, 0, sim.run.tick
    flag(sim, car, _CHANGE, side)
    for each in car.ahead, car.index, car.behind:  # the one ahead may be inside a longer one
        if each != NONE:
            check_lane(sim, sim.cars[each])


@kernel()
def _take_turn(sim: Sim, car: Car, request: float) -> int:
    """Returns the side to which it has changed. A `request` of NaN leaves that to its driver."""
    commanded, keen = not math.isnan(request), keenness_of(sim, car)
    car.wish, urge, minds_route, is_blocked = 0, 0, False, False
    let_in(sim, car)
    for side in range(-1, 2, 2):
        if not may_change(sim, car, side):
            continue
        wish = NO_WISH
        if not commanded or car.assists & ROUTE_CHANGES:
            wish = _wish(sim, car, side, keen, commanded)
        minds_route |= wish in (STAY, URGENT, FOR_ROUTE)
        requested = request == side and wish != STAY
        if wish <= STAY and not requested:
            continue
        lane = car.lane + side
        leader, follower, by_leader, by_follower = blockers(
            sim, car, lane, sim.turns[lane].next, keen.assertive, True
        )
        forced = requested and wish == NO_WISH and not car.assists & SAFE_CHANGES
        if forced or not (by_leader or by_follower or _is_unsafe_ahead(sim, car, lane)):
            _change(sim, car, side)
            return side
        is_blocked = True
        if wish in (URGENT, FOR_ROUTE):
            car.wish = side
        elif wish in (TO_HELP, FOR_FLOW):
            urge = -1 if by_leader else 1
        if wish == URGENT:
            make_room(sim, car, side, leader, follower, by_leader, by_follower)
        if wish in (URGENT, TO_HELP):
            target = sim.turns[lane]
            target.last_blocked = car.index
            target.first_blocked = (
                car.index if target.first_blocked == NONE else target.first_blocked
            )
    note_weighing(sim, car, keen, is_blocked)
    if is_blocked:
        car.urge = 1 if minds_route else urge or car.urge
    return 0


@kernel()
def _foremost(sim: Sim, lanes: range) -> int:
    """Of those that have not yet had their turns."""
    foremost, position = NONE, -math.inf
    for lane in lanes:
        turns = sim.turns[lane]
        each, further = turns.next, turns.position > position
        foremost, position = each if further else foremost, max(position, turns.position)
    return foremost


@kernel()
def _give_turn(sim: Sim, lane: int, each: int) -> None:
    sim.turns[lane].next = each
    sim.turns[lane].position = -math.inf if each == NONE else sim.cars[each].position


@kernel(inline=False)
def change_lanes(sim: Sim) -> None:
    memory = 0.1 * sim.run.dt  # a driver forgets a higher speed by a tenth in each second
    for k in range(sim.run.wide_count):
        lanes = range(sim.wide[k], sim.wide[k] + sim.lanes[sim.wide[k]].count)
        for lane in lanes:
            _give_turn(sim, lane, sim.occupancy[lane].first)
            turns = sim.turns[lane]
            turns.passed, turns.first_blocked, turns.last_blocked = 0.0, NONE, NONE
        each = _foremost(sim, lanes)
        while each != NONE:
            car = sim.cars[each]
            _give_turn(sim, car.lane, car.behind)
            car.recent_speed = max(
                car.speed, car.recent_speed + memory * (car.speed - car.recent_speed)
            )
            request = car.request
            # A driver whose speed is commanded has nothing to decide between its weighings.
            decides = not car.commanded or car.in_the_way or sim.run.tick >= car.weighs_at
            if car.offset or (decides if math.isnan(request) else request != 0):
                side = _take_turn(sim, car, request)
                if not math.isnan(request) and (side or request):
                    flag(sim, car, _OVERRIDDEN, side != request)
            car.in_the_way = 0
            sim.turns[car.lane].passed += footprint(sim, car)
            each = _foremost(sim, lanes)
