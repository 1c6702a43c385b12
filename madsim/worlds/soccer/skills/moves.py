"""What one player can do, and the low-level action that does it.

Points and velocities are complex numbers, x + iy, in metres and metres a cycle.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Array, Floats, clipped, kernel
from madsim.worlds.soccer import rules as r

GOAL = complex(r.PITCH_LENGTH, 0)
_CYCLES = np.arange(60)
ROLLED = (1 - r.BALL_DECAY**_CYCLES) / (1 - r.BALL_DECAY)
"""How far the ball rolls in so many cycles, for each metre a cycle that it starts with."""
_REACHED = 0.8 + np.maximum(_CYCLES - 1.5, 0.5 * _CYCLES)
"""How far away a player reaches the ball in so many cycles. A start and a turn cost time."""

SIGNALS = "x", "y", "vx", "vy", "heading", "ball_x", "ball_y", "ball_vx", "ball_vy", "ball_distance"
"""What a `PlayerSignals` is made of."""

Order = tuple[int, complex, float]
"""A kind of action, its target and, for a kick, the ball's pace. A dash may begin with a turn."""


class PlayerSignals(NamedTuple):
    position: complex
    resting_place: complex
    """Where it would slide to, if it did nothing more."""
    facing: complex
    ball: complex
    ball_velocity: complex
    ball_distance: float


@kernel()
def player_at(signals: Any, row: int) -> PlayerSignals:
    """From `signals`, which has an array for each of `SIGNALS`."""
    position, heading = complex(signals[0][row], signals[1][row]), signals[4][row]
    slide = times(complex(signals[2][row], signals[3][row]), r.CYCLE_SECONDS / (1 - r.PLAYER_DECAY))
    return PlayerSignals(
        position,
        position + slide,
        complex(math.cos(heading), math.sin(heading)),
        complex(signals[5][row], signals[6][row]),
        times(complex(signals[7][row], signals[8][row]), r.CYCLE_SECONDS),
        signals[9][row],
    )


@kernel()
def point_of(players: Floats, row: int, j: int) -> complex:
    """The position of player j in the signal `teammates` or `opponents`."""
    return complex(players[row, 4 * j], players[row, 4 * j + 1])


# Numba's own product with a real number, and its `abs`, take several times as long as these.
@kernel()
def times(z: complex, factor: float) -> complex:
    return complex(z.real * factor, z.imag * factor)


@kernel()
def squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel()
def size(z: complex) -> float:
    return math.sqrt(squared(z))


@kernel()
def unit(z: complex) -> complex:
    return times(z, 1 / size(z)) if squared(z) > 0 else 1 + 0j


@kernel()
def meeting(me: PlayerSignals, start: complex) -> tuple[float, complex]:
    """In how many cycles, and where, a player who runs from `start` first reaches the ball."""
    last = len(ROLLED) - 1
    soonest = (size(me.ball - start) - _REACHED[0]) / (1 + size(me.ball_velocity))
    for cycle in range(int(clipped(soonest, 0.0, float(last))), last + 1):
        place = me.ball + times(me.ball_velocity, ROLLED[cycle])
        if squared(place - start) <= _REACHED[cycle] ** 2:
            return float(cycle), place
    return last + size(place - start) - _REACHED[0], place


@kernel()
def pass_pace(distance: Any) -> Any:
    """The pace from which the ball still rolls at a runner's after this `distance`."""
    return 1.1 + distance * (1 - r.BALL_DECAY)


@kernel()
def _bearing(me: PlayerSignals, way: complex) -> float:
    """A direction from the body's, as an action's parameter."""
    seen = way * me.facing.conjugate()
    return math.atan2(seen.imag, seen.real) / math.pi


@kernel()
def kick_force(me: PlayerSignals) -> float:
    """What a full kick adds to the ball's velocity."""
    behind = abs(_bearing(me, me.ball - me.position))
    awkward = 0.25 * (behind + (min(me.ball_distance, r.REACH) - r.CONTACT) / 0.7)
    return 100 * r.KICK_RATE * (1 - awkward)


@kernel()
def velocity_after_kick(me: PlayerSignals, force: float, aim: complex, pace: float) -> complex:
    """The nearest that one kick comes to `pace` along the unit vector `aim`."""
    # Along the aim and across it: the sideways roll is stopped first, with what force there is.
    roll = me.ball_velocity * aim.conjugate()
    across = clipped(-roll.imag, -force, force)
    spare = math.sqrt(force * force - across * across)
    return (roll + complex(clipped(pace - roll.real, -spare, spare), across)) * aim


@kernel()
def carry_out(me: PlayerSignals, order: Order, kinds: Array, parameters: Floats, row: int) -> None:
    """Write the action for an order into a row whose parameters are all 0."""
    kind, target, pace = order
    if kind == r.DASH:
        # Over the last metres it sidesteps, which is quicker than turning.
        way = target - me.resting_place
        distance, bearing = size(way), _bearing(me, way)
        astray = abs(bearing) * math.pi
        if distance > 1.5 and astray > 0.2 and astray > math.atan2(0.6, distance):
            kind, parameters[row, r.TURN_ANGLE] = r.TURN, bearing
        else:
            parameters[row, r.DASH_POWER], parameters[row, r.DASH_ANGLE] = min(distance, 1), bearing
    elif kind == r.TURN:
        parameters[row, r.TURN_ANGLE] = _bearing(me, target - me.position)
    elif kind == r.TACKLE:
        parameters[row, r.TACKLE_ANGLE] = _bearing(me, target - me.ball)
    elif kind == r.KICK:
        force = kick_force(me)
        push = velocity_after_kick(me, force, unit(target - me.ball), pace) - me.ball_velocity
        parameters[row, r.KICK_POWER] = 2 * size(push) / force - 1
        parameters[row, r.KICK_ANGLE] = _bearing(me, push)
    kinds[row] = kind
