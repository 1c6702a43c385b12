"""Gymnasium spaces for a group's actions and observations."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from madsim.arrays import Array, Floats
from madsim.quantities import Action, Signal

Bounds = list[tuple[float, float]]
UNBOUNDED = (-np.inf, np.inf)
FLAG = (0.0, 1.0)


class _MaskedDict(spaces.Dict):
    """Samples under an `action_mask`, which is for its one choice."""

    def sample(self, mask: Any = None, probability: Any = None) -> dict[str, Any]:
        if isinstance(mask, np.ndarray):
            mask = {
                name: mask if isinstance(part, spaces.Discrete) else None
                for name, part in self.items()
            }
        return super().sample(mask, probability)


class _MaskedBox(spaces.Box):
    """Likewise for a flat action, whose first numbers score that choice."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        action = super().sample(None, probability)
        if mask is not None:
            action[np.flatnonzero(mask == 0)] = -1
        return action


def box(bounds: Bounds, kind: type[spaces.Box] = spaces.Box) -> spaces.Box:
    low, high = np.array(bounds, np.float32).reshape(-1, 2).T
    return kind(low, high)


def bounds_of(quantities: Iterable[Signal | Action]) -> Bounds:
    return [(each.low, each.high) for each in quantities for _ in range(each.size)]


def action_space(actions: Mapping[str, Action], flat: bool) -> spaces.Space[Any]:
    """One action's own space, or a Dict of several."""
    if flat:
        return _flat_action_space(actions)
    parts: dict[str, spaces.Space[Any]] = {
        name: spaces.Discrete(_choices(action)) if action.discrete else box(bounds_of([action]))
        for name, action in actions.items()
    }
    return _MaskedDict(list(parts.items())) if len(parts) > 1 else next(iter(parts.values()))


def _flat_action_space(actions: Mapping[str, Action]) -> spaces.Box:
    """The actions side by side, a choice as one score for each option."""
    scores = (-1.0, 1.0)
    parts = [[scores] * _choices(a) if a.discrete else bounds_of([a]) for a in actions.values()]
    return box([bound for part in parts for bound in part], _MaskedBox)


def unflattened(actions: Mapping[str, Action], rows: Floats) -> dict[str, Floats]:
    """Rows of flat actions, as one flat array for each name."""
    named, start = {}, 0
    for name, action in actions.items():
        part = rows[:, start : start + (_choices(action) if action.discrete else action.size)]
        start += part.shape[1]
        if action.discrete:  # a score that is not finite must not pass for the highest
            part = np.where(np.isfinite(part).all(axis=1), part.argmax(axis=1), np.nan)
        named[name] = part.flatten()
    return named


def _choices(action: Action) -> int:
    return int(action.high) + 1
