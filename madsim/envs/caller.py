"""An env's caller as the player of some of a group's agents."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Array, Flags, Floats, Ints, padded
from madsim.envs import spaces
from madsim.errors import UsageError
from madsim.scenario.references import Reference
from madsim.simulation.commands import numbers
from madsim.simulation.group import Group
from madsim.simulation.terms import TermTable, gather
from madsim.worlds.frame import ALIVE, SERIAL

_NO_ROWS = np.empty(0, np.int64)


class Share(NamedTuple):
    """A caller's agents in a group, by serial: `only` these, or else all `without` these."""

    only: list[int] | None
    without: list[int]

    def serials(self, size: int) -> list[int]:
        return self.only or sorted(set(range(size)).difference(self.without))


class Report(NamedTuple):
    """One env step, for the agents that acted in it and then those that have just come."""

    rows: Ints
    observations: Array
    rewards: Floats
    left: Flags | None
    """None if the roster is as it was."""
    masks: Array | None


class Caller:
    """Holds all of a group's agents, those with some serials, or those in the first slots."""

    def __init__(
        self, group: Group, share: Share, capacity: int | None, history: int, flat: bool
    ) -> None:
        self.group, self.capacity, self.flat = group, capacity, flat
        self.share = share
        self.rows = _NO_ROWS
        """The agents that must act in the next step."""
        self._changes = -1
        self.overflow = np.zeros(group.frame.copies, np.int64)
        self._turned_away: set[tuple[int, int]] = set()

        self.terms = TermTable(group, group.settings.observe, vectors=True)
        signals = spaces.bounds_of(group.frame.signals.values())
        present = [signals[c] if c >= 0 else spaces.UNBOUNDED for c in self.terms.columns]
        past = [*present, *spaces.bounds_of(group.actions.values()), spaces.UNBOUNDED]
        # A past that has not happened yet is all zeros.
        self.bounds = present + [(min(low, 0), max(high, 0)) for low, high in past] * history
        self.action_space = spaces.action_space(group.actions, flat)

        masks = [Reference(action.mask) for action in group.actions.values() if action.mask]
        self._mask = TermTable(group, masks).columns if masks else None

        columns = group.frame.command_columns
        self._acted = [column for name in group.actions for column in columns[name]]
        momentary = [c for n, a in group.actions.items() if a.momentary for c in columns[n]]
        self._momentary = np.array(momentary, np.int64)
        self._past = np.zeros((0, history, len(past)), np.float32) if history else None
        self._latest = np.zeros((0, len(past)), np.float32)

    def give(self, actions: Any) -> None:
        """Take an action for each of `rows`, or the same as a list or array for each name."""
        group, rows = self.group, self.rows
        if not len(rows):
            return
        group.held_commands[rows] = np.nan
        for name, values in self._by_name(actions, rows).items():
            group.writer.for_agents(group.held_commands, name, values, rows)
        if self._past is not None:
            width = len(self.terms.columns)
            self._latest[rows, width:-1] = group.held_commands[rows][:, self._acted]

    def hold(self) -> None:
        """Keep the actions for a further tick, apart from those that happen once."""
        self.group.held_commands[self.rows[:, None], self._momentary] *= 0  # NaN stays NaN

    def lend(self, lent: bool) -> None:
        """Hand the agents to their behaviours, or take them back."""
        self.group.held[self.rows] = not lent
        self.group.held_commands[self.rows] = np.nan
        self.group.assign()

    def release(self, copies: Ints) -> None:
        """Forget the agents of copies that have been reset."""
        self.rows = self.rows[self.group.held[self.rows]]
        self.overflow[copies] = 0
        self._turned_away = {seat for seat in self._turned_away if seat[0] not in copies}

    def collect(self, stepped: bool) -> Report:
        """Unless it has `stepped`, the report is of newcomers alone."""
        group = self.group
        rows = acted = self.rows if stepped else _NO_ROWS
        left = None
        if group.changes != self._changes:
            self._changes = group.changes
            newcomers = self._newcomers()
            group.rewards[newcomers] = 0
            rows = np.concatenate([acted, newcomers])
            left = group.values[rows, ALIVE] == 0
            self.rows = rows[~left] if stepped else np.concatenate([self.rows, newcomers])
            if self.capacity:  # in memory's order, which matters with many copies
                self.rows.sort(kind="stable")
            group.held[rows] = ~left
            group.held_commands[rows[left]] = np.nan
            group.assign()
        rewards = group.rewards[rows]
        group.rewards[rows] = 0
        extras = self.terms.extras(group.perceived)
        observations = gather(group.perceived_values, extras, self.terms.columns, rows)
        if self._past is not None:
            observations = self._with_past(rows, len(acted), observations, rewards)
        masks = (
            None
            if self._mask is None
            else gather(group.values, extras, self._mask, rows).astype(np.int8)
        )
        return Report(rows, observations, rewards, left, masks)

    def expects_more(self) -> bool:
        """Whether an agent for this caller may yet enter the first copy."""
        count, entries = self.group.settings.count, self.group.entries[0]
        if count is not None and entries >= count:
            return False
        return self.share.only is None or bool(entries <= self.share.only[-1])

    def _newcomers(self) -> Ints:
        group, copies = self.group, self.group.frame.copies
        rows = np.flatnonzero((group.values[:, ALIVE] > 0) & ~group.held)
        if self.share.only is not None:
            return rows[np.isin(group.values[rows, SERIAL], self.share.only)]
        if self.share.without:
            rows = rows[~np.isin(group.values[rows, SERIAL], self.share.without)]
        serials = group.values[rows, SERIAL]
        if self.capacity is not None:
            outside = rows >= self.capacity * copies
            seats = set(zip((rows[outside] % copies).tolist(), serials[outside].tolist()))
            np.add.at(self.overflow, [copy for copy, _ in seats - self._turned_away], 1)
            self._turned_away = seats
            return rows[~outside]
        bound = group.settings.count or group.settings.max_agents
        if (serials >= bound).any():
            raise UsageError(
                f"more than {bound} agents have entered {group.name}, the bound of possible_agents;"
                f" raise groups.{group.name}.max_agents"
            )
        return rows

    def _by_name(self, actions: Any, rows: Ints) -> Mapping[str, Any]:
        names, writer = self.group.actions, self.group.writer
        if self.flat:
            width = self.action_space.shape[0]  # type: ignore[index]
            table = numbers(actions)
            if table is None or table.size != len(rows) * width:
                table = np.array(
                    [writer.one("the action", a, row, width) for a, row in zip(actions, rows)]
                )
            return spaces.unflattened(names, table.reshape(len(rows), width))
        if isinstance(actions, dict):
            return actions
        if len(names) == 1:
            return dict.fromkeys(names, actions)
        for action, row in zip(actions, rows):
            if not isinstance(action, Mapping) or action.keys() != names.keys():
                raise writer.error(
                    row, f"expected a dict of {', '.join(names)}, not {action!r:.80}"
                )
        return {name: [action[name] for action in actions] for name in names}

    def _with_past(self, rows: Ints, acted: int, present: Array, rewards: Floats) -> Array:
        """Append the last steps, newest first, each as observation, action and reward."""
        assert self._past is not None
        if len(self._past) < len(self.group.values):
            self._past = padded(self._past, len(self.group.values))
            self._latest = padded(self._latest, len(self.group.values))
        old, new = rows[:acted], rows[acted:]
        self._latest[old, -1] = rewards[:acted]
        self._past[old] = np.concatenate([self._latest[old, None], self._past[old, :-1]], axis=1)
        self._past[new] = self._latest[new] = 0
        self._latest[rows, : present.shape[1]] = present
        return np.hstack(
            [present, self._past[rows].reshape(len(rows), len(self.bounds) - present.shape[1])]
        )
