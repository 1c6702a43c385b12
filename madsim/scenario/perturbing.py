"""A group with no bodies of its own, whose agents each disturb one agent of another group."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from madsim.errors import unknown
from madsim.quantities import Action
from madsim.scenario.extended import Extended
from madsim.scenario.references import ActionName, SignalName
from madsim.settings import LISTED, Mistake, Settings
from madsim.worlds.interface import WorldSpec

PERTURBATION = "perturbation"

Bound = Annotated[float, Field(ge=0)]


class Perturbs(Settings):
    group: Annotated[str, LISTED]
    actions: dict[ActionName, Bound] = Field(default_factory=dict)
    signals: dict[SignalName, Bound] = Field(default_factory=dict)

    def check(self, world: WorldSpec, groups: Mapping[str, Any]) -> None:
        if self.group not in groups:
            raise Mistake(unknown("group with bodies", self.group, groups), "group")
        if not (self.actions or self.signals):
            raise Mistake("give the bound of at least one of `actions` or `signals`")
        for name in self.actions:
            if world.actions()[name].discrete:
                raise Mistake("a choice cannot be perturbed", "actions", name)
        for name in self.signals:
            if world.signals()[name].type is not float:
                raise Mistake("a flag or a count cannot be perturbed", "signals", name)


def perturbing(world: WorldSpec, name: str, perturbs: Perturbs) -> Extended:
    """The world as such a group has it: its target's signals, and one action of its own."""
    signals = {
        key: replace(signal, sizes={name: signal.sizes.get(perturbs.group, signal.size)})
        for key, signal in world.signals().items()
    }
    size = sum(world.actions()[action].size for action in perturbs.actions)
    size += sum(signals[signal].sizes[name] for signal in perturbs.signals)
    action = Action("", "A share of each bound, the actions' first.", -1, 1, size)
    return Extended(world, signals, {PERTURBATION: action})
