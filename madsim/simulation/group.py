"""One group's part in the step loop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.scenario.scenario import Scenario
from madsim.simulation.agents import Agents
from madsim.simulation.commands import Commands
from madsim.simulation.distortions import Distortions
from madsim.simulation.episodes import PAUSED, PLAYING, Episodes
from madsim.simulation.pipeline import Pipeline
from madsim.simulation.seats import Seats
from madsim.simulation.state import Saved, State, by_copy, load_into
from madsim.simulation.statistics import EpisodeStats
from madsim.simulation.terms import TermTable
from madsim.worlds.frame import ALIVE, ENTERED, LEFT
from madsim.worlds.interface import World


class SavedGroup(NamedTuple):
    signals: Floats
    """[slot, copy, column] of the frame's table."""
    commands: Floats
    given: set[str]
    states: list[Saved]
    seats: dict[int, list[Any]]


class Group(Agents):
    """Takes a group through each tick: `decide`, `actuate`, the world's step, and `account`.

    The simulation calls it, and its parts do the work on the rows and the state that they share.
    """

    def __init__(
        self, name: str, scenario: Scenario, episodes: Episodes, world: World,
        watch: Callable[[str], range], isolated: bool, standby: bool,
    ) -> None:  # fmt: skip
        super().__init__(name, scenario, episodes, watch, isolated)
        self.world, self.commands = world, Commands(self)
        self.seats = Seats(world, self.commands, standby)
        self.distortions = Distortions(self.commands)
        self.stats = EpisodeStats(self.commands)
        self.agent_endings = TermTable(self, self.settings.end)
        self.episode_endings = TermTable(self, scenario.plan.end)
        self.entries = episodes.state.add(f"entries of {name}", 0)
        """[copy]: how many agents have entered since the reset."""
        self.changes = 0
        """Goes up whenever somebody enters or leaves."""
        self._pipeline: Pipeline | None = None
        self._illusions: list[Callable[[Floats], None]] = []
        if self.distortions.signals:
            self.misperceive()

    def follow_frame(self) -> None:
        self.bind()
        self.commands.bind()
        self.stats.bind()
        self.seats.unsettled = True

    def misperceive(self, illusion: Callable[[Floats], None] | None = None) -> None:
        """Keep the perceived signals apart from the true ones. `illusion` changes them in place."""
        self._illusions += [illusion] if illusion else []
        self.misperceives = True
        self.bind()

    def pipeline(self) -> Pipeline:
        """The one through which callers play this group's agents."""
        if not self._pipeline:
            plan = self.scenario.plan
            terms = self.settings.observe, self.actions, plan.history, plan.repeat
            self._pipeline = Pipeline(self.world, self.commands, self.state, *terms)
        return self._pipeline

    def start(self, copies: Ints, warming: Ints) -> None:
        """After the world's reset of `copies`, of which some are `warming` up."""
        rows = self.rows_of(copies)
        self.state.clear_rows(rows)
        self.seats.forget(copies)
        self._enter(rows[self.values[rows, ALIVE] > 0])
        if len(warming):
            self.seats.take(self._living(warming), playing=False)
        self.changes += 1
        self.perceive()

    def begin(self, copies: Ints) -> None:
        """Control begins: the sums start, and the episode's own behaviours take their seats."""
        rows = self._living(copies)
        self.stats.state.clear_rows(copies)
        self.stats.enter(rows)
        self.seats.take(rows, playing=True)
        self.changes += 1

    def decide(self) -> None:
        """Fill the commands as the behaviours and the callers give them."""
        commands, seats = self.commands, self.seats
        if seats.unsettled:
            seats.share_out()
            commands.clear()
        elif seats.acting or self.distortions.delay:  # callers' commands need no empty rows
            commands.clear()
        for seat in seats.acting:
            for runner in seat.runners:
                runner.act(seat.followed, seat.played, runner is seat.runners[0])
            if commands.needs:
                commands.require_whole(seat.played)
        if self._pipeline and len(seats.held):
            self._pipeline.apply(seats.held, commands.table, commands.offset)

    def actuate(self) -> None:
        """Turn the commands that were given into those that the world gets."""
        if self.commands.any_beyond:
            self.commands.clip()
        if self.distortions.actions or self.distortions.delay:
            self.distortions.distort_commands()

    def account(self) -> None:
        """Sum the tick just made, and seat whoever has entered in it."""
        if self.stats.record():
            rows, gone = _moved(self.frame.table, self.offset, self.size, self.episodes.phases)
            self.seats.vacate(gone)
            if len(rows):
                self.state.clear_rows(rows)
                self._enter(rows)
                self.stats.enter(rows)
                self.seats.take(rows[self.values[rows, ALIVE] > 0])
            self.changes += 1
        if self.misperceives:
            self.perceive()

    def perceive(self) -> None:
        if self.misperceives:
            self.perceived.values[:] = self.values
            self.distortions.add_observation_noise()
            for illusion in self._illusions:
                illusion(self.perceived.values)

    def meeting(self, endings: TermTable) -> Ints:
        """The rows of the agents, present in this tick, for which any of `endings` holds."""
        playing = self.frame.active & (self.episodes.stages == PLAYING)
        rows = np.flatnonzero(self.present & self.each_row(playing))
        return rows[endings.holds(rows)] if len(rows) else rows

    def reseed(self, copies: Ints) -> None:
        """After the episodes' `noise_seeds` have changed."""
        self.key(rows := self._living(copies))
        self.seats.reseed(rows)

    def save(self, copies: Ints, instances: bool) -> SavedGroup:
        tables = (by_copy(table, self.copies)[:, copies] for table in self._tables())
        states = [state.save(copies) for state in self._states()]
        seats = self.seats.save(copies, instances)
        return SavedGroup(next(tables), next(tables), self.commands.given.copy(), states, seats)

    def load(self, saved: SavedGroup, sources: Ints, targets: Ints, signals: bool) -> None:
        """The `signals` are loaded too, unless a replay has brought the world to them."""
        for table, part in list(zip(self._tables(), saved[:2]))[not signals :]:
            load_into(table, self.copies, part, sources, targets)
        for name in saved.given:
            self.commands.use(name)
        for state, own in zip(self._states(), saved.states):
            state.load(own, sources, targets)
        self.seats.load(saved.seats, sources, targets)
        self.changes += 1

    def _tables(self) -> tuple[Floats, Floats]:
        return self.frame.table[:, self.offset : self.offset + self.size].T, self.commands.values

    def _states(self) -> tuple[State, State]:
        return self.state, self.stats.state

    def _living(self, copies: Ints) -> Ints:
        rows = self.rows_of(copies)
        return rows[self.values[rows, ALIVE] > 0]

    def _enter(self, rows: Ints) -> None:
        self.key(rows)
        self.entries += np.bincount(rows % self.copies, minlength=self.copies)
        self.distortions.enter(rows)


@kernel("UniTuple(i8[::1], 2)(f8[:, ::1], i8, i8, i8[::1])")
def _moved(table: Floats, offset: int, size: int, phases: Ints) -> tuple[Ints, Ints]:
    """A group's rows that have entered, and those that have left, in the copies' last tick."""
    entered, left = table[ENTERED, offset:], table[LEFT, offset:]
    new, gone = np.empty(size, np.int64), np.empty(size, np.int64)
    news = gones = 0
    for row in range(size):
        if entered[row] + left[row] > 0 and phases[row % len(phases)] != PAUSED:
            new[news] = gone[gones] = row
            news, gones = news + (entered[row] > 0), gones + (left[row] > 0)
    return new[:news], gone[:gones]
