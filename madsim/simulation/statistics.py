"""Sums a group's rewards and the signals behind its metrics, tick by tick."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Flags, Floats, Ints, kernel
from madsim.scenario.references import Reference
from madsim.scenario.schema import Plan
from madsim.simulation.commands import Commands
from madsim.simulation.episodes import MEASURED, PAUSED, UNMEASURED
from madsim.simulation.state import State
from madsim.simulation.terms import TermTable, cell
from madsim.worlds.frame import ALIVE, ENTERED, LEFT, SERIAL

_EMPTY = np.array([0.0, 0.0, 0.0, math.inf, -math.inf])
"""The fields of a `Summary` of nothing."""
_ALWAYS = -1
_RARE = 32
"""A flag that fewer than one in so many rows have is quicker to sum row by row."""
_BLOCK = 256
"""So many copies are summed side by side, in vector instructions and within the nearest cache."""
_STRIDE = _BLOCK + 8
"""Between their sums' fields. A power of two would have the processor mistake one for another."""

Series = tuple[str, str | None, bool]
"""A signal, the flag that says when it counts, and whether only within the window.

A scenario's own metric has its name and ''.
"""


class Sums(NamedTuple):
    """The first axes are copy and account. Account 0 is the group's, and the rest are agents'."""

    totals: Floats
    """[copy, account, series, field of a `Summary`]"""
    returns: Floats
    agents: Ints
    clipped: Ints

    def mean_returns(self) -> Floats:
        """[copy]: over the group's agents."""
        return self.returns[:, 0] / self.agents[:, 0].clip(1)


def series_of(plan: Plan) -> list[Series]:
    declared = plan.world.metrics().values()
    shipped = dict.fromkeys((s, m.where, m.windowed) for m in declared for s in m.signals)
    return [*shipped, *((name, "", True) for name in plan.metrics)]


class EpisodeStats:
    """A group's `sums` in each copy's episode. Its state's `rewards` are summed for a caller."""

    def __init__(self, commands: Commands) -> None:
        self.commands, self.agents = commands, commands.agents
        agents, plan = self.agents, self.agents.scenario.plan
        self.series = series = series_of(plan)
        rewards = agents.settings.reward.values()
        measured = [
            plan.metrics[name] if where == "" else Reference(name) for name, where, _ in series
        ]
        self.terms = TermTable(agents, [*rewards, *measured])
        self.weights = np.array([dict(term.options)["weight"] for term in rewards], float)
        gates = [agents.watch(where).start if where else _ALWAYS for _, where, _ in series]
        least_phases = [MEASURED if windowed else UNMEASURED for _, _, windowed in series]
        self._conditions = np.array([gates, least_phases], np.int64)
        flags = {action.clipped_by for action in commands.actions.values()}
        self._limiters = np.array([agents.watch(flag).start for flag in flags if flag], np.int64)
        agents.state.add("rewards", 0.0)
        self.serials = [-1]
        self.open_accounts([])

    def open_accounts(self, serials: list[int]) -> None:
        """Before a reset of all copies: keep the figures of these agents apart as well."""
        if serials == self.serials:
            return
        self.serials, copies, count = serials, self.agents.copies, 1 + len(serials)
        self._accounts = np.zeros(max(serials, default=-1) + 1, np.int64)
        self._accounts[serials] = range(1, count)
        self.state = state = State(copies, copies)
        self.sums = Sums(
            state.add("totals", _EMPTY, count, len(self.series), len(_EMPTY)),
            state.add("returns", 0.0, count),
            state.add("agents", 0, count),
            state.add("clipped", 0, count),
        )
        self.bind()

    def bind(self) -> None:
        """Follow the frame to its new tables."""
        agents, terms, sums = self.agents, self.terms, self.sums
        terms.bind()
        self._arguments = (
            agents.true.table, agents.offset, terms.extras, terms.columns, self.weights,
            self._conditions, self._limiters, agents.episodes.phases, self._accounts,
            self.commands.clipped, agents.state["rewards"], sums.returns, sums.totals,
            sums.clipped, np.empty((3, max(agents.size, len(_EMPTY) * _STRIDE))),
        )  # fmt: skip

    def enter(self, rows: Ints) -> None:
        _enter(self.agents.values[:, SERIAL], rows, self._accounts, self.sums.agents)

    @cached_property
    def rewarded(self) -> set[str]:
        """The signals that the group's reward reads. Its functions are called once to find out."""
        agents, read = self.agents, set()

        def watch(signal: str) -> range:
            read.add(signal)
            return agents.watch(signal)

        view = agents.group_view(agents.values, watch, agents.copies)
        for term, weight in zip(agents.settings.reward.values(), self.weights):
            if weight:
                term.evaluate(view)
        return read

    def record(self) -> bool:
        """Add the tick just made. Returns whether anybody entered or left."""
        if self.terms.functions:
            self.terms.evaluate(self.agents.true)
        return _record(*self._arguments)


@kernel("void(f8[:], i8[::1], i8[::1], i8[:, ::1])", allocates=False)
def _enter(serials: Floats, rows: Ints, accounts: Ints, agents: Ints) -> None:
    for row in rows:
        agents[row % len(agents), 0] += 1
        serial = int(serials[row])
        if serial < len(accounts) and accounts[serial]:
            agents[row % len(agents), accounts[serial]] += 1


@kernel()
def _add(fields: Floats, at: int, stride: int, value: float, counts: bool) -> None:
    """Add a value to the five `fields` of a summary, which lie `stride` apart. It has no branch."""
    first, step = np.uint64(at), np.uint64(stride)
    least, most = first + np.uint64(3) * step, first + np.uint64(4) * step
    added, low, high = (value, value, value) if counts else (0.0, math.inf, -math.inf)
    fields[first] += counts
    fields[first + step] += added
    fields[first + step + step] += added * added
    fields[least], fields[most] = min(fields[least], low), max(fields[most], high)


@kernel()
def _count(flags: Array, size: int) -> int:
    count = 0
    for row in range(size):
        count += flags[row] != 0
    return count


@kernel()
def _sum_series(
    totals: Floats, series: int, values: Floats, gates: Floats, levels: Floats, least: int,
    size: int, lanes: Floats,
) -> None:  # fmt: skip
    """Add each row whose gate holds and whose level is at `least` to its copy's account 0."""
    copies, flagged = len(totals), _count(gates, size)
    if flagged * _RARE < size:  # as most flags are
        for at in range(size if flagged else 0):
            if gates[at] != 0:
                _add(totals[at % copies, 0, series], 0, 1, values[at], levels[at] >= least)
        return
    for first in range(0, copies, _BLOCK):
        count = min(_BLOCK, copies - first)
        for lane in range(count):
            for field in range(len(_EMPTY)):
                lanes[field * _STRIDE + lane] = totals[first + lane, 0, series, field]
        for start in range(first, size, copies):
            for lane in range(count):
                row = np.uint64(start + lane)
                _add(lanes, lane, _STRIDE, values[row], (levels[row] >= least) & (gates[row] != 0))
        for lane in range(count):
            for field in range(len(_EMPTY)):
                totals[first + lane, 0, series, field] = lanes[field * _STRIDE + lane]


@kernel(
    "b1(f8[:, ::1], i8, f8[:, ::1], i8[::1], f8[::1], i8[:, ::1], i8[::1], i8[::1], i8[::1],"
    " b1[::1], f8[::1], f8[:, ::1], f8[:, :, :, ::1], i8[:, ::1], f8[:, ::1])",
    allocates=False,
)
def _record(
    table: Floats, offset: int, extras: Floats, columns: Ints, weights: Floats, conditions: Ints,
    limiters: Ints, phases: Ints, accounts: Ints, clipped: Flags, rewards: Floats, returns: Floats,
    totals: Floats, clips: Ints, scratch: Floats,
) -> bool:  # fmt: skip
    """`columns` holds the reward terms, then the series; `limiters` the `clipped_by` flags."""
    size, copies = len(rewards), len(phases)
    if not size:
        return False
    alive, entered, left = table[ALIVE, offset:], table[ENTERED, offset:], table[LEFT, offset:]
    levels, earned, lanes = scratch[0], scratch[1], scratch[2]
    for row in range(size):
        earned[row] = 0.0
    for k in range(len(weights)):
        column, weight = columns[k], weights[k]
        values = table[column, offset:] if column >= 0 else extras[-1 - column]
        for row in range(size):
            earned[row] += weight * values[row]
    for first in range(0, size, copies):  # a row's level is its copy's phase, if it is present
        for copy in range(copies):
            levels[np.uint64(first + copy)] = phases[copy]
    moves = 0
    for row in range(size):
        level, reward, new, gone = levels[row], earned[row], entered[row] != 0, left[row] != 0
        counts = (level != PAUSED) & ((alive[row] != 0) | gone)
        moves += counts & (new | gone)
        levels[row] = level if counts else PAUSED
        earned[row] = reward if counts > new else 0.0  # a newcomer has done nothing yet
    for row in range(size):
        rewards[row] += earned[row]
    for copy in range(copies):
        lanes[copy] = returns[copy, 0]
    for first in range(0, size, copies):
        for copy in range(copies):
            lanes[copy] += earned[np.uint64(first + copy)]
    for copy in range(copies):
        returns[copy, 0] = lanes[copy]

    for column in limiters:
        values = table[column, offset:]
        for row in range(size):
            clipped[row] |= values[row] != 0
    for row in range(size if _count(clipped, size) else 0):
        if clipped[row]:
            clipped[row] = levels[row] == MEASURED and not entered[row]
            clips[row % copies, 0] += clipped[row]

    for k in range(conditions.shape[1]):
        column = columns[len(weights) + k]
        values = table[column, offset:] if column >= 0 else extras[-1 - column]
        gates = levels if conditions[0, k] == _ALWAYS else table[conditions[0, k], offset:]
        _sum_series(totals, k, values, gates, levels, conditions[1, k], size, lanes)

    for row in range(size if len(accounts) else 0):
        serial, copy = int(table[SERIAL, offset + row]), row % copies
        own = accounts[serial] if serial < len(accounts) else 0
        if own and levels[row] != PAUSED:
            returns[copy, own] += earned[row]
            clips[copy, own] += clipped[row]
            for k in range(conditions.shape[1]):
                gate, counts = conditions[0, k], levels[row] >= conditions[1, k]
                counts &= gate == _ALWAYS or table[gate, offset + row] != 0
                value = cell(table, offset, extras, columns[len(weights) + k], row)
                _add(totals[copy, own, k], 0, 1, value, counts)
    for row in range(size):
        clipped[row] = False
    return moves > 0
