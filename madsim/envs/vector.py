"""The face for learners: many copies, and arrays by group."""

import os
from collections import ChainMap
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Space

from madsim.arrays import Array, Flags, Floats, Ints
from madsim.envs import snapshots, spaces
from madsim.envs.control import Control, controlled
from madsim.envs.controller import TimeStep
from madsim.envs.core import EnvCore
from madsim.envs.shards import Ending, Shard, give, part_of, play, senders, warm_up
from madsim.envs.slots import Slots
from madsim.envs.snapshots import Snapshot
from madsim.errors import ActionError, UsageError, close_after, unknown
from madsim.quantities import Action, Entities
from madsim.scenario.loading import Changes, Source, load
from madsim.scenario.scenario import Scenario
from madsim.simulation.commands import numbers
from madsim.simulation.memory import require_memory
from madsim.simulation.metrics import Metrics

MAX_SEPARATE_COPIES = 256

Infos = dict[str, dict[str, Array]]


def vector_env(
    scenario: Source,
    copies: int = 1,
    control: Control = None,
    *,
    flat: bool = False,
    threads: int | None = None,
    seats: Changes = None,
    overrides: Changes = None,
) -> VectorEnv:
    """Copies of a scenario stepped together. Values are arrays of [copy, slot, ...] by group."""
    return VectorEnv(load(scenario, seats, overrides), copies, control, flat, threads)


class VectorEnv:
    """A copy whose episode ends is reset within the same step.

    The copies are split into shards, each a simulation, and the shards between threads.
    """

    def __init__(
        self, scenario: Scenario, copies: int, control: Control, flat: bool, threads: int | None
    ) -> None:
        self.scenario, self.copies, self._flat = scenario, copies, flat
        self._spans, self._shares = _spans(scenario, copies, threads), controlled(scenario, control)
        self._open()
        self._endings: list[Ending] = []
        self.groups, self.threads = list(self._shares), len(self._spans)
        self.slots = {name: slots.shape[1] for name, slots in self._slots.items()}
        self.state_space = self._cores[0].state_space
        self.state_entities = self._cores[0].state_entities
        """Each group's slots, as a set within `state()`."""
        self._observation_spaces = {n: spaces.box(s.bounds) for n, s in self._slots.items()}
        self._action_spaces = {n: s.controller.action_space for n, s in self._slots.items()}

    @property
    def unwrapped(self) -> Self:
        return self

    @property
    def finished(self) -> Mapping[int, Metrics]:
        """The metrics of the episodes that the last step ended, by copy."""
        return ChainMap(*(ending.metrics for ending in reversed(self._endings)))  # type: ignore[arg-type]

    @property
    def final_states(self) -> dict[int, Array]:
        """Their last `state()`."""
        return {copy: state for each in self._endings for copy, state in zip(*each)}

    def returns(self, group: str) -> Floats:
        """For each copy, any group's return so far in the episode that the last step was in."""
        parts = [(core.simulation.groups[group].stats.sums, core.live) for core in self._cores]
        returns = np.concatenate([sums.mean_returns()[live] for sums, live in parts])
        for metrics, _ in self._endings:
            returns[metrics.copies] = metrics.sums[group].mean_returns()
        return returns

    def observation_space(self, group: str) -> Box:
        """Of one slot."""
        return self._observation_spaces[group]

    def action_space(self, group: str) -> Space[Any]:
        """Of one slot."""
        return self._action_spaces[group]

    def actions(self, group: str) -> Mapping[str, Action]:
        return self._slots[group].controller.group.actions

    def entities(self, group: str) -> list[Entities]:
        """The sets within an observation, such as team-mates."""
        return self._slots[group].controller.pipeline.entities()

    def numbers(self, group: str) -> list[int]:
        """Each slot's index, or the serial of the one agent that it is for."""
        return self._slots[group].numbers

    def place_of(self, group: str, signal: str) -> list[int]:
        """The columns of an observation that hold a signal, if it is observed as it is."""
        controller = self._slots[group].controller
        columns, own = controller.pipeline.terms.columns.tolist(), controller.group.frame.columns
        return [columns.index(column) for column in own.get(signal, ()) if column in columns]

    def senders(self, channel: str) -> dict[str, Ints]:
        """As [copy, slot, inbox], who sent what is heard now: a slot, counted through `groups`.

        It is −1 for no message, and for a sender that the caller does not play.
        """
        shards = [senders(shard, channel) for shard in self._shards]
        return {name: np.concatenate([each[name] for each in shards]) for name in self.groups}

    @property
    def dt(self) -> float:
        """The seconds in a tick, once it has been reset."""
        return self._cores[0].simulation.frame.dt

    def reset(self, seed: int | None = None) -> tuple[dict[str, Array], Infos]:
        first = self._cores[0].seeding
        fresh = seed is not None or first.seed is None
        first.set(seed)
        for core in self._cores:
            core.seeding.set(first.seed if fresh else None)
            core.start(core.seeding.take(core.all_copies))
        self._in_each_thread(warm_up, None)
        self._endings = []
        return self._first_step()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, Floats], dict[str, Flags], dict[str, Flags], Infos]:
        for core in self._cores:
            core.require_episode()
        self._in_each_thread(give, self._checked(actions))  # no copy moves if any action is bad
        steps = {}
        for name, slots in self._slots.items():
            # Were they two blocks, malloc would hand them back to the system after every step.
            both = slots.controller.blank(2 * (size := self.copies * slots.shape[1]))
            steps[name] = part_of(both, slice(size)), part_of(both, slice(size, None))
        self._endings = [ending for some in self._in_each_thread(play, steps) for ending in some]
        results: Any = {}, {}, {}, {}, {}
        for name, (final, now) in steps.items():
            shape = self.copies, self.slots[name]
            results[0][name] = now.observations.reshape(*shape, -1)
            results[1][name] = final.rewards.reshape(shape)
            results[2][name] = final.terminated.reshape(shape)
            results[3][name] = final.truncated.reshape(shape)
            results[4][name] = _info(now, final, shape)
        return results

    def state(self) -> Array:
        """Of shape [copy, *state_space.shape]."""
        return np.concatenate([core.state() for core in self._cores])

    def snapshot(self) -> Snapshot:
        """Every copy's episode at this step. `snapshot[i]` is that of copy i alone."""
        return snapshots.take(self._cores)

    def restore(
        self, snapshot: Snapshot, seed: int | None = None
    ) -> tuple[dict[str, Array], Infos]:
        """Go on from a snapshot, and return what `reset` would.

        All copies branch from a snapshot of one. With a `seed`, each then has its own chance.
        """
        if isinstance(snapshot, Snapshot) and snapshot.has_ended:
            raise UsageError("this snapshot's episode is over, so no copy can go on from it")
        snapshots.restore(self._cores, snapshot, seed)
        self._endings = []
        return self._first_step()

    def __getstate__(self) -> dict[str, Any]:
        running = "_by_thread", "_shards", "_cores", "_slots", "_pool", "_opened"
        state = {name: value for name, value in vars(self).items() if name not in running}
        under_way = all(core.is_under_way for core in self._cores)
        return state | {"snapshot": self.snapshot() if under_way else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = state.pop("snapshot")
        self.__dict__.update(state)
        self._open()
        if snapshot:
            self.restore(snapshot)
            self._endings = state["_endings"]

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        close_after(error, self.close)

    def _open(self) -> None:
        scenario = self.scenario
        spares = bool(scenario.longest_warmup) and not scenario.has_one_length
        spares &= 2 * self.copies <= scenario.plan.world.max_copies
        require_memory(scenario, self.copies * (1 + spares), self._shares)
        with ExitStack() as opened:

            def shard(span: range) -> Shard:
                core = EnvCore(scenario, span, spares and len(span) > 1)
                opened.enter_context(core.simulation)
                controllers = core.seat(self._shares, True, self._flat)
                core.keep_log()
                return Shard(core, span, {name: Slots(core, c) for name, c in controllers.items()})

            self._by_thread = [list(map(shard, spans)) for spans in self._spans]
            self._pool = opened.enter_context(ThreadPoolExecutor(len(self._spans)))
            self._opened = opened.pop_all()
        self._shards = [shard for shards in self._by_thread for shard in shards]
        self._cores, self._slots = [shard.core for shard in self._shards], self._shards[0].slots

    def _first_step(self) -> tuple[dict[str, Array], Infos]:
        steps = {n: s.controller.blank(self.copies * s.shape[1]) for n, s in self._slots.items()}
        for shard in self._shards:
            for name, slots in shard.slots.items():
                slots.read(False, shard.part(name, steps[name]))
        shapes = {name: (self.copies, slots) for name, slots in self.slots.items()}
        observations = {n: step.observations.reshape(*shapes[n], -1) for n, step in steps.items()}
        return observations, {name: _info(step, step, shapes[name]) for name, step in steps.items()}

    def _in_each_thread[Done](
        self, work: Callable[[list[Shard], Any], Done], shared: Any
    ) -> list[Done]:
        first, *others = self._by_thread
        if not others:
            return [work(first, shared)]
        jobs = [self._pool.submit(work, shards, shared) for shards in others]
        try:
            return [work(first, shared), *(job.result() for job in jobs)]
        except BaseException:
            wait(jobs)
            raise

    def _checked(self, actions: Mapping[str, Any]) -> dict[str, dict[str, Floats]]:
        if not isinstance(actions, Mapping):
            raise ActionError(f"expected a dict of actions by group, not {actions!r:.80}")
        for name in actions.keys() - self._slots.keys():
            raise ActionError(unknown("group", name, self.groups))
        for name in self._slots.keys() - actions.keys():
            raise ActionError(f"no actions for the group {name}")
        return {name: self._by_name(name, actions[name]) for name in self.groups}

    def _by_name(self, group: str, given: Any) -> dict[str, Floats]:
        """A group's actions, as one flat array for each name."""
        space: Any = self.action_space(group)
        actions = self.actions(group)
        if encoding := self._slots[group].controller.encoding:
            table = self._array(group, "actions", given, space).reshape(-1, encoding.width)
            return {name: values.ravel() for name, values in encoding.decode(table).items()}
        if len(actions) == 1:
            return dict.fromkeys(actions, self._array(group, "actions", given, space))
        if not isinstance(given, Mapping) or given.keys() != actions.keys():
            raise ActionError(f"group {group}: expected a dict of {', '.join(actions)}")
        return {name: self._array(group, name, given[name], space[name]) for name in actions}

    def _array(self, group: str, name: str, given: Any, space: Any) -> Floats:
        array, leading = numbers(given), (self.copies, self.slots[group])
        single = [leading, (*leading, 1)] if space.shape in ((), (1,)) else []
        if array is None or array.shape not in [(*leading, *space.shape), *single]:
            found = "these are no numbers" if array is None else f"not {array.shape}"
            wanted = f"{name} of shape {(*leading, *space.shape)}"
            raise ActionError(f"group {group}: expected {wanted}, {found}")
        return array.ravel()


def _spans(scenario: Scenario, copies: int, threads: int | None) -> list[list[range]]:
    """For each thread, the copies of each of its shards."""
    world = scenario.plan.world
    batched = world.max_copies > 1
    limit = world.max_copies if batched else MAX_SEPARATE_COPIES
    if not isinstance(copies, int | np.integer) or not 1 <= copies <= limit:
        raise UsageError(f"copies must be from 1 to {limit} for this scenario, not {copies!r}")
    if threads is None:
        agents = copies * sum(map(scenario.capacity, scenario.plan.groups))
        threads = max(1, min(len(os.sched_getaffinity(0)), agents // world.agents_a_thread))
    elif not isinstance(threads, int | np.integer) or threads < 1:
        raise UsageError(f"threads must be a whole number from 1, not {threads!r}")
    if not batched:
        return [[range(copy, copy + 1) for copy in range(copies)]]
    threads = min(threads, copies, MAX_SEPARATE_COPIES)
    return [[range(*ends)] for ends in pairwise(copies * n // threads for n in range(threads + 1))]


def _info(now: TimeStep, final: TimeStep, shape: tuple[int, int]) -> dict[str, Array]:
    info = {
        "alive": now.alive.reshape(shape),
        "entered": now.entered.reshape(shape),
        "final_observation": final.observations.reshape(*shape, -1),
    }
    if now.masks.size:
        info["action_mask"] = now.masks.reshape(*shape, -1)
        info["final_action_mask"] = final.masks.reshape(*shape, -1)
    return info
