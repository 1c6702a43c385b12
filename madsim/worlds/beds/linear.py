"""A linear system whose dynamics an adversary chooses (Parvate 2020)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from madsim.arrays import Array, Floats, Ints
from madsim.quantities import Action, Metric, Signal, flag
from madsim.worlds.beds.testbed import REGRET, Testbed, TestbedWorld
from madsim.worlds.frame import Frame

_DOUBLINGS = 9


class LinearSystem(Testbed):
    """x' = (Δ − αI) x + u, scored as regret against the optimal regulator for the unknown Δ."""

    default_state: ClassVar[tuple[str, ...]] = ("regret", "state")
    roles: ClassVar[dict[str, dict[str, Any]]] = {
        "controller": {
            "behaviour": "nominal",
            "act": "control",
            "observe": ["state", "past"],
            "reward": {"regret": -1},
        },
        "adversary": {
            "behaviour": "random",
            "act": "mismatch",
            "observe": "state",
            "reward": "regret",
        },
    }

    size: int = Field(4, ge=2, le=16)
    """The state's dimensions."""
    decay: float = Field(0.8, gt=0.5, lt=1)
    """α. An entry of Δ is within 2 (1 − α) / size."""
    effort: float = Field(5, ge=0.01, le=1000)
    """A tick costs x·x and this much of u·u."""
    memory: int = Field(3, ge=1, le=100)
    """The ticks in `past`."""

    def own_signals(self) -> dict[str, Signal]:
        return {
            "state": Signal("", "x, which starts as a standard normal draw.", size=self.size),
            "past": Signal("", "The last x and u, newest first.", size=2 * self.size * self.memory),
            "regret": Signal("", "What the last control adds to the optimal cost.", 0),
            "spectral_radius": Signal("", "Of the system without control.", 0),
            "unstable": flag("That is above 1."),
        }

    def actions(self) -> dict[str, Action]:
        return {
            "control": Action("", "u.", -3, 3, self.size),
            "mismatch": Action("", "Δ by rows, in its bounds.", -1, 1, self.size**2, once=True),
        }

    def metrics(self) -> dict[str, Metric]:
        return {
            "regret": REGRET,
            "spectral_radius": Metric(
                "", "Without control.", ("spectral_radius",), lambda r: r.max
            ),
            "unstable": Metric("", "1 if that is above 1.", ("unstable",), lambda flag: flag.max),
        }

    def open(self, frame: Frame) -> LinearWorld:
        return LinearWorld(frame, self.size)


class LinearWorld(TestbedWorld):
    def __init__(self, frame: Frame, size: int) -> None:
        super().__init__(frame)
        self.size = size
        self.dynamics, self.gains, self.prices = np.zeros((3, frame.copies, size, size))

    def state_arrays(self) -> list[Array]:
        return [*super().state_arrays(), self.dynamics, self.gains, self.prices]

    def begin(self, copies: Ints) -> None:
        self.signal("state")[copies] = self.normal("start", copies, self.size)

    def advance(self, copies: Ints) -> None:
        """The regrets sum to the cost, with the optimal cost of the last state, less x₀ᵀ P x₀."""
        if len(new := self.starting(copies)):
            self._choose_dynamics(new)
        state, control = self.signal("state")[copies], self.command("controller", "control", copies)
        error = control + _times(self.gains[copies], state)
        self.signal("regret")[copies, 0] = (error * _times(self.prices[copies], error)).sum(1)
        self.signal("state")[copies] = _times(self.dynamics[copies], state) + control
        past = self.signal("past")
        past[copies] = np.hstack([state, control, past[copies, : -2 * self.size]])

    def _choose_dynamics(self, copies: Ints) -> None:
        decay, effort = (self.setting(name, copies)[:, None, None] for name in ("decay", "effort"))
        shares = self.command("adversary", "mismatch", copies).reshape(-1, self.size, self.size)
        dynamics = shares * 2 * (1 - decay) / self.size - decay * np.eye(self.size)
        costs, self.gains[copies] = riccati(dynamics, effort)
        self.dynamics[copies], self.prices[copies] = dynamics, costs + effort * np.eye(self.size)
        radii = np.abs(np.linalg.eigvals(dynamics)).max(1, keepdims=True)
        self.signal("spectral_radius")[copies], self.signal("unstable")[copies] = radii, radii > 1


def riccati(dynamics: Floats, effort: Any) -> tuple[Floats, Floats]:
    """For many systems at once: P of the optimal cost xᵀ P x, and K of the control −K x.

    Each round doubles the horizon. SciPy's solver takes one system at a time.
    """
    unit = np.broadcast_to(np.eye(dynamics.shape[-1]), dynamics.shape)
    step, reach, costs = dynamics, unit / effort, unit
    for _ in range(_DOUBLINGS):
        damped = np.linalg.inv(unit + reach @ costs)
        step, reach, costs = (
            step @ damped @ step,
            reach + step @ damped @ reach @ step.mT,
            costs + step.mT @ costs @ damped @ step,
        )
    return costs, np.linalg.solve(effort * unit + costs, costs @ dynamics)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices * vectors[:, None, :]).sum(-1)
