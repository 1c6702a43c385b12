"""Which options of the action `skill` can have an effect. `table` is the frame's, [column, row]."""

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.batches import BODIES, batch_at
from madsim.worlds.soccer.catalogue import COLUMN
from madsim.worlds.soccer.features import is_shown

_KINDS = COLUMN["action_mask"]


@kernel()
def allows(table: Floats, row: int | np.uint64, attacks: bool, skill: int) -> bool:
    """A pass or a mark also needs its player to be shown."""
    if skill == r.STAND:
        return True
    needed = r.TURN  # which all but the frozen can do
    if attacks and skill >= r.SHOOT:
        needed = r.KICK
    elif not attacks and skill == r.TACKLE_BALL:
        needed = r.TACKLE
    elif not attacks and skill == r.CATCH_BALL:
        needed = r.CATCH
    leaves_the_ball = attacks & (skill <= r.INTERCEPT) & (table[_KINDS + r.KICK, row] > 0)
    return bool((table[_KINDS + needed, row] > 0) & (not leaves_the_ball))


@kernel(f"void({BODIES}, i8[::1], i8, f8[:, ::1], i8[::1], i8)", allocates=False)
def write_masks(
    bodies: Floats, rows: Ints, attackers: int, table: Floats, copies: Ints, column: int
) -> None:
    """The signal `skill_mask`, from `column` on. Both passes and marks are aimed at attackers."""
    done = 0
    while done < len(copies):
        batch = batch_at(copies, done, len(copies))
        done += len(batch)
        for i in range(len(rows)):
            first, attacks = np.uint64(rows[i]), i < attackers
            fixed = r.PASS_TO if attacks else r.MARK
            for skill in range(fixed):
                for copy in batch:
                    table[column + skill, first + copy] = allows(
                        table, first + copy, attacks, skill
                    )
            for copy in batch:
                shown = 0  # the hidden come last
                for j in range(attackers if allows(table, first + copy, attacks, fixed) else 0):
                    shown += (j != i) & is_shown(bodies, copy, j, 1.0)
                for rank in range(attackers - attacks):
                    table[column + fixed + rank, first + copy] = rank < shown
