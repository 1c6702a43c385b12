"""Scripted soccer players. Their decisions are in `tactics`."""

from functools import cache
from importlib import import_module
from typing import Annotated, Any

import numpy as np

from madsim.arrays import Array, Floats
from madsim.behaviour import GroupBehaviour, batched, columns
from madsim.specs.kinds import AgentKind
from madsim.worlds.soccer.skills.foresight import PATIENCE
from madsim.worlds.soccer.skills.positions import KEEPERS_DEPTH
from madsim_agents.scripted.settings import positive
from madsim_agents.scripted.soccer.roles import (
    ATTACKER,
    DEFENDER,
    EXPERT_KEEPER,
    NAIVE_KEEPER,
    NUMBERS,
)

_UNREAD = np.empty((0, 0))


@cache
def _tactics() -> Any:
    """Imported at the first action, since a scenario names these players even if none will act."""
    return import_module("madsim_agents.scripted.soccer.tactics")


class _Scripted(GroupBehaviour):
    def _decide(
        self, agents: Any, role: int, setting: Floats, *vectors: Floats
    ) -> dict[str, Array]:
        """`vectors` are the action masks, team-mates and opponents, as far as `role` reads them."""
        numbers = tuple(columns(agents, *NUMBERS))
        kinds, parameters = _no_actions(agents)
        _tactics().decide(role, self._context.rows, kinds, parameters, setting, numbers, *vectors)
        return {"kind": kinds, "parameters": parameters}


def _no_actions(agents: Any) -> tuple[Array, Array]:
    return np.zeros(len(agents), np.int64), np.zeros((len(agents), 6))


@batched
class Attacker(_Scripted):
    """Takes the dribble, pass or shot that looks best, and otherwise runs to the ball or ahead."""

    patience: Annotated[
        float, positive("Near the goal, it keeps the ball rather than take a lower chance.")
    ] = PATIENCE

    def act(self, agents: Any) -> dict[str, Array]:
        others = columns(agents, "teammates", "opponents")
        return self._decide(agents, ATTACKER, self._settings("patience")[0], _UNREAD, *others)


@batched
class Chaser(GroupBehaviour):
    """The plainest attacker: turns to the ball, runs, and kicks at the goal's centre."""

    def act(self, agents: Any) -> dict[str, Array]:
        kinds, parameters = _no_actions(agents)
        _tactics().chase(self._context.rows, kinds, parameters, *columns(agents, "low_level"))
        return {"kind": kinds, "parameters": parameters}


@batched
class NaiveKeeper(_Scripted):
    """Shuffles along the goal line level with the ball, and catches what comes within reach."""

    def act(self, agents: Any) -> dict[str, Array]:
        return self._decide(agents, NAIVE_KEEPER, np.empty(0), _UNREAD, _UNREAD, _UNREAD)


@batched
class ExpertKeeper(_Scripted):
    """Narrows the angle, dives at shots, and comes out for a ball that it can reach first."""

    depth: Annotated[float, positive("How far out of the goal it stands, m.")] = KEEPERS_DEPTH

    def act(self, agents: Any) -> dict[str, Array]:
        vectors = _UNREAD, _UNREAD, *columns(agents, "opponents")
        return self._decide(agents, EXPERT_KEEPER, self._settings("depth")[0], *vectors)


@batched
class Defender(ExpertKeeper):
    """Goes for the ball or covers the way to the goal. In the keeper's seat, the expert keeper."""

    @classmethod
    def fitted(cls, settings: Any, world: Any, kind: AgentKind) -> None:
        if "opponents" not in kind.signals or not kind.signals["opponents"].size:
            raise ValueError("defender needs opponents, and this game has none")

    def act(self, agents: Any) -> dict[str, Array]:
        vectors = columns(agents, "action_mask", "teammates", "opponents")
        return self._decide(agents, DEFENDER, self._settings("depth")[0], *vectors)
