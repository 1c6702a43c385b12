"""HFO's low-level feature vector, worked out for a batch of copies as `f[feature, n]`."""

import math
from typing import Any

import numpy as np

from madsim.arrays import Array, Floats, Ints, clipped, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.batches import PADDING
from madsim.worlds.soccer.features import (
    BATCH,
    SIGNATURE,
    is_shown,
    order_key,
    player_at,
    scaled,
    side_of,
    sign,
)
from madsim.worlds.soccer.intrinsics import copy_eight, prefetch
from madsim.worlds.soccer.maths import squared_distance, unit

_L, _W, _G = r.PITCH_LENGTH, r.HALF_WIDTH, r.GOAL_HALF_WIDTH
# The goal's centre and posts, the penalty box, the centre spot and the corners.
_MARKS_X = np.array([_L, _L, _L, 36, 36, 36, 0, 0, _L, _L, 0])
_MARKS_Y = np.array([0, -_G, _G, 0, -20.16, 20.16, 0, -_W, -_W, _W, _W])
_OTHERS = 58
"""Where the features of the other players begin: 8 for each, and then the shirt of each."""

# From there on, `f` has the last feature, and the squared distances of the opponent who is nearest
# to the ball, from the ball and from the player. Then comes a block for each player: its 8
# features, its shirt, the key that it is sorted by, and its rank.
_ACCEPTED, _LEAST, _FAR, _BLOCKS = range(_OTHERS, _OTHERS + 4)
_SHIRT, _KEY, _RANK, _BLOCK = range(8, 12)
_AHEAD = 16
"""A slot's observations lie apart, where the processor does not expect them. So they are
prefetched, this many rows ahead."""


@kernel()
def _near(distance: float, most: float) -> float:
    return clipped(1 - distance * (2 / most), -1.0, 1.0)


@kernel()
def _mark(dx: float, dy: float, face_x: float, face_y: float) -> tuple[Any, Any, float]:
    """The sine and cosine of a point's bearing from the body, and its nearness."""
    dx += 1e-18  # a zero vector has the direction 0
    distance = math.sqrt(np.float32(dx * dx + dy * dy))  # single precision is twice as quick
    inverse = np.float32(1 - 2.0**-22) / distance  # so that rounding takes no cosine past 1
    nearness = clipped(1 - distance * (2 / r.DIAGONAL), -1.0, math.inf)
    return (dy * face_x - dx * face_y) * inverse, (dx * face_x + dy * face_y) * inverse, nearness


@kernel()
def _pose(bodies: Floats, copy: int, i: int, s: float) -> tuple[float, float, float, float]:
    """A player's position and facing. `s` is -1 on the turned pitch, and otherwise 1."""
    x, y = s * bodies[copy, i, r.X], s * bodies[copy, i, r.Y]
    return x, y, s * bodies[copy, i, r.FACE_X], s * bodies[copy, i, r.FACE_Y]


@kernel()
def _write(out: Array, row: int, at: int, f: Floats, n: int, i: int, players: int) -> None:
    """Copy one vector from `f` to `out[row, at:]`, with the other players in their order."""
    for k in range(0, _OTHERS, 8):
        first = min(k, _OTHERS - 8)
        copy_eight(out, row, at + first, f, first, n)
    shirts = at + _OTHERS + 8 * (players - 1)
    for j in range(players):
        if j != i:
            block = _BLOCKS + _BLOCK * j
            rank = int(f[np.uint64(block + _RANK), n])
            copy_eight(out, row, at + _OTHERS + 8 * rank, f, block, n)
            out[row, np.uint64(shirts + rank)] = f[np.uint64(block + _SHIRT), n]
    out[row, shirts + players - 1] = f[_ACCEPTED, n]


@kernel(SIGNATURE)
def low_level(
    bodies: Floats, first_rows: Ints, attackers: int, values: Floats, rows: Ints, out: Array,
    places: Ints, column: int, turned: bool,
) -> None:  # fmt: skip
    ball = players = len(first_rows)
    f, done = np.empty((_BLOCKS + _BLOCK * players, BATCH + PADDING)), 0
    while done < len(rows):
        i, batch, count = player_at(bodies, first_rows, rows, done)
        s = -1.0 if turned and i >= attackers else 1.0
        own, own_end = side_of(i, attackers, players)

        for n, copy in enumerate(batch):
            _, _, fx, fy = _pose(bodies, copy, i, s)
            ux, uy, speed = unit(s * bodies[copy, i, r.VX], s * bodies[copy, i, r.VY])
            f[0, n] = f[1, n] = f[50, n] = f[54, n] = 1.0
            f[2, n], f[3, n] = fy * ux - fx * uy, fx * ux + fy * uy
            f[4, n], f[5, n], f[6, n] = scaled(speed, 0.0, 0.46), fy, fx
            f[7, n] = bodies[copy, i, r.STAMINA] * (2 / r.FULL_STAMINA) - 1
            f[8, n] = sign(bodies[copy, i, r.TACKLE_CYCLES])
            for k in range(3):
                f[9 + k, n] = 2 * bodies[copy, i, r.HIT_BALL + k] - 1
            f[_ACCEPTED, n], f[_LEAST, n] = 2 * bodies[copy, i, r.ACCEPTED] - 1, math.inf

        for n, copy in enumerate(batch):
            x, y, fx, fy = _pose(bodies, copy, i, s)
            dx, dy = s * bodies[copy, ball, r.X] - x, s * bodies[copy, ball, r.Y] - y
            f[12, n] = sign(dx * dx + dy * dy <= r.KICKABLE**2)
            f[46, n], f[47, n] = _near(x, 1.1 * _L), _near(_L - x, 1.1 * _L)
            f[48, n], f[49, n] = _near(_W + y, 2.1 * _W), _near(_W - y, 2.1 * _W)
            f[51, n], f[52, n], f[53, n] = _mark(dx, dy, fx, fy)
            ux, uy, speed = unit(s * bodies[copy, ball, r.VX], s * bodies[copy, ball, r.VY])
            f[55, n], f[56, n], f[57, n] = scaled(speed, 0.0, 5.0), uy, ux

        for k in range(len(_MARKS_X)):
            g, mark_x, mark_y = f[13 + 3 * k :], _MARKS_X[k], _MARKS_Y[k]
            for n, copy in enumerate(batch):
                x, y, fx, fy = _pose(bodies, copy, i, s)
                g[0, n], g[1, n], g[2, n] = _mark(mark_x - x, mark_y - y, fx, fy)

        for j in range(players):
            if j == i:
                continue
            g, is_mate = f[_BLOCKS + _BLOCK * j :], own <= j < own_end
            for n, copy in enumerate(batch):
                x, y, fx, fy = _pose(bodies, copy, i, s)
                other_x, other_y, other_fx, other_fy = _pose(bodies, copy, j, s)
                sin, cos, nearness = _mark(other_x - x, other_y - y, fx, fy)
                ux, uy, speed = unit(s * bodies[copy, j, r.VX], s * bodies[copy, j, r.VY])
                shown = is_shown(bodies, copy, j, s)
                seen = sin, cos, nearness, other_fy, other_fx, scaled(speed, 0.0, 0.75), uy, ux
                for k in range(8):
                    g[k, n] = seen[k] if shown else 0.0
                g[_SHIRT, n] = bodies[copy, j, r.NUMBER] * 0.01 if shown else -1.0
                g[_KEY, n] = order_key(bodies, copy, i, j, s)
                g[_RANK, n] = 0 if is_mate else own_end - own - 1
            if not is_mate:
                for n, copy in enumerate(batch):
                    squared = squared_distance(bodies, copy, j, ball)
                    if (squared < f[_LEAST, n]) & (bodies[copy, j, r.TACKLE_CYCLES] == 0):
                        f[_LEAST, n], f[_FAR, n] = squared, squared_distance(bodies, copy, i, j)

        # Team-mates and then opponents, each nearest first. Counting ranks needs no branches.
        for j in range(players):
            for k in range(j + 1, side_of(j, attackers, players)[1]):
                if j != i and k != i:
                    g, h = f[_BLOCKS + _BLOCK * j :], f[_BLOCKS + _BLOCK * k :]
                    for n in range(len(batch)):
                        nearer = h[_KEY, n] < g[_KEY, n]
                        g[_RANK, n] += nearer
                        h[_RANK, n] += not nearer

        for item in range(done, done + count):
            n = max(0, rows[item] - rows[done])  # so that it indexes without a check of its sign
            if f[_LEAST, n] < (r.REACH + 0.5) ** 2:
                # HFO's client takes a ball at an opponent's feet to be at rest.
                distance = math.sqrt(squared_distance(bodies, rows[item] - first_rows[i], i, ball))
                doubt = min(0.25, 0.02 * distance) + min(0.25, 0.02 * math.sqrt(f[_FAR, n]))
                if distance > r.KICKABLE and math.sqrt(f[_LEAST, n]) < r.REACH + doubt:
                    f[55, n], f[56, n], f[57, n] = -1.0, 0.0, 1.0
            if len(places):
                soon = places[min(item + _AHEAD, len(places) - 1)]
                for k in range(0, _OTHERS + 9 * players, 16):
                    prefetch(out, soon, column + k)
                _write(out, places[item], column, f, n, i, players)
            else:
                _write(values, rows[item], column, f, n, i, players)
        done += count
