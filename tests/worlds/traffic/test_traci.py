"""sumo-gui, and a SUMO that the user started. Its port is kept in a network namespace."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

import madsim
from madsim.worlds.traffic.programs import program

MADSIM = f"{shlex.quote(sys.executable)} -m madsim"
TAKEOVER = "--seed 1 --steps 60 --set 'groups.av={share: 0.5, behaviour: [idm, mobil]}' --json"


def offline(script):
    probe = ["unshare", "-rn", "ip", "link", "set", "lo", "up"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run(probe).returncode:
        pytest.skip("needs `unshare -rn` and `ip`, to keep SUMO's port off the network")
    command = ["unshare", "-rn", "sh", "-c", f"ip link set lo up; {script}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=100)


@pytest.fixture
def expected(town):
    ours = {"share": 0.5, "behaviour": ["idm", "mobil"]}
    return madsim.run(town, seed=1, overrides={"steps": 60, "groups.av": ours}).metrics


def test_a_running_sumo_gives_the_same_run(town, expected, tmp_path):
    (tmp_path / "attach.yaml").write_text("world: {network: {kind: running, port: 8813}}")
    sumo = f"timeout 60 {program('sumo')} -c {town} --seed 1 --remote-port 8813 >/dev/null"
    done = offline(f"{sumo} & {MADSIM} run attach.yaml {TAKEOVER}; wait")
    assert json.loads(done.stdout)["metrics"] == pytest.approx(expected, rel=0.02)
    assert json.loads(done.stdout)["metrics"]["mean_speed"] == expected["mean_speed"]


def test_a_sumo_that_is_not_there_is_named_in_seconds(tmp_path):
    (tmp_path / "attach.yaml").write_text(
        "world: {network: {kind: running, port: 8813}, timeout: 8}"
    )
    done = offline(f"{MADSIM} run attach.yaml")
    assert done.returncode == 2
    assert "no SUMO answered on 127.0.0.1:8813" in done.stderr


def test_the_gui_shows_the_same_run(town, expected):
    if not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run for a display")
    done = offline(f"xvfb-run -a {MADSIM} run {town} --set world.gui=true {TAKEOVER}")
    assert json.loads(done.stdout)["metrics"] == expected, done.stderr


def test_the_gui_without_a_display_says_so():
    done = offline(f"env -u DISPLAY {MADSIM} run ring-waves --set world.gui=true")
    assert done.returncode == 2
    assert "needs a display" in done.stderr
