"""A simulation with some seats held by callers: what every env face and the server are built on."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.envs import spaces
from madsim.envs.action_log import ActionLog
from madsim.envs.control import Share
from madsim.envs.controller import ExternalController
from madsim.errors import UsageError
from madsim.quantities import Entities
from madsim.scenario.scenario import Scenario
from madsim.simulation.loop import Simulation
from madsim.simulation.metrics import EpisodeMetrics, Metrics
from madsim.simulation.seeding import Seeding
from madsim.worlds.frame import ALIVE


class EnvCore:
    """Some of an env's copies in one simulation, stepped `repeat` ticks at a time.

    With `spares`, the simulation has twice as many copies. Copy c plays in its copy c or c +
    `copies`, and the other runs the next episode's warm-up alongside, so that no reset waits.
    """

    def __init__(
        self,
        scenario: Scenario,
        numbers: range = range(1),
        spares: bool = False,
        standby: bool = False,
    ) -> None:
        """`numbers` say which of the env's copies these are."""
        self.scenario, self.copies, plan = scenario, len(numbers), scenario.plan
        self.simulation = simulation = Simulation(
            scenario, self.copies * (1 + spares), for_env=True, standby=standby
        )
        self.seeding = Seeding(numbers, plan.seed)
        self.all_copies, self.spares = np.arange(self.copies), spares
        self.live = self.all_copies.copy()
        """[copy]: where in the simulation its episode is."""
        self.controllers: list[ExternalController] = []
        self.log: ActionLog | None = None
        self.start_state: Any = None
        self.has_begun = False
        self.ticks_left = 0
        """Of the step under way."""
        self._recycle, self._seated = True, 0

        columns = simulation.frame.columns
        self._state_columns = np.array([ALIVE, *(c for name in plan.state for c in columns[name])])
        bounds = spaces.with_zero(spaces.bounds_of(simulation.frame.signals.values()))
        self._state_slots = {name: scenario.capacity(name) for name in plan.bodies}
        slot = [bounds[column] for column in self._state_columns]
        self.state_space = spaces.box(slot * sum(self._state_slots.values()))
        firsts = accumulate(self._state_slots.values(), initial=0)
        self.state_entities = [
            Entities(name, slots, ((first * len(slot), len(slot)),))
            for (name, slots), first in zip(self._state_slots.items(), firsts)
        ]

    def seat(
        self, shares: Mapping[str, Share], fixed: bool, flat: bool
    ) -> dict[str, ExternalController]:
        """Controllers, by group, which take these agents from the next reset on."""
        scenario, groups, controllers = self.scenario, self.simulation.groups, {}
        self._seated += 1
        for name, share in shares.items():
            capacity = scenario.capacity(name) if fixed else None
            controllers[name] = ExternalController(
                groups[name], self._seated, share, capacity, flat
            )
            self.simulation.claimed.update([f"{name}_{n}" for n in share.only or ()] or [name])
        self.controllers.extend(controllers.values())
        return controllers

    def keep_log(self) -> None:
        """Once all callers are seated: prepare for snapshots, where the world needs a replay."""
        if self.simulation.world.state_arrays() is None:
            self.log = ActionLog(self.copies, self.controllers)

    def reset(self, seed: int | None, state: Any = None) -> None:
        self.seeding.set(seed)
        self.start(self.seeding.take(self.all_copies), state)
        begin([(self, self.all_copies)])

    def start(self, seeds: Ints, state: Any = None, live: Ints | None = None) -> None:
        """Start all copies' episodes from these seeds, up to their warm-ups."""
        simulation, self.has_begun, self.ticks_left = self.simulation, False, 0
        self.live, self.start_state = (self.all_copies if live is None else live).copy(), state
        every = np.tile(self.seeding.peek(self.all_copies), 2) if self.spares else seeds
        every[self.live] = seeds
        simulation.start(simulation.all_copies, every, self.seeding.started[0] == 1, state)
        for controller in self.controllers:
            controller.forget()
        if self.log and not self.log.tables:
            self.log.clear()

    def start_next(self, copies: Ints) -> None:
        """Likewise the next episodes of some copies, which with spares are already under way."""
        self.has_begun, ended, seeds = False, self.live[copies], self.seeding.take(copies)
        if self.spares:
            self.live[copies] = (ended + self.copies) % (2 * self.copies)
            seeds = self.seeding.peek(copies)
        self.start_state = None
        self.simulation.start(ended, seeds)
        for controller in self.controllers:
            controller.forget()

    def step(self, ticks: int) -> None:
        """One step, with the actions that its callers have given."""
        self.begin_step(ticks)
        while self.ticks_left:
            self.begin_tick()
            self.end_tick()

    def begin_step(self, ticks: int) -> None:
        if self.log and self.has_begun:  # a replay's steps are there already
            self.log.record(ticks, self.simulation.episodes.noise_seeds, self.live)
        self.ticks_left, self._recycle = ticks, True

    def begin_tick(self) -> None:
        self.simulation.decide(self._recycle)
        self.simulation.actuate(self._recycle)

    def end_tick(self) -> None:
        self.simulation.advance(self._recycle)
        self.ticks_left = 0 if self.simulation.finished else self.ticks_left - 1
        self._recycle = False

    @property
    def is_under_way(self) -> bool:
        """Whether there is an episode to step or look at, if only one that has ended."""
        return self.simulation.ready and self.has_begun

    def require_episode(self) -> None:
        if not self.is_under_way:
            raise UsageError("no episode is under way: call reset()")

    def state(self) -> Array:
        """For each copy, every slot of every group: a presence flag, then the `state` signals."""
        self.require_episode()
        for name, slots in self._state_slots.items():
            group = self.simulation.groups[name]
            beyond = group.values[slots * group.copies :, ALIVE].reshape(-1, group.copies)
            if len(beyond) and beyond[:, self.live].any():
                told = f"state() leaves out the agents of {name} beyond its {slots} slots"
                warnings.warn(f"{told}; raise groups.{name}.capacity", stacklevel=1)
        return self.state_of(self.all_copies)

    def state_of(self, copies: Ints) -> Array:
        simulation, live = self.simulation, self.live[copies]
        simulation.refresh(simulation.plan.state, live)
        states, first = np.zeros((len(copies), *self.state_space.shape), np.float32), 0
        for name, slots in self._state_slots.items():
            group = simulation.groups[name]
            values = group.values[: slots * group.copies]
            _fill_state(states, first, values, self._state_columns, live, group.copies)
            first += slots * len(self._state_columns)
        return states

    def world_state(self) -> Any:
        self.require_episode()
        return self.simulation.world.world_state(0)

    def metrics(self) -> Metrics:
        self.require_episode()
        (metrics,) = self.metrics_of(self.all_copies[:1]).values()
        return metrics

    def metrics_of(self, copies: Ints) -> EpisodeMetrics:
        """By the env's numbers for these copies."""
        live = self.live[copies]
        metrics = self.simulation.metrics_of(live, self.seeding.numbers[copies])
        fixed = [each for each in self.controllers if each.capacity]
        metrics.extra = {f"{each.group.name}.overflow": each.overflow[live] for each in fixed}
        return metrics


def begin(starting: Sequence[tuple[EnvCore, Ints]]) -> None:
    """Finish the warm-ups of these copies of each core, side by side, and begin control."""
    simulations = [(core.simulation, core.live[copies]) for core, copies in starting]
    while warming := [each for each, live in simulations if len(each.warming(live))]:
        for simulation in warming:
            simulation.decide(True, playing=False)
            simulation.actuate(True)
        for simulation in warming:
            simulation.advance(True)
    for core, copies in starting:
        core.simulation.begin(core.live[copies])
        core.has_begun = True
        if core.log:
            core.log.lengths[copies] = 0


def step(cores: Sequence[EnvCore], ticks: int) -> None:
    """One step of each core, side by side, so that worlds in workers overlap."""
    for core in cores:
        core.begin_step(ticks)
    for _ in range(ticks):
        for core in cores:
            if core.ticks_left:
                core.begin_tick()
        for core in cores:
            if core.ticks_left:
                core.end_tick()


@kernel("void(f4[:, ::1], i8, f8[:, :], i8[::1], i8[::1], i8)", allocates=False)
def _fill_state(
    states: Array, first: int, values: Floats, columns: Ints, chosen: Ints, copies: int
) -> None:
    for slot in range(len(values) // copies):
        for i in range(len(chosen)):
            row, at = slot * copies + chosen[i], first + slot * len(columns)
            for j in range(len(columns) if values[row, ALIVE] else 0):
                states[i, at + j] = values[row, columns[j]]
