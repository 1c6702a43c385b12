import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import ROOT, write_town

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def networks():
    """Real road networks with plain SUMO's figures, which are others' work and kept outside."""
    folder = Path(os.environ.get("MADSIM_REFERENCE", ROOT.parent / "shared"), "traffic/networks")
    if not folder.is_dir():
        pytest.skip(f"the reference networks are not in {folder}; set MADSIM_REFERENCE")
    return folder


@pytest.fixture
def cli():
    def run(*arguments, **options):
        command = [sys.executable, "-m", "madsim", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def town_files(tmp_path_factory):
    return write_town(tmp_path_factory.mktemp("town"))


@pytest.fixture
def town(town_files, tmp_path):
    """A user's own .sumocfg: a grid with lights, cars and lorries."""
    return Path(shutil.copytree(town_files.parent, tmp_path / "town")) / town_files.name
