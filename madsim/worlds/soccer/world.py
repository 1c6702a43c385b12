"""Any number of matches as one world."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from madsim.arrays import Array, Floats, Ints, counting
from madsim.worlds.frame import ALIVE, LEFT, Frame
from madsim.worlds.interface import Setup, World
from madsim.worlds.scene import Scene
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer import scenery, states
from madsim.worlds.soccer.batches import PADDING, copy_columns, is_scattered, pack
from madsim.worlds.soccer.catalogue import DEFENSE, OFFENSE
from madsim.worlds.soccer.engine import KICK_OFF, PLAY, REPORT, advance, any_skill
from madsim.worlds.soccer.referee import place
from madsim.worlds.soccer.reports import COLUMNS, report_players

_FEATURES = "low_level", "high_level", "hfo_low_level", "hfo_high_level"
_PLAYERS = "teammates", "opponents"
_SKILL_MASK = "skill_mask"
_TO_THE_FRAME = np.empty((0, 0), np.float32), np.empty(0, np.int64)


@cache
def _feature_kernel(signal: str) -> tuple[Any, bool]:
    """A vector's kernel, and whether it turns the defenders' pitch.

    Each kernel has a module of its own, so that it is compiled only where it is used.
    """
    name = signal.removeprefix("hfo_")
    return getattr(import_module(f"{__package__}.{name}"), name), name != signal


@cache
def _skill_kernel(module: str, name: str) -> Any:
    """Likewise imported at its first use."""
    return getattr(import_module(f"{__package__}.skills.{module}"), name)


class SoccerWorld(World):
    """The engine's state is `bodies`, [copy, body, field], and `matches`, [copy, field].

    The fields are in `rules`. Long signals are written to the frame only once they are watched.
    """

    direct_signals: Collection[str] = _FEATURES

    def __init__(self, frame: Frame, attackers: int, defenders: int) -> None:
        super().__init__(frame)
        frame.dt, self.attackers = r.CYCLE_SECONDS, attackers
        shirts = r.ATTACKERS_SHIRTS[:attackers], r.DEFENDERS_SHIRTS[:defenders]
        self.numbers = np.array([number for side in shirts for number in sorted(side)])
        seats = [(OFFENSE, slot) for slot in range(attackers)] + [
            (DEFENSE, slot) for slot in range(defenders)
        ]
        self.rows = np.array([frame.rows(side).start + slot * frame.copies for side, slot in seats])
        """Each player's row in the first copy."""
        copies = frame.copies + PADDING
        self.bodies = np.zeros((copies, len(seats) + 1, r.BODY_FIELDS), order="F")
        self.matches = np.zeros((copies, r.MATCH_FIELDS), np.int64, order="F")
        self._state = self.bodies, self.matches, self.rows, attackers
        self._commands = frame.command_table
        """[column, row]: this cycle's low-level actions, as `_translate_skills` has left them."""
        self._fields = self.bodies.T.reshape(-1, copies), self.matches.T.view(np.float64)
        """The same memory as [field, copy], in the form that `pack` takes."""
        self._players = self.bodies, self.rows, attackers
        self._vectors: dict[str, int] = {}
        """The first column of each long signal that is watched."""

    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        distinct = setups[:1] if all(setup is setups[0] for setup in setups) else setups
        limits = [(s.spec.noise, s.ticks or 0, s.spec.untouched_time) for s in distinct]
        self.matches[copies, r.SEED], self.matches[copies, r.NOISY :] = seeds, limits
        starts = np.empty((len(copies), 5))
        starts[:] = [
            (*s.spec.ball_x, *s.spec.ball_y, r.NOBODY if s.spec.on_ball is None else s.spec.on_ball)
            for s in distinct
        ]
        place(self.bodies, self.matches, copies, starts, self.numbers, self.attackers)
        self._advance(copies, KICK_OFF, True)

    def step(self, recycle: bool) -> None:
        copies = self.frame.active.nonzero()[0]
        self._translate_skills(copies)
        self._advance(copies, PLAY, False)

    def remove(self, rows: Ints) -> None:
        """The player stays in its place until the next cycle, for this step's observations."""
        frame = self.frame
        frame.values[rows, ALIVE], frame.values[rows, LEFT] = 0, 1
        copies = rows % frame.copies
        players = (self.rows == (rows - copies)[:, None]).argmax(axis=1)
        self.bodies[copies, players, r.GONE] = r.LEAVING

    def watch(self, signal: str) -> None:
        if signal in (*_FEATURES, *_PLAYERS, _SKILL_MASK):
            self._vectors[signal] = self.frame.columns[signal].start
            self._write_vectors(counting(self.frame.copies))

    def observe(self, signal: str, rows: Ints, out: Array, places: Ints, columns: range) -> None:
        write, turned = _feature_kernel(signal)
        write(*self._players, self.frame.values, rows, out, places, columns.start, turned)

    def state_arrays(self) -> Sequence[Array] | None:
        return self.bodies[:-PADDING], self.matches[:-PADDING]

    def reseed(self, copies: Ints, seeds: Ints) -> None:
        self.matches[copies, r.SEED] = seeds

    def scene(self) -> Scene:
        return scenery.scene()

    def world_state(self, copy: int) -> Any:
        return states.snapshot(self.bodies[copy], self.matches[copy], self.attackers)

    def start_from(self, copy: int, state: Any) -> None:
        states.restore(self.bodies[copy], self.matches[copy], self.attackers, state)
        self._advance(np.array([copy]), REPORT, True)

    @cached_property
    def _translated(self) -> Floats:
        """A table of its own, since recordings and messages tell of the frame's as it was given."""
        return np.full_like(self.frame.command_table[: r.SKILL], np.nan)

    def _translate_skills(self, copies: Ints) -> None:
        self._commands = given = self.frame.command_table
        if any_skill(given):
            self._commands, translate = self._translated, _skill_kernel("translation", "translate")
            translate(*self._players, self.frame.table, copies, given, self._commands)

    def _advance(self, copies: Ints, cycles: int, fresh: bool) -> None:
        frame = self.frame
        if len(copies) < frame.copies and is_scattered(copies):
            self._advance_packed(copies, cycles, fresh)
        else:
            advance(*self._state, self._commands, frame.table, frame.status, copies, cycles, fresh)
        if self._vectors:
            self._write_vectors(copies)

    def _advance_packed(self, copies: Ints, cycles: int, fresh: bool) -> None:
        frame, size, rows = self.frame, len(copies), self._rows_of(copies)
        homes = (self._fields[0], copies), (self._fields[1], copies), (frame.table[:COLUMNS], rows)
        bodies, matches, table = parts = [pack(*home) for home in homes]
        commands, status = pack(self._commands, rows), np.empty(size, np.int64)
        bodies = bodies.reshape(*self.bodies.T.shape[:2], -1)
        state = bodies.T, matches.view(np.int64).T, size * counting(len(self.rows)), self.attackers
        advance(*state, commands, table, status, counting(size), cycles, fresh)
        for (whole, chosen), part in zip(homes, parts):
            copy_columns(whole, part, chosen, True)
        frame.status[copies] = status

    def _rows_of(self, copies: Ints) -> Ints:
        return (self.rows[:, None] + copies).ravel()

    def _write_vectors(self, copies: Ints) -> None:
        frame = self.frame
        for signal, column in self._vectors.items():
            if signal == _SKILL_MASK:
                _skill_kernel("masks", "write_masks")(*self._players, frame.table, copies, column)
                continue
            if signal in _PLAYERS:  # one long batch is quicker, and leaves idle copies the same
                some = counting(frame.copies) if 4 * len(copies) > frame.copies else copies
                report_players(*self._players, frame.table, column, some, signal == "opponents")
                continue
            whole = len(copies) == frame.copies
            rows = counting(len(frame.values)) if whole else self._rows_of(copies)
            write, turned = _feature_kernel(signal)
            write(*self._players, frame.values, rows, *_TO_THE_FRAME, column, turned)
