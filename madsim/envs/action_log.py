"""The callers' actions in each copy's episode, from which a world can be brought to any step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.envs.controller import ExternalController
from madsim.errors import UsageError

MAX_BYTES = 2**30
TICKS, NOISE_SEED = range(2)
_FIRST_LENGTH = 64


class SavedLog(NamedTuple):
    lengths: Ints
    tables: list[Array]


class ActionLog:
    """Kept only for a world that cannot save its state. Past `MAX_BYTES` it gives up."""

    def __init__(self, copies: int, controllers: Sequence[ExternalController]) -> None:
        self.copies, self.controllers = copies, controllers
        self.lengths = np.zeros(copies, np.int64)
        """[copy]: the steps made."""
        self.clear()

    def clear(self) -> None:
        shape = _FIRST_LENGTH, self.copies
        self.tables: list[Array] = [
            *(np.zeros((*shape, 0, len(each.pipeline.acted))) for each in self.controllers),
            np.zeros((*shape, 2), np.int64),
        ]
        """Each controller's actions as [step, copy, slot, column], and then `steps`."""

    @property
    def steps(self) -> Ints:
        """[step, copy, what]: each step's `TICKS` and `NOISE_SEED`."""
        return self.tables[-1]

    def record(self, ticks: int, noise_seeds: Ints, live: Ints) -> None:
        """Note the step that is about to be made."""
        tables = self.tables
        for i, controller in enumerate(self.controllers):
            held, columns = controller.group.state["held_commands"], controller.pipeline.acted
            while tables and (
                slots := _note(
                    tables[i], tables[-1], self.lengths, controller.rows, held, columns,
                    ticks, noise_seeds, live, i + 2 == len(tables),
                )
            ):  # fmt: skip
                self._make_room(i, int(self.lengths.max()) + 1, slots)

    def give(self, step: int) -> None:
        """Give the controllers' agents their actions of that step again."""
        for controller, actions in zip(self.controllers, self.tables):
            slots, copies = np.divmod(controller.rows, controller.group.copies)
            known = slots < actions.shape[2]  # a replay that has gone astray is noticed at its end
            given, first = actions[step, copies[known] % self.copies, slots[known]], 0
            for name, action in controller.group.actions.items():
                values, first = given[:, first : first + action.size].flatten(), first + action.size
                controller.pipeline.act(
                    {name: values}, controller.rows[known], np.arange(len(given))
                )

    def save(self) -> SavedLog:
        self._require_whole()
        return SavedLog(self.lengths.copy(), [t[: self.lengths.max()].copy() for t in self.tables])

    def load(self, saved: SavedLog, sources: Ints, targets: Ints) -> None:
        self.lengths[targets] = saved.lengths[sources]
        for i, table in enumerate(saved.tables):
            self._make_room(i, len(table), table.shape[2])
            self._require_whole()
            self.tables[i][: len(table), targets, : table.shape[2]] = table[:, sources]

    def _require_whole(self) -> None:
        if not self.tables:
            raise UsageError(
                f"a snapshot of this world needs the actions of its episodes, which have outgrown"
                f" the limit of {MAX_BYTES // 2**30} GiB; use fewer copies or steps"
            )

    def _make_room(self, index: int, steps: int, slots: int) -> None:
        """For so many steps in all tables, and so many slots in one."""
        shapes = [list(table.shape) for table in self.tables]
        for shape, axis, size in [
            *((each, 0, steps) for each in shapes),
            (shapes[index], 2, slots),
        ]:
            shape[axis] = shape[axis] if size <= shape[axis] else max(size, shape[axis] * 3 // 2)
        if 8 * sum(map(math.prod, shapes)) > MAX_BYTES:
            self.tables.clear()
        for i, table in enumerate(self.tables):
            if list(table.shape) != shapes[i]:
                self.tables[i] = np.zeros(shapes[i], table.dtype)
                self.tables[i][: len(table), :, : table.shape[2]] = table


@kernel(lazy=True, allocates=False)
def _note(
    actions: Floats, steps: Ints, lengths: Ints, rows: Ints, held: Floats, columns: Ints,
    ticks: int, noise_seeds: Ints, live: Ints, is_last: bool,
) -> int:  # fmt: skip
    """Note one controller's actions. Returns 0, or else the slots needed to try again."""
    slots, full = 1, False
    for row in rows:
        slots = max(slots, row // len(noise_seeds) + 1)
    for length in lengths:
        full |= length == len(steps)
    if full or slots > actions.shape[2]:
        return slots
    for row in rows:
        slot, copy = row // len(noise_seeds), row % len(lengths)
        for j in range(len(columns)):
            actions[lengths[copy], copy, slot, j] = held[row, columns[j]]
    for copy in range(len(lengths) if is_last else 0):
        steps[lengths[copy], copy, TICKS] = ticks
        steps[lengths[copy], copy, NOISE_SEED] = noise_seeds[live[copy]]
        lengths[copy] += 1
    return 0
