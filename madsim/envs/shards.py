"""A vector env's step, for the copies that one thread has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Floats, Ints
from madsim.envs.controller import TimeStep
from madsim.envs.core import EnvCore, begin, step
from madsim.envs.slots import Slots
from madsim.errors import UsageError, unknown
from madsim.simulation.metrics import EpisodeMetrics

NOBODY = -1


class Shard(NamedTuple):
    """A core, which of the env's copies it holds, and the caller's slots in each group."""

    core: EnvCore
    copies: range
    slots: Mapping[str, Slots]

    def part(self, group: str, whole: TimeStep) -> TimeStep:
        """A view of its own copies in a time step for all."""
        slots = self.slots[group].shape[1]
        if len(self.copies) * slots == len(whole.alive):
            return whole
        return part_of(whole, slice(self.copies.start * slots, self.copies.stop * slots))


class Ending(NamedTuple):
    """Of the episodes that a step has ended in one shard."""

    metrics: EpisodeMetrics
    states: Array


def part_of(whole: TimeStep, places: slice) -> TimeStep:
    return TimeStep._make([array[places] for array in whole])


def warm_up(shards: Sequence[Shard], _: None) -> None:
    """Once every copy has started an episode."""
    begin([(shard.core, shard.core.all_copies) for shard in shards])


def give(shards: Sequence[Shard], actions: Mapping[str, Mapping[str, Floats]]) -> None:
    for _, copies, all_slots in shards:
        for name, slots in all_slots.items():
            controller, items = slots.controller, slots.acting() + copies.start * slots.shape[1]
            controller.pipeline.act(actions[name], controller.rows, items)


def play(shards: Sequence[Shard], steps: Mapping[str, tuple[TimeStep, TimeStep]]) -> list[Ending]:
    """Fill each group's time steps from before and after the copies that end have been reset.

    Rewards and endings count only in the first.
    """
    step([shard.core for shard in shards], shards[0].core.scenario.plan.repeat)
    endings, starting = [], []
    for shard in shards:
        core = shard.core
        for name, slots in shard.slots.items():
            final, now = shard.part(name, steps[name][0]), shard.part(name, steps[name][1])
            slots.read(True, final)
            now.observations[:], now.masks[:] = final.observations, final.masks
            now.alive[:], now.entered[:] = final.alive, final.entered
        (ended,) = core.simulation.episodes.outcomes[core.live].nonzero()
        if len(ended):
            endings.append(Ending(core.metrics_of(ended), core.state_of(ended)))
            core.start_next(ended)
            starting.append((shard, ended))
    begin([(shard.core, ended) for shard, ended in starting])
    for shard, ended in starting:
        for name, slots in shard.slots.items():
            slots.read(False, shard.part(name, steps[name][1]), ended)
    return endings


def senders(shard: Shard, channel: str) -> dict[str, Ints]:
    simulation = shard.core.simulation
    if channel not in simulation.channels:
        raise UsageError(unknown("channel", channel, simulation.channels))
    heard, inbox = simulation.channels[channel].sources, simulation.plan.messages[channel].inbox
    numbers = np.full(len(simulation.frame.values) + 1, NOBODY)  # whose last row is nobody's
    first, rows, tables = 0, {}, {}
    for name, slots in shard.slots.items():
        tables[name] = np.full((*slots.shape, inbox), NOBODY)
        if name in simulation.frame.slots:
            rows[name] = slots.controller.rows + slots.controller.group.offset
            numbers[rows[name]] = first + slots.acting() % slots.shape[1]
        first += slots.shape[1]
    for name, own in rows.items():
        tables[name].reshape(-1, inbox)[shard.slots[name].acting()] = numbers[heard(own)]
    return tables
