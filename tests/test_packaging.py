"""madsim installed as a user would, away from the checkout and without torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT


def call(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_and_a_git_url_both_run_the_main_job(tmp_path):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs git and a clone")
    call("git", "clone", "--quiet", ROOT, "clone")
    call(sys.executable, "-m", "venv", "env")
    pip = ["env/bin/python", "-m", "pip", "--quiet"]
    call(*pip, "wheel", "--no-deps", "./clone")
    (wheel,) = Path().glob("madsim-*.whl")
    for source in (
        [wheel],
        ["--force-reinstall", "--no-deps", f"git+{(tmp_path / 'clone').as_uri()}"],
    ):
        call(*pip, "install", "--no-compile", *source)
        summary = json.loads(call("env/bin/madsim", "run", "ring-smoothing", "--json"))
        assert summary["metrics"]["speed_std"] < 0.5
    assert "torch" not in call("env/bin/python", "-m", "pip", "list")
    (installed,) = Path("env/lib").glob("*/site-packages")
    for source in (tmp_path / "clone").glob("madsim/**/*.*"):
        assert (installed / source.relative_to(tmp_path / "clone")).exists()
