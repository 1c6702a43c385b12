"""Values that are drawn anew for each episode, or with `each` for each agent."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from statistics import NormalDist
from typing import Any

from madsim.errors import unknown
from madsim.randomness import fraction, stream
from madsim.scenario.trees import DISTRIBUTIONS, Keys, is_distribution, is_number
from madsim.settings import Mistake

MAX_OPTIONS = 500
"""Over a whole scenario, since each is checked."""
TAIL = 4
"""A normal distribution is cut off at this many deviations from its mean."""

_RANDOM_KEYS = {"world", "steps", "warmup", "groups", "seats", "messages"}
_CHECKED_ONCE_MADE = {("training", key) for key in ("changes", "changes_for", "tasks")}
_FIXED_GROUP_KEYS = {"act", "observe", "reward", "end", "capacity", "max_agents", "perturbs"}
_AGENTS_KEYS = {"behaviour", "warmup_behaviour", "delay", "observation_noise", "action_noise"}
_STANDARD = NormalDist()


@dataclass(frozen=True, eq=False)
class Distribution:
    """A random value at `keys` of a scenario.

    A draw is a hash of those keys and of a seed: the episode's, or with `each` the agent's key.
    """

    keys: Keys
    name: str
    arguments: list[Any]
    """As written: a choice's values, [low, high] or [mean, deviation]."""
    options: list[Any]
    """The values that are checked at loading: all of a choice's, or the two ends of a range."""
    weights: list[float] | None = None
    each: bool = False
    type: type = object
    """Of the value at `keys`, once it has been checked."""

    def pick(self, seed: int) -> int:
        """The index of a choice's value."""
        return bisect_right(self._edges, fraction(seed, self._stream) * self._edges[-1])

    def draw(self, seed: int) -> Any:
        if self.name == "choice":
            return self.options[self.pick(seed)]
        share, (low, high) = fraction(seed, self._stream), self.options
        if self.name == "uniform":
            whole = self.type is int
            return low + int(share * (high - low + 1)) if whole else low + share * (high - low)
        (mean, deviation), (first, last) = self.arguments, self._kept_shares
        value = mean + deviation * _STANDARD.inv_cdf(first + share * (last - first))
        return min(max(round(value) if self.type is int else value, low), high)

    def written(self, options: list[Any]) -> dict[str, Any]:
        """As a scenario has it, given a choice's `options` with their defaults written out."""
        extras = {"weights": self.weights, "each": self.each}
        arguments = options if self.name == "choice" else self.arguments
        return {self.name: arguments} | {key: value for key, value in extras.items() if value}

    @cached_property
    def _stream(self) -> int:
        return stream(".".join(map(str, self.keys)))

    @cached_property
    def _edges(self) -> list[float]:
        return list(accumulate(self.weights or [1] * len(self.options)))

    @cached_property
    def _kept_shares(self) -> list[float]:
        """The cumulative probabilities between which a normal distribution is kept."""
        (mean, deviation), (low, high) = self.arguments, self.options
        rounding = 0.5 * (self.type is int)
        ends = low - rounding - mean, high + rounding - mean
        scores = [min(max(end / deviation, -TAIL), TAIL) if deviation else 0 for end in ends]
        return [_STANDARD.cdf(score) for score in scores]


def distributions_in(tree: Any) -> list[Distribution]:
    found = list(_find(tree, ()))
    if sum(len(distribution.options) for distribution in found) > MAX_OPTIONS:
        raise Mistake(f"more than the limit of {MAX_OPTIONS} random options")
    return found


def _find(tree: Any, keys: Keys) -> Iterator[Distribution]:
    if keys in _CHECKED_ONCE_MADE:
        return
    if keys and keys != ("groups",) and is_distribution(tree):
        yield _read(tree, keys)
    elif isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _find(value, (*keys, key))


def _read(given: dict[str, Any], keys: Keys) -> Distribution:
    if _is_fixed(keys):
        raise Mistake("this cannot be random: it must be the same in every episode", *keys)
    name, *others = (str(key) for key in given if key in DISTRIBUTIONS)
    if others:
        raise Mistake(f"a random value has one of {', '.join(DISTRIBUTIONS)}", *keys)
    known = [name, "each", *["weights"] * (name == "choice")]
    for key in given.keys() - known:
        raise Mistake(f"beside {name}, {unknown('key', key, known)}", *keys, key)
    arguments, weights, each = given[name], given.get("weights"), given.get("each")
    if not isinstance(arguments, list) or not arguments:
        raise Mistake("expected a list", *keys, name)
    pair = len(arguments) == 2 and all(map(_is_finite, arguments))
    if name == "uniform" and not (pair and arguments[0] <= arguments[1]):
        raise Mistake("expected two numbers, [low, high], the lower first", *keys, name)
    if name == "normal" and not (pair and arguments[1] >= 0):
        raise Mistake("expected two numbers, [mean, deviation], the second from 0", *keys, name)
    if any(_find(arguments, keys)):
        raise Mistake("a choice cannot hold another random value", *keys, name)
    if weights is not None and not _are_weights(weights, len(arguments)):
        problem = f"expected {len(arguments)} numbers from 0, one for each choice, and not all 0"
        raise Mistake(problem, *keys, "weights")
    if not isinstance(each, bool | None):
        raise Mistake("expected true or false", *keys, "each")
    if each and not (keys[0] == "seats" or (keys[0] == "groups" and keys[2] in _AGENTS_KEYS)):
        problem = "only behaviours, their settings, noise and delay can be drawn for each agent"
        raise Mistake(problem, *keys, "each")
    options = arguments[:1] * 2 if name == "normal" else arguments
    return Distribution(keys, name, arguments, options, weights, bool(each))


def _is_finite(value: object) -> bool:
    return is_number(value) and abs(value) < 1e300  # type: ignore[arg-type]


def _are_weights(weights: Any, count: int) -> bool:
    numbers = isinstance(weights, list) and len(weights) == count and all(map(_is_finite, weights))
    return numbers and min(weights) >= 0 and math.fsum(weights) > 1e-300


def _is_fixed(keys: Keys) -> bool:
    if keys[0] not in _RANDOM_KEYS or keys[-1] == "kind" or keys in (("world",), ("seats",)):
        return True
    if keys[0] == "messages":
        return len(keys) != 3 or keys[2] not in ("range", "delay", "loss")
    return keys[0] == "groups" and (len(keys) < 3 or keys[2] in _FIXED_GROUP_KEYS)
