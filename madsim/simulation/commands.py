"""Checks actions, whoever gives them, writes them into a table of commands, and clips them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from madsim.arrays import Flags, Floats, Ints, clipped, counting, kernel, padded
from madsim.errors import ActionError, unknown
from madsim.quantities import Action, columns_of
from madsim.simulation.agents import Agents
from madsim.worlds.frame import column_major

# A rule is these five numbers, and then the columns that must still be empty.
_COLUMN, _SIZE, _LOW, _HIGH, _DISCRETE, _TAKEN = range(6)

_WITHIN, _BEYOND = -1, -2
"""Whether the valid actions that were written all lie within their bounds."""

_BLOCK = 128
"""So many rows stay in the nearest cache while the numbers of a vector action are written."""

_ROUNDING = 1e-6
"""A command that passes a bound by this share of the bounds' size is float32's rounding."""


class Commands:
    """A group's commands for the next tick: `values`, [row, column], with NaN where none is given.

    They are the group's rows of the frame, or a table of its own for a group that perturbs another.
    Methods that take a `table` can also write to another of that shape, as a `Pipeline` does.
    """

    def __init__(self, agents: Agents) -> None:
        self.agents, self.actions = agents, agents.kind.actions
        self._in_frame = agents.body == agents.name
        self.columns = agents.frame.command_columns if self._in_frame else columns_of(self.actions)
        self.width = sum(map(len, self.columns.values()))
        self.lows, self.highs = np.full(self.width, -np.inf), np.full(self.width, np.inf)
        self._rules: dict[str, Floats] = {}
        for name, action in self.actions.items():
            own = self.columns[name]
            self.lows[own], self.highs[own] = action.low, action.high
            taken = [self.columns[other].start for other in (name, *action.excludes)]
            rule = [own.start, action.size, action.low, action.high, action.discrete, *taken]
            self._rules[name] = np.array(rule, float)
        sizes = np.nan_to_num(np.abs([self.lows, self.highs]), posinf=0)
        self._slack = _ROUNDING * sizes.max(axis=0)
        self.needs = [(name, other) for name, a in self.actions.items() for other in a.needs]
        self.given: set[str] = set()
        """The actions that anybody has ever given. The other columns need no work."""
        self.used = np.empty(0, np.int64)
        """Their columns."""
        self.any_beyond = False
        """Until somebody passes a bound, `clip` has nothing to look for."""
        self.values: Floats = np.empty((0, self.width))
        self.clipped: Flags = np.empty(0, np.bool_)
        """[row]: whether any of this tick's commands was cut. The statistics count and clear it."""
        self.bind()

    def bind(self) -> None:
        """Follow the frame to its new tables."""
        agents, before = self.agents, self.values
        if self._in_frame:
            self.table, self.offset = agents.frame.command_table, agents.offset
            self.values = agents.frame.commands[self.offset : self.offset + agents.size]
        else:
            self.table, self.values = column_major(agents.size, np.full(self.width, np.nan))
            self.offset, self.values[: len(before)] = 0, before
        self.clipped = padded(self.clipped, agents.size)

    def use(self, name: str) -> None:
        self.given.add(name)
        self.used = np.array(sorted(c for each in self.given for c in self.columns[each]), np.int64)

    def clear(self) -> None:
        """Empty the rows of the active copies."""
        _clear(self.table, self.offset, self.agents.size, self.used, self.agents.frame.active)

    def clip(self) -> None:
        _clip(self.table, self.offset, self.used, self.lows, self.highs, self._slack, self.clipped)

    def for_group(
        self, named: Mapping[str, Any], size: int, rows: Ints, items: Ints, empty: bool
    ) -> None:
        """Write these `items` of each action, which has `size` of them or one for all, to `rows`.

        With `empty`, nothing has been written to those rows in this tick.
        """
        for name, values in named.items():
            action, array = self._action(name, rows), numbers(values)
            if array is not None and array.shape == (size, action.size):
                array = array.ravel()
            elif array is None or array.shape != (size,) or action.size > 1:
                array = self._spread(array, values, name, size, action.size)
            some = rows, items
            if action.optional:
                given = ~np.isnan(array.reshape(size, -1)[items]).all(1)
                some = rows[given], items[given]
            self.write(self.values, name, array, *some, anew=empty)
            empty = False

    def by_row(self, table: Floats, given: Mapping[str, Mapping[int, Any]]) -> None:
        """Write actions that differ from agent to agent: for each name, a value by row."""
        for name, values in given.items():
            rows = np.fromiter(values, np.int64)
            size = self._action(name, rows).size
            array = self.stacked(name, list(values.values()), rows, size)
            self.write(table, name, array, rows, counting(len(rows)))

    def write(
        self, table: Floats, name: str, values: Floats, rows: Ints, items: Ints, anew: bool = False
    ) -> None:
        """Write these `items` of the flat `values` to `rows`; with `anew`, over what is there."""
        if name not in self.given:
            self.use(name)
        rule = self._rules[name]
        if (bad := _write(table, rows, values, items, rule, anew)) >= 0:
            raise self._refusal(name, rows[bad], values.reshape(-1, int(rule[_SIZE]))[items[bad]])
        if bad == _BEYOND:
            self.any_beyond = True

    def stacked(self, name: str, values: list[Any], rows: Ints, size: int) -> Floats:
        """One flat array of `values`, which has an item for each of `rows`."""
        array = numbers(values[0] if len(values) == 1 else values)  # NumPy reads a list slowly
        if array is None or array.size != len(rows) * size:
            return np.concatenate([self._one(name, v, row, size) for v, row in zip(values, rows)])
        return array.ravel()

    def require_whole(self, rows: Ints) -> None:
        """Refuse an action that is given without another that it needs."""
        for name, other in self.needs:
            own, needed = self.columns[name].start, self.columns[other].start
            if (row := _first_lacking(self.table, self.offset, own, needed, rows)) >= 0:
                raise self.error(row, f"{name} is given without {other}; return a dict of both")

    def error(self, row: int, problem: str) -> ActionError:
        return ActionError(f"{self.agents.agent_name(row)}, {self.agents.moment(row)}: {problem}")

    def _action(self, name: str, rows: Ints) -> Action:
        if name not in self.actions:
            if name in self.agents.frame.actions:
                raise self.error(rows[0], self.agents.kind.lacking("action", name))
            raise self.error(rows[0], unknown("action", name, self.actions))
        return self.actions[name]

    def _one(self, name: str, value: Any, row: int, size: int) -> Floats:
        array = numbers(value)
        if array is None or array.size != size:
            raise self.error(
                row, f"{name} takes {size} number{'s' * (size > 1)}, not {value!r:.80}"
            )
        return array.ravel()

    def _spread(self, array: Floats | None, given: Any, name: str, rows: int, size: int) -> Floats:
        if array is not None and array.shape in ((), (size,)):
            return np.broadcast_to(array, (rows, size)).flatten()
        found = f"{given!r:.80}" if array is None else f"the shape {array.shape}"
        wanted = f"{size} number{'s' * (size > 1)} for each of {rows} rows"
        place = f"group {self.agents.name}, {self.agents.moment()}"
        raise ActionError(f"{place}: {name} takes {wanted}, not {found}")

    def _refusal(self, name: str, row: int, values: Floats) -> ActionError:
        action = self.actions[name]
        shown = values[0] if len(values) == 1 else values
        if not np.isfinite(values).all():
            return self.error(row, f"{name} must be a finite number, not {shown}")
        if action.discrete and not set(values) <= set(range(int(action.low), int(action.high) + 1)):
            choices = f"a whole number from {action.low:g} to {action.high:g}"
            return self.error(row, f"{name} must be {choices}, not {shown} ({action.description})")
        clashes = "".join(f", or together with {other}" for other in action.excludes)
        return self.error(row, f"{name} is given twice{clashes}")


def numbers(values: Any) -> Floats | None:
    try:
        array = np.asarray(values, float, order="C")
    except ValueError, TypeError, OverflowError, RuntimeError:
        return None
    return array if array.flags.writeable else array.copy()  # kernels take no read-only array


@kernel("void(f8[:, ::1], i8, i8, i8[::1], b1[::1])", allocates=False)
def _clear(table: Floats, offset: int, size: int, columns: Ints, active: Flags) -> None:
    for column in columns:
        for first in range(offset, offset + size, len(active)):
            slot = table[column, first:]
            for copy in range(len(active)):
                slot[copy] = math.nan if active[copy] else slot[copy]


@kernel("i8(f8[:, :], i8[::1], f8[::1], i8[::1], f8[::1], b1)", allocates=False)
def _write(table: Floats, rows: Ints, values: Floats, items: Ints, rule: Floats, anew: bool) -> int:
    """Returns the index in `rows` of a bad action, or else `_WITHIN` or `_BEYOND`."""
    beyond = False
    column, size = np.uint64(rule[_COLUMN]), np.uint64(rule[_SIZE])
    low, high, discrete = rule[_LOW], rule[_HIGH], rule[_DISCRETE] > 0
    for k in range(len(rule) if anew else _TAKEN, len(rule)):
        taken = np.uint64(rule[k])
        for i in range(len(rows)):
            if not math.isnan(table[np.uint64(rows[i]), taken]):
                return i
    for first in range(0, len(rows), _BLOCK):
        for j in range(size):
            for i in range(np.uint64(first), np.uint64(min(first + _BLOCK, len(rows)))):
                value = values[np.uint64(items[i]) * size + j]
                if discrete or not low <= value <= high:
                    if not math.isfinite(value) or (
                        discrete and value != int(clipped(value, low, high))
                    ):
                        return int(i)
                    beyond |= not discrete
                table[np.uint64(rows[i]), column + j] = value
    return _BEYOND if beyond else _WITHIN


@kernel("void(f8[:, ::1], i8, i8[::1], f8[::1], f8[::1], f8[::1], b1[::1])", allocates=False)
def _clip(
    table: Floats, offset: int, columns: Ints, lows: Floats, highs: Floats, slacks: Floats,
    cut: Flags,
) -> None:  # fmt: skip
    for column in columns:
        values = table[column, offset:]
        low, high, slack = lows[column], highs[column], slacks[column]
        for row in range(len(cut)):
            value = values[row]  # NaN, for no command, is neither too low nor too high
            values[row] = kept = low if value < low else high if value > high else value
            cut[row] |= abs(value - kept) > slack


@kernel(lazy=True, allocates=False)
def _first_lacking(table: Floats, offset: int, given: int, needed: int, rows: Ints) -> int:
    for row in rows:
        if math.isnan(table[needed, offset + row]) > math.isnan(table[given, offset + row]):
            return row
    return -1
