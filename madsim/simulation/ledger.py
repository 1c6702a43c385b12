"""Sums a group's rewards and the signals behind its metrics, tick by tick."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from madsim.arrays import Array, Flags, Floats, Ints, kernel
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

Metrics = dict[str, float | None]
Gauges = dict[str, dict[str, float]]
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
        self.extras: Floats = np.empty((0, 0))
        """What the terms that are functions gave in the last tick."""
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
        extras = self.extras = terms.extras(group.view)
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


class Books(Mapping[int, Metrics]):
    """The metrics of some copies' episodes as they stood, each worked out when it is asked for."""

    def __init__(
        self,
        plan: Plan,
        ledgers: Mapping[str, Ledger],
        copies: Ints,
        numbers: list[int],
        measured: Flags,
        gauges: Mapping[int, Gauges],
    ) -> None:
        self.plan, self.copies, self.measured, self.gauges = plan, numbers, measured, gauges
        self.series = next(iter(ledgers.values())).series
        self.totals = {name: ledger.totals[copies] for name, ledger in ledgers.items()}
        self.returns = {
            name: (ledger.returns[copies], ledger.agents[copies])
            for name, ledger in ledgers.items()
        }
        self.extra: dict[str, Array] = {}
        """Further figures, with one for each of the copies."""

    def __iter__(self) -> Iterator[int]:
        return iter(self.copies)

    def __len__(self) -> int:
        return len(self.copies)

    def __getitem__(self, copy: int) -> Metrics:
        if copy not in self.copies:
            raise KeyError(copy)
        index = self.copies.index(copy)
        bodies = list(self.plan.bodies)
        metrics = self._over(bodies, index)
        for name, (returns, agents) in self.returns.items():
            metrics[f"{name}.return"] = (
                float(returns[index] / agents[index]) if agents[index] else None
            )
            own = self._over([name], index) if name in bodies else {}
            metrics |= {f"{name}.{key}": value for key, value in own.items()}
        return metrics | {name: float(values[index]) for name, values in self.extra.items()}

    def _over(self, groups: list[str], index: int) -> Metrics:
        totals = np.array([self.totals[name][index] for name in groups])
        pooled = np.column_stack(
            [totals[..., :3].sum(0), totals[..., 3].min(0), totals[..., 4].max(0)]
        )
        summary = {series: Summary(*row) for series, row in zip(self.series, pooled.tolist())}
        gauges: Counter[str] = Counter()
        for name in groups:
            gauges.update(self.gauges.get(index, {}).get(name, {}))
        agents = sum(int(self.returns[name][1][index]) for name in groups)
        found = _figures(self.plan.world.metrics(), self.plan.metrics, summary, gauges, agents)
        return found if self.measured[index] else dict.fromkeys(found)


def _figures(
    declared: Mapping[str, Metric],
    own: Mapping[str, Reference],
    summary: Mapping[Series, Summary],
    gauges: Mapping[str, float],
    agents: int,
) -> Metrics:
    """The metrics by name; None where one is undefined."""

    def figure(name: str) -> float | None:
        try:
            if name in own:
                value = getattr(summary[name, ""], dict(own[name].options)["reduce"])
            elif formula := declared[name].formula:
                value = formula(*(summary[s, declared[name].where] for s in declared[name].signals))
                value /= agents if declared[name].per_agent else 1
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
    changed, copy = False, -1
    for row in range(len(values)):
        copy = copy + 1 if copy + 1 < len(phases) else 0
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
