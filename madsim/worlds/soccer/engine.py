"""The server's cycle, for many matches at once."""

import math

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.actions import apply_actions
from madsim.worlds.soccer.batches import BODIES, MATCHES, PADDING, batch_at
from madsim.worlds.soccer.physics import collide_all, move, recover
from madsim.worlds.soccer.referee import judge
from madsim.worlds.soccer.reports import COLUMNS, report

_BATCH = 256
"""The most copies that go through each phase together, and stay in the cache meanwhile."""
REPORT, PLAY, KICK_OFF = range(3)
"""The cycles that `advance` can run: none, one with the players' actions, or the two idle ones
that pass in HFO before the first observation."""


@kernel(f"void({BODIES}, {MATCHES}, i8[::1], i8, f8[:, ::1], f8[:, ::1], i8[::1], i8[::1], i8, b1)")
def advance(
    bodies: Floats, matches: Ints, rows: Ints, attackers: int, commands: Floats, table: Floats,
    outcomes: Ints, copies: Ints, cycles: int, fresh: bool,
) -> None:  # fmt: skip
    """Run these copies, and report them. `commands` and `table` are the frame's, [column, row]."""
    scratch, done = np.empty((COLUMNS, _BATCH + PADDING)), 0
    while done < len(copies):
        batch = batch_at(copies, done, _BATCH)
        done += len(batch)
        if cycles == PLAY:
            apply_actions(bodies, matches, batch, commands, rows)
        for _ in range(cycles):
            move(bodies, matches, batch)
            collide_all(bodies, matches, batch)
            judge(bodies, matches, batch, attackers)
            recover(bodies, batch)
        report(bodies, matches, batch, rows, attackers, table, outcomes, scratch, fresh)


@kernel("b1(f8[:, ::1])", allocates=False)
def any_skill(commands: Floats) -> bool:
    """Whether anybody gives the action `skill`, whose own kernels are loaded only then."""
    given = False
    for row in range(commands.shape[1]):
        given |= not math.isnan(commands[r.SKILL, row])
    return given
