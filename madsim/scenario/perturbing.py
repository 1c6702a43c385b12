"""A group with no bodies of its own, whose agents each disturb one agent of another group."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from madsim.errors import unknown
from madsim.quantities import Action, Signal
from madsim.scenario.references import ActionName, SignalName
from madsim.settings import LISTED, Mistake, Settings
from madsim.worlds.interface import WorldSpec

PERTURBATION = "perturbation"

Bound = Annotated[float, Field(ge=0)]


class Perturbs(Settings):
    group: Annotated[str, LISTED]
    actions: dict[ActionName, Bound] = Field(default_factory=dict)
    signals: dict[SignalName, Bound] = Field(default_factory=dict)

    def check(self, world: WorldSpec, groups: Mapping[str, Any], *keys: str) -> None:
        if self.group not in groups:
            raise Mistake(unknown("group with bodies", self.group, groups), *keys, "group")
        if not (self.actions or self.signals):
            raise Mistake("give the bound of at least one of `actions` or `signals`", *keys)
        for name in self.actions:
            if world.actions()[name].discrete:
                raise Mistake("a choice cannot be perturbed", *keys, "actions", name)
        for name in self.signals:
            if world.signals()[name].type is not float:
                raise Mistake("a flag or a count cannot be perturbed", *keys, "signals", name)


class Perturbing:
    """The world as such a group has it: its target's signals, and one action of its own."""

    def __init__(self, world: WorldSpec, name: str, perturbs: Perturbs) -> None:
        self._world, self._name, self._perturbs = world, name, perturbs

    def signals(self) -> dict[str, Signal]:
        target = self._perturbs.group
        return {
            name: replace(signal, sizes={self._name: signal.sizes.get(target, signal.size)})
            for name, signal in self._world.signals().items()
        }

    def actions(self) -> dict[str, Action]:
        actions, signals, perturbs = self._world.actions(), self.signals(), self._perturbs
        size = sum(actions[name].size for name in perturbs.actions)
        size += sum(signals[name].sizes[self._name] for name in perturbs.signals)
        return {PERTURBATION: Action("", "A share of each bound, the actions' first.", -1, 1, size)}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)
