"""Values that are drawn anew at each reset."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from madsim.randomness import fraction, stream
from madsim.scenario.trees import DISTRIBUTIONS, Keys, is_distribution
from madsim.settings import Mistake

MAX_OPTIONS = 500
"""Over a whole scenario, since each is checked."""

_RANDOM_KEYS = {"world", "steps", "warmup", "groups", "seats", "messages"}
_CHECKED_ONCE_MADE = {("training", "changes"), ("training", "tasks")}
_FIXED_GROUP_KEYS = {"act", "observe", "reward", "end", "capacity", "max_agents", "perturbs"}


@dataclass(frozen=True)
class Distribution:
    keys: Keys
    name: str
    options: list[Any]
    """A choice's values, or the two ends of a uniform range."""

    def draw(self, seed: int, whole: bool) -> Any:
        share = fraction(seed, stream(".".join(map(str, self.keys))))
        if self.name == "choice":
            return self.options[int(share * len(self.options))]
        low, high = self.options
        return low + int(share * (high - low + 1)) if whole else low + share * (high - low)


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
    if len(given) != 1:
        raise Mistake(f"a random value has one key, {' or '.join(DISTRIBUTIONS)}", *keys)
    ((name, options),) = given.items()
    if not isinstance(options, list) or not options:
        raise Mistake("expected a list", *keys, name)
    if name == "uniform":
        numbers = all(
            type(end) is int or (type(end) is float and math.isfinite(end)) for end in options
        )
        if len(options) != 2 or not numbers or options[0] > options[1]:
            raise Mistake("expected two numbers, [low, high]", *keys, name)
    if any(_find(options, keys)):
        raise Mistake("a choice cannot hold another random value", *keys, name)
    return Distribution(keys, str(name), options)


def _is_fixed(keys: Keys) -> bool:
    if keys[0] not in _RANDOM_KEYS or keys[-1] == "kind" or keys in (("world",), ("seats",)):
        return True
    if keys[0] == "messages":
        return len(keys) != 3 or keys[2] not in ("range", "delay", "loss")
    return keys[0] == "groups" and (len(keys) < 3 or keys[2] in _FIXED_GROUP_KEYS)
