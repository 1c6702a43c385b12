"""What a learner implements."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, SupportsFloat

from pydantic import Field
from torch import Tensor

from madsim.scenario.scenario import Scenario
from madsim_agents.actors.actor import Actor
from madsim_agents.checkpoints.store import Evaluation
from madsim_agents.learners.common.arena import Arena

Figures = Mapping[str, SupportsFloat]
Idle = Iterable[tuple[str, str]]
"""Settings that have no effect, each with the reason."""
Hidden = Annotated[
    tuple[Annotated[int, Field(ge=1, le=16_384)], ...],
    Field(description="The hidden layers' widths."),
]


class Learner:
    """A learning algorithm. Annotated attributes are its settings, which `__init__` can read.

    A checkpoint keeps every other attribute that is a number, a tensor or has a `state_dict`, and
    the dicts and lists of such.
    """

    takes_tasks: ClassVar[bool] = False
    """Its arena is then a `TaskArena` of the scenario's `training.tasks`."""
    imitates: ClassVar[bool] = False
    """It learns from the setting `demonstrations`, and needs no reward."""
    shares_networks: ClassVar[bool] = False
    """No weights belong to one slot, so a curriculum's tasks may have teams of any size."""
    last_is_best: ClassVar[bool] = False
    """The last checkpoint counts as the best, unless `training.score` says otherwise."""

    if TYPE_CHECKING:
        actors: Mapping[str, Actor]
        """For each group, the network that is evaluated and played."""
        budget: float
        """The training's length in steps, and infinite where only minutes are given."""
        progress: float
        """From 0 to 1, how much of the budget is spent."""
        evaluate: Callable[[], Evaluation]
        """Evaluates the actors now. `learn` may call it before it steps."""

    def __init__(self, arena: Arena) -> None:
        raise NotImplementedError("a learner needs __init__(self, arena), which makes self.actors")

    def learn(self, arena: Arena) -> Figures | None:
        """Step the arena for a short while, and improve the actors. Returns figures to log."""
        raise NotImplementedError("a learner needs a method learn(self, arena)")

    def idle_settings(self, arena: Arena) -> Idle:
        """The settings that its other settings or its groups' actions leave without an effect."""
        return ()

    def log_deviations(self, group: str) -> list[Tensor]:
        """Of the Gaussian numbers, once or for each task, if the actor's outputs are `Chances`.

        Its checkpoint can then play by sampling. By default it is the actor's `log_deviation`.
        """
        actor = self.actors[group]
        own = getattr(actor, "log_deviation", None)  # a user's actor may mean something else by it
        return [own] if isinstance(own, Tensor) and own.shape == (actor.role.numbers,) else []

    def finish(self) -> None:
        """Drop what is not worth keeping in the last checkpoint."""

    def conclude(
        self, scenario: Scenario, seats: list[str], seed: int, folder: Path
    ) -> dict[str, Any]:
        """Further entries for the summary, once the last checkpoint is in the folder."""
        return {}

    @classmethod
    def opponents(cls, settings: Mapping[str, Any]) -> list[str]:
        """Groups that it trains beside the `control` seats, and pays by itself."""
        return []

    @classmethod
    def made(cls, settings: Mapping[str, Any], arena: Arena, budget: float = math.inf) -> Self:
        """An instance of a subclass that has these settings, so that `__init__` can read them."""
        given = {k: staticmethod(v) if callable(v) else v for k, v in settings.items()}
        given |= {"budget": budget, "progress": 0.0, "__module__": cls.__module__}
        return type(cls.__name__, (cls,), given)(arena)


def about(description: str, low: float = 0, high: float | None = None) -> Any:
    return Field(description=description, ge=low, le=high)
