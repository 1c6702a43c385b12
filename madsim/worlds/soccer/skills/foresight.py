"""Chooses between dribbles, passes and shots by rolling each kick forward.

Paces are in metres a cycle. Index k of a table is for the cycle k + 1 after the kick.
"""

import math

import numpy as np

from madsim.arrays import Floats, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.skills.moves import (
    GOAL,
    ROLLED,
    Order,
    PlayerSignals,
    kick_force,
    point_of,
    size,
    squared,
    times,
    unit,
    velocity_after_kick,
)

SHOT, DRIBBLE, PASS = 1, 2, 4
"""Flags for what a kick turns out to be: nobody of the team reaches it, the kicker, or a mate."""
ANY_KICK = SHOT | DRIBBLE | PASS
PATIENCE = 0.95
"""The usual worth of the ball at the goal's mouth, where a goal is worth 1."""

_CORNERS = GOAL + 1j * np.linspace(-6.4, 6.4, 11)
_COMPASS = np.exp(2j * np.pi * np.arange(24) / 24)
_PACES = np.array([0.3, 0.55, 0.8, 1.05, 1.3, 1.8, 2.5])
_SPREAD = 0.035
"""How far noise typically takes the ball off its line, for each metre that it rolls."""
_NEVER = 24
_ROLLED = ROLLED[1 : _NEVER + 1].copy()


def _run(lost: float) -> Floats:
    """How far a player gets from rest, if so many cycles are `lost` first."""
    cycles = np.maximum(np.arange(1, _NEVER + 1) - lost, 0)
    return cycles - (1 - r.PLAYER_DECAY**cycles) * r.PLAYER_DECAY / (1 - r.PLAYER_DECAY)


# The kick takes one cycle, and a turn another.
_STRAIGHT_ON, _AFTER_A_TURN = (0.75 + _run(1)) ** 2, (0.75 + _run(2)) ** 2
_MATES_REACH, _OPPONENTS_REACH = (0.5 + _run(3)) ** 2, r.CATCHABLE + _run(1.5)


@kernel()
def _chance(score: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.8 * score)


@kernel()
def nearest_squared(point: complex, players: Floats, row: int) -> float:
    """The squared distance to the nearest of `players`, which is at most 99 m."""
    least = 99.0**2
    for j in range(players.shape[1] // 4):
        least = min(least, squared(point - point_of(players, row, j)))
    return least


@kernel()
def _outcome(me: PlayerSignals, velocity: complex, mates: Floats, row: int) -> tuple[int, int]:
    """The index at which the ball goes out or the team reaches it, and the kick's flag."""
    for k in range(_NEVER):
        place = me.ball + times(velocity, _ROLLED[k])
        if (abs(place.real - 26.5) > 26) | (abs(place.imag) > 33):
            return k, SHOT
        way = (place - me.resting_place) * me.facing.conjugate()
        turns = (abs(way.imag) > 0.7) | (way.real < -0.7)
        mine = squared(way) <= (_AFTER_A_TURN[k] if turns else _STRAIGHT_ON[k])
        if mine | (nearest_squared(place, mates, row) <= _MATES_REACH[k]):
            return k, DRIBBLE if mine else PASS
    return _NEVER, SHOT


@kernel()
def best_kick(
    me: PlayerSignals, mates: Floats, foes: Floats, row: int, patience: float, wanted: int,
    order: Order,
) -> Order:  # fmt: skip
    """The best kick with one of the `wanted` flags, or else `order`. See `PATIENCE`."""
    # With a free choice even the least bad kick will do, but one of a given sort must have a worth.
    force, best = kick_force(me), -math.inf if wanted == ANY_KICK else 0.0
    for kick in range(len(_CORNERS) + (wanted != SHOT) * len(_PACES) * len(_COMPASS)):
        if kick < len(_CORNERS):
            aim, pace = unit(_CORNERS[kick] - me.ball), r.BALL_SPEED
        else:
            ring, way = divmod(kick - len(_CORNERS), len(_COMPASS))
            aim, pace = _COMPASS[way], _PACES[ring]
        velocity = velocity_after_kick(me, force, aim, pace)
        end, outcome = _outcome(me, velocity, mates, row)
        if not outcome & wanted:
            continue

        worth, is_kept = 0.0, outcome != SHOT
        if is_kept:
            place = me.ball + times(velocity, _ROLLED[end])
            worth = patience - 0.008 * size(GOAL - 4 - place) - 0.002 * end
        elif me.ball.real + velocity.real * _ROLLED[-1] > r.PITCH_LENGTH:
            length = (r.PITCH_LENGTH - me.ball.real) / max(velocity.real, 1e-9)
            inside = r.GOAL_HALF_WIDTH - abs(me.ball.imag + length * velocity.imag)
            worth = _chance(inside / (0.1 + _SPREAD * length * size(velocity)))
        if max(worth, 0.0) <= best:  # opponents can only bring it nearer to 0
            continue

        lead, doubt = 99.0, 0.6 * _SPREAD * size(velocity)
        for k in range(end + is_kept):
            gap = math.sqrt(nearest_squared(me.ball + times(velocity, _ROLLED[k]), foes, row))
            lead = min(lead, gap - _OPPONENTS_REACH[k] - doubt * _ROLLED[k])
        blocked = size(me.ball + velocity - me.position) < 0.5
        worth = worth * _chance(lead / 0.5) - blocked
        if worth > best:
            best, order = worth, (r.KICK, me.ball + aim, pace)
    return order
