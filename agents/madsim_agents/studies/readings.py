"""A cell's metrics as arrays, with those that a study derives from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from madsim import plugins
from madsim.arrays import Floats
from madsim.errors import UserCodeError, describe, unknown
from madsim.scenario.references import checked_settings, split_kind
from madsim.settings import Mistake

Derived = Callable[["Readings"], Any]


class Readings:
    """`readings[name]` has a number for each episode, and NaN where that is undefined."""

    def __init__(
        self, columns: Mapping[str, Sequence[float | None]], derived: Mapping[str, Derived]
    ) -> None:
        self.reference: Mapping[str, float] = dict.fromkeys(columns, math.nan)
        """The means over all seeds at the study's `reference`."""
        self._own = dict(zip(columns, np.array(list(columns.values()), float)))
        self._derived, self._size = derived, len(next(iter(columns.values())))

    def __getitem__(self, name: str) -> Floats:
        if name in self._derived:
            return self._derive(name)
        if name not in self._own:
            raise LookupError(unknown("metric", name, [*self._own, *self._derived]))
        return self._own[name].copy()

    def means(self, derived: bool = True) -> dict[str, float]:
        """Each over the episodes in which it is defined."""
        columns = self._own | {name: self[name] for name in self._derived if derived}
        return dict(zip(columns, defined_mean(np.array(list(columns.values()))).tolist()))

    def _derive(self, name: str) -> Floats:
        try:
            with np.errstate(all="ignore"):
                values = np.broadcast_to(np.asarray(self._derived[name](self), float), self._size)
        except Exception as error:
            raise UserCodeError(f"the derived metric {name} raised {describe(error)}") from error
        return np.where(np.isfinite(values), values, np.nan)


def defined_mean(values: Floats) -> Any:
    """Along the last axis."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, -1) / np.isfinite(values).sum(-1)


def derived_of(given: Any) -> Derived:
    kind, settings = split_kind(given, "function")
    if not isinstance(kind, str) or ":" not in kind:
        raise Mistake("expected a function, as `file.py:name` or `module:name`")
    function, _ = plugins.find("function", kind)
    return partial(function, **vars(checked_settings(function, settings)))
