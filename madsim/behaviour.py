"""What users subclass to play a seat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import ValidationError

from madsim import randomness
from madsim.arrays import Floats, Ints
from madsim.errors import ScenarioError
from madsim.quantities import Action
from madsim.settings import settings_model
from madsim.specs.kinds import AgentKind


@dataclass
class Context:
    """What the step loop tells one instance of a behaviour. Its rows are those that it sees."""

    dt: float
    actions: Mapping[str, Action]
    ticks: Ints
    """[copy]"""
    keys: Ints
    """[row]: the key of each agent's draws."""
    source: int
    """The stream of this behaviour's draws."""
    fit: Any
    """What the behaviour's `fitted` gave for this seat."""
    memory: Callable[..., Floats]
    """Gives the array of a name, a fill and a shape from the state that is kept for each row."""
    pipeline: Callable[..., Any]
    """Makes a `Pipeline` in that state, for a behaviour that acts as an env's caller would."""
    draws: int = 0
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Ascending: the rows whose actions count in this tick. A kernel may skip the others."""
    setting_tables: dict[tuple[str, ...], Floats] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        """A behaviour is copied without its simulation, and gets a new context when restored."""
        return object, ()


class Player:
    """Anything that a scenario can put in a seat. Annotated attributes are its settings."""

    if TYPE_CHECKING:
        _context: Context

    def __init__(self, **settings: Any) -> None:
        if not settings:
            return
        try:
            vars(self).update(settings_model(type(self)).model_validate(settings))
        except ValidationError as error:
            first = error.errors()[0]
            problem = first.get("ctx", {}).get("error") or f"{first['loc'][0]}: {first['msg']}"
            raise ScenarioError(f"{type(self).__name__}: {problem}") from None

    @classmethod
    def fitted(cls, settings: Any, world: Any, kind: AgentKind) -> Any:
        """Prepare for a seat as the scenario loads, or refuse it with a ValueError."""

    @property
    def dt(self) -> float:
        """The seconds in one tick."""
        return self._context.dt

    @property
    def default_actions(self) -> Mapping[str, Action]:
        """The actions that the group's `act` names, with their bounds."""
        return self._context.actions


class Behaviour(Player):
    """Plays one agent. Each agent gets a fresh instance, so `self` can hold its state."""

    if TYPE_CHECKING:
        _key: int

    def act(self, me: Any) -> Any:
        """Return the group's default action, or a dict of named actions."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act(self, me)")

    @cached_property
    def rng(self) -> np.random.Generator:
        """This agent's own generator, fixed by the run's seed."""
        return np.random.default_rng(randomness.mix(self._key, self._context.source))


class GroupBehaviour(Player):
    """Plays a whole group at once: signals and actions are arrays with one row for each slot."""

    def start(self, rows: Ints) -> None:
        """Called before the first `act` of the agents that now occupy `rows`."""

    def act(self, agents: Any) -> Any:
        """Return the group's default action, or a dict of named actions."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act(self, agents)")

    def memory(self, name: str, *shape: int) -> Floats:
        """An array to change in place: a row for each slot, zeroed when an agent enters it."""
        return self._context.memory(name, 0.0, *shape)

    def _settings(self, *names: str) -> Floats:
        """These settings as [name, row], for a kernel. Each may differ from agent to agent."""
        context = self._context
        table = context.setting_tables.get(names)
        if table is None or table.shape[1] != len(context.keys):
            table = context.setting_tables[names] = np.empty((len(names), len(context.keys)))
            for line, name in zip(table, names):
                line[:] = getattr(self, name)
        return table

    def normal(self) -> Floats:
        """A standard normal draw for each row, fixed by the run's seed, the agent and the tick."""
        context = self._context
        context.draws += 1
        return randomness.normal(context.keys, context.source + context.draws, context.ticks)

    def uniform(self) -> Floats:
        """As `normal`, from [0, 1)."""
        context = self._context
        context.draws += 1
        return randomness.uniform(context.keys, context.source + context.draws, context.ticks)


def columns(agents: Any, *signals: str) -> list[Floats]:
    """The signals of a group as they lie in the frame, for a kernel that only reads them.

    Nothing is copied or converted. A number is `f8[::1]`, and a vector is [row, part], `f8[:, :]`.
    """
    return list(map(agents._columns.__getitem__, signals))


def batched[Target: Callable[..., Any]](target: Target) -> Target:
    """Declare that one call of a term, or one instance of a `GroupBehaviour`, can serve all copies.

    It must mix no rows of different copies. A behaviour must also keep its state in `memory`, and
    take a drawn float setting as an array with a value for each row. Subclasses declare it anew.
    """
    target._batched = True  # type: ignore[attr-defined]
    return target


def is_batched(target: Any) -> bool:
    return "_batched" in getattr(target, "__dict__", ())


class Driver(Player):
    """A simulator's own controller. The world runs it, for the actions that nobody else gives."""

    world: ClassVar[str]
