"""An env's episodes at one step, from which that env or another can go on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from madsim.arrays import Ints
from madsim.envs.action_log import NOISE_SEED, TICKS, SavedLog
from madsim.envs.control import Share
from madsim.envs.core import EnvCore, begin
from madsim.errors import UsageError
from madsim.randomness import episode_seeds, mix, stream
from madsim.simulation import snapshots
from madsim.simulation.episodes import ENDED, WAITING
from madsim.simulation.seeding import checked_seed


@dataclass(frozen=True, eq=False)
class _SavedCore:
    copies: snapshots.SavedCopies
    live: Ints
    log: SavedLog | None
    start_state: Any
    seed: int
    started: Ints


_Part = tuple[_SavedCore, Ints, Ints]
"""What was saved of a core, some of its copies, and the copies that go on from them."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `snapshot()` gives. Its length is the number of copies, and `snapshot[i]` is one."""

    scenario: str = field(repr=False)
    shares: dict[str, Share] = field(repr=False)
    copies: list[tuple[_SavedCore, int]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.copies)

    def __getitem__(self, copy: int) -> Snapshot:
        return Snapshot(self.scenario, self.shares, [self.copies[int(copy)]])

    @property
    def has_ended(self) -> bool:
        return any(core.copies.of_episodes("stages")[i] == ENDED for core, i in self.copies[:1])


def take(cores: Sequence[EnvCore]) -> Snapshot:
    scenario, copies = cores[0].scenario, list[tuple[_SavedCore, int]]()
    if "replay" in scenario.plan.world.caveats:
        raise UsageError(f"{scenario.plan.world.title()} can neither save nor replay an episode")
    for core in cores:
        core.require_episode()
        assert core.seeding.seed is not None
        state = snapshots.save(core.simulation, core.live)
        log = core.log.save() if core.log else None
        seeding = core.seeding.seed, core.seeding.started.copy()
        saved = _SavedCore(state, core.live.copy(), log, core.start_state, *seeding)
        copies += [(saved, copy) for copy in range(core.copies)]
    return Snapshot(scenario.identity, _shares(cores[0]), copies)


def restore(cores: Sequence[EnvCore], snapshot: Snapshot, seed: int | None) -> None:
    """Each copy goes on from its own in the snapshot, or all from its only one.

    With a `seed`, each copy's chance is its own from here on.
    """
    count = sum(core.copies for core in cores)
    if not isinstance(snapshot, Snapshot):
        raise UsageError(f"restore takes what snapshot() gave, not {snapshot!r:.60}")
    if snapshot.scenario != cores[0].scenario.identity:
        raise UsageError("this snapshot is of another scenario, or of other seats or overrides")
    if snapshot.shares != _shares(cores[0]):
        raise UsageError("this snapshot is of an env with another `control`")
    if len(snapshot) not in (1, count):
        raise UsageError(
            f"this snapshot has {len(snapshot)} copies and the env {count}; pick one as snapshot[i]"
        )
    branch = None if seed is None else mix(checked_seed(seed), stream("branch"))
    for core in cores:
        numbers = core.seeding.numbers
        _restore(
            core, [snapshot.copies[number % len(snapshot)] for number in numbers.tolist()], branch
        )
        if branch is not None:
            seeds = episode_seeds(branch, numbers, -1 - core.simulation.ticks[core.live])
            snapshots.reseed(core.simulation, core.live, seeds)


def _shares(core: EnvCore) -> dict[str, Share]:
    return {each.group.name: each.share for each in core.controllers}


def _restore(core: EnvCore, picks: list[tuple[_SavedCore, int]], seed: int | None) -> None:
    """`seed` replaces the saved one for the episodes that follow."""
    simulation, first = core.simulation, picks[0][0]
    pairs: dict[_SavedCore, list[tuple[int, int]]] = {}
    for target, (saved, source) in enumerate(picks):
        pairs.setdefault(saved, []).append((source, target))
    parts: list[_Part] = [(saved, *np.array(each).T.copy()) for saved, each in pairs.items()]  # type: ignore[misc]
    seeds = np.empty(core.copies, np.int64)
    core.seeding.seed = first.seed if seed is None else seed
    for saved, sources, targets in parts:
        if (saved.log is None) != (core.log is None):  # a world in a worker gives no state_arrays
            raise UsageError("this snapshot's world and the env's must both run in workers, or not")
        seeds[targets] = saved.copies.of_episodes("seeds")[sources]
        core.seeding.started[targets] = saved.started[sources]
        for signal in saved.copies.watched:
            simulation.watch(signal)
    same_layout = len(first.live) == core.copies and first.live.max() < simulation.frame.copies
    core.start(seeds, first.start_state, first.live if same_layout else None)
    if core.log:
        _replay(core, parts)
    core.has_begun = False
    for saved, sources, targets in parts:
        snapshots.load(simulation, saved.copies, sources, core.live[targets])
    for controller in core.controllers:
        controller.release(controller.group.rows_of(core.live))
    core.has_begun = True


def _replay(core: EnvCore, parts: list[_Part]) -> None:
    """Bring the world to the saved steps. A copy that has got there waits for the others."""
    simulation, log, live = core.simulation, core.log, core.live
    assert log
    begin([(core, core.all_copies)])
    core.has_begun = False
    last_seeds = np.empty(core.copies, np.int64)
    for saved, sources, targets in parts:
        assert saved.log
        log.load(saved.log, sources, targets)
        last_seeds[targets] = saved.copies.of_episodes("noise_seeds")[sources]

    def follow(seeds: Ints, copies: Ints) -> None:
        if len(copies := copies[seeds[copies] != simulation.episodes.noise_seeds[live[copies]]]):
            snapshots.reseed(simulation, live[copies], seeds[copies])

    for number in range(log.lengths.max()):
        if len(there := live[log.lengths == number]):
            simulation.set_stages(there, WAITING)
        (going,) = (log.lengths > number).nonzero()
        follow(log.steps[number, :, NOISE_SEED], going)
        for controller in core.controllers:
            controller.update(stepped=number > 0)
        log.give(number)
        core.step(int(log.steps[number, going[0], TICKS]))
    for saved, sources, targets in parts:
        snapshots.require_replayed(simulation, saved.copies, sources, live[targets])
    follow(last_seeds, core.all_copies)
