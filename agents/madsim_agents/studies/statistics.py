"""Aggregates of runs, after Agarwal et al. (2021), and measures of risk.

A table of scores has the shape [stratum, condition, seed]. The conditions of a stratum share
a seed's episodes and perhaps its policy, so they are resampled together.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, stats

from madsim.arrays import Floats, Ints
from madsim.runs.intervals import CONFIDENCE, Estimate, student

RESAMPLES = 2000
_NUMBERS_AT_ONCE = 4_000_000


def interquartile_mean(scores: Floats, resamples: int = RESAMPLES) -> Estimate:
    def statistic(seeds: Ints) -> Floats:
        drawn = np.take_along_axis(scores[None], seeds[:, :, None], -1)
        return stats.trim_mean(drawn.reshape(len(seeds), -1), 0.25, axis=1)

    return _bootstrapped(statistic, scores, resamples)


def improvement(ours: Floats, theirs: Floats, resamples: int = RESAMPLES) -> Estimate:
    """The chance that one of our runs beats one of theirs in a condition. A tie counts half."""
    strata, conditions, seeds = ours.shape
    wins = np.zeros((strata, seeds, seeds), np.float32)
    for condition in range(conditions):
        we, they = ours[:, condition, :, None], theirs[:, condition, None, :]
        wins += (we > they) + (we == they) / np.float32(2)

    def statistic(drawn: Ints) -> Floats:
        rows = np.arange(drawn.size).reshape(drawn.shape) // seeds * seeds
        counts = np.bincount((rows + drawn).ravel(), minlength=drawn.size).reshape(drawn.shape)
        counts = counts.swapaxes(0, 1).astype(np.float32)
        return (counts @ wins * counts).sum((0, 2), float) / (ours.size * seeds)

    value, low, high = _bootstrapped(statistic, ours, resamples)
    # The bootstrap sees no doubt where every run wins. The score interval does, but assumes
    # that both sides spread alike. So each end is the wider of the two.
    low = np.clip(low, 0, _score_bound(value, strata, seeds))
    high = np.clip(high, 1 - _score_bound(1 - value, strata, seeds), 1)
    return Estimate(value, float(low), float(high))


def tail(scores: Floats, level: float) -> tuple[float, float]:
    """VaR and CVaR: the score that the share `level` reaches, and the mean of the worst rest."""
    costs = np.sort(-scores[np.isfinite(scores)])
    if not len(costs):
        return math.nan, math.nan
    at_risk = costs[math.ceil(round(level * len(costs), 9)) - 1]
    return -at_risk, -at_risk - (costs - at_risk).clip(0).mean() / (1 - level)


def _score_bound(found: float, strata: int, seeds: int) -> float:
    """The lower end of Newcombe's (2006) score interval for Mann and Whitney's statistic.

    It is the least chance from which `found`, less half a pair for continuity, is no more than
    1.96 standard errors away. At a chance of 0.5, that is Mann and Whitney's own test.
    """
    pairs = strata * seeds**2
    corrected, z = found - 0.5 / pairs, stats.norm.ppf((1 + CONFIDENCE) / 2)

    def excess(chance: float) -> float:
        overlap = (seeds - 1) * ((1 - chance) / (2 - chance) + chance / (1 + chance))
        return corrected - chance - z * math.sqrt(chance * (1 - chance) * (1 + overlap) / pairs)

    return optimize.brentq(excess, 0, corrected) if corrected > 0 else 0.0


def _bootstrapped(statistic: Callable[[Ints], Floats], scores: Floats, resamples: int) -> Estimate:
    """The statistic takes the seeds that are drawn, as [resample, stratum, seed].

    Percentiles are too close for a few seeds, so this is Student's interval on the standard error.
    """
    strata, _, seeds = scores.shape
    everyone = np.tile(np.arange(seeds), (strata, 1))
    value = float(statistic(everyone[None])[0])
    if seeds < 2 or math.isnan(value):
        return Estimate(value)

    def resampled(*drawn: Any, axis: int) -> Floats:
        return statistic(np.stack(drawn, -2).reshape(-1, strata, seeds))

    found = stats.bootstrap(
        everyone,
        resampled,
        n_resamples=resamples,
        batch=max(1, _NUMBERS_AT_ONCE // scores.size),
        method="percentile",
        rng=0,
    )
    half = found.standard_error * math.sqrt(seeds / (seeds - 1)) * student(strata * (seeds - 1))
    return Estimate(value, value - float(half), value + float(half))
