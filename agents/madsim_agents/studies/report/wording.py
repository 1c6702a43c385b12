"""How the report puts numbers, and what it says of its method."""

import math
from collections.abc import Callable

import numpy as np

from madsim.arrays import Floats
from madsim_agents.studies.planning import Section
from madsim_agents.studies.statistics import RESAMPLES, Estimate, mean

METHOD = (
    "Training, validation and test each have episodes of their own. Checkpoints and settings are"
    " chosen on validation, and every contender meets the same test episodes. A run's score is the"
    " mean of its metric over the test episodes in which that is defined.",
    "The IQM is the mean of the middle half of the runs, over all of a scenario's conditions. Its"
    f" intervals, and those of the probability of improvement, come from {RESAMPLES:,} bootstrap"
    " resamples of the seeds within each scenario and trained condition. Every interval is"
    " Student's, on that standard error or on a mean's own.",
    "VaR at level α is the score that a share α of all test episodes reaches, and CVaR is the mean"
    " of the worst 1 − α. They and the means leave out failed cells and undefined episodes, whose"
    " counts stand beside them.",
)


def measure_of(section: Section, metric: str | None = None) -> str:
    name = metric or section.metric
    unit, falling = section.units.get(name.rpartition(".")[2]), section.signed == f"-{name}"
    return name + f", {unit}" * bool(unit) + " (less is better)" * falling


def number(value: float) -> str:
    """To four digits."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{value + 0:.4g}"


def interval(estimate: Estimate, put: Callable[[float], str] = number) -> str:
    value, low, high = estimate
    return put(value) + f" ({put(low)} to {put(high)})" * (not math.isnan(low))


def spread(runs: Floats) -> str:
    """A mean, which says so if some runs have no value."""
    (value, _, high), counted = mean(runs), int(np.isfinite(runs).sum())
    text = number(value)
    if counted > 1 and high > value:  # to the half-width's second digit
        digits = 1 - math.floor(math.log10(high - value))
        text = f"{number(round(value, digits))} ± {number(round(high - value, digits))}"
    return text + f" ({counted} of {len(runs)} runs)" * (0 < counted < len(runs))
