"""Noise on what a group perceives, and noise and delay on what it does."""

from typing import TYPE_CHECKING

import numpy as np

from madsim.arrays import Floats, Ints, padded
from madsim.randomness import normal, stream

if TYPE_CHECKING:
    from madsim.simulation.group import Group

_UNDECIDED = np.inf
"""In the queue of an agent that has not been in the world for the length of its delay."""


def add_observation_noise(group: "Group", table: Floats) -> None:
    for name, deviation in group.settings.observation_noise.items():
        signal = group.frame.signals[name]
        _add_noise(
            group, table, f"signal {name}", group.watch(name), deviation, signal.low, signal.high
        )


def add_action_noise(group: "Group") -> None:
    for name, deviation in group.settings.action_noise.items():
        action, columns = group.frame.actions[name], group.frame.command_columns[name]
        for other in set(action.excludes) - group.settings.action_noise.keys():
            given = ~np.isnan(group.commands[:, group.frame.command_columns[other].start])
            if given.any():
                problem = f"{other} is given, but action_noise has only {name}; add {other} to it"
                raise group.writer.error(int(given.argmax()), problem)
        _add_noise(
            group, group.commands, f"action {name}", columns, deviation, action.low, action.high
        )


def _add_noise(
    group: "Group",
    table: Floats,
    name: str,
    columns: range,
    deviation: float,
    low: float,
    high: float,
) -> None:
    for i, column in enumerate(columns):
        noise = deviation * normal(group.keys, stream(f"noise on {name} {i}"), group.ticks)
        table[:, column] = np.clip(table[:, column] + noise, low, high)


class Delay:
    """Holds each agent's commands back. Until its first falls due, the agent does nothing."""

    def __init__(self, group: "Group", ticks: int) -> None:
        self.group = group
        self.queue = np.empty((0, ticks, group.commands.shape[1]))
        self.head = 0

    def start(self, rows: Ints) -> None:
        if len(self.queue) < len(self.group.commands):
            self.queue = padded(self.queue, len(self.group.commands), _UNDECIDED)
        self.queue[rows] = _UNDECIDED

    def apply(self) -> None:
        group = self.group
        commands = group.commands[: len(self.queue)]
        due = self.queue[:, self.head].copy()
        self.queue[:, self.head] = commands
        self.head = (self.head + 1) % self.queue.shape[1]
        undecided = due == _UNDECIDED
        if undecided.any():
            due[undecided] = np.where(np.isnan(commands), np.nan, self._idle())[undecided]
        commands[:] = due

    def _idle(self) -> Floats:
        group, rows = self.group, len(self.queue)
        idle = np.zeros((rows, group.commands.shape[1]))
        for name, action in group.frame.actions.items():
            if action.optional:
                idle[:, group.frame.command_columns[name]] = np.nan
            elif action.idle:
                signal = group.watch(action.idle)
                idle[:, group.frame.command_columns[name]] = group.values[:rows, signal]
        return idle
