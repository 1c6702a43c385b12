"""The engine's records that ticks change, and `Sim`, which is all that a kernel knows of a copy."""

import math

from madsim.worlds.traffic import records
from madsim.worlds.traffic.records import NONE, Point, Visit
from madsim.worlds.traffic.tables import Code, Index, Record, Table, opener
from madsim.worlds.traffic.twin.records import (
    NEVER,
    VACANT,
    Approach,
    Choice,
    Conflict,
    Flow,
    Lane,
    Link,
    Manner,
    Named,
    Phase,
    Step,
    Type,
    Variant,
)


class Group(Record):
    """In the order in which groups are asked to take a vehicle."""

    count: int = NEVER
    share: float = math.nan
    assists: int
    number: int
    """Among the frame's groups."""
    free: int
    end: int
    """Its vacant slots lie between these, among the cars."""
    taken: int
    waiting: int


class Queue(Record):
    """A flow that has begun, and has vehicles left to send."""

    flow: int
    due: int
    sent: int
    """Counts of its vehicles so far."""
    next_due: int
    next_sent: int
    """The times at which the next of each is due."""
    turn: int
    """This column lists the queues that have vehicles waiting, the longest wait first."""


class Light(Record):
    phase: int
    letters: int
    began: int
    """The tick at which the phase did."""
    ends: int
    first_phase: int
    approaches: int
    approach_count: int
    serial: int = NONE
    """As an agent."""
    x: float
    y: float


class Occupancy(records.Occupancy):
    leaver: Index = NONE
    """The vehicle that last drove off its end, whose tail may still be on it."""
    trail: Index
    left_at: float
    """That vehicle's `trail` and `distance` then."""
    load: float
    """Its vehicles' lengths, with their least gaps."""
    measured: int = NONE
    room: float
    jammed: bool
    """As of the tick `measured`: the room behind its standing vehicles, and whether any stand."""
    refused: int = NONE
    """The last tick in which a vehicle could not depart on it."""


class Turns(Record):
    """How far the vehicles of one lane are with their turns at changing lanes."""

    next: Index
    position: float
    """The next vehicle to have its turn, and where it is."""
    passed: float
    """The load of those that have had theirs."""
    first_blocked: Index
    last_blocked: Index
    """Of those, the first and the last that must come into this lane and cannot."""


class Car(records.Car):
    """The fields come in the order of how often they are used, to share the cache's lines."""

    state: Code = VACANT
    assists: Code
    flagged: bool
    """The frame has an event of its, which the next tick clears."""
    commanded: bool
    held: bool
    was_held: bool
    """It has to wait at its next link, in this tick and in the last."""
    doomed: bool
    stuck: bool
    type: Index
    next_speed: float
    speed_change: float
    """In the last tick."""
    distance: float
    waiting: float
    """The seconds for which it has stood."""
    lane_end: float
    """The position past which it leaves its lane, or arrives."""
    contact: float
    reach: float
    """How far it means to drive on without stopping at a link."""
    request: float
    """The change of lane that it is asked for, or NaN."""

    limit: float
    """The fastest that its driver goes on this lane."""
    least_speed: float
    """Which it does not dawdle below, on its way across a minor link."""
    led_speed: float
    """The most that the vehicle ahead allows it."""
    advice: float = math.inf
    """A speed that helps its own or another's change of lane in the next tick."""
    reserved: float
    """The end of its lane, which it leaves to a vehicle that changes the other way."""
    factor: float
    link: Index = NONE
    """By which it leaves its lane."""
    index: Index
    trail: Index
    """Changes whenever it gets into a lane other than by driving on."""
    urge: Code
    """To drive a little faster (1) or slower (−1), for the same reason as `advice`."""
    in_the_way: Code
    """Of a vehicle that must change lanes: the side to which that one is going."""
    wish: Code
    """The side to which it must change for its route, and could not."""
    offset: Code
    """That of its lane's `Choice`."""

    weighed: int
    weighs_at: int
    """The ticks at which its driver last weighed its own wishes to change lanes, and next does."""
    left_gain: float
    right_gain: float
    """Its wishes to change lanes for speed, which add up over time."""
    keep_right: float
    recent_speed: float
    arrival: float
    group: int
    engine: int
    entered: int = NEVER
    claimed: int = NEVER
    committed: int = NEVER
    """The ticks at which it entered its junction; the same unless it is stuck there; and at which
    it passed its last line there."""
    crossed: int = NONE
    came_by: int
    """The tick in which it last passed a link, and the lane that it left then."""
    moves_on: int
    """The time at which a teleport takes it to its next edge."""
    hit: int
    hit_at: int = -NEVER
    hit_before: int
    hit_before_at: int = -NEVER
    """The plates of the last two vehicles that it ran into, and when they last touched."""


class Yield(Record):
    """A link at which a vehicle may have to give way in this tick."""

    car: int
    link: int
    distance: float
    wait_speed: float
    pass_speed: float
    can_brake: bool


class Run(Record):
    """One copy's settings and clock."""

    tick: int
    """SUMO's steps so far."""
    first_tick: int
    """That at which the world's own time is 0."""
    time: int
    seed: int
    key: int
    """Of this tick's draws."""
    dt: float
    tick_time: int
    ballistic: bool
    collisions: int
    junction_collisions: bool
    overtakes_right: bool
    wide_roundabouts: bool
    teleport_after: float
    impatient_after: float
    sight: float
    zipper_sight: float
    """The furthest that a driver is from a zipper when it starts to make room."""
    end: int
    """The time at which the world ends the episode, or NONE for when nobody is left to come."""
    flows_end: int
    wide_count: int
    flow_count: int
    light_count: int
    group_count: int
    named_count: int
    copy: int
    next_flow: int
    queue_count: int
    backlog: int
    dropped: bool
    next_due: int
    plates: int
    trails: int
    living: int
    lacking: int = NONE
    """The group that has no slot for a vehicle that could depart."""
    yield_count: int
    teleporting: int
    doomed: bool
    """Some cars are."""
    mean_speed: float


class Layout(records.Layout):
    """How the frame's tables lie in memory, which is the same for all copies."""

    copies: int
    slots: int
    columns: int
    first_light: int
    """The slot."""
    most_yields: int


class Sim(records.Roadway):
    """One copy. Copies with the same network or demand share those tables."""

    lanes: Table[Lane]
    links: Table[Link]
    incoming: Table[int]
    points: Table[Point]
    foes: Table[int]
    conflicts: Table[Conflict]
    wide: Table[int]
    """The first lane of each edge on which vehicles can change lanes."""
    phases: Table[Phase]
    letters: Table[int]
    approaches: Table[Approach]

    steps: Table[Step]
    choices: Table[Choice]
    types: Table[Type]
    variants: Table[Variant]
    flows: Table[Flow]
    """In the order in which they begin."""
    named: Table[Named]

    run: Run
    cars: Table[Car]
    """By slot, through all the frame's groups."""
    occupancy: Table[Occupancy]
    lights: Table[Light]
    groups: Table[Group]
    queues: Table[Queue]

    layout: Layout
    new_car: Car
    signals: Table[float]
    commands: Table[float]
    vacant: Table[float]
    asked_speeds: Table[float]
    asked_lanes: Table[float]
    new_speeds: Table[float]
    engines: Table[int]
    driver_of: Table[int]
    """These five are by the frame's row."""
    drivers: Table[Manner]
    turns: Table[Turns]
    """By lane."""
    yields: Table[Yield]
    leaving: Table[int]
    visits: Table[Visit]


open_sim = opener(Sim)
