"""A Gaussian bandit whose arms an adversary chooses (Parvate 2020)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from madsim.arrays import Array, Ints
from madsim.quantities import Action, Metric, Signal
from madsim.worlds.beds.testbed import REGRET, Testbed, TestbedWorld
from madsim.worlds.frame import Frame

HIGHEST_MEAN, DEVIATIONS = 5.0, (0.1, 1.0)


class Bandit(Testbed):
    """Arms with means within ±5 and deviations from 0.1 to 1, shuffled for each episode."""

    default_state: ClassVar[tuple[str, ...]] = ("regret", "pulls", "averages")
    roles: ClassVar[dict[str, dict[str, Any]]] = {
        "player": {
            "behaviour": "ucb",
            "act": "arm",
            "observe": ["pulls", "averages"],
            "reward": {"regret": -1},
        },
        "adversary": {"behaviour": "random", "act": "arms", "observe": "time", "reward": "regret"},
    }

    arms: int = Field(5, ge=2, le=100)

    def own_signals(self) -> dict[str, Signal]:
        return {
            "pulls": Signal("", "Of each arm so far.", 0, size=self.arms),
            "averages": Signal("", "Of each arm's payouts, and 0 before any.", size=self.arms),
            "payout": Signal("", "Of the last pull."),
            "regret": Signal("", "The best arm's mean less that of the last one pulled.", 0),
        }

    def actions(self) -> dict[str, Action]:
        told = "Each mean and then each deviation, from the lowest at −1 to the highest at 1."
        return {
            "arm": Action("", "The one to pull.", 0, self.arms - 1, discrete=True),
            "arms": Action("", told, -1, 1, 2 * self.arms, once=True),
        }

    def metrics(self) -> dict[str, Metric]:
        return {"regret": REGRET}

    def open(self, frame: Frame) -> BanditWorld:
        return BanditWorld(frame, self.arms)


class BanditWorld(TestbedWorld):
    def __init__(self, frame: Frame, arms: int) -> None:
        super().__init__(frame)
        self.arms = arms
        self.means, self.deviations = np.zeros((2, frame.copies, arms))

    def state_arrays(self) -> list[Array]:
        return [*super().state_arrays(), self.means, self.deviations]

    def advance(self, copies: Ints) -> None:
        if len(new := self.starting(copies)):
            order = self.normal("order", new, self.arms).argsort(1)[:, None]
            given = self.command("adversary", "arms", new).reshape(len(new), 2, self.arms)
            means, deviations = np.take_along_axis(given, order, -1).swapaxes(0, 1)
            self.means[new] = HIGHEST_MEAN * means
            self.deviations[new] = np.interp(deviations, (-1, 1), DEVIATIONS)
        pulled = copies, self.command("player", "arm", copies)[:, 0].astype(np.int64)
        payouts = (
            self.means[pulled] + self.deviations[pulled] * self.normal("payout", copies, 1)[:, 0]
        )
        pulls, averages = self.signal("pulls"), self.signal("averages")
        pulls[pulled] += 1
        averages[pulled] += (payouts - averages[pulled]) / pulls[pulled]
        self.signal("payout")[copies, 0] = payouts
        self.signal("regret")[copies, 0] = self.means[copies].max(1) - self.means[pulled]
        self.end_on_time(copies)
