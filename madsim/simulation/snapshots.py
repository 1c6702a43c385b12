"""Saves some copies of a simulation, and loads them into any copies of another."""

from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Ints
from madsim.errors import UsageError
from madsim.simulation.group import SavedGroup
from madsim.simulation.loop import Simulation
from madsim.simulation.state import Saved, by_copy
from madsim.worlds.frame import ALIVE


class SavedCopies(NamedTuple):
    """All that changes in some copies. It shares nothing with their simulation."""

    episodes: Saved
    groups: dict[str, SavedGroup]
    status: Ints
    watched: set[str]
    watched_throughout: set[str]
    world: list[Array] | None
    """None for a world that cannot save its state, and must replay the episode instead."""

    def of_episodes(self, name: str) -> Array:
        """[copy]"""
        return self.episodes.arrays[name][0]


def save(simulation: Simulation, copies: Ints) -> SavedCopies:
    arrays = simulation.world.state_arrays()
    return SavedCopies(
        simulation.episodes.state.save(copies),
        {name: group.save(copies, arrays is not None) for name, group in simulation.groups.items()},
        simulation.frame.status[copies],
        simulation.watched.copy(),
        simulation.watched_throughout,
        None if arrays is None else [array[copies] for array in arrays],
    )


def load(simulation: Simulation, saved: SavedCopies, sources: Ints, targets: Ints) -> None:
    """The `targets` must have been started from the saved seeds, and replayed if that is needed."""
    world, exact = simulation.world, saved.world is not None
    for name in world.frame.slots if exact else ():
        world.frame.grow(name, len(saved.groups[name].signals))
    simulation.follow_frame()
    if saved.world is not None:
        world.load_state([part[sources] for part in saved.world], targets)
    simulation.frame.status[targets] = saved.status[sources]
    simulation.episodes.state.load(saved.episodes, sources, targets)
    simulation.set_stages(targets, simulation.episodes.stages[targets])
    for name, group in simulation.groups.items():
        group.load(saved.groups[name], sources, targets, signals=exact)
    for signal in (
        (simulation.watched - saved.watched) & world.frame.signals.keys() if exact else ()
    ):
        world.watch(signal)
    for group in simulation.groups.values():
        group.perceive()


def require_replayed(
    simulation: Simulation, saved: SavedCopies, sources: Ints, targets: Ints
) -> None:
    """Raise unless a replay has given the saved signals again."""
    frame = simulation.frame
    columns = [ALIVE, *(c for name in saved.watched_throughout for c in frame.columns[name])]
    for name in frame.slots:
        then = saved.groups[name].signals[:, sources][..., columns]
        now = by_copy(simulation.groups[name].values, frame.copies)[:, targets][..., columns]
        then, now = (table[table[..., 0] > 0] for table in (then, now))  # the living
        if not np.array_equal(then, now, equal_nan=True):
            raise UsageError(
                f"{simulation.plan.world.title()} is restored by replaying its episode, and {name}"
                " went otherwise this time; a behaviour or term must draw only from the episode's"
                " seed, as self.rng and self.normal() do, and its files must stay as they were"
            )


def reseed(simulation: Simulation, copies: Ints, seeds: Ints) -> None:
    """Draw the rest of these copies' episodes from other seeds. What has been drawn stays."""
    simulation.episodes.noise_seeds[copies] = seeds
    simulation.world.reseed(copies, seeds)
    for group in simulation.groups.values():
        group.reseed(copies)
        group.perceive()
