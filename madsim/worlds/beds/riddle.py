"""The switch riddle (Foerster et al. 2016). Its bulb is a channel of the scenario."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from madsim.arrays import Ints
from madsim.quantities import Action, Signal, flag
from madsim.worlds.beds.testbed import Testbed, TestbedWorld
from madsim.worlds.frame import TERMINATED, Frame


class SwitchRiddle(Testbed):
    """Each day one prisoner is in a room, and may claim that all have been there."""

    default_state: ClassVar[tuple[str, ...]] = ("visited", "in_room")
    roles: ClassVar[dict[str, dict[str, Any]]] = {
        "prisoner": {
            "behaviour": "random",
            "act": "claim",
            "observe": ["in_room", "time", "number"],
            "reward": "verdict",
        }
    }

    prisoners: int = Field(3, ge=2, le=32)
    """They have 4 × this − 6 days."""

    def agents(self) -> int:
        return self.prisoners

    def default_steps(self) -> int:
        return 4 * self.prisoners - 6

    def own_signals(self) -> dict[str, Signal]:
        return {
            "in_room": flag("Today."),
            "visited": flag("It has been in the room before today."),
            "number": Signal("", "A 1 at its own serial.", 0, 1, size=self.prisoners),
            "may_claim": Signal("", "The mask of `claim`.", 0, 1, size=2),
            "verdict": Signal("", "For all: 1 after a true claim, and −1 after a false.", -1, 1),
        }

    def actions(self) -> dict[str, Action]:
        told = "1 ends the episode, if it is given in the room."
        return {"claim": Action("", told, 0, 1, discrete=True, mask="may_claim")}

    def open(self, frame: Frame) -> RiddleWorld:
        return RiddleWorld(frame, self.prisoners)


class RiddleWorld(TestbedWorld):
    def begin(self, copies: Ints) -> None:
        self.each("number")[:, copies] = np.eye(self.agents)[:, None]
        self._call_one(copies, "first")

    def advance(self, copies: Ints) -> None:
        in_room, visited = self.each("in_room")[:, copies], self.each("visited")
        visited[:, copies] = np.maximum(visited[:, copies], in_room)
        claimed: Any = (self.commands("prisoner", "claim", copies) * in_room).any(0)
        self.each("verdict")[:, copies] = claimed * (2 * visited[:, copies].min(0) - 1)
        self.frame.status[copies[claimed[:, 0]]] = TERMINATED
        self.end_on_time(copies)
        self._call_one(copies, "next")

    def _call_one(self, copies: Ints, draw: str) -> None:
        called = np.arange(self.agents)[:, None] == self.picks(draw, copies, self.agents)
        self.each("in_room")[:, copies, 0] = called
        self.each("may_claim")[:, copies] = np.stack([np.ones_like(called), called], -1)
