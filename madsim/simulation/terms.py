"""Observations, rewards, endings and metrics, as columns that kernels can read."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.errors import MadsimError, UserCodeError, describe
from madsim.scenario.references import Reference
from madsim.simulation.views import GroupView

if TYPE_CHECKING:
    from madsim.simulation.group import Group

_NOTHING = np.empty((0, 0))


class TermTable:
    """Terms side by side. Signals stay in the frame; functions fill a table of extras.

    In `columns`, c >= 0 is the frame's column c, and c < 0 the extras' column -1 - c.
    """

    def __init__(self, group: "Group", terms: Iterable[Reference], vectors: bool = False) -> None:
        self.group = group
        self.functions: list[tuple[Reference, int]] = []
        columns: list[int] = []
        for term in terms:
            if term.target is None:
                columns.extend(group.watch(term.kind))
                continue
            width = self._width(term) if vectors else 1
            used = sum(width for _, width in self.functions)
            columns.extend(-1 - column for column in range(used, used + width))
            self.functions.append((term, width))
        self.columns = np.array(columns, np.int64)

    def extras(self, view: GroupView) -> Floats:
        if not self.functions or not len(view):
            return _NOTHING
        return np.hstack([self._checked(term, width, view) for term, width in self.functions])

    def _width(self, term: Reference) -> int:
        """Spaces are needed before any reset, so try the term on empty slots."""
        with np.errstate(all="ignore"):
            values = self._call(term, self.group.vacant_view())
        return int(np.prod(values.shape[1:]))

    def _checked(self, term: Reference, width: int, view: GroupView) -> Floats:
        values = self._call(term, view)
        if values.ndim == 0:
            advice = "for the mean over the agents that are present, use group_mean(values)"
            raise UserCodeError(f"{self._place(term)} gave one number, not one a row; {advice}")
        if len(values) != len(view) or values.size != len(view) * width:
            wanted = f"{width} number{'s' * (width > 1)} for each of {len(view)} rows"
            raise UserCodeError(f"{self._place(term)} gave the shape {values.shape}, not {wanted}")
        values = values.reshape(len(view), width)
        if not np.isfinite(values).all():
            present = view.alive | view.left
            for row in np.flatnonzero(present & ~np.isfinite(values).all(axis=1)).tolist():
                agent = self.group.agent_name(row)
                raise UserCodeError(f"{self._place(term, row)} gave {values[row]} for {agent}")
        return values

    def _call(self, term: Reference, view: GroupView) -> Floats:
        try:
            return np.asarray(term.target(view, **vars(term.settings)), float)
        except MadsimError:
            raise
        except Exception as error:
            raise UserCodeError(f"{self._place(term)} raised {describe(error)}") from error

    def _place(self, term: Reference, row: int = 0) -> str:
        return f"group {self.group.name}, {self.group.moment(row)}: the term {term.name}"


@kernel()
def cell(values: Floats, extras: Floats, row: int, column: int) -> float:
    return values[row, column] if column >= 0 else extras[row, -1 - column]


@kernel("f4[:, ::1](f8[:, ::1], f8[:, ::1], i8[::1], i8[::1])")
def gather(values: Floats, extras: Floats, columns: Ints, rows: Ints) -> Floats:
    table = np.empty((len(rows), len(columns)), np.float32)
    first, adjacent = columns[0] if len(columns) else 0, True
    for j in range(len(columns)):
        adjacent &= first >= 0 and columns[j] == first + j
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        if adjacent:  # one long signal, which is then copied by vector instructions
            for k in range(np.uint64(len(columns))):
                table[i, k] = values[row, np.uint64(first) + k]
        else:
            for j in range(len(columns)):
                table[i, j] = cell(values, extras, rows[i], columns[j])
    return table  # type: ignore[return-value]
