"""madsim installed as a user would, away from the checkout and without torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from support import ROOT

PACKAGES = {
    "madsim": "madsim",
    "madsim_agents": "agents/madsim_agents",
    "madsim_scenarios": "scenarios",
    "madsim_server": "server/madsim_server",
}
TEST_TOOLS = "pytest", "hypothesis", "psutil"
CORE = (
    "simulation/test_messages.py",
    "simulation/test_timing_and_noise.py",
    "simulation/test_perturbing.py",
    "envs/test_vector_env.py",
)


def call(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def reuse_kernels(installed):
    """The main job has compiled from the wheel, and the other worlds would take minutes more."""
    for cached in (ROOT / "madsim").rglob("*.nb[ic]"):
        name = cached.relative_to(ROOT / "madsim")
        source = name.parent.with_name(f"{name.name.partition('.')[0]}.py")
        ours, theirs = ROOT / "madsim" / source, installed / source
        if ours.exists() and theirs.exists() and ours.read_bytes() == theirs.read_bytes():
            shutil.copystat(ours, theirs)  # Numba goes by a source's date
            (installed / name).parent.mkdir(exist_ok=True)
            shutil.copy(cached, installed / name)


def test_a_git_url_installs_the_wheels_files_and_they_run_the_main_job_and_the_cores_tests(
    tmp_path,
):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs git and a clone")
    call("git", "clone", "--quiet", ROOT, "clone")
    call(sys.executable, "-m", "venv", "env")
    pip = ["env/bin/python", "-m", "pip", "--quiet"]
    call(*pip, "wheel", "--no-deps", "./clone")
    (wheel,) = Path().glob("madsim-*.whl")
    call(*pip, "install", "--no-compile", f"git+{(tmp_path / 'clone').as_uri()}", *TEST_TOOLS)
    summary = json.loads(call("env/bin/madsim", "run", "ring-smoothing", "--json", "--out=run"))
    assert summary["metrics"]["speed_std"] < 0.5
    assert call("env/bin/madsim", "view", "run", "--no-open") == "run/replay.html\n"
    refused = subprocess.run(
        ["env/bin/madsim", "train", "ring-smoothing"], capture_output=True, text=True
    )
    assert (refused.returncode, "extra `learn`" in refused.stderr) == (2, True)
    assert "torch" not in call("env/bin/python", "-m", "pip", "list")
    (installed,) = Path("env/lib").glob("*/site-packages")
    with ZipFile(wheel) as packed:
        shipped = {name: packed.read(name) for name in packed.namelist() if "dist-info" not in name}
    sources = {
        f"{package}/{file}": Path("clone", folder, file)
        for package, folder in PACKAGES.items()
        for file in call("git", "-C", f"clone/{folder}", "ls-files").splitlines()
    }
    assert shipped.keys() == sources.keys()
    for name, source in sources.items():
        assert shipped[name] == source.read_bytes() == (installed / name).read_bytes(), name
    reuse_kernels(installed / "madsim")
    core = [f"clone/tests/{name}" for name in CORE]
    call("env/bin/pytest", "-q", *core, "-k", "not (torcs or race or soccer)")
