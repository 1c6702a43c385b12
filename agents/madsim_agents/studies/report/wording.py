"""How the report puts numbers, and what it says of its method."""

import math

import numpy as np

from madsim.arrays import Floats
from madsim.quantities import number
from madsim.runs.intervals import Estimate, mean
from madsim_agents.studies.planning import Section
from madsim_agents.studies.statistics import RESAMPLES

_NOISE = 1e-12
METHOD = (
    "Training, validation and test each have episodes of their own. Settings are chosen on"
    " validation, and so are checkpoints unless a learner keeps its last. Every contender meets"
    " the same test episodes. A run's score is the mean of its metric over the test episodes in"
    " which that is defined. A point of a learning curve is the first evaluation at or after its"
    " step.",
    "The IQM is the mean of the runs in all of a scenario's conditions, without the lowest and the"
    " highest quarter, each rounded down to whole runs. The probability of improvement is the share"
    " of all pairs of runs that a contender wins within a condition, where a tie counts half. A run"
    " without a score loses to any that has one, and in the IQM it gets the worst score of its"
    " condition.",
    f"The intervals of both come from {RESAMPLES:,} bootstrap resamples of the n seeds within each"
    " scenario, each seed with all its conditions. They are Student's, on the bootstrap's standard"
    " error times √(n / (n − 1)), with n − 1 degrees of freedom for each scenario.",
    "Where every run wins, so does every resample. So the interval of a probability of improvement"
    " is widened to hold Newcombe's score interval for the Mann–Whitney statistic, with a"
    " continuity correction and n runs a side in each scenario. It stays within 0 and 1.",
    "With four seeds in one scenario, that interval is too sure against a contender whose runs"
    " all score the same: it may then miss the truth 1 time in 8.",
    "A mean over seeds has Student's interval, and ± gives half its width. All intervals are for"
    " 95%, each taken alone, with no correction for the number of comparisons.",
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
