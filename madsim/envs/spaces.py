"""Gymnasium spaces for a group's actions and observations."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from madsim.arrays import Floats
from madsim.quantities import Action, Signal

Bounds = list[tuple[float, float]]
UNBOUNDED = (-np.inf, np.inf)
FLAG = (0.0, 1.0)


def box(bounds: Bounds) -> spaces.Box:
    low, high = np.array(bounds, np.float32).reshape(-1, 2).T
    return spaces.Box(low, high)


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
    return spaces.Dict(list(parts.items())) if len(parts) > 1 else next(iter(parts.values()))


def _flat_action_space(actions: Mapping[str, Action]) -> spaces.Box:
    """The actions side by side, a choice as one score for each option."""
    scores = (-1.0, 1.0)
    return box(
        [
            bound
            for action in actions.values()
            for bound in ([scores] * _choices(action) if action.discrete else bounds_of([action]))
        ]
    )


def unflattened(actions: Mapping[str, Action], rows: Floats) -> dict[str, Floats]:
    named, start = {}, 0
    for name, action in actions.items():
        part = rows[:, start : start + (_choices(action) if action.discrete else action.size)]
        start += part.shape[1]
        if action.discrete:  # a score that is not finite must not pass for the highest
            part = np.where(np.isfinite(part).all(axis=1), part.argmax(axis=1), np.nan)
        named[name] = part
    return named


def _choices(action: Action) -> int:
    return int(action.high) + 1
