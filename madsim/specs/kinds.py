"""A kind of agent, such as a vehicle or a traffic light."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from madsim.quantities import Action, Metric, Signal
from madsim.specs.bodies import Body


@dataclass(frozen=True)
class AgentKind:
    """What the agents of one kind perceive and do, how they are measured, and how they look.

    A world declares its kinds, and `Plan.kind_of` gives a group's. All kinds share one frame, so
    each signal and action of a kind is also the world's, under the same name.
    """

    name: str
    signals: Mapping[str, Signal]
    """With the common ones. Each lies in the first `size` of the frame's columns for its name."""
    actions: Mapping[str, Action]
    """With this kind's own bounds."""
    metrics: Mapping[str, Metric] = field(compare=False)  # formulas compare by identity
    """With the common ones. A figure for everybody covers the groups whose kind has the metric."""
    settings: Collection[str] = ("count",)
    """The keys of the world's `members` that a group of this kind may set."""
    body: Body | None = None
    """How a picture draws these agents, if not as the scene's `agent`."""
    description: str = ""
    group: str = ""
    """The group that a plan has given this kind to."""

    def extended(self, signals: Mapping[str, Signal], actions: Mapping[str, Action]) -> Self:
        """This kind with further signals and actions, or with other forms of those that it has."""
        return replace(
            self, signals={**self.signals, **signals}, actions={**self.actions, **actions}
        )

    def without(
        self,
        signals: Collection[str] = (),
        actions: Collection[str] = (),
        metrics: Collection[str] = (),
    ) -> Self:
        """This kind without the signals, actions and metrics of these names."""
        return replace(
            self,
            signals={name: each for name, each in self.signals.items() if name not in signals},
            actions={name: each for name, each in self.actions.items() if name not in actions},
            metrics={name: each for name, each in self.metrics.items() if name not in metrics},
        )

    def lacking(self, what: str, name: str) -> str:
        """Say that this kind has no such signal, action or key, though its world has."""
        return f"the group {self.group} is of the kind {self.name}, which has no {what} {name!r}"

    def misfit(self, whole: AgentKind) -> str | None:
        """Why this kind does not fit in the frame of `whole`, if it does not."""
        for name, signal in self.signals.items():
            if name not in whole.signals or signal.size > whole.signals[name].size:
                return f"its signal {name} is not among the world's, or is longer"
            for entities in signal.entities:
                if entities.end > signal.size:
                    return f"the {entities.name} of its signal {name} go past that signal's end"
        for name, action in self.actions.items():
            if name not in whole.actions or action.size != whole.actions[name].size:
                return f"its action {name} is not among the world's, or has another size"
        for name in self.metrics.keys() - whole.metrics.keys():
            return f"its metric {name} is not among the world's"
        return None
