"""What the kernels of HFO's two feature vectors share.

Each writes its vector for some of the frame's rows: to `out[places, column:]`, which is an env's
float32 observations, or to `values[rows, column:]` if there are no `places`.

HFO shows its defenders the pitch turned by 180 degrees, but leaves the landmarks where they were.
With `turned` that fault is kept; without it, a defender sees the pitch as an attacker does.
"""

import numpy as np

from madsim.arrays import Floats, Ints, clipped, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.batches import BODIES, PADDING
from madsim.worlds.soccer.maths import squared_distance

BATCH = 128
"""The most copies whose features are worked out together."""
SIGNATURE = f"void({BODIES}, i8[::1], i8, f8[:, :], i8[::1], f4[:, ::1], i8[::1], i8, b1)"
_HIDDEN = 1e300


@kernel()
def scaled(value: float, low: float, high: float) -> float:
    return (clipped(value, low, high) - low) * (2 / (high - low)) - 1


@kernel()
def sign(flag: float) -> float:
    return 1.0 if flag else -1.0


@kernel()
def player_at(bodies: Floats, first_rows: Ints, rows: Ints, start: int) -> tuple[int, range, int]:
    """The player of `rows[start]`, a batch of copies from there on, and how many rows lie in it.

    The batch spans short gaps, since a spare copy costs less than a further batch.
    """
    i, copies, first = 0, len(bodies) - PADDING, rows[start]
    while not 0 <= first - first_rows[i] < copies:
        i += 1
    end, limit = start + 1, min(first + BATCH, first_rows[i] + copies)
    while end < len(rows) and rows[end - 1] < rows[end] < min(limit, rows[end - 1] + 16):
        end += 1
    batch = range(np.uint64(first - first_rows[i]), np.uint64(rows[end - 1] + 1 - first_rows[i]))
    return i, batch, end - start


@kernel()
def is_shown(bodies: Floats, copy: int, j: int, s: float) -> bool:
    """Whether `low_level` shows player j. `s` is -1 on the turned pitch, and otherwise 1."""
    return bool(s * bodies[copy, j, r.X] > 0)


@kernel()
def order_key(bodies: Floats, copy: int, i: int, j: int, s: float) -> float:
    """Player i's `low_level` lists the others of each side by this, and then by serial."""
    return squared_distance(bodies, copy, i, j) if is_shown(bodies, copy, j, s) else _HIDDEN


@kernel()
def side_of(i: int, attackers: int, players: int) -> tuple[int, int]:
    """The first of player i's side, and the end of it."""
    return (0, attackers) if i < attackers else (attackers, players)
