"""The report's statistics, on cases worked out here and by simulation."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from madsim.runs.intervals import mean
from madsim_agents.studies.report.standings import filled
from madsim_agents.studies.statistics import improvement, interquartile_mean, tail


def table(*strata):
    return np.array(strata, float)[:, None]


def test_the_iqm_is_the_mean_of_the_middle_half_of_all_runs():
    assert interquartile_mean(np.arange(20.0).reshape(2, 1, 10)).value == 9.5
    assert interquartile_mean(table([-900, 1, 2, 4], [5, 9, 10, 700])).value == (2 + 4 + 5 + 9) / 4


def test_seeds_are_resampled_within_their_stratum_and_with_all_their_conditions():
    assert interquartile_mean(table([0, 0, 0, 0], [8, 8, 8, 8])) == (4, 4, 4)
    runs = table([1, 5, 2, 9, 4, 7, 3, 8])
    assert interquartile_mean(runs.repeat(10, 1)) == pytest.approx(interquartile_mean(runs))


def test_one_seed_gives_no_interval():
    for value, *ends in interquartile_mean(table([3])), mean(np.array([3, math.nan])):
        assert (value, np.isnan(ends).all()) == (3, True)
    assert np.isnan(improvement(table([3]), table([1]))[1:]).all()


def test_improvement_compares_all_pairs_of_runs_within_each_condition():
    ours, theirs = table([1, 2, 3], [10, 10, 10]), table([2, 2, 0], [20, 20, 5])
    assert improvement(ours, theirs).value == pytest.approx((6 / 9 + 3 / 9) / 2)


def test_three_wins_of_three_are_no_certainty():
    value, low, high = improvement(table([4, 5, 6]), table([1, 2, 3]))
    variance = low * (1 - low) * (1 + 2 * (1 - low) / (2 - low) + 2 * low / (1 + low)) / 9
    assert (value, high, (1 - 1 / 18 - low) / variance**0.5) == pytest.approx((1, 1, 1.959964))
    value, low, high = improvement(table([4, 5], [0, 1]), table([0, 1], [4, 5]))
    assert (value, low + high) == pytest.approx((0.5, 1))
    assert 0 < low < 0.2


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 8])
def test_runs_that_all_win_clear_a_half_just_where_mann_and_whitneys_exact_test_does(seeds):
    ours, theirs = np.arange(seeds) + 100, np.arange(seeds)
    significant = stats.mannwhitneyu(ours, theirs, method="exact").pvalue < 0.05
    assert (improvement(table(ours), table(theirs)).low > 0.5) == significant == (seeds >= 4)
    assert (improvement(table(theirs), table(ours)).high < 0.5) == significant


def test_the_iqms_interval_is_the_one_that_the_report_states():
    runs, rng = np.array([[1.0, 5, 2, 9, 4], [7, 3, 8, 20, 6]]), np.random.default_rng(1)
    resampled = np.hstack([rng.choice(stratum, (40_000, 5)) for stratum in runs])
    error = np.sort(resampled)[:, 2:8].mean(1).std()
    value, low, high = interquartile_mean(runs[:, None], 20_000)
    half = error * math.sqrt(5 / 4) * stats.t.ppf(0.975, 2 * 4)
    assert (value, value - low, high - value) == pytest.approx((5.5, half, half), rel=0.02)


@settings(max_examples=25)
@given(arrays(float, (2, 2, 3, 4), elements=st.integers(0, 5)))
def test_improvement_is_mann_and_whitneys_statistic(both):
    expected = stats.mannwhitneyu(*both, axis=-1, method="asymptotic").statistic.mean() / 16
    assert improvement(*both, resamples=9).value == pytest.approx(expected)


def test_a_means_interval_is_students():
    assert mean(np.array([1, 2, 3, math.nan])) == pytest.approx(
        (2, 2 - 2.4841, 2 + 2.4841), abs=1e-4
    )


@pytest.mark.parametrize(
    ("count", "level", "expected"),
    [(20, 0.9, (3, 1.5)), (10, 0.9, (2, 1)), (15, 0.9, (2, (1 + 2 / 2) / 1.5)), (4, 0.9, (1, 1)), (4, 0.5, (3, 1.5))],
)  # fmt: skip
def test_var_and_cvar_are_of_the_worst_episodes(count, level, expected):
    assert tail(np.array([math.nan, *range(count, 0, -1)]), level) == pytest.approx(expected)


def test_a_missing_run_is_the_worst_of_any_contender_in_its_condition():
    nan = math.nan
    tables = np.array([[[5, nan], [nan, 30], [nan, nan]], [[4, 6], [20, 40], [nan, nan]]])
    assert filled(tables)[0].tolist() == [[5, 4], [20, 30], [4, 4]]


@pytest.mark.parametrize(
    ("strata", "conditions", "seeds"), [(1, 1, 3), (1, 4, 5), (3, 2, 5), (2, 1, 10)]
)
def test_the_intervals_cover_the_truth_about_95_times_in_100(strata, conditions, seeds):
    rng, scales = np.random.default_rng(0), np.arange(1, strata + 1)[:, None, None]

    def runs(count=seeds):
        """Skewed, of unequal spreads, and alike in the conditions that share a policy."""
        own = rng.gamma(4, 0.5, (strata, 1, count))
        return scales * (own + rng.normal(0, 0.3, (strata, conditions, count)))

    many, trials = runs(200_000), range(250)
    iqm, chance = stats.trim_mean(many.ravel(), 0.25), (runs(200_000) + 0.5 > many).mean()
    iqms = [interquartile_mean(runs(), 300) for _ in trials]
    chances = [improvement(runs() + 0.5, runs(), 300) for _ in trials]
    assert 0.9 <= np.mean([low <= iqm <= high for _, low, high in iqms]) <= 0.99
    assert np.mean([low <= chance <= high for _, low, high in chances]) >= 0.9
    assert np.mean([high - low for _, low, high in chances]) < 2 / math.sqrt(strata * seeds)
