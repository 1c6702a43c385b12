"""Turns the action `skill` into the low-level action that either world then carries out."""

import math

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.frame import SERIAL
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.batches import BODIES
from madsim.worlds.soccer.catalogue import COLUMN
from madsim.worlds.soccer.features import is_shown, order_key
from madsim.worlds.soccer.skills import foresight, moves, positions
from madsim.worlds.soccer.skills.masks import allows
from madsim.worlds.soccer.skills.moves import GOAL, Order, PlayerSignals

_SIGNALS = np.array([COLUMN[name] for name in moves.SIGNALS])
_KICKABLE, _KEEPER = COLUMN["kickable"], COLUMN["keeper"]


@kernel()
def _attacker_at(bodies: Floats, copy: int, i: int, attackers: int, rank: int) -> int:
    """The attacker of this rank in player i's `low_level`, or `NOBODY` if it is hidden there."""
    for j in range(attackers):
        key, before = order_key(bodies, copy, i, j, 1.0), 0
        for k in range(attackers):
            other = order_key(bodies, copy, i, k, 1.0)
            before += (k != i) & ((other < key) | ((other == key) & (k < j)))
        if j != i and before == rank and is_shown(bodies, copy, j, 1.0):
            return j
    return r.NOBODY


@kernel()
def _kick(me: PlayerSignals, skill: int, receiver: Floats, foes: Floats) -> Order:
    """The best kick of that sort or, where none looks any good, the plainest."""
    wanted, target, pace = foresight.SHOT, GOAL, r.BALL_SPEED
    if skill == r.DRIBBLE:
        wanted, pace = foresight.DRIBBLE, moves.pass_pace(0.0)
    elif skill >= r.PASS_TO:
        wanted, target = foresight.PASS, moves.point_of(receiver, 0, 0)
        pace = moves.pass_pace(moves.size(target - me.ball))
    plainest = r.KICK, target, pace
    return foresight.best_kick(me, receiver, foes, 0, foresight.PATIENCE, wanted, plainest)


@kernel()
def _defend(me: PlayerSignals, skill: int, is_keeper: bool, foes: Floats, named: int) -> Order:
    if skill == r.TACKLE_BALL:
        return positions.clear(me)
    if skill == r.CATCH_BALL:
        return r.CATCH, me.ball, 0.0
    if skill == r.MOVE and is_keeper:
        return positions.guard(me, positions.KEEPERS_DEPTH)
    if skill == r.MOVE:
        return r.DASH, positions.cover(me, foes, 0), 0.0
    if skill == r.REDUCE_ANGLE:
        return r.DASH, positions.block(me), 0.0
    if skill == r.DEFEND_GOAL:
        return r.DASH, positions.goal_line(me), 0.0
    return r.DASH, positions.mark(me, moves.point_of(foes, 0, named)), 0.0


@kernel(f"void({BODIES}, i8[::1], i8, f8[:, ::1], i8[::1], f8[:, ::1], f8[:, ::1])")
def translate(
    bodies: Floats, rows: Ints, attackers: int, table: Floats, copies: Ints, given: Floats,
    commands: Floats,
) -> None:  # fmt: skip
    """Fill `commands` for these copies from those `given`. The tables are [column, row].

    A player who gives no skill keeps its own command, and a masked skill becomes no command.
    """
    # One row each of the moves' signals, and of all players as in the signal `opponents`.
    signals, everybody = np.empty((len(_SIGNALS), 1)), np.empty((1, 4 * len(rows)))
    kinds, parameters = commands[0], commands[1:].T
    for i in range(len(rows)):
        attacks = i < attackers
        fixed = r.PASS_TO if attacks else r.MARK
        foes = everybody[:, 4 * attackers :] if attacks else everybody[:, : 4 * attackers]
        for copy in copies:
            row = rows[i] + copy
            for column in range(r.SKILL):
                commands[column, row] = given[column, row]
            skill = r.STAND if math.isnan(given[r.SKILL, row]) else int(given[r.SKILL, row])
            if skill == r.STAND or not allows(table, row, attacks, skill):
                continue
            named = _attacker_at(bodies, copy, i, attackers, skill - fixed) if skill >= fixed else 0
            if named == r.NOBODY:
                continue

            for k in range(len(_SIGNALS)):
                signals[k, 0] = table[_SIGNALS[k], row]
            for j in range(len(rows)):
                for field in r.X, r.Y:
                    everybody[0, 4 * j + field] = bodies[copy, j, field]
            me, kickable = moves.player_at(signals, 0), table[_KICKABLE, row] > 0
            if attacks and kickable:
                receiver = everybody[:, 4 * named : 4 * (named + (skill >= fixed))]
                order = _kick(me, skill, receiver, foes)
            elif attacks and skill == r.MOVE:
                order = r.DASH, positions.support(me, table[SERIAL, row]), 0.0
            elif not attacks and skill != r.INTERCEPT:
                order = _defend(me, skill, table[_KEEPER, row] > 0, foes, named)
            elif kickable:
                order = positions.hold(me)
            else:  # an interception, or a dribble between two touches
                order = r.DASH, moves.meeting(me, me.position)[1], 0.0
            for k in range(parameters.shape[1]):
                parameters[row, k] = 0.0
            moves.carry_out(me, order, kinds, parameters, row)
