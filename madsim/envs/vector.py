"""The face for learners: many copies, and arrays by group."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Space

from madsim.arrays import Array, Flags, Floats, Ints
from madsim.envs.game import Control, Game, controlled, step
from madsim.envs.slots import SlotReport, Slots
from madsim.errors import ActionError, UsageError, unknown
from madsim.scenario.loading import Changes, Source, load
from madsim.scenario.scenario import Scenario
from madsim.simulation.commands import numbers
from madsim.simulation.ledger import Metrics
from madsim.simulation.loop import can_batch
from madsim.worlds.frame import RUNNING, TERMINATED, TRUNCATED

MAX_COPIES = 65_536
MAX_SEPARATE_COPIES = 256

Infos = dict[str, dict[str, Array]]


def vector_env(
    scenario: Source,
    copies: int = 1,
    control: Control = None,
    *,
    flat: bool = False,
    seats: Changes = None,
    overrides: Changes = None,
) -> "VectorEnv":
    """Copies of a scenario stepped together. Values are arrays of [copy, slot, ...] by group."""
    return VectorEnv(load(scenario, seats, overrides), copies, control, flat)


class VectorEnv:
    """A copy whose episode ends is reset within the same step."""

    def __init__(self, scenario: Scenario, copies: int, control: Control, flat: bool) -> None:
        batched = can_batch(scenario)
        limit = MAX_COPIES if batched else MAX_SEPARATE_COPIES
        if not isinstance(copies, int | np.integer) or not 1 <= copies <= limit:
            raise UsageError(f"copies must be from 1 to {limit} for this scenario, not {copies!r}")
        self.scenario, self.copies = scenario, copies
        shares = controlled(scenario, control)
        self._spans = [range(copies)] if batched else [range(c, c + 1) for c in range(copies)]
        self._games: list[Game] = []
        with ExitStack() as opened:
            for span in self._spans:
                self._games.append(Game(scenario, span))
                opened.enter_context(self._games[-1].simulation)
            callers = [game.seat(shares, True, flat) for game in self._games]
            self._opened = opened.pop_all()
        self._slots = {name: [Slots(each[name]) for each in callers] for name in shares}

        self.groups = list(shares)
        self.slots = {name: slots[0].shape[1] for name, slots in self._slots.items()}
        self.state_space = self._games[0].state_space
        self.finished: Mapping[int, Metrics] = {}
        """The metrics of the episodes that the last step ended, by copy."""
        self.final_states: dict[int, Array] = {}
        """Their last `state()`."""

    def observation_space(self, group: str) -> Box:
        """Of one slot."""
        return self._slots[group][0].observation_space

    def action_space(self, group: str) -> Space[Any]:
        """Of one slot."""
        return self._slots[group][0].caller.action_space

    def reset(self, seed: int | None = None) -> tuple[dict[str, Array], Infos]:
        self._games[0].reset(seed)
        for game in self._games[1:]:
            fresh = seed is not None or game.simulation.seed is None
            game.reset(self._games[0].simulation.seed if fresh else None)
        self.finished, self.final_states = {}, {}
        reports = self._collect(stepped=False)
        observations = {name: report.observations for name, report in reports.items()}
        return observations, {name: _info(report, report) for name, report in reports.items()}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, Floats], dict[str, Flags], dict[str, Flags], Infos]:
        for game in self._games:
            game.require_episode()
        self._give(actions)
        step(self._games)
        last = self._collect(stepped=True)
        outcomes = np.concatenate([game.simulation.outcomes for game in self._games])[:, None]
        reports = self._collect(stepped=False) if self._reset_finished() else last
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        ended = np.flatnonzero(outcomes != RUNNING)
        for name, final in last.items():
            now = final if reports is last else _where(ended, reports[name], final)
            stayed = final.alive & ~final.entered
            observations[name], rewards[name] = now.observations, final.rewards
            terminations[name] = final.left | (stayed & (outcomes == TERMINATED))
            truncations[name] = stayed & (outcomes == TRUNCATED)
            infos[name] = _info(now, final)
        return observations, rewards, terminations, truncations, infos

    def state(self) -> Array:
        """Of shape [copy, *state_space.shape]."""
        return np.concatenate([game.state() for game in self._games])

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _give(self, actions: Mapping[str, Any]) -> None:
        if not isinstance(actions, Mapping):
            raise ActionError(f"expected a dict of actions by group, not {actions!r:.80}")
        for name in actions.keys() - self._slots.keys():
            raise ActionError(unknown("group", name, self.groups))
        for name, all_slots in self._slots.items():
            if name not in actions:
                raise ActionError(f"no actions for the group {name}")
            tables = self._tables(name, actions[name])
            for span, slots in zip(self._spans, all_slots):
                caller = slots.caller
                places = slots.places(caller.rows) + span.start * self.slots[name]
                picked = {action: table[places] for action, table in tables.items()}
                caller.give(picked.get("", picked))

    def _tables(self, group: str, given: Any) -> dict[str, Floats]:
        """A group's actions with a row for each copy and slot; under '' unless they are a Dict."""
        space: Any = self.action_space(group)
        parts = dict(space) if isinstance(space, Mapping) else {"": space}
        named = {"": given} if "" in parts else given
        if not isinstance(named, Mapping) or named.keys() != parts.keys():
            raise ActionError(f"group {group}: expected a dict of {', '.join(parts)}")
        tables, leading = {}, (self.copies, self.slots[group])
        for name, part in parts.items():
            array, size = numbers(named[name]), int(np.prod(part.shape))
            shapes = [(*leading, size), leading] if size == 1 else [(*leading, size)]
            if array is None or array.shape not in shapes:
                found = "these are no numbers" if array is None else f"not {array.shape}"
                wanted = f"{name or 'actions'} of shape {(*leading, *part.shape)}"
                raise ActionError(f"group {group}: expected {wanted}, {found}")
            tables[name] = array.reshape(-1, size)
        return tables

    def _collect(self, stepped: bool) -> dict[str, SlotReport]:
        return {
            name: _joined([slots.collect(stepped) for slots in all_slots])
            for name, all_slots in self._slots.items()
        }

    def _reset_finished(self) -> bool:
        books, self.final_states = [], {}
        for game in self._games:
            ended = np.flatnonzero(game.simulation.outcomes != RUNNING)
            if len(ended):
                books.append(game.books(ended))
                self.final_states.update(zip(books[-1], game.state(ended)))
                game.reset(None, ended)
        self.finished = ChainMap(*books)  # type: ignore[arg-type]
        return bool(books)


def _joined(reports: Sequence[SlotReport]) -> SlotReport:
    return reports[0] if len(reports) == 1 else SlotReport(*map(np.concatenate, zip(*reports)))


def _where(copies: Ints, these: SlotReport, others: SlotReport) -> SlotReport:
    mixed = SlotReport(*(part.copy() for part in others))
    for part, new in zip(mixed, these):
        part[copies] = new[copies]
    return mixed


def _info(now: SlotReport, final: SlotReport) -> dict[str, Array]:
    info = {"alive": now.alive, "entered": now.entered, "final_observation": final.observations}
    return info | {"action_mask": now.masks} if now.masks.shape[-1] else info
