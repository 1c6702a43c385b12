"""Sums a group's rewards and the signals behind its metrics, tick by tick."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.quantities import Metric, Summary
from madsim.scenario.references import Reference
from madsim.scenario.schema import Plan
from madsim.simulation.terms import TermTable, cell
from madsim.worlds.frame import ALIVE, ENTERED, LEFT

if TYPE_CHECKING:
    from madsim.simulation.group import Group

PAUSED, UNMEASURED, MEASURED = range(3)
"""What a copy's last tick counts as."""

_EMPTY = (0.0, 0.0, 0.0, math.inf, -math.inf)
_ALWAYS = -1

Series = tuple[str, str | None]
"""A signal, and the flag that says when it counts. An own metric has its name and ''."""


class Ledger:
    def __init__(self, group: "Group", plan: Plan) -> None:
        self.group = group
        declared = plan.world.metrics().values()
        shipped = dict.fromkeys((signal, m.where) for m in declared for signal in m.signals)
        self.series: list[Series] = [*shipped, *((name, "") for name in plan.metrics)]
        rewards = group.settings.reward.values()
        measured = [*(Reference(signal) for signal, _ in shipped), *plan.metrics.values()]
        self.terms = TermTable(group, [*rewards, *measured])
        self.weights = np.array([dict(term.options)["weight"] for term in rewards], float)
        gates = [group.watch(where).start if where else _ALWAYS for _, where in self.series]
        self.gates = np.array(gates, np.int64)

        copies = group.frame.copies
        self.totals = np.empty((copies, len(self.series), len(_EMPTY)))
        self.returns = np.zeros(copies)
        self.agents = np.zeros(copies, np.int64)

    def clear(self, copies: Ints) -> None:
        self.totals[copies], self.returns[copies], self.agents[copies] = _EMPTY, 0, 0

    def record(self, phases: Ints) -> bool:
        """Returns whether anybody entered or left."""
        group, terms = self.group, self.terms
        extras = terms.extras(group.view)
        return _record(
            group.values,
            extras,
            terms.columns,
            self.weights,
            self.gates,
            phases,
            group.rewards,
            self.returns,
            self.totals,
        )

    def mean_return(self, copy: int) -> float | None:
        return float(self.returns[copy] / self.agents[copy]) if self.agents[copy] else None


def summaries(ledgers: Iterable[Ledger], copy: int) -> dict[Series, Summary]:
    """Each series over the agents of all these ledgers."""
    ledgers = list(ledgers)
    totals = np.array([ledger.totals[copy] for ledger in ledgers])
    pooled = np.column_stack([totals[..., :3].sum(0), totals[..., 3].min(0), totals[..., 4].max(0)])
    return {series: Summary(*row) for series, row in zip(ledgers[0].series, pooled.tolist())}


def figures(
    declared: Mapping[str, Metric],
    own: Mapping[str, Reference],
    summary: Mapping[Series, Summary],
    gauges: Mapping[str, float],
) -> dict[str, float | None]:
    """The metrics by name; None where one is undefined."""

    def figure(name: str) -> float | None:
        try:
            if name in own:
                value = getattr(summary[name, ""], dict(own[name].options)["reduce"])
            elif formula := declared[name].formula:
                value = formula(*(summary[s, declared[name].where] for s in declared[name].signals))
            else:
                value = gauges.get(name, math.nan)
        except ZeroDivisionError:
            return None
        return float(value) if math.isfinite(value) else None

    return {name: figure(name) for name in [*declared, *own]}


@kernel(
    "b1(f8[:, ::1], f8[:, ::1], i8[::1], f8[::1], i8[::1], i8[::1],"
    " f8[::1], f8[::1], f8[:, :, ::1])"
)
def _record(
    values: Floats,
    extras: Floats,
    columns: Ints,
    weights: Floats,
    gates: Ints,
    phases: Ints,
    rewards: Floats,
    returns: Floats,
    totals: Floats,
) -> bool:
    """`columns` holds the reward terms, and then the series."""
    changed = False
    for row in range(len(values)):
        copy = row % len(phases)
        if phases[copy] == PAUSED or not (values[row, ALIVE] or values[row, LEFT]):
            continue
        if values[row, ENTERED] or values[row, LEFT]:
            changed = True
        if not values[row, ENTERED]:  # a newcomer has done nothing yet
            reward = 0.0
            for k in range(len(weights)):
                reward += weights[k] * cell(values, extras, row, columns[k])
            rewards[row] += reward
            returns[copy] += reward
        if phases[copy] == MEASURED:
            for k in range(len(gates)):
                if gates[k] == _ALWAYS or values[row, gates[k]]:
                    value = cell(values, extras, row, columns[len(weights) + k])
                    totals[copy, k, 0] += 1
                    totals[copy, k, 1] += value
                    totals[copy, k, 2] += value * value
                    totals[copy, k, 3] = min(totals[copy, k, 3], value)
                    totals[copy, k, 4] = max(totals[copy, k, 4], value)
    return changed
