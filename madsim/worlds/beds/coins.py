"""Two partners with hidden goals, after the coin game of Raileanu et al. (2018)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from madsim.arrays import Floats, Ints
from madsim.quantities import Action, Signal
from madsim.worlds.beds.testbed import Testbed, TestbedWorld
from madsim.worlds.frame import Frame


class Coins(Testbed):
    """Each is offered a coin at each tick. It pays both if it has the colour of either's goal."""

    default_state: ClassVar[tuple[str, ...]] = ("profit", "goal", "offer")
    roles: ClassVar[dict[str, dict[str, Any]]] = {
        "collector": {
            "behaviour": "thrifty",
            "act": "take",
            "observe": ["goal", "offer"],
            "reward": "profit",
        }
    }

    colours: int = Field(4, ge=2, le=32)

    def agents(self) -> int:
        return 2

    def default_steps(self) -> int:
        return 20

    def own_signals(self) -> dict[str, Signal]:
        return {
            "goal": Signal(
                "", "A 1 at its colour, drawn for the episode.", 0, 1, size=self.colours
            ),
            "offer": Signal("", "A 1 at the colour that is on offer.", 0, 1, size=self.colours),
            "profit": Signal("", "For both: 1 for each wanted coin, and −1 for any other.", -2, 2),
        }

    def actions(self) -> dict[str, Action]:
        return {"take": Action("", "1 takes the coin.", 0, 1, discrete=True)}

    def open(self, frame: Frame) -> CoinsWorld:
        return CoinsWorld(frame, 2)


class CoinsWorld(TestbedWorld):
    def begin(self, copies: Ints) -> None:
        self.each("goal")[:, copies] = self._colours("goal", copies)
        self.each("offer")[:, copies] = self._colours("first offer", copies)

    def advance(self, copies: Ints) -> None:
        wanted = (self.each("offer")[:, copies] * self.each("goal")[:, copies].max(0)).sum(-1)
        taken = self.commands("collector", "take", copies)[..., 0]
        self.each("profit")[:, copies, 0] = (taken * (2 * wanted - 1)).sum(0)
        self.each("offer")[:, copies] = self._colours("offer", copies)
        self.end_on_time(copies)

    def _colours(self, draw: str, copies: Ints) -> Floats:
        count = len(self.frame.columns["goal"])
        return np.eye(count)[[self.picks(f"{draw} {n}", copies, count) for n in range(2)]]
