"""Counts the vehicles that are due, and lets each depart once there is room for it."""

import math

from madsim.arrays import kernel
from madsim.randomness import fraction, gaussian, mix
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.twin.entering import finds_gap, fits, speed_for_road
from madsim.worlds.traffic.twin.following import gap_needed
from madsim.worlds.traffic.twin.lanes import (
    aim,
    behind_position,
    enter,
    limit_for,
    may_use,
    mean_speed_on,
    rearmost,
)
from madsim.worlds.traffic.twin.records import (
    ALLOWED,
    AVERAGE,
    BASE,
    BERNOULLI,
    BEST,
    DESIRED,
    EVEN,
    FIRST,
    FREE,
    GIVEN,
    LAST,
    LIMIT,
    MARGIN,
    NEVER,
    PROBABLE,
    RANDOM,
    RANDOM_FREE,
    Flow,
    Type,
    Variant,
)
from madsim.worlds.traffic.twin.roster import group_of, register, vacant_slot, vehicle_key
from madsim.worlds.traffic.twin.state import Car, Queue, Sim

_SPACING, _VARIANT, _FACTOR, _ARRIVAL, _LANE, _POSITION, _SPEED = range(2, 9)
_WAITS, _DEPARTED, _DROPPED = range(3)
_FAR_ENOUGH = 3000.0
"""A lane that serves a route for so many metres is as good as any."""
_TRIES = 10
_DAY = 86_400_000
"""How long a flow lasts if neither it nor the simulation has an end."""


@kernel(inline=False)
def _due_after(sim: Sim, flow: Flow, number: int, time: int) -> int:
    """When a flow's vehicle is due, given the `time` of the one before or the flow's beginning."""
    end = flow.end
    if end == NEVER:
        end = flow.begin + _DAY if sim.run.flows_end == NONE else sim.run.flows_end
    if flow.spacing == EVEN:
        spread = (end - flow.begin) // max(flow.count, 1)
        time = flow.begin + number * (spread if math.isnan(flow.period) else int(flow.period))
    else:
        wait = -math.log(1 - fraction(vehicle_key(sim, flow, number), _SPACING))
        if flow.spacing == BERNOULLI:
            chance = min(sim.run.tick_time / flow.period, 1 - 1e-12)
            time += (int(wait / -math.log(1 - chance)) + (number > 0)) * sim.run.tick_time
        else:
            time += int(wait * flow.period + 0.5)
    return time if number < flow.count and (time < end or flow.count < NEVER) else NEVER


@kernel()
def _variant_of(sim: Sim, flow: Flow, number: int) -> Variant:
    index, draw = flow.variants, fraction(vehicle_key(sim, flow, number), _VARIANT)
    while draw >= sim.variants[index].upto:
        index += 1
    return sim.variants[index]


@kernel(inline=False)
def _speed_factor(kind: Type, key: int) -> float:
    for attempt in range(100 if kind.factor_deviation else 0):
        factor = kind.factor + kind.factor_deviation * gaussian(mix(key, attempt))
        if kind.least_factor <= factor <= kind.most_factor:
            return factor
    return min(max(kind.factor, kind.least_factor), kind.most_factor)


@kernel()
def _lane_for(sim: Sim, car: Car, flow: Flow, key: int) -> int:
    step, rule = sim.steps[car.step], flow.lane_rule
    if rule == GIVEN:
        return step.lane + flow.lane
    lanes, furthest = range(sim.lanes[step.lane].count), 0.0
    for index in lanes:
        furthest = max(furthest, min(sim.choices[step.choices + index].reach, _FAR_ENOUGH))
    best, best_score, fastest = NONE, -math.inf, 0.0
    for index in lanes:
        number, choice = step.lane + index, sim.choices[step.choices + index]
        if not may_use(sim, car, number) or (rule >= BEST and choice.reach < furthest):
            continue
        if rule == ALLOWED and choice.link == NONE and step.next != NONE:
            continue
        lane, last = sim.lanes[number], sim.occupancy[number].last
        score = lane.length if last == NONE else sim.cars[last].position
        if rule in (FIRST, RANDOM):
            score = -index if rule == FIRST else fraction(mix(key, _LANE), index)
        # The probable lane is never to the left of a driver who wants to go faster.
        if score > best_score and (rule != PROBABLE or limit_for(sim, car, lane) >= fastest):
            best, best_score = number, score
        fastest = fastest if last == NONE else max(fastest, sim.cars[last].limit)
    return best


@kernel()
def _speed_for(sim: Sim, car: Car, flow: Flow, key: int) -> tuple[float, bool]:
    """The speed that it departs with, and whether a lower one will do behind a leader."""
    rule, (last, _) = flow.speed_rule, rearmost(sim, car.lane)
    if rule == GIVEN:
        return flow.speed, False
    if rule == RANDOM:
        return car.limit * fraction(key, _SPEED), True
    if rule == AVERAGE:
        return min(car.limit, mean_speed_on(sim, car.lane)), last == NONE
    if rule == LAST and last != NONE:
        return min(car.limit, sim.cars[last].speed), False
    if rule == LIMIT:
        return min(sim.lanes[car.lane].limit, sim.types[car.type].top_speed), False
    return car.limit, rule != DESIRED


@kernel()
def _place(sim: Sim, car: Car, flow: Flow, key: int) -> int:
    """Find its position and speed on its lane."""
    length, rule = sim.lanes[car.lane].length, flow.position_rule
    wanted, may_slow = _speed_for(sim, car, flow, key)
    for attempt in range(_TRIES if rule == RANDOM_FREE else int(rule != FREE)):
        car.speed, car.position = wanted, length * fraction(mix(key, _POSITION), attempt)
        if rule in (GIVEN, BASE):
            given = flow.position if rule == GIVEN else car.length + MARGIN
            car.position = min(given, length) if given >= 0 else max(0.0, length + given)
        elif rule == LAST:
            (last, tail), car.position = rearmost(sim, car.lane), length
            if last != NONE:
                room = gap_needed(sim, car, sim.cars[last]) + sim.types[car.type].min_gap + MARGIN
                car.position = min(length, tail - room)
        if flow.placed:
            return _DEPARTED
        if car.position >= 0:
            car.speed = speed_for_road(sim, car, car.lane)
            if car.speed < wanted and flow.speed_rule == GIVEN:
                # SUMO lets it wait for a green light, but gives up where waiting cannot help.
                return (
                    _WAITS if car.link != NONE and sim.links[car.link].light != NONE else _DROPPED
                )
            if fits(sim, car, may_slow):
                return _DEPARTED
    car.speed = wanted
    return _DEPARTED if rule in (FREE, RANDOM_FREE) and finds_gap(sim, car, 0.0) else _WAITS


@kernel(inline=False)
def _depart(sim: Sim, flow: Flow, number: int, attempt: int) -> int:
    run, variant, key = sim.run, _variant_of(sim, flow, number), vehicle_key(sim, flow, number)
    group = group_of(sim, flow, number, variant.type)
    slot = vacant_slot(sim, group)
    if slot == NONE:
        run.lacking = group
        return _WAITS
    sim.cars[slot] = sim.new_car
    car, kind = sim.cars[slot], sim.types[variant.type]
    car.index, car.row, car.group = slot, slot * sim.layout.copies + run.copy, group
    car.type, car.step, car.length, car.contact = (
        variant.type,
        variant.step,
        kind.length,
        kind.contact,
    )
    drawn = math.isnan(flow.factor)
    car.factor = _speed_factor(kind, mix(key, _FACTOR)) if drawn else flow.factor
    car.arrival = flow.arrival if flow.arrival >= 0 else variant.last_length + flow.arrival
    if math.isnan(flow.arrival):
        car.arrival = variant.last_length * fraction(key, _ARRIVAL)

    key = mix(mix(key, run.tick), attempt)  # lanes and places are drawn anew at each try
    lane = _lane_for(sim, car, flow, key)
    if sim.occupancy[lane].refused == run.tick:
        return _WAITS
    if flow.speed_rule == GIVEN and flow.speed > limit_for(sim, car, sim.lanes[lane]) + 0.01:
        least = flow.speed / min(sim.lanes[lane].limit, kind.desired_speed)
        car.factor = max(least, _speed_factor(kind, mix(key, _FACTOR)))
    aim(sim, car, lane)
    outcome = _place(sim, car, flow, key)
    if outcome == _DEPARTED:
        register(sim, car)
        enter(sim, car, lane, behind_position(sim, lane, car.position))
    else:
        sim.occupancy[lane].refused = run.tick
        run.dropped |= outcome == _DROPPED
    return outcome


@kernel()
def _count_due(sim: Sim) -> int:
    """Begin the flows whose time has come, and list the queues that wait. Returns their number."""
    run = sim.run
    while run.next_flow < run.flow_count and sim.flows[run.next_flow].begin <= run.time:
        queue, flow = sim.queues[run.queue_count], sim.flows[run.next_flow]
        queue.flow, queue.due, queue.next_due = run.next_flow, 0, flow.begin
        queue.next_due = _due_after(sim, flow, queue.due, flow.begin)
        while queue.next_due < run.time - run.tick * run.tick_time:  # before the simulation began
            queue.due += 1
            queue.next_due = _due_after(sim, flow, queue.due, queue.next_due)
        queue.sent, queue.next_sent = queue.due, queue.next_due
        run.next_flow += 1
        run.queue_count += 1
    kept = waiting = run.backlog = 0
    run.next_due = sim.flows[run.next_flow].begin if run.next_flow < run.flow_count else NEVER
    for index in range(run.queue_count):
        queue = sim.queues[index]
        if queue.sent == queue.due:
            queue.next_sent = queue.next_due
        while queue.next_due <= run.time:
            queue.due += 1
            queue.next_due = _due_after(sim, sim.flows[queue.flow], queue.due, queue.next_due)
        run.next_due = min(run.next_due, queue.next_due)
        run.backlog += queue.due - queue.sent
        if queue.sent < queue.due or queue.next_due < NEVER:
            sim.queues[kept] = queue
            if queue.sent < queue.due:
                at = waiting
                while at and sim.queues[sim.queues[at - 1].turn].next_sent > queue.next_sent:
                    sim.queues[at].turn = sim.queues[at - 1].turn
                    at -= 1
                sim.queues[at].turn = kept
                waiting += 1
            kept += 1
    run.queue_count = kept
    return waiting


@kernel()
def _send(sim: Sim, queue: Queue) -> None:
    """Where a flow's lanes are drawn, each waiting vehicle may find another lane free."""
    flow, failures = sim.flows[queue.flow], 0
    tries = _TRIES if flow.lane_rule == RANDOM else 1
    while failures < min(queue.due - queue.sent, tries) and sim.run.lacking == NONE:
        if _depart(sim, flow, queue.sent, failures) == _WAITS:
            failures += 1
        else:
            queue.sent += 1
            queue.next_sent = _due_after(sim, flow, queue.sent, queue.next_sent)
            sim.run.backlog -= 1


@kernel(inline=False)
def admit(sim: Sim) -> None:
    """It stops at a vehicle whose group has no slot left, and sets `lacking`."""
    for turn in range(_count_due(sim)):
        _send(sim, sim.queues[sim.queues[turn].turn])


@kernel()
def count_waiting(sim: Sim) -> None:
    """Add the vehicles that wait to depart to the `waiting` of the groups that would take them."""
    for index in range(sim.run.queue_count):
        queue = sim.queues[index]
        flow = sim.flows[queue.flow]
        for number in range(queue.sent, queue.due):
            kind = _variant_of(sim, flow, number).type
            sim.groups[group_of(sim, flow, number, kind)].waiting += 1
