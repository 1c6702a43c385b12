import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from madsim.ipc import child
from preloaded import preloaded_programs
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


@pytest.fixture(scope="session")
def preloaded():
    with preloaded_programs() as folder:
        yield folder


@pytest.fixture
def preloaded_workers(preloaded, monkeypatch):
    """For tests that start many simulators' processes, and are not about those processes."""
    monkeypatch.setattr(child, "sys", SimpleNamespace(executable=preloaded / "python"))


@pytest.fixture
def cli(preloaded):
    def run(*arguments, **options):
        """With options for its process, such as `env`, the command starts a Python afresh."""
        program = [sys.executable, "-m", "madsim"] if options else [preloaded / "madsim"]
        command = [*program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a page in Chromium. It must ask for nothing else, and complain of nothing."""
    page, trouble, visited = browser.new_page(), [], []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url in visited or trouble.append(asked.url))

    def opened(file):
        visited.append(Path(file).resolve().as_uri())
        page.goto(visited[-1])
        return page

    yield opened
    page.close()
    assert trouble == []


@pytest.fixture
def cases(tmp_path):
    """Small SUMO inputs, each folder with its `a.sumocfg`."""
    return Path(shutil.copytree(ROOT / "tests/worlds/traffic/cases", tmp_path / "cases"))


@pytest.fixture(scope="session")
def town_files(tmp_path_factory):
    return write_town(tmp_path_factory.mktemp("town"))


@pytest.fixture
def town(town_files, tmp_path):
    """A user's own .sumocfg: a grid with lights, cars and lorries."""
    return Path(shutil.copytree(town_files.parent, tmp_path / "town")) / town_files.name
