"""A scenario's random values, compiled so that a reset draws them without checking it again."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints
from madsim.randomness import mix, stream
from madsim.scenario.distributions import Distribution
from madsim.scenario.groups import with_defaults
from madsim.scenario.references import Lineup, Reference, checked_settings, split_kind
from madsim.scenario.scenario import Scenario
from madsim.scenario.schema import Plan, group_of
from madsim.scenario.trees import Keys, replaced, value_at
from madsim.settings import Mistake, under
from madsim.worlds.frame import NO_DRIVER
from madsim.worlds.interface import Setup, WorldSpec

MAX_LINEUPS = 10**9
_KEPT_WORLDS = 256


class Parameter:
    """A number that the step loop reads, such as a delay, which may be fixed or drawn."""

    def __init__(self, scenario: Scenario, read: Callable[[Plan], float], *keys: str) -> None:
        """`read` finds it in a plan, and `keys` lead to it in the scenario."""
        around = (each for each in scenario.distributions if keys[: len(each.keys)] == each.keys)
        self._distribution = found = next(around, None)
        self._values = [
            read(plan) for plan in (scenario.variants[found] if found else [scenario.plan])
        ]
        self.most = max(self._values)

    def draw(self, seeds: Ints, agent_keys: Ints | None = None) -> Floats | float:
        """A value for each of these episodes' seeds, or one for all where it is fixed."""
        if not (distribution := self._distribution):
            return self.most
        keys = (agent_keys if distribution.each and agent_keys is not None else seeds).tolist()
        if distribution.name == "choice":
            return np.array([self._values[distribution.pick(key)] for key in keys], float)
        return np.array([distribution.draw(key) for key in keys], float)


class SeatDraw:
    """Who plays one seat. Its choices give numbered lineups, within which settings may be drawn.

    Each method takes the episode's seed and the agent's key.
    """

    def __init__(self, scenario: Scenario, *keys: str) -> None:
        self.scenario, self.keys = scenario, keys
        within = [each for each in scenario.distributions if each.keys[: len(keys)] == keys]
        self._settings = [d for d in within if d.name != "choice" or d.type is float]
        self.choices = [each for each in within if each not in self._settings]
        self.is_random, self.each = bool(within), any(d.each for d in within)
        if math.prod(len(choice.options) for choice in self.choices) > MAX_LINEUPS:
            with scenario.blaming(*keys):
                raise Mistake(f"its choices have more than {MAX_LINEUPS:,} combinations")
        self._lineups: dict[int, Lineup | None] = {}
        self._parts: dict[int, list[PartDraw]] = {}

    def number(self, seed: int, key: int) -> int:
        number = 0
        for choice in reversed(self.choices):
            number = number * len(choice.options) + choice.pick(key if choice.each else seed)
        return number

    def lineup(self, number: int) -> Lineup | None:
        """With each drawn setting at its first option. None is no `warmup_behaviour`."""
        if number not in self._lineups:
            plan = self.scenario.plan_with(self._chosen(number)) if number else self.scenario.plan
            place = getattr(plan, self.keys[0])[self.keys[1]]
            self._lineups[number] = getattr(place, self.keys[2]) if self.keys[2:] else place
        return self._lineups[number]

    def parts(self, number: int) -> list[PartDraw]:
        if number in self._parts:
            return self._parts[number]
        lineup = self.lineup(number)
        assert lineup
        tree = self.scenario.tree_with(self._chosen(number))
        self._parts[number] = [
            PartDraw(self.scenario, part, tree, (*self.keys, *[i] * lineup.listed), self._settings)
            for i, part in enumerate(lineup.parts)
        ]
        return self._parts[number]

    def _chosen(self, number: int) -> dict[Distribution, Any]:
        chosen = {}
        for choice in self.choices:
            number, index = divmod(number, len(choice.options))
            chosen[choice] = choice.options[index]
        return chosen


class PartDraw:
    """One behaviour of a lineup, and the draws of its settings."""

    def __init__(
        self, scenario: Scenario, reference: Reference, tree: Any, keys: Keys,
        distributions: Iterable[Distribution],
    ) -> None:  # fmt: skip
        self.scenario, self.reference, self.keys = scenario, reference, keys
        self.drawn = {d.keys[len(keys) :]: d for d in distributions if d.keys[: len(keys)] == keys}
        """By the keys that lead to each within the settings."""
        self._written = split_kind(value_at(tree, keys), "behaviour")[1] if self.drawn else {}

    def draw(self, seed: int, key: int) -> Reference:
        if not self.drawn:
            return self.reference
        settings = self._written
        for keys, distribution in self.drawn.items():
            settings = replaced(
                settings, keys, distribution.draw(key if distribution.each else seed)
            )
        with self.scenario.blaming(*self.keys):
            return replace(self.reference, settings=checked_settings(self.reference.type, settings))

    def setting(self, name: str, seeds: Ints, keys: Ints) -> list[Any]:
        """One setting's value for each of several agents."""
        distribution = self.drawn.get((name,))
        if distribution and distribution.type in (int, float):  # its range has been checked
            return list(map(distribution.draw, (keys if distribution.each else seeds).tolist()))
        drawn = map(self.draw, seeds.tolist(), keys.tolist())
        return [getattr(each.settings, name) for each in drawn]

    def driver(self, seed: int, key: int) -> dict[str, Any]:
        return self.draw(seed, key).settings.model_dump(mode="json")


class Drivers(list[Mapping[str, Any]]):
    """The settings of the simulator's own drivers, which `Frame.drivers` numbers. It only grows."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def number(self, settings: Mapping[str, Any] | None) -> int:
        if settings is None:
            return NO_DRIVER
        number = self._numbers.setdefault(repr(settings), len(self))
        if number == len(self):
            self.append(settings)
        return number


class SetupDraw:
    """Draws what a world needs to start each episode."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, plan = scenario, scenario.plan
        own = plan.world.members.model_fields
        self._distributions = [
            each
            for each in scenario.distributions
            if each.keys[0] == "world" or (each.keys[0] == "groups" and each.keys[2] in own)
        ]
        self._worlds: dict[tuple[float, ...], tuple[WorldSpec, Mapping[str, Any]]] = {
            (): (plan.world, plan.bodies)
        }
        seats = {name: SeatDraw(scenario, "groups", name, "behaviour") for name in plan.groups}
        self._seats = seats | {who: SeatDraw(scenario, "seats", who) for who in plan.seats}
        drivers = (lineup.driver for each in scenario.plans for lineup in each.lineups())
        self._known_drivers = [driver for driver in drivers if driver is not None]
        self._driven = {who: self._lineup_driver(seat) for who, seat in self._seats.items()}
        self._random = [
            who for who, s in self._seats.items() if s.is_random and self._known_drivers
        ]
        self.forget_drivers()

    @property
    def is_random(self) -> bool:
        """Whether the world's settings are."""
        return bool(self._distributions)

    def forget_drivers(self) -> None:
        """Before a reset of all copies: start the list of drivers anew."""
        self.drivers = Drivers()
        for driver in self._known_drivers:
            self.drivers.number(driver)

    def setups(
        self, seeds: Ints, ticks: list[int | None], claimed: Iterable[str], first: bool
    ) -> list[Setup]:
        """`ticks` are the episodes' lengths, and callers play the seats in `claimed`."""
        callers = dict.fromkeys(claimed)
        if not (self._distributions or self._random):
            (world, groups), driven = self._worlds[()], self._driven | callers
            by_length = {
                n: Setup(world, groups, n, self.drivers, driven, first) for n in set(ticks)
            }
            return [by_length[length] for length in ticks]
        setups = []
        for seed, length in zip(seeds.tolist(), ticks):
            world, groups = self.world(seed)
            driven = self._drawn_drivers(seed, groups, callers)
            setups.append(Setup(world, groups, length, self.drivers, driven, first))
        return setups

    def world(self, seed: int) -> tuple[WorldSpec, Mapping[str, Any]]:
        """The world's settings and its groups in the episode with this seed."""
        draws = tuple(
            d.pick(seed) if d.name == "choice" else d.draw(seed) for d in self._distributions
        )
        if draws not in self._worlds:
            if len(self._worlds) > _KEPT_WORLDS:
                self._worlds.clear()
            tree = self.scenario.tree_with({d: d.draw(seed) for d in self._distributions})
            with self.scenario.blaming():
                self._worlds[draws] = _checked_world(self.scenario.plan, tree)
        return self._worlds[draws]

    @staticmethod
    def _lineup_driver(seat: SeatDraw) -> Mapping[str, Any] | None:
        lineup = seat.lineup(0)
        return lineup.driver if lineup else None

    def _drawn_drivers(
        self, seed: int, groups: Mapping[str, Any], callers: dict[str, None]
    ) -> dict[str, Mapping[str, Any] | None]:
        driven = self._driven | callers
        for who in self._random:
            seat, group = self._seats[who], group_of(who)
            if who in callers or group not in groups:
                continue
            counted = range(groups[group].count or 0) if seat.each and who == group else ()
            others = [f"{group}_{serial}" for serial in counted]
            for name in [who, *(agent for agent in others if agent not in driven)]:
                serial = 0 if name == group else int(name.rpartition("_")[2])
                key = mix(mix(seed, group_stream(group)), serial)
                parts = seat.parts(seat.number(seed, key))
                drivers = (part.driver(seed, key) for part in parts if part.reference.is_driver)
                driven[name] = next(drivers, None)
                self.drivers.number(driven[name])
        return driven


def group_stream(group: str) -> int:
    """An agent's key is `mix(mix(seed, group_stream(group)), serial)`."""
    return stream(f"group {group}")


def _checked_world(plan: Plan, tree: dict[str, Any]) -> tuple[WorldSpec, dict[str, Any]]:
    """Checks only the keys that the world reads. The others stay as `plan` has them."""
    world = plan.world
    if isinstance(given := tree.get("world"), dict):
        with under("world"):
            world = world.model_validate(given | {"kind": world.kind})

    def checked(groups: Mapping[str, Any]) -> dict[str, Any]:
        found = {}
        for name, group in groups.items():
            keys = with_defaults(group, world.group_defaults(name), world.members.model_fields)
            with under("groups", name):
                own = keys.keys() & world.members.model_fields
                members = world.members.model_validate({key: keys[key] for key in own})
            found[name] = plan.groups[name].model_copy(update=dict(members))
        return found

    groups = checked({n: g for n, g in (tree.get("groups") or {}).items() if n in plan.bodies})
    groups |= checked(world.implied_groups(groups))
    return world.fitted(groups), groups
