"""The soccer world's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr

from madsim.errors import unknown
from madsim.quantities import Action, Metric, Signal
from madsim.settings import Mistake
from madsim.specs.kinds import AgentKind
from madsim.worlds.frame import Frame
from madsim.worlds.interface import Members, Pair, World, WorldSpec
from madsim.worlds.soccer import catalogue
from madsim.worlds.soccer.catalogue import DEFENSE, OFFENSE

MAX_SIDE = 99
"""Shirt numbers are features, as hundredths."""


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise Mistake("expected [low, high]")
    return ends


Along = Annotated[float, Field(ge=0, le=1)]
Across = Annotated[float, Field(ge=-1, le=1)]


class Soccer(WorldSpec):
    """Half Field Offense, on an engine that follows HFO's server cycle for cycle."""

    pair: ClassVar[Pair | None] = Pair(real="hfo", twin="soccer")
    max_copies: ClassVar[int] = 65_536
    agents_a_thread: ClassVar[int] = 6144
    timeout_signals: ClassVar[tuple[str, ...]] = ("stop", "status")
    default_state: ClassVar[tuple[str, ...]] = (
        "ball_distance",
        "x",
        "y",
        "vx",
        "vy",
        "heading",
        "stamina",
        "ball_x",
        "ball_y",
        "ball_vx",
        "ball_vy",
    )

    noise: bool = True
    """The server's noise on motion, turns and kicks. A tackle is a matter of chance either way."""
    untouched_time: int = Field(default=100, ge=1, le=10**9)
    """Time runs out after this many cycles in which nobody reaches the ball."""
    ball_x: Annotated[tuple[Along, Along], AfterValidator(_rising)] = (0.0, 0.2)
    """Where the ball starts, as shares of the way to the goal line."""
    ball_y: Annotated[tuple[Across, Across], AfterValidator(_rising)] = (-0.8, 0.8)
    """Likewise, of the way to the touchlines."""
    on_ball: int | None = Field(default=None, ge=0)
    """The serial of an attacker who starts at the ball."""
    # Both worlds take these two, so that a scenario moves between them by its `kind` alone.
    path: Path | None = None
    """For `hfo`: the folder of the install, if not the one in HFO_PATH."""
    exposed: bool = False
    """For `hfo`: let it listen on this machine's network, not in a private one."""

    _sides: tuple[int, int] = PrivateAttr((1, 0))

    @property
    def sides(self) -> tuple[int, int]:
        """How many attack, and how many defend."""
        return self._sides

    def group_defaults(self, group: str) -> dict[str, Any]:
        shared = {"count": 1, "act": ["kind", "parameters"], "observe": "low_level"}
        if group == DEFENSE:
            return shared | {"behaviour": "defender", "reward": {"stop": 1, "goal": -1}}
        reward = {"move_to_ball": 1, "first_touch": 1, "ball_to_goal": 3, "goal": 5}
        return shared | {"behaviour": "attacker", "reward": reward}

    def own_signals(self) -> dict[str, Signal]:
        return dict(catalogue.signals(*self.sides))

    def actions(self) -> dict[str, Action]:
        """The defence's choices have more options, so they are also the frame's."""
        return catalogue.ACTIONS | catalogue.side_choices(DEFENSE, self.sides[0])

    def metrics(self) -> dict[str, Metric]:
        return catalogue.METRICS

    def agent_kinds(self) -> list[AgentKind]:
        return [
            self.whole_kind(*named).extended(
                catalogue.side_signals(side, *self.sides),
                catalogue.side_choices(side, self.sides[0]),
            )
            for side, named in catalogue.KINDS.items()
        ]

    def kind_name(self, group: str) -> str | None:
        return catalogue.KINDS[group][0] if group in catalogue.KINDS else None

    def default_record(self) -> list[str]:
        return [*self.default_state, "kickable", "holder", "status"]

    def default_steps(self) -> int:
        return 500

    def implied_groups(self, groups: Mapping[str, Members]) -> dict[str, dict[str, Any]]:
        for name, group in groups.items():
            if name not in (OFFENSE, DEFENSE):
                raise Mistake(unknown("side", name, (OFFENSE, DEFENSE)), "groups", name)
            if not (name == OFFENSE) <= (group.count or 0) <= MAX_SIDE:
                raise Mistake(
                    f"expected {int(name == OFFENSE)} to {MAX_SIDE} players",
                    "groups",
                    name,
                    "count",
                )
        attackers = (groups[OFFENSE].count or 0) if OFFENSE in groups else 1
        if (self.on_ball or 0) >= attackers:
            raise Mistake(f"there is no {OFFENSE}_{self.on_ball}", "world", "on_ball")
        return {} if OFFENSE in groups else {OFFENSE: {}}

    def fitted(self, groups: Mapping[str, Members]) -> Self:
        fitted = self.model_copy()
        counts = {name: group.count or 0 for name, group in groups.items()}
        fitted._sides = counts[OFFENSE], counts.get(DEFENSE, 0)
        return fitted

    def open(self, frame: Frame) -> World:
        from madsim.worlds.soccer.world import SoccerWorld  # its kernels take time to load

        return SoccerWorld(frame, *self.sides)
