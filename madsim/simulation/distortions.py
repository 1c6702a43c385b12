"""Noise on what a group perceives, and noise and delay on what it does."""

import math
from collections.abc import Callable

import numpy as np

from madsim.arrays import Flags, Floats, Ints, kernel
from madsim.quantities import Action, Signal
from madsim.randomness import normal, stream
from madsim.scenario.draws import Parameter
from madsim.scenario.schema import Plan
from madsim.simulation.commands import Commands

_UNDECIDED = np.inf
"""In the queue of an agent that has not been in the world for the length of its delay."""
_ZERO, _NOTHING = -1, -2
"""What an agent does while it is undecided, where that is not to repeat a signal."""


class Distortions:
    """Each agent has its own deviations and delay in the group's state, drawn as it enters.

    Until its first command falls due, a delayed agent does nothing.
    """

    def __init__(self, commands: Commands) -> None:
        self.commands, self.agents = commands, commands.agents
        self._parameters: dict[str, Parameter] = {}
        self.signals, self.actions = self._noisy("observation_noise"), self._noisy("action_noise")
        self.delay = int(self._add(lambda group: group.delay, "delay").most)
        """The longest."""
        if self.delay:
            self.agents.state.add("queue", _UNDECIDED, self.delay, commands.width)
        self._idle = np.full(commands.width, _ZERO)
        for name, action in commands.actions.items() if self.delay else ():
            if action.optional or action.idle:
                held = _NOTHING if action.optional else self.agents.watch(action.idle or "")
                self._idle[commands.columns[name]] = held

    def enter(self, rows: Ints) -> None:
        for name, parameter in self._parameters.items():
            self.agents.state[name][rows] = parameter.draw(*self.agents.seeds_of(rows))

    def add_observation_noise(self) -> None:
        agents = self.agents
        for name in self.signals:
            columns, signal = agents.watch(name), agents.frame.signals[name]
            deviations = agents.state[f"observation_noise {name}"]
            self._add_noise(agents.perceived.values, f"signal {name}", columns, deviations, signal)

    def distort_commands(self) -> None:
        agents, commands = self.agents, self.commands
        for name in self.actions:
            deviations = agents.state[f"action_noise {name}"] * agents.each_row(agents.frame.active)
            for other in set(commands.actions[name].excludes).difference(self.actions):
                given = ~np.isnan(commands.values[:, commands.columns[other].start])
                for row in np.flatnonzero(given & (deviations > 0)).tolist():
                    problem = f"{other} is given, but action_noise has only {name}"
                    if commands.actions[other].discrete:
                        raise commands.error(row, f"{problem}, and a choice takes no noise")
                    raise commands.error(row, f"{problem}; add {other} to it")
            columns, action = commands.columns[name], commands.actions[name]
            self._add_noise(commands.values, f"action {name}", columns, deviations, action)
        if self.delay:
            _delay(
                commands.table, commands.offset, agents.state["queue"], agents.state["delay"],
                agents.episodes.ticks, agents.frame.active, self._idle, agents.values,
            )  # fmt: skip

    def _noisy(self, key: str) -> list[str]:
        """The signals or actions that have noise under this key in any episode."""
        groups = [plan.groups[self.agents.name] for plan in self.agents.scenario.plans]
        names = list(dict.fromkeys(name for group in groups for name in getattr(group, key)))
        for name in names:
            self._add(lambda group: getattr(group, key).get(name, 0), key, name)  # noqa: B023
        return names

    def _add(self, read: Callable[..., float], *keys: str) -> Parameter:
        agents = self.agents

        def in_plan(plan: Plan) -> float:
            return read(plan.groups[agents.name])

        parameter = Parameter(agents.scenario, in_plan, "groups", agents.name, *keys)
        if parameter.most or keys[1:]:
            self._parameters[" ".join(keys)] = parameter
            agents.state.add(" ".join(keys), 0.0)
        return parameter

    def _add_noise(
        self, table: Floats, name: str, columns: range, deviations: Floats, bounds: Signal | Action
    ) -> None:
        keys, ticks = self.agents.state["keys"], self.agents.episodes.ticks
        for i, column in enumerate(columns):
            noise = deviations * normal(keys, stream(f"noise on {name} {i}"), ticks)
            table[:, column] = np.clip(table[:, column] + noise, bounds.low, bounds.high)


@kernel(lazy=True, allocates=False)
def _delay(
    commands: Floats, offset: int, queue: Floats, delays: Floats, ticks: Ints, active: Flags,
    idle: Ints, values: Floats,
) -> None:  # fmt: skip
    """Each row's queue is a ring of the length of its delay, turned by its copy's tick."""
    for row in range(len(delays)):
        copy = row % len(ticks)
        if active[copy] and delays[row]:
            at = ticks[copy] % int(delays[row])
            for column in range(len(idle)):
                due, given = queue[row, at, column], commands[column, offset + row]
                if due == _UNDECIDED and (math.isnan(given) or idle[column] == _NOTHING):
                    due = math.nan
                elif due == _UNDECIDED:
                    due = 0.0 if idle[column] == _ZERO else values[row, idle[column]]
                queue[row, at, column], commands[column, offset + row] = given, due
