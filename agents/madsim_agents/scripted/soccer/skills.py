"""Soccer skills. Each takes `me` or a whole group's signals, and returns an action for them.

Points are complex numbers, x + iy, in metres.
"""

from typing import Any

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.skills import moves
from madsim.worlds.soccer.skills.moves import carry_out, meeting

Move = dict[str, Array]

GOAL = moves.GOAL
_INTERCEPT = -1
"""A skill beside the kinds of action. It finds its own target."""


def position(me: Any) -> Array:
    return np.asarray(me.x + 1j * me.y)


def ball(me: Any) -> Array:
    return np.asarray(me.ball_x + 1j * me.ball_y)


def points(players: Array) -> Array:
    """The positions in the signal `teammates` or `opponents`, along the last axis."""
    return players[..., 0::4] + 1j * players[..., 1::4]


def choose(condition: Any, first: Move, second: Move) -> Move:
    """The first action where the condition holds, and the second elsewhere."""
    holds = np.asarray(condition)
    return {
        "kind": np.where(holds, first["kind"], second["kind"]),
        "parameters": np.where(holds[..., None], first["parameters"], second["parameters"]),
    }


def stand(me: Any) -> Move:
    shape = np.shape(me.x)
    return {"kind": np.full(shape, r.TURN), "parameters": np.zeros((*shape, 6))}


def turn_to(me: Any, target: Any) -> Move:
    return _move(me, r.TURN, target)


def go_to(me: Any, target: Any) -> Move:
    """Run there and stop. Over the last metres it sidesteps, which is quicker than turning."""
    return _move(me, r.DASH, target)


def go_to_ball(me: Any) -> Move:
    return go_to(me, ball(me))


def intercept(me: Any) -> Move:
    """Run to where the rolling ball can first be reached."""
    return _move(me, _INTERCEPT)


def kick_to(me: Any, target: Any, speed: Any) -> Move:
    """Send the ball straight at the target at `speed` m/s, or as near to that speed as can be."""
    return _move(me, r.KICK, target, speed)


def dribble(me: Any, target: Any = GOAL, speed: Any = 12.0) -> Move:
    """Knock the ball toward the target, and run after it."""
    return choose(me.kickable, kick_to(me, target, speed), intercept(me))


def pass_to(me: Any, target: Any) -> Move:
    """Kick so that the ball still rolls at a runner's speed when it gets there."""
    pace = moves.pass_pace(np.abs(_point(target) - ball(me)))
    return kick_to(me, target, pace / r.CYCLE_SECONDS)


def shoot(me: Any) -> Move:
    """At full speed, and at the part of the goal that opponents are furthest from covering."""
    aims = GOAL + 1j * np.array([0, -2, 2, -4, 4, -5.8, 5.8])
    start = ball(me)[..., None, None]
    way = aims[:, None] - start
    seen = (points(me.opponents)[..., None, :] - start) / np.exp(1j * np.angle(way))
    along = np.clip(seen.real, 0, np.abs(way))
    room = np.min(np.abs(seen - along) - 0.25 * along, axis=-1, initial=99.0)
    return kick_to(me, aims[room.argmax(axis=-1)], r.BALL_SPEED / r.CYCLE_SECONDS)


def tackle(me: Any, target: Any) -> Move:
    return _move(me, r.TACKLE, target)


def catch(me: Any) -> Move:
    return _move(me, r.CATCH)


def _point(target: Any) -> Any:
    """A pair, or an x alone, would pass for points on the pitch's middle line."""
    if not np.iscomplexobj(target):
        raise TypeError(f"a point is a complex number such as 40 + 10j, not {target!r:.60}")
    return target


def _move(me: Any, skill: int, target: Any = GOAL, speed: Any = 0.0) -> Move:
    signals = np.array([getattr(me, name) for name in moves.SIGNALS], float)
    shape, rows = signals.shape[1:], signals[0].size
    targets, speeds = np.full(shape, _point(target), complex), np.full(shape, speed, float)
    kinds, parameters = np.empty(rows, np.int64), np.zeros((rows, 6))
    flat = signals.reshape(len(signals), rows), targets.ravel(), speeds.ravel()
    _perform(skill, *flat, kinds, parameters)
    return {"kind": kinds.reshape(shape), "parameters": parameters.reshape(*shape, 6)}


@kernel("void(i8, f8[:, ::1], c16[::1], f8[::1], i8[::1], f8[:, ::1])", allocates=False)
def _perform(
    skill: int, signals: Floats, targets: Array, speeds: Floats, kinds: Ints, parameters: Floats
) -> None:
    for row in range(len(kinds)):
        me = moves.player_at(signals, row)
        order = skill, targets[row], speeds[row] * r.CYCLE_SECONDS
        if skill == _INTERCEPT:
            order = r.DASH, meeting(me, me.position)[1], 0.0
        carry_out(me, order, kinds, parameters, row)
