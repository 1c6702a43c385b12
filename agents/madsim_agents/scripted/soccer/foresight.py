"""Chooses between dribbles, passes and shots by rolling each kick forward.

The axes are: player, kick, cycle. Speeds are in metres a cycle.
"""

from typing import Any

import numpy as np

from madsim.arrays import Array
from madsim.worlds.soccer import rules as r
from madsim_agents.scripted.soccer import skills
from madsim_agents.scripted.soccer.skills import GOAL, ROLLED, ball, points, position

_CYCLES = np.arange(1, 25)
_CORNERS = GOAL + 1j * np.linspace(-6.4, 6.4, 11)
_COMPASS = np.exp(2j * np.pi * np.arange(24) / 24)
_PACES = np.array([0.3, 0.55, 0.8, 1.05, 1.3, 1.8, 2.5])
_SPREAD = 0.035
"""How far noise typically takes the ball off its line, for each metre that it rolls."""
_NEVER = len(_CYCLES)


def best_kick(me: Any, patience: float) -> tuple[Array, Array]:
    """A target and a speed in m/s. `patience` is the worth of the ball at the goal's mouth."""
    here = ball(me)[:, None]
    shots = np.exp(1j * np.angle(_CORNERS - here))
    aims = np.hstack([shots, np.tile(_COMPASS, (len(here), len(_PACES)))])
    paces = np.concatenate([np.full(len(_CORNERS), r.BALL_SPEED), _PACES.repeat(len(_COMPASS))])
    velocities = skills.velocity_after_kick(me, aims.T, paces[:, None]).T
    rolled = velocities[..., None] * ROLLED[_CYCLES]
    paths = here[..., None] + rolled

    out = _first((np.abs(paths.real - 26.5) > 26) | (np.abs(paths.imag) > 33))
    ours = np.minimum(_own_arrival(me, paths), _mates_arrival(me, paths))
    margin = _lead_over_opponents(
        me, paths, 2 * _SPREAD * np.abs(rolled), np.minimum(out, ours + 1)
    )
    place = np.take_along_axis(paths, np.minimum(ours, _NEVER - 1)[..., None], axis=-1)[..., 0]
    kept = patience - 0.008 * np.abs(GOAL - 4 - place) - 0.002 * ours

    length = (r.PITCH_LENGTH - here.real) / np.maximum(velocities.real, 1e-9)
    inside = r.GOAL_HALF_WIDTH - np.abs(here.imag + length * velocities.imag)
    scores = _chance(inside / (0.1 + _SPREAD * length * np.abs(velocities)))
    scores *= paths[..., -1].real > r.PITCH_LENGTH
    blocked = np.abs(paths[..., 0] - position(me)[:, None]) < 0.5
    worth = np.where(ours < out, kept, scores) * _chance(margin / 0.5) - blocked
    best, rows = worth.argmax(axis=1), np.arange(len(here))
    return here[:, 0] + aims[rows, best], paces[best] / r.CYCLE_SECONDS


def _run(cycles: Array) -> Array:
    """How far a player gets from rest."""
    cycles = np.maximum(cycles, 0)
    return cycles - (1 - r.PLAYER_DECAY**cycles) * r.PLAYER_DECAY / (1 - r.PLAYER_DECAY)


def _first(holds: Array) -> Array:
    return np.where(holds.any(axis=-1), holds.argmax(axis=-1), _NEVER)


def _chance(score: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.8 * score)


def _own_arrival(me: Any, paths: Array) -> Array:
    """The kick takes one cycle, and a turn another."""
    drift = position(me) + (me.vx + 1j * me.vy) * r.CYCLE_SECONDS / (1 - r.PLAYER_DECAY)
    way = (paths - drift[:, None, None]) * np.exp(-1j * me.heading)[:, None, None]
    turns = (np.abs(way.imag) > 0.7) | (way.real < -0.7)
    return _first(np.abs(way) - 0.75 <= _run(_CYCLES - 1 - turns))


def _mates_arrival(me: Any, paths: Array) -> Array:
    gaps = np.abs(paths[..., None] - points(me.teammates)[:, None, None])
    return _first(np.min(gaps, axis=-1, initial=np.inf) - 0.5 <= _run(_CYCLES - 3))


def _lead_over_opponents(me: Any, paths: Array, doubt: Array, until: Array) -> Array:
    """The least distance by which they fall short of the ball, before the cycle `until`."""
    gaps = np.abs(paths[..., None] - points(me.opponents)[:, None, None])
    short = np.min(gaps, axis=-1, initial=99) - r.CATCHABLE - _run(_CYCLES - 1.5) - 0.3 * doubt
    return np.min(short, axis=-1, where=until[..., None] >= _CYCLES, initial=99)
