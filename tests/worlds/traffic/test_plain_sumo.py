"""With nobody taken over, a user's files give what the `sumo` program gives."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import sumo

import madsim
from support import plain_sumo

pytestmark = pytest.mark.usefixtures("preloaded_workers")

NETWORKS = ["a10kw", "bologna_acosta", "fkk_in", "i210", "ingolstadt1"]
GAMES = Path(sumo.SUMO_HOME, "tools/game")
# These take long to their own end, so both sides stop at this time, after this many steps.
SHORTENED = {
    "A10KW.sumocfg": (200, 400),
    "DRT_demo.sumocfg": (2400, 12_000),
    "cross_demo.sumocfg": (600, 3000),
    "fokr_bs_demo.sumocfg": (54060, 1200),
    "racing/racing.sumocfg": (3000, 3000),
    "rail/test.sumocfg": (2400, 12_000),
    "rail_demo.sumocfg": (600, 3000),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_real_network_gives_the_recorded_figures(networks, name):
    expected = json.loads((networks / name / "expected.json").read_text())
    config = networks / name / expected["config"]
    result = madsim.run(config, seed=1, overrides={"steps": expected["steps"]})
    metrics = result.metrics
    for count in "departed", "arrived", "collisions", "teleports":
        assert metrics[count] == expected[count]
    assert metrics["backlog"] == expected["waiting_to_insert_at_end"]
    assert metrics["mean_speed"] == pytest.approx(expected["mean_speed_mps"], abs=1e-4)
    assert metrics["mean_trip_duration"] == pytest.approx(
        expected["mean_trip_duration_s"], abs=1e-3
    )


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """A copy, since plain SUMO writes its outputs beside the files."""
    return Path(shutil.copytree(GAMES, tmp_path_factory.mktemp("games") / "game"))


@pytest.mark.parametrize(
    "config", sorted(str(c.relative_to(GAMES)) for c in GAMES.rglob("*.sumocfg"))
)
def test_a_scenario_of_sumos_wheel_gives_plain_sumos_figures(games, config):
    end, steps = SHORTENED.get(config, (None, None))
    expected = plain_sumo(games / config, "--seed=1", *[f"--end={end}"] * bool(end))
    if expected is None:
        with pytest.raises(madsim.MadsimError):
            madsim.run(games / config, seed=1)
        return
    overrides = {"steps": steps, "world.outputs": "out"}
    metrics = madsim.run(games / config, seed=1, overrides=overrides).metrics
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=2e-3)


def test_a_bare_config_keeps_sumos_seed_and_its_own_end(town):
    metrics, expected = madsim.run(town).metrics, plain_sumo(town)
    assert expected["arrived"] == expected["departed"] == 101
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=2e-3)
    assert madsim.run(town, seed=5).metrics["mean_speed"] != metrics["mean_speed"]


def test_net_and_route_files_need_no_config(town):
    network = {"net": "town/town.net.xml", "routes": "town/town.rou.xml"}
    assert (
        madsim.run({"world": {"network": network}}, seed=3).metrics
        == madsim.run(town, seed=3).metrics
    )


def test_collisions_count_as_in_plain_sumo(town):
    routes = town.with_name("town.rou.xml")
    reckless = 'length="4" tau="0.2" decel="9" apparentDecel="1" emergencyDecel="9"'
    routes.write_text(
        routes.read_text().replace('length="4"', reckless).replace('period="4"', 'period="1"')
    )
    for action, ours in ("teleport", "teleport"), ("warn", "continue"):
        expected = plain_sumo(town, "--seed=1", "--end=300", f"--collision.action={action}")
        metrics = madsim.run(
            town, seed=1, overrides={"steps": 300, "world.collisions": ours}
        ).metrics
        assert expected["collisions"] > 0
        assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=2e-3)


def test_watching_every_signal_changes_nothing(town):
    def everything(cars):
        signals = [name for name, value in vars(type(cars)).items() if isinstance(value, property)]
        return np.column_stack([getattr(cars, name) for name in signals]).sum(1)

    group = {"groups.av": {"share": 0.5, "behaviour": "idm"}}
    watched = madsim.run(town, overrides=group | {"metrics": [everything]}).metrics
    assert madsim.run(town, overrides=group).metrics.items() <= watched.items()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_tenth_of_bologna_on_idm_and_mobil_keeps_the_city_moving(networks, seed):
    config = networks / "bologna_acosta/bologna_acosta.sumocfg"
    plain = madsim.run(config, seed=seed, overrides={"steps": 900}).metrics
    ours = {"share": 0.1, "behaviour": ["idm", "mobil"]}
    mixed = madsim.run(config, seed=seed, overrides={"steps": 900, "groups.av": ours}).metrics
    assert mixed["av.departed"] == pytest.approx(0.1 * mixed["departed"], rel=0.25)
    assert mixed["arrived"] == pytest.approx(plain["arrived"], rel=0.1)
    assert mixed["teleports"] <= plain["teleports"]
    assert mixed["collisions"] == 0
    assert mixed["av.speed_overrides"] > 0 == mixed["vehicles.speed_overrides"]


def test_trips_that_began_before_a_saved_state_keep_their_duration(town):
    plain_sumo(
        town,
        "--end=61",
        "--save-state.times=60",
        f"--save-state.files={town.with_name('state.xml')}",
    )
    town.write_text(
        town.read_text().replace(
            "</conf", '<load-state value="state.xml"/><begin value="60"/></conf'
        )
    )
    metrics, expected = madsim.run(town).metrics, plain_sumo(town)
    for name in "arrived", "mean_trip_duration":
        assert metrics[name] == pytest.approx(expected[name])


def test_mesosim_runs_but_takes_no_commands(town):
    meso = {"world.options": {"mesosim": True}}
    assert madsim.run(town, overrides=meso).metrics["arrived"] == 101
    with pytest.raises(madsim.ScenarioError, match="nobody can be taken over"):
        madsim.run(town, seats={"vehicles": "idm"}, overrides=meso)
