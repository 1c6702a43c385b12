"""The kernels that decide for the scripted players."""

import math
from typing import Any

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.skills import positions
from madsim.worlds.soccer.skills.foresight import ANY_KICK, best_kick, nearest_squared
from madsim.worlds.soccer.skills.moves import (
    GOAL,
    PlayerSignals,
    carry_out,
    meeting,
    player_at,
    point_of,
    size,
)
from madsim_agents.scripted.soccer.roles import ATTACKER, DEFENDER, NAIVE_KEEPER, NUMBERS

_KICKABLE, _KEEPER, _SERIAL = map(NUMBERS.index, ("kickable", "keeper", "serial"))


@kernel()
def _is_first(me: PlayerSignals, cycles: float, mates: Floats, row: int, start: int) -> bool:
    """Whether no team-mate from `start` on reaches the ball in fewer `cycles`, or from nearer."""
    mine = cycles + 1e-3 * size(me.position - me.ball)
    for j in range(start, mates.shape[1] // 4):
        mate = point_of(mates, row, j)
        if meeting(me, mate)[0] + 1e-3 * size(mate - me.ball) < mine:
            return False
    return True


@kernel()
def _soonest(me: PlayerSignals, players: Floats, row: int) -> float:
    """In how many cycles the first of `players` reaches the ball."""
    cycles = math.inf
    for j in range(players.shape[1] // 4):
        cycles = min(cycles, meeting(me, point_of(players, row, j))[0])
    return cycles


@kernel(
    f"void(i8, i8[::1], i8[::1], f8[:, ::1], f8[::1], UniTuple(f8[::1], {len(NUMBERS)}),"
    " f8[:, :], f8[:, :], f8[:, :])",
    allocates=False,
)
def decide(
    role: int, rows: Ints, kinds: Ints, parameters: Floats, setting: Floats, numbers: Any,
    masks: Floats, mates: Floats, foes: Floats,
) -> None:  # fmt: skip
    """Write the actions of `rows`. The `setting` is an attacker's patience, or a keeper's depth."""
    for row in rows:
        me, kickable = player_at(numbers, row), numbers[_KICKABLE][row] != 0
        cycles, place = meeting(me, me.position)
        keeps_goal = role != ATTACKER and (role != DEFENDER or numbers[_KEEPER][row] != 0)
        # A defender's first team-mate is the keeper.
        is_first = keeps_goal or _is_first(me, cycles, mates, row, int(role == DEFENDER))
        theirs = _soonest(me, foes, row) if is_first and role != ATTACKER else 0.0

        order = r.DASH, place, 0.0
        if role == ATTACKER:
            if kickable:
                order = best_kick(me, mates, foes, row, setting[row], ANY_KICK, order)
            elif not is_first:
                order = r.DASH, positions.support(me, numbers[_SERIAL][row]), 0.0
        elif keeps_goal:
            if me.ball_distance <= r.CATCHABLE:
                order = r.CATCH, me.ball, 0.0
            elif role == NAIVE_KEEPER:
                order = r.DASH, positions.goal_line(me), 0.0
            elif cycles >= theirs or size(GOAL - place) >= 20 or place.real >= r.PITCH_LENGTH:
                order = positions.guard(me, setting[row])
        elif kickable:
            order = positions.hold(me)
        elif (
            masks[row, r.TACKLE] > 0
            and me.ball_distance < 1.5
            and nearest_squared(me.ball, foes, row) < 1.2**2
        ):
            order = positions.clear(me)
        elif not is_first:
            order = r.DASH, positions.cover(me, foes, row), 0.0
        elif cycles > theirs + 1:
            order = r.DASH, positions.block(me), 0.0
        carry_out(me, order, kinds, parameters, row)


@kernel("void(i8[::1], i8[::1], f8[:, ::1], f8[:, :])", allocates=False)
def chase(rows: Ints, kinds: Ints, parameters: Floats, f: Floats) -> None:
    """`f` is the signal `low_level`."""
    for row in rows:
        to_ball, to_goal = math.atan2(f[row, 51], f[row, 52]), math.atan2(f[row, 13], f[row, 14])
        parameters[row, r.DASH_POWER], parameters[row, r.TURN_ANGLE] = 1, to_ball / math.pi
        parameters[row, r.KICK_POWER] = 1 if f[row, 15] > 0.5 else -0.2  # 100 near the goal, or 40
        parameters[row, r.KICK_ANGLE] = to_goal / math.pi
        running = r.TURN if abs(to_ball) > math.radians(10) else r.DASH
        kinds[row] = r.KICK if f[row, 12] > 0 else running
