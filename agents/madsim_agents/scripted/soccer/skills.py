"""Soccer skills. Each takes `me` or a whole group's signals, and returns an action for them.

Points are complex numbers, x + iy, in metres.
"""

from typing import Any

import numpy as np

from madsim.arrays import Array
from madsim.worlds.soccer import rules as r

Move = dict[str, Array]

GOAL = complex(r.PITCH_LENGTH, 0)
_CYCLES = np.arange(60)
ROLLED = (1 - r.BALL_DECAY**_CYCLES) / (1 - r.BALL_DECAY)
"""How far the ball rolls in so many cycles, for each metre a cycle that it starts with."""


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
    return _move(me, r.TURN, {})


def turn_to(me: Any, target: Any) -> Move:
    return _move(me, r.TURN, {r.TURN_ANGLE: _bearing(me, _point(target) - position(me))})


def go_to(me: Any, target: Any) -> Move:
    """Run there and stop. Over the last metres it sidesteps, which is quicker than turning."""
    way = (
        _point(target)
        - position(me)
        - (me.vx + 1j * me.vy) * r.CYCLE_SECONDS / (1 - r.PLAYER_DECAY)
    )
    distance, bearing = np.abs(way), _bearing(me, way)
    dash = _move(me, r.DASH, {r.DASH_POWER: np.minimum(distance, 1), r.DASH_ANGLE: bearing})
    astray = np.abs(bearing) * np.pi > np.maximum(0.2, np.arctan2(0.6, distance))
    return choose(astray & (distance > 1.5), _move(me, r.TURN, {r.TURN_ANGLE: bearing}), dash)


def go_to_ball(me: Any) -> Move:
    return go_to(me, ball(me))


def meeting(me: Any, starts: Array) -> tuple[Array, Array]:
    """When and where players who run from `starts`, along the last axis, first reach the ball."""
    path = ball(me)[..., None] + _ball_velocity(me)[..., None] * ROLLED
    gaps = np.abs(path[..., None, :] - starts[..., None]) - 0.8
    reached = gaps <= np.maximum(_CYCLES - 1.5, 0.5 * _CYCLES)  # a start and a turn cost time
    late = _CYCLES[-1] + gaps[..., -1]
    cycles = np.where(reached.any(axis=-1), reached.argmax(axis=-1), late)
    return cycles, np.take_along_axis(path, np.minimum(cycles, _CYCLES[-1]).astype(int), axis=-1)


def intercept(me: Any) -> Move:
    """Run to where the rolling ball can first be reached."""
    _, place = meeting(me, position(me)[..., None])
    return go_to(me, place[..., 0])


def velocity_after_kick(me: Any, aim: Any, pace: Any) -> Array:
    """The nearest that one kick comes to `pace` along the unit vector `aim`, in metres a cycle."""
    # Along the aim and across it: the sideways roll is stopped first, with what force there is.
    most, roll = _force(me), _ball_velocity(me) / aim
    across = np.clip(-roll.imag, -most, most)
    spare = np.sqrt(most**2 - across**2)
    return (roll + np.clip(pace - roll.real, -spare, spare) + 1j * across) * aim


def kick_to(me: Any, target: Any, speed: Any) -> Move:
    """Send the ball straight at the target at `speed` m/s, or as near to that speed as can be."""
    aim = np.exp(1j * np.angle(_point(target) - ball(me)))
    push = velocity_after_kick(me, aim, speed * r.CYCLE_SECONDS) - _ball_velocity(me)
    power = 2 * np.abs(push) / _force(me) - 1
    return _move(me, r.KICK, {r.KICK_POWER: power, r.KICK_ANGLE: _bearing(me, push)})


def dribble(me: Any, target: Any = GOAL, speed: Any = 12.0) -> Move:
    """Knock the ball toward the target, and run after it."""
    return choose(me.kickable, kick_to(me, target, speed), intercept(me))


def pass_to(me: Any, target: Any) -> Move:
    """Kick so that the ball still rolls at a runner's speed when it gets there."""
    lost = np.abs(_point(target) - ball(me)) * (1 - r.BALL_DECAY)
    return kick_to(me, target, (1.1 + lost) / r.CYCLE_SECONDS)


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
    return _move(me, r.TACKLE, {r.TACKLE_ANGLE: _bearing(me, _point(target) - ball(me))})


def catch(me: Any) -> Move:
    return _move(me, r.CATCH, {})


def _point(target: Any) -> Any:
    """A pair, or an x alone, would pass for points on the pitch's middle line."""
    if not np.iscomplexobj(target):
        raise TypeError(f"a point is a complex number such as 40 + 10j, not {target!r:.60}")
    return target


def _ball_velocity(me: Any) -> Array:
    """In metres a cycle."""
    return np.asarray(me.ball_vx + 1j * me.ball_vy) * r.CYCLE_SECONDS


def _force(me: Any) -> Array:
    """What a full kick adds to the ball's velocity."""
    behind = np.abs(_bearing(me, ball(me) - position(me)))
    awkward = 0.25 * (behind + (np.minimum(me.ball_distance, r.REACH) - r.CONTACT) / 0.7)
    return 100 * r.KICK_RATE * (1 - awkward)


def _bearing(me: Any, way: Any) -> Array:
    """A direction from the body's, as an action's parameter."""
    return np.angle(way * np.exp(-1j * me.heading)) / np.pi


def _move(me: Any, kind: int, given: dict[int, Any]) -> Move:
    shape = np.shape(me.x)
    parameters = np.zeros((*shape, 6))
    for index, value in given.items():
        parameters[..., index] = value
    return {"kind": np.full(shape, kind), "parameters": parameters}
