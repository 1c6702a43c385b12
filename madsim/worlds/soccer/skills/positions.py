"""Where a player goes without the ball, and how a defender takes it."""

import math

from madsim.arrays import Floats, clipped, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.skills.moves import (
    GOAL,
    Order,
    PlayerSignals,
    point_of,
    size,
    times,
    unit,
)

KEEPERS_DEPTH = 4.5
"""How far out of the goal a keeper usually stands, m."""


@kernel()
def support(me: PlayerSignals, serial: float) -> complex:
    """A place ahead of the ball, on one's own side of it."""
    side = (1 if me.position.imag > me.ball.imag else -1) * (9 + 3 * (int(serial) & 1))
    return complex(min(me.ball.real + 8, 44), clipped(0.6 * me.ball.imag + side, -20.0, 20.0))


@kernel()
def guard(me: PlayerSignals, depth: float) -> Order:
    """Get in the way of a shot, or else stand ready for one."""
    ball, velocity = me.ball, me.ball_velocity
    if velocity.real > 14 * r.CYCLE_SECONDS and ball.real > 25:
        at_the_line = ball.imag + velocity.imag * (r.PITCH_LENGTH - ball.real) / velocity.real
        if abs(at_the_line) < 9:
            way = unit(velocity)
            along = ((me.position - ball) * way.conjugate()).real
            return r.DASH, ball + times(way, max(along, 0.0)), 0.0
    # Side on, and on the line that halves the goal as the ball sees it.
    near, far = size(GOAL - 7j - ball), size(GOAL + 7j - ball)
    foot = complex(r.PITCH_LENGTH, 7 * (near - far) / (near + far))
    out = unit(ball - foot)
    post = foot + times(out, min(depth, size(ball - foot)))
    if size(post - me.position) < 0.6 and abs((me.facing * out.conjugate()).real) > 0.35:
        return r.TURN, me.position + 1j * out, 0.0
    return r.DASH, post, 0.0


@kernel()
def goal_line(me: PlayerSignals) -> complex:
    """A place in the goal's mouth, level with the ball."""
    return complex(51.5, clipped(me.ball.imag, -5.0, 5.0))


@kernel()
def block(me: PlayerSignals) -> complex:
    """A place between the ball and the goal, which closes in on the ball as the player does."""
    return me.ball + times(unit(GOAL - me.ball), min(0.4 * me.ball_distance, 6))


@kernel()
def mark(me: PlayerSignals, foe: complex) -> complex:
    """A place near an opponent, toward the goal and the ball."""
    return times(foe, 0.65) + times(me.ball, 0.15) + 0.2 * GOAL


@kernel()
def cover(me: PlayerSignals, foes: Floats, row: int) -> complex:
    """Where to mark the nearest opponent who is not at the ball."""
    marked, least = point_of(foes, row, 0), math.inf
    for j in range(foes.shape[1] // 4):
        foe = point_of(foes, row, j)
        if size(foe - me.ball) >= 3 and size(foe - me.position) < least:
            marked, least = foe, size(foe - me.position)
    return mark(me, marked)


@kernel()
def hold(me: PlayerSignals) -> Order:
    """Two cycles at the ball capture it, so a defender keeps it still."""
    return r.KICK, me.position, r.CYCLE_SECONDS


@kernel()
def clear(me: PlayerSignals) -> Order:
    """Tackle the ball toward the nearer touchline."""
    return r.TACKLE, me.ball + complex(-3, 9 if me.ball.imag > 0 else -9), 0.0
