import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import madsim
from madsim.runs.comparing import Agreement
from pitch import needs_hfo
from support import ring

pytestmark = pytest.mark.usefixtures("preloaded_workers")

NAN = math.nan
REAL = np.array([10.0, 12, 9, 11, 13, 8])


def agreement(real, twin):
    return Agreement.of(np.array(real, float), np.array(twin, float))


def test_the_difference_has_the_interval_of_a_paired_test():
    twin = REAL + np.array([3, 4, 2, 3, 5, 3])
    found, paired = agreement(REAL, twin), stats.ttest_rel(twin, REAL).confidence_interval()
    assert found.real[1:] == pytest.approx(stats.ttest_1samp(REAL, 0).confidence_interval())
    assert found.difference == pytest.approx((20 / 6, *paired))
    assert found.relative == pytest.approx(np.array(found.difference) / 10.5)
    assert agreement(-REAL, -twin).relative.value == pytest.approx(-found.relative.value)


@pytest.mark.parametrize(
    ("real", "twin", "differs"),
    [
        (REAL, REAL + 3, True),
        (REAL, REAL + 1, False),  # sure, but within the seeds' own interval
        (REAL, [40, -8, 34, -4, 13, 8], False),  # large, but it may be chance
        ([5, 5, 5], [5.000001] * 3, False),
        ([5, 5, 5], [5.1] * 3, True),
        ([0, 0, 0], [0, 0, 0], False),
        ([0, 0, 0], [2, 2, 2], True),
        ([5], [50], False),
        ([1, 2, 3], [NAN] * 3, True),
        ([NAN] * 3, [NAN] * 3, False),
        ([1, 1.1, NAN, NAN], [NAN, NAN, 9, 9.1], True),
    ],
)
def test_only_a_difference_beyond_the_seeds_interval_is_marked(real, twin, differs):
    summary = json.loads(json.dumps(agreement(real, twin).summary(), allow_nan=False))
    assert summary["differs"] is differs


def test_two_samples_of_one_world_are_seldom_marked():
    samples = np.random.default_rng(0).normal(10, 1, (1000, 2, 20))
    assert 10 < sum(Agreement.of(*each).differs for each in samples) < 65


@pytest.mark.parametrize("named", ["sumo", "traffic"])
def test_each_side_is_that_worlds_own_run(named):
    scenario = ring(cars={"count": 8, "behaviour": {"kind": "idm", "noise": 0.5}})
    found = madsim.compare(scenario, 7, 3, overrides={"world.kind": named})
    for side, world in ("real", "sumo"), ("twin", "traffic"):
        alone = madsim.run(scenario, 7, 3, overrides={"world.kind": world})
        result = getattr(found, side).result
        assert result.about.resolved["world"]["kind"] == world
        assert result.by_episode == alone.by_episode
        speed = getattr(found.metrics["mean_speed"], side)
        assert speed.low < speed.value == pytest.approx(alone.metrics["mean_speed"])
    assert found.speedup == pytest.approx(found.real.result.seconds / found.twin.result.seconds)


def test_there_are_twenty_episodes_unless_another_number_is_asked_for():
    scenario = ring(steps=2, cars={"count": 2})
    assert madsim.compare(scenario).twin.result.episodes == 20
    assert madsim.compare(scenario | {"episodes": 2}).twin.result.episodes == 2
    assert math.isnan(madsim.compare(scenario, episodes=1).metrics["mean_speed"].real.margin)


def test_the_command_compares_a_city_and_keeps_what_it_prints(cli, town):
    done = cli("compare", town, "--steps", 60, "--episodes", 2, "--json", "--out", "kept")
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert json.loads(Path("kept/comparison.json").read_text()) == printed | {"version": 1}
    for side, world in ("real", "sumo"), ("twin", "traffic"):
        first = printed[side]["by_episode"][0]["metrics"]
        assert madsim.run(f"kept/{world}").metrics == pytest.approx(first)
        assert printed["metrics"]["departed"][side]["value"] > 10
    with pytest.raises(madsim.UsageError, match="kept already holds"):
        madsim.compare(town, out="kept")


def test_the_table_has_both_worlds_with_their_intervals(cli):
    done = cli("compare", "ring-waves", "--steps", 50, "--episodes", 3)
    assert done.returncode == 0, done.stderr
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    assert rows["metric"].split() == ["metric", "unit", "sumo", "traffic", "difference"]
    assert rows["mean_speed"].count("±") == 3
    assert "*" not in rows["mean_speed"]
    assert "times as fast as sumo" in done.stdout


@pytest.mark.parametrize(
    ("scenario", "overrides", "error", "told"),
    [
        ("simple-spread", {}, madsim.UsageError, "pettingzoo has no twin"),
        ("soccer-1v0", {}, madsim.SimulatorError, "HFO_PATH"),
        ("soccer-1v1", {"seats.defense": "helios"}, madsim.ScenarioError, "helios"),
        ("ring-waves", {"world.sublanes": 0.4}, madsim.ScenarioError, "sublanes"),
    ],
)
def test_what_cannot_be_compared_fails_before_any_episode(
    scenario, overrides, error, told, monkeypatch
):
    monkeypatch.delenv("HFO_PATH", raising=False)
    with pytest.raises(error, match=told):
        madsim.compare(
            scenario, out="kept", overrides=overrides, progress=lambda *_: pytest.fail("it ran")
        )
    assert not Path("kept").exists()


@needs_hfo
def test_soccer_is_compared_with_hfo():
    found = madsim.compare("soccer-1v0", episodes=3)
    assert ("hfo" in found.real.result.versions, "hfo" in found.twin.result.versions) == (1, 0)
    assert abs(found.metrics["frames_per_goal"].relative.value) < 0.5
    assert found.speedup > 5
