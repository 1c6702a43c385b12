"""How the report puts numbers, and what it says of its method."""

import math

import numpy as np

from madsim.arrays import Floats
from madsim.quantities import number
from madsim_agents.studies.planning import Section
from madsim_agents.studies.statistics import RESAMPLES, Estimate, mean

_NOISE = 1e-12
METHOD = (
    "Training, validation and test each have episodes of their own. Checkpoints and settings are"
    " chosen on validation, and every contender meets the same test episodes. A run's score is the"
    " mean of its metric over the test episodes in which that is defined.",
    "The IQM is the mean of the middle half of the runs, over all of a scenario's conditions. Its"
    f" intervals, and those of the probability of improvement, come from {RESAMPLES:,} bootstrap"
    " resamples of the seeds within each scenario, each with all its conditions. Every interval is"
    " Student's, on that standard error or on a mean's own.",
    "VaR at level α is the score that a share α of all test episodes reaches, and CVaR is the mean"
    " of the worst 1 − α. They and the means leave out failed cells and undefined episodes, whose"
    " counts stand beside them.",
)


def measure_of(section: Section, metric: str | None = None) -> str:
    name = metric or section.metric
    unit, falling = section.units.get(name.rpartition(".")[2]), section.signed == f"-{name}"
    return name + f", {unit}" * bool(unit) + " (less is better)" * falling


def interval(estimate: Estimate) -> str:
    value, low, high = (_as_sure_as(x, (estimate.high - estimate.low) / 2) for x in estimate)
    return value + f" ({low} to {high})" * (not math.isnan(estimate.low))


def spread(runs: Floats) -> str:
    """A mean, which says so if some runs have no value."""
    (value, _, high), counted = mean(runs), int(np.isfinite(runs).sum())
    half = high - value
    text = _as_sure_as(value, half) + f" ± {_as_sure_as(half, half)}" * bool(half > _NOISE)
    return text + f" ({counted} of {len(runs)} runs)" * (0 < counted < len(runs))


def _as_sure_as(value: float, half: float) -> str:
    """To the second digit of its interval's half-width."""
    if not half > _NOISE:
        return number(value)
    digits = 1 - math.floor(math.log10(half))
    return f"{round(value, digits) + 0:,.{max(digits, 0)}f}"
