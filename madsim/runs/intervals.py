"""Means with their confidence intervals, for comparisons and studies."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from madsim.arrays import Floats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A statistic and its confidence interval. With one seed, the interval is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def margin(self) -> float:
        """Half the interval's width."""
        return (self.high - self.low) / 2

    def times(self, factor: float) -> Estimate:
        return Estimate(factor * self.value, *sorted([factor * self.low, factor * self.high]))


def mean(values: Floats) -> Estimate:
    """The mean of the values that are defined, with Student's interval."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(values[0] if len(values) else math.nan)
    half = student(len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(values.mean(), values.mean() - half, values.mean() + half)


@cache
def student(freedom: int) -> float:
    """How many standard errors reach from a mean to the end of its interval."""
    return float(special.stdtrit(freedom, (1 + CONFIDENCE) / 2))
