"""A checked scenario, with the random values that each episode draws."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from madsim.errors import ScenarioError
from madsim.scenario.distributions import TAIL, Distribution, distributions_in
from madsim.scenario.schema import Plan, plan_of, seat_of, world_spec
from madsim.scenario.trees import error_at, replaced, value_at
from madsim.settings import Key, Located, Mistake, under

DEFAULT_CAPACITY = 64
_BISECTIONS = 14
_NO_PART_OF_AN_EPISODE = "description", "seed", "episodes", "record"


class Scenario:
    """Every option of every random value is checked now, not in the episode that draws it."""

    def __init__(self, name: str, tree: dict[str, Any]) -> None:
        self.name, self.tree = name, tree
        self.overridden: list[Located] = []
        """The dotted keys that the user set over the file's. Each must have an effect."""
        with self.blaming():
            self.distributions = distributions_in(tree)
        for distribution in self.distributions:
            tree = replaced(tree, distribution.keys, distribution.options[0])
        self._first_tree = tree
        self.plan = self.plan_with({})
        """With every random value at its first option. What cannot be random is read here."""
        written = self._written(self.plan) if self.distributions else {}
        self.distributions = [self._typed(each, written) for each in self.distributions]
        self.variants = {
            each: [self._variant(each, option) for option in each.options]
            for each in self.distributions
        }
        """For each random value, the plan with each of its options."""
        self.plans = plans = [self.plan, *(p for each in self.variants.values() for p in each)]
        self.isolated = any(plan.world.fragile() for plan in plans)
        self.longest_warmup = max(plan.warmup for plan in plans)
        self.counts: dict[str, int | None] = {}
        """The most agents that each group can have, where a count bounds it."""
        for name in self.plan.groups:
            counts = [plan.groups[name].count for plan in plans]
            self.counts[name] = None if None in counts else max(filter(None, counts), default=0)
        for who in self.plan.seats:
            with self.blaming("seats", who):
                seat_of(who, self.sizes)
        with self.blaming("control"):
            self.seats_of(self.plan.control)

    @property
    def sizes(self) -> dict[str, int]:
        """The bound on each group's serials."""
        groups = self.plan.groups
        return {
            name: groups[name].max_agents if n is None else n for name, n in self.counts.items()
        }

    @property
    def has_one_length(self) -> bool:
        """Whether all episodes last alike, so that copies which start together end together."""
        lengths = {(plan.warmup, plan.steps) for plan in self.plans}
        early = any(plan.end or plan.world.ends_episodes() for plan in self.plans)
        return len(lengths) == 1 and bool(self.plan.steps) and not early

    def capacity(self, group: str) -> int:
        """A group's slots in a fixed roster."""
        count = self.counts[group]
        return self.plan.groups[group].capacity or (DEFAULT_CAPACITY if count is None else count)

    def seats_of(self, names: Sequence[str]) -> dict[str, set[int] | None]:
        """The serials that `names` pick in each group, in the groups' order; None for all."""
        wanted = [*self.plan.groups, *names] if "all" in names else names
        picked = [seat_of(who, self.sizes) for who in wanted if who != "all"]
        serials = {g: {s for name, s in picked if name == g} for g in self.plan.groups}
        return {
            group: None if None in found else {s for s in found if s is not None}
            for group, found in serials.items()
            if found
        }

    def resolved(self) -> dict[str, Any]:
        """The scenario with its defaults written out and its paths absolute."""
        tree = self._written(self.plan)
        for distribution, variants in self.variants.items():
            options = [value_at(self._written(plan), distribution.keys) for plan in variants]
            tree = replaced(tree, distribution.keys, distribution.written(options))
        return tree

    @cached_property
    def identity(self) -> str:
        """Equal for two scenarios that give the same episode from the same seed."""
        return json.dumps(self.resolved() | dict.fromkeys(_NO_PART_OF_AN_EPISODE))

    def tree_with(self, values: Mapping[Distribution, Any]) -> dict[str, Any]:
        """With these values drawn, and the other random values at their first options."""
        tree = self._first_tree
        for distribution, value in values.items():
            tree = replaced(tree, distribution.keys, value)
        return tree

    def plan_with(self, values: Mapping[Distribution, Any]) -> Plan:
        tree = self.tree_with(values)
        with self.blaming("world"):
            world = world_spec(tree.get("world"))
        with self.blaming():
            return plan_of(tree, world)

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {"overridden": self.overridden, "isolated": self.isolated}
        return Scenario, (self.name, self.tree), kept

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @staticmethod
    def _written(plan: Plan) -> Any:
        return plan.model_dump(mode="json")

    def _typed(self, distribution: Distribution, written: Any) -> Distribution:
        typed = replace(distribution, type=type(value_at(written, distribution.keys)))
        if typed.name != "normal":
            return typed
        return replace(typed, options=[self._furthest(typed, side) for side in (-TAIL, TAIL)])

    def _furthest(self, normal: Distribution, deviations: float) -> float:
        """The last value that the key allows, on the way from the mean to so many deviations."""
        mean, deviation = normal.arguments
        allowed, tried = mean, mean + deviations * deviation
        refused = tried
        for _ in range(_BISECTIONS):
            value = round(tried) if normal.type is int else tried
            try:
                self.plan_with({normal: value})
                allowed = value
            except ScenarioError:
                refused = tried
            if allowed == value and refused == tried:
                break
            tried = (allowed + refused) / 2
        return allowed

    def _variant(self, distribution: Distribution, option: Any) -> Plan:
        plan = self.plan_with({distribution: option})
        if self._shape(plan) != self._shape(self.plan):
            message = "this cannot be random: it changes the spaces or the groups"
            raise error_at(self.tree, distribution.keys, message, self.name)
        return plan

    @staticmethod
    def _shape(plan: Plan) -> object:
        return plan.signals(), plan.actions(), list(plan.kinds.items())

    def blaming(self, *keys: Key) -> AbstractContextManager[None]:
        return blaming(self.tree, self.name, *keys)


@contextmanager
def blaming(tree: Any, source: str, *keys: Key) -> Iterator[None]:
    """Turn a mistake found under `keys` into an error that says where it was written."""
    try:
        with under(*keys):
            yield
    except Mistake as mistake:
        raise error_at(tree, mistake.keys, str(mistake), source) from mistake.__cause__
