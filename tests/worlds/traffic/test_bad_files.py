"""SUMO's own errors arrive with their cause, and no file crashes Python."""

import random
import shutil

import pytest

import madsim
from support import workers

pytestmark = pytest.mark.usefixtures("preloaded_workers")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("town.sumocfg", "town.rou.xml", "gone.rou.xml", "gone.rou.xml"),
        ("town.sumocfg", "town.net.xml", "gone.net.xml", "gone.net.xml"),
        ("town.sumocfg", "</configuration>", "", "not well-formed"),
        ("town.sumocfg", "</conf", '<no-such value="1"/></conf', "no-such"),
        ("town.net.xml", "<net version=", "<net edition=", "version"),
        ("town.net.xml", "</net>", "", "town.net.xml"),
        ("town.rou.xml", 'to="C1C2"', 'to="nowhere"', "nowhere"),
        (
            "town.rou.xml",
            "</routes>",
            '<trip id="a" depart="250" from="A0A1" to="A1A2"/><trip id="late" depart="900" from="A0A1" to="A1A2"/><trip id="lost" depart="901" from="mars" to="A0A1"/></routes>',
            "mars",
        ),
    ],
)
def test_the_error_names_the_cause(town, file, old, new, cause):
    edit(town.with_name(file), old, new)
    with pytest.raises(madsim.MadsimError, match=cause):
        madsim.run(town)
    assert not workers()


def test_sumos_warnings_reach_the_result(town):
    early = '<trip id="unsorted" depart="1" from="A0A1" to="A1A2"/></routes>'
    edit(town.with_name("town.rou.xml"), "</routes>", early)
    assert any("unsorted" in warning for warning in madsim.run(town).warnings)


def test_no_damage_to_a_network_crashes_python(town):
    net, rng = town.with_name("town.net.xml"), random.Random(0)
    lines = net.read_text().splitlines()
    outcomes = []
    for kind in ["<lane ", "<connection ", "<request ", "<junction ", "<phase ", "<edge "] * 4:
        cut = rng.choice([i for i, line in enumerate(lines) if kind in line])
        net.write_text("\n".join(lines[:cut] + lines[cut + 1 :]))
        try:
            madsim.run(town, overrides={"steps": 120, "groups.vehicles.behaviour": "idm"})
            outcomes.append("ran")
        except madsim.MadsimError as error:
            assert "town.sumocfg" in str(error)
            outcomes.append("crashed" if "died of SIG" in str(error) else "refused")
    assert {"crashed", "refused"} <= set(outcomes)


def test_paths_with_spaces_and_accents_work(town, tmp_path):
    folder = shutil.copytree(town.parent, tmp_path / "Città vecchia, 100%25 (2)")
    (folder / "town.net.xml").rename(folder / "réseau 1.net.xml")
    edit(folder / town.name, "town.net.xml", "réseau 1.net.xml")
    expected = madsim.run(town, seed=1).metrics
    assert madsim.run(folder / town.name, seed=1).metrics == expected
    files = {"net": folder / "réseau 1.net.xml", "routes": folder / "town.rou.xml"}
    assert madsim.run({"world": {"network": files}}, seed=1).metrics == expected


def test_a_config_that_asks_for_a_random_seed_still_replays(town):
    expected = madsim.run(town).metrics
    edit(town, "</conf", '<random value="true"/></conf')
    assert madsim.run(town).metrics == expected
