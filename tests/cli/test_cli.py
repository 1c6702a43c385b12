import json
import subprocess
import sys
from pathlib import Path

import pytest

import madsim


def test_json_is_one_object_even_when_a_behaviour_prints(cli):
    Path("loud.py").write_text(
        "import madsim\nprint('hello')\n"
        "class Loud(madsim.Behaviour):\n    def act(self, me):\n        print(me.speed)\n        return 1\n"
    )
    arguments = "--seed 3 --episodes 2 --steps 10 --set warmup=1e1 --seat av=loud.py:Loud --json"
    summary = json.loads(cli("run", "ring-smoothing", *arguments.split()).stdout)
    assert [summary[key] for key in ("scenario", "seed", "episodes", "steps")] == [
        "ring-smoothing",
        3,
        2,
        20,
    ]
    assert summary["seconds"] > 0
    assert summary["metrics"]["mean_trip_duration"] is None
    assert summary["metrics"]["av.mean_speed"] > summary["metrics"]["human.mean_speed"] > 0


def test_the_summary_shows_the_wave_and_keeps_a_description_as_text(cli):
    shown = cli("run", "ring-smoothing", "--set", "description='[bold]x[/red] :smile:'").stdout
    assert "[bold]x[/red] :smile:" in shown
    (spread,) = (line for line in shown.splitlines() if line.startswith("speed spread"))
    assert "█" in spread
    assert "▁▁▁▁▁▁▁▁  0 to" in spread


def test_a_kept_run_replays_from_anywhere_and_is_never_overwritten(cli, town, tmp_path):
    assert cli("new", "mes essais/é").returncode == 0
    group = "groups.av={share: {uniform: [0.2, 0.6]}, behaviour: 'mes essais/é.py:Cautious'}"
    arguments = [
        "run",
        "town/town.sumocfg",
        "--set",
        group,
        "--seat=av_0=idm",
        "--steps=50",
        "--seed=9",
    ]
    printed = json.loads(cli(*arguments, "--episodes=2", "--out=runs/a", "--json").stdout)
    kept = Path("runs/a/summary.json").read_text()
    assert json.loads(kept)["metrics"] == printed["metrics"]
    versions = json.loads(Path("runs/a/versions.json").read_text())
    assert (versions["madsim"], versions["sumo"][:5]) == (madsim.__version__, "1.28.")

    again = json.loads(cli("run", tmp_path / "runs/a/scenario.yaml", "--json", cwd="/").stdout)
    assert (again["metrics"], again["seed"], again["steps"]) == (printed["metrics"], 9, 100)
    refused = cli(*arguments, "--out=runs/a")
    assert (refused.returncode, "already holds" in refused.stderr) == (2, True)
    assert Path("runs/a/summary.json").read_text() == kept


def test_a_new_scenario_checks_and_runs_and_replaces_nothing(cli):
    cli("new", "mine")
    assert "is fine" in cli("check", "mine.yaml").stdout
    assert madsim.run("mine.yaml").metrics["collisions"] == 0
    Path("mine.yaml").unlink()
    Path("mine.py").write_text("precious")
    assert cli("new", "mine").returncode == 2
    assert (Path("mine.py").read_text(), Path("mine.yaml").exists()) == ("precious", False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run ring-wave", "did you mean 'ring-waves'?"),
        (
            "run ring-waves --set groups.human.cout=2",
            "ring-waves, --set groups.human.cout=2: groups.human.cout: unknown key 'cout'; did you mean 'count'?",
        ),
        ("run ring-waves --set steps", "expected NAME=VALUE"),
        ("run ring-waves --set steps=[1", "not valid YAML"),
        ("run ring-waves --set steps=1 --steps 2", "repeated key 'steps'"),
        ("run ring-waves --seat humans=idm", "did you mean 'human'?"),
        ("run ring-waves --steps 0", "--steps 0: steps: expected greater than or equal to 1"),
        ("run ring-waves --out /dev/null", "it is a file"),
        ("check ring-waves --set groups.human.observe=math:sqrt", "sqrt"),
        ("list behavours", "did you mean 'behaviours'?"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(cli, arguments, message):
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_lists_are_maps_by_name(cli):
    def listed(*topic):
        assert cli("list", *topic).stdout.count("\n") > 3
        return json.loads(cli("list", *topic, "--json").stdout)

    assert listed()["ring-waves"]["world"] == "sumo"
    assert listed("behaviours")["idm"]["settings"]["headway"]["default"] == 1
    assert listed("signals", "sumo")["leader_gap"]["unit"] == "m"
    assert listed("signals", "sumo")["queue"]["kinds"] == "light"
    assert listed("metrics", "sumo")["mpg"]["kinds"] == "vehicle"
    assert list(listed("kinds")["light"]["settings"]) == ["count", "ids"]
    real, twin = (listed("worlds", name)[name]["settings"] for name in ("sumo", "traffic"))
    assert real.keys() - twin.keys() == {"sublanes", "gui", "outputs", "fuel"}
    assert "default" not in listed("terms")["above"]["settings"]["value"]
    assert listed("worlds")["sumo"]["settings"]["sight"]["description"]


def test_help_loads_no_heavy_library():
    code = "import sys, madsim.cli; print({'numpy', 'pydantic', 'numba', 'zmq'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_gallery_has_a_picture_and_both_scores_and_replaces_no_other_page(cli):
    Path("a [b].yaml").write_text("extends: cut-in\ndescription: <i>Close</i> | call\n")
    assert cli("gallery", "a [b].yaml", "coins", "--episodes=2", "--out=page").returncode == 0
    rows = [line for line in Path("page/gallery.md").read_text().splitlines() if "**" in line]
    gap = madsim.run("cut-in", 0, 2).metrics["av.least_gap"]
    assert r"**a \[b\]**<br>\<i\>Close\</i\> \| call | ![](gallery/a%20%5Bb%5D.png)" in rows[0]
    assert (f"av.least_gap {gap:.4g}" in rows[0], rows[1].count("collector.return")) == (True, 2)
    assert Path("page/gallery/a [b].png").read_bytes().startswith(b"\x89PNG")
    Path("gallery.md").write_text("mine")
    assert "no earlier gallery" in cli("gallery", "coins", "--out=.").stderr
    assert Path("gallery.md").read_text() == "mine"
