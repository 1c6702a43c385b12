"""Decides which behaviours play each of a group's agents, and which an env's caller does."""

from typing import Any

import numpy as np

from madsim.arrays import Flags, Ints, kernel, padded
from madsim.behaviour import GroupBehaviour
from madsim.scenario.draws import SeatDraw
from madsim.scenario.schema import AGENT_NAME
from madsim.simulation.behaviours import AgentRunner, GroupRunner, Runner
from madsim.simulation.commands import Commands
from madsim.simulation.episodes import PLAYING
from madsim.worlds.frame import NO_DRIVER, SERIAL
from madsim.worlds.interface import World

VACANT = -1
"""The seat of a row that holds no agent. Those of the warm-up lie below it."""
_SEAT, _CALLER, _EITHER = range(3)
_NO_ROWS = np.empty(0, np.int64)


class Seat:
    """One lineup of behaviours, with the rows that have it in any copy."""

    def __init__(self, world: World, commands: Commands, draw: SeatDraw, number: int) -> None:
        parts = draw.parts(number)
        self.driver = next((part for part in parts if part.reference.is_driver), None)
        self.runners: list[Runner] = []
        for part in (part for part in parts if part is not self.driver):
            kind = GroupRunner if issubclass(part.reference.type, GroupBehaviour) else AgentRunner
            self.runners.append(kind(world, commands, part))
        self.played = _NO_ROWS
        """The rows that it commands in this tick."""
        self.followed = _NO_ROWS
        """Those, and the rows for which it stands by."""


class Seats:
    """A group's seats, each made when an agent first draws it.

    In the group's state, `seat` is each row's, by a number that is the same in any simulation of
    the scenario, and `started` says that its behaviours know of the agent. `holder` is the number
    of the caller that holds the row, or 0, and `lent` says that it has handed it back for a while.
    """

    def __init__(self, world: World, commands: Commands, standby: bool) -> None:
        """With `standby`, behaviours keep deciding, unheard, for the agents that callers hold."""
        self.world, self.commands, self.standby = world, commands, standby
        self.agents = agents = commands.agents
        scenario, name = agents.scenario, agents.name
        own = SeatDraw(scenario, "groups", name, "behaviour")
        self._draws = [
            SeatDraw(scenario, "seats", name) if name in scenario.plan.seats else own,
            own,
            SeatDraw(scenario, "groups", name, "warmup_behaviour"),
        ]
        self._named: dict[int, int] = {}
        """By serial, the index of its draw."""
        for who in scenario.plan.seats:
            if (agent := AGENT_NAME.fullmatch(who)) and agent[1] == name:
                self._named[int(agent[2])] = len(self._draws)
                self._draws.append(SeatDraw(scenario, "seats", who))
        self._alike = not (self._named or any(draw.choices for draw in self._draws))
        self._alike_codes = np.array([self._code(playing, 0, 0, 0) for playing in (False, True)])
        """The seat of a warm-up and that of an episode, where all agents have the same."""
        self._seats: dict[int, Seat] = {}
        self._drivers = _NO_ROWS
        agents.state.add("seat", VACANT)
        agents.state.add("started", False)
        agents.state.add("holder", 0)
        agents.state.add("lent", False)
        self.held = _NO_ROWS
        """The rows that callers command in this tick."""
        self.acting: list[Seat] = []
        """The seats whose behaviours have rows to decide for."""
        self.unsettled = True
        """Whether rows have changed hands, or copies paused, since they were last shared out."""

    def forget(self, copies: Ints) -> None:
        """These copies start new episodes. If all do, every behaviour starts afresh."""
        if len(copies) == self.agents.copies:
            self._seats = {}
        for seat in self._seats.values():
            for runner in seat.runners:
                runner.forget(copies)

    def take(self, rows: Ints, playing: bool | None = None) -> None:
        """Draw these agents' seats: the episode's if they are `playing`, and else the warm-up's.

        By default each agent's copy tells which.
        """
        agents, self.unsettled = self.agents, True
        episodes, copies = agents.episodes, rows % agents.copies
        if playing is None:
            begun = (episodes.stages[copies] == PLAYING) | (episodes.ticks[copies] > 0)  # or ended
        else:
            begun = np.full(len(rows), playing)
        if self._alike:
            codes = self._alike_codes[begun.view(np.int8)]
        else:
            serials = agents.values[rows, SERIAL].astype(np.int64)
            each = (array.tolist() for array in (begun, serials, *agents.seeds_of(rows)))
            codes = np.array(list(map(self._code, *each)), np.int64)
        for code in sorted(set(codes.tolist())):
            self._seat(code)
        agents.state["seat"][rows], agents.state["started"][rows] = codes, False

    def vacate(self, rows: Ints) -> None:
        self.agents.state["seat"][rows], self.unsettled = VACANT, True

    def hold(self, rows: Ints, holders: Ints | int) -> None:
        self.agents.state["holder"][rows], self.unsettled = holders, True

    def lend(self, rows: Ints, lent: bool) -> None:
        self.agents.state["lent"][rows], self.unsettled = lent, True

    def share_out(self) -> None:
        """Work out `held`, `acting` and each seat's rows, and the frame's `drivers`."""
        agents, self.unsettled = self.agents, False
        state, active = agents.state, agents.frame.active
        tables = state["seat"], state["holder"], state["lent"], active
        self.held = _rows_where(*tables, VACANT, _CALLER)
        drivers = agents.frame.drivers[agents.offset : agents.offset + agents.size]
        if len(self._drivers):
            drivers[:], self._drivers = NO_DRIVER, padded(self._drivers, agents.size)
        for code, seat in self._seats.items():
            seat.played = seat.followed = _rows_where(*tables, code, _SEAT)
            if self.standby:
                seat.followed = _rows_where(*tables, code, _EITHER)
            if len(seat.followed):
                self._start(seat)
            if seat.driver and len(seat.played):
                _copy_rows(self._drivers, seat.played, drivers)
        self.acting = [seat for seat in self._seats.values() if seat.runners and len(seat.followed)]

    def reseed(self, rows: Ints) -> None:
        for seat in self._seats.values():
            for runner in seat.runners:
                runner.reseed(rows)

    def save(self, copies: Ints, instances: bool) -> dict[int, list[Any]]:
        seats = self._seats.items()
        return {code: [each.save(copies, instances) for each in s.runners] for code, s in seats}

    def load(self, saved: dict[int, list[Any]], sources: Ints, targets: Ints) -> None:
        """After the group's state has been loaded."""
        agents, self.unsettled = self.agents, True
        rows = agents.rows_of(targets)
        for code, parts in saved.items() if agents.size else ():
            seat = self._seat(code)
            self._give_drivers(seat, rows[agents.state["seat"][rows] == code])
            for runner, part in zip(seat.runners, parts):
                runner.load(part, sources, targets)

    def _code(self, playing: bool, serial: int, seed: int, key: int) -> int:
        """A lineup's number and the index of its draw, as one number."""
        index = self._named.get(serial, 0) if playing else 2
        number = self._draws[index].number(seed, key)
        if not playing and not self._draws[index].lineup(number):
            index, number = 1, self._draws[1].number(seed, key)
        code = number * len(self._draws) + index
        return code if playing else VACANT - code

    def _seat(self, code: int) -> Seat:
        if code not in self._seats:
            number, index = divmod(code if code > VACANT else VACANT - code, len(self._draws))
            self._seats[code] = Seat(self.world, self.commands, self._draws[index], number)
        return self._seats[code]

    def _start(self, seat: Seat) -> None:
        """Just before their first tick there, so that agents that callers take cost nothing."""
        if len(rows := _newly_started(self.agents.state["started"], seat.followed)):
            self._give_drivers(seat, rows)
            for runner in seat.runners:
                runner.start(rows)

    def _give_drivers(self, seat: Seat, rows: Ints) -> None:
        if (driver := seat.driver) and len(rows):
            agents, known = self.agents, self.agents.episodes.draws.drivers
            drawn = zip(
                *(each.tolist() for each in agents.seeds_of(rows if driver.drawn else rows[:1]))
            )
            self._drivers = padded(self._drivers, agents.size)
            self._drivers[rows] = [known.number(driver.driver(seed, key)) for seed, key in drawn]


@kernel("i8[::1](i8[::1], i8[::1], b1[::1], b1[::1], i8, i8)")
def _rows_where(
    seats: Ints, holders: Ints, lent: Flags, active: Flags, code: int, player: int
) -> Ints:
    """The living rows of active copies that callers play, or those of the seat `code`."""
    rows, count = np.empty(len(seats) + 1, np.int64), np.uint64(0)
    for first in range(0, len(seats), len(active)):
        for copy in range(len(active)):
            row = np.uint64(first + copy)
            held, seat = (holders[row] != 0) > lent[row], seats[row]
            if player == _CALLER:
                chosen = held & (seat != VACANT)
            else:
                chosen = (seat == code) & ((player == _EITHER) >= held)
            rows[count] = row
            count += np.uint64(chosen & active[copy])
    return rows[:count]


@kernel("i8[::1](b1[::1], i8[::1])")
def _newly_started(started: Flags, rows: Ints) -> Ints:
    """Mark `rows` as started, and return those that were not."""
    new, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        if not started[np.uint64(row)]:
            started[row], new[count] = True, row
            count += 1
    return new[:count]


@kernel("void(i8[::1], i8[::1], i8[::1])", allocates=False)
def _copy_rows(source: Ints, rows: Ints, target: Ints) -> None:
    for row in rows:
        target[np.uint64(row)] = source[np.uint64(row)]
