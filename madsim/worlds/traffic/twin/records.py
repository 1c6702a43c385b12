"""The engine's records of a network and its demand, which no tick changes.

Lengths are in metres and speeds in m/s. Clock times are whole milliseconds, as in SUMO.
"""

import math

from madsim.worlds.traffic import records
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.tables import Record

NEVER = 2**60
STUCK_AFTER = 5.0
"""The seconds of standing after which other drivers no longer expect a vehicle to move."""
LENGTHS_AHEAD = 5
"""A driver looks at so many of its own lengths of the roads beyond a junction."""
MARGIN = 0.1
"""The metres by which SUMO keeps a vehicle short of a point that it must not pass."""
SLACK = 0.001
"""What it allows for rounding, in metres or m/s."""

# What a link tells a driver. A yellow light and all above it give right of way.
RED, STOP, ALL_STOP, EQUAL, MINOR, YELLOW, ZIPPER, MAJOR, GREEN = range(9)
CROSSING, MERGING, FORKING, PASSING, WAITING = range(5)
"""How two lanes meet. The last is for one on which vehicles with priority wait to turn."""
VACANT, RESTING, TELEPORTING, DRIVING = range(4)
"""A slot rests from when its vehicle leaves until the step loop lets it be used again."""
REMOVE, CONTINUE, TELEPORT, IGNORE = range(4)
SAFE_SPEED, RIGHT_OF_WAY, LIGHTS, ROUTE_CHANGES, SAFE_CHANGES = (1 << bit for bit in range(5))
ALL_ASSISTS = 0b11111
# The ways to choose a departure's lane, position and speed, and the times between departures.
GIVEN, RANDOM, FIRST, FREE, ALLOWED, BEST, PROBABLE = range(7)
BASE, LAST, RANDOM_FREE, MAXIMUM, AVERAGE, DESIRED, LIMIT = range(7, 14)
EVEN, POISSON, BERNOULLI = range(3)


class Lane(records.Lane):
    width: float
    entry: int = NONE
    """Inside a junction: the link by which vehicles enter that junction."""
    junction: int = NONE
    conflicts: int
    conflicts_end: int
    roundabout: bool
    barred_left: int
    barred_right: int
    """A bit for each class that may not change out of it to that side."""


class Link(records.Link):
    state: int = MAJOR
    """Where no light decides it."""
    light: int = NONE
    signal: int
    """Its place among that light's letters."""
    target: int
    """The first lane beyond the junction."""
    banned: int
    visibility: float
    """From how near a driver who must give way sees whether the way is clear."""
    waits_inside: bool
    """Its drivers give way only at a second line, inside the junction."""
    keeps_clear: bool
    """Nobody enters without room on the far side."""
    foes: int
    foes_end: int
    """In the table `foes`: the links to which it gives way."""


class Conflict(Record):
    """Where a lane inside a junction meets another."""

    lane: int
    kind: int
    start: float
    """Along the own lane."""
    size: float
    foe_start: float
    foe_size: float
    yields: bool
    is_yielded_to: bool


class Step(records.Step):
    lane: int
    """The edge's first."""
    choices: int
    """The first of its `Choice`s, of which there is one for each lane."""
    turn: int = NONE
    """At the edge's end: 0 left, 1 straight on, 2 right."""


class Choice(Record):
    """What one lane of an edge is worth to those on a route."""

    link: int = NONE
    reach: float
    """How far from its start the route can be followed without a change of lane."""
    offset: int
    """The changes, to the left, that lead to the lane that reaches furthest."""
    ends_network: bool
    """No road at all goes on from where it stops."""


class Manner(Record):
    """How keen a driver is on changing lanes. In the table `drivers`, NaN keeps the type's."""

    strategic: float = 1
    cooperative: float = 1
    speed_gain: float = 1
    keep_right: float = 1
    assertive: float = 1


class Type(Manner):
    length: float
    width: float
    min_gap: float
    top_speed: float
    desired_speed: float
    """The most that its drivers want on any road, before their speed factors."""
    acceleration: float
    deceleration: float
    emergency: float
    """The hardest that it can brake."""
    apparent: float
    """The deceleration that others expect of it."""
    headway: float
    sigma: float
    """How much Krauss's driver dawdles."""
    idm: bool
    substeps: int
    substep: float
    """IDM's steps in a tick, and the seconds of each."""
    closing: float
    """IDM's 1 / (2 √(acceleration × deceleration))."""
    impatience: float
    contact: float
    """The gap under which it has collided."""
    factor: float
    factor_deviation: float
    least_factor: float
    most_factor: float
    """Its drivers' speed factors are normal, and cut to these bounds."""
    class_bit: int
    engine: int
    rounded: bool
    """Its body lacks the corners of a box."""
    groups: int
    """A bit for each group that takes it."""


class Variant(Record):
    """A type and a route that a flow's vehicles may have."""

    type: int
    step: int
    last_length: float
    """Of the route's last edge."""
    upto: float
    """The chances of this and the flow's earlier variants, added up."""


class Flow(Record):
    """Vehicles that are due one after another. A single vehicle is a flow of one."""

    begin: int
    end: int = NEVER
    count: int = NEVER
    spacing: int = EVEN
    period: float
    """The mean milliseconds between two. NaN spreads `count` over the rest of the episode."""
    stream: int
    variants: int
    lane_rule: int
    lane: int
    position_rule: int
    position: float
    speed_rule: int
    speed: float
    arrival: float = math.inf
    """The position on the last edge at which its trips end. NaN draws it."""
    factor: float = math.nan
    """Its own speed factor, in place of the type's."""
    groups: int = -1
    """A bit for each group that takes its vehicles."""
    placed: bool
    """It stands ready as the episode begins, whoever is near."""


class Named(Record):
    """One vehicle of a flow, which a group has picked by its id."""

    stream: int
    number: int
    groups: int


class Phase(Record):
    duration: int
    next: int
    letters: int
    """Where its states begin in the table `letters`."""
    green: bool
    """Some links have green, and none has yellow."""
    heading: float = math.nan
    """Of a lane that has green."""


class Approach(Record):
    """A lane that ends at a light. Each phase has one for each such lane."""

    lane: int
    green: bool
