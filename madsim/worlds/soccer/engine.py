"""The server's cycle, for many matches at once."""

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.soccer.actions import apply_actions
from madsim.worlds.soccer.physics import collide, move, recover
from madsim.worlds.soccer.referee import judge, place

_IDLE_CYCLES = 2
"""They pass in HFO before the first observation."""


@kernel()
def _run_cycle(bodies: Floats, matches: Ints, copies: Ints, attackers: int) -> None:
    move(bodies, matches, copies)
    for copy in copies:
        collide(bodies, copy)
    judge(bodies, matches, copies, attackers)
    recover(bodies, copies)


@kernel("void(f8[:, :, ::1], i8[:, ::1], i8[::1], f8[:, ::1], i8[::1], i8)")
def kick_off(
    bodies: Floats, matches: Ints, copies: Ints, starts: Floats, numbers: Ints, attackers: int
) -> None:
    place(bodies, matches, copies, starts, numbers, attackers)
    for _ in range(_IDLE_CYCLES):
        _run_cycle(bodies, matches, copies, attackers)


@kernel("void(f8[:, :, ::1], i8[:, ::1], i8[::1], f8[:, ::1], i8[::1], i8)")
def play_cycle(
    bodies: Floats, matches: Ints, copies: Ints, commands: Floats, rows: Ints, attackers: int
) -> None:
    apply_actions(bodies, matches, copies, commands, rows)
    _run_cycle(bodies, matches, copies, attackers)
