"""Runs each page's examples in order, and holds its tables to the code.

A block that starts with `# NAME.EXT` is saved as that file. Other `python` and `bash` blocks are run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from madsim import plugins
from madsim.ipc.protocol import DEFAULT_ADDRESS
from madsim.scenario.groups import GroupSettings
from madsim.scenario.loading import shipped
from madsim.scenario.messages import Channel
from madsim.scenario.perturbing import Perturbs
from madsim.scenario.schema import Plan, Record, Task, Training
from madsim.worlds.beds.linear import LinearSystem
from madsim.worlds.racing.groups import Cars, CarStart
from madsim.worlds.racing.spec import Racing
from madsim.worlds.soccer.spec import Soccer
from madsim.worlds.traffic import groups, settings
from madsim.worlds.traffic.sumo import spec as sumo_spec
from madsim_agents.studies.schema import Study
from madsim_server import requests
from serving import serve
from support import ROOT, needs_torcs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def server():
    with serve() as running:
        yield running


def blocks(page):
    return re.findall(r"^```(python|bash|yaml)\n(.*?)^```", page.read_text(), re.M | re.S)


def outdated():
    """The examples of release 0.1.0, by page, unless today's page still has them all in order."""
    for released in sorted((ROOT / "tests/released/examples").glob("*.md")):
        today = (block for page in PAGES if page.name == released.name for block in blocks(page))
        if not all(block in today for block in blocks(released)):
            yield released


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[needs_torcs] * (page.stem == "racing"))
        for page in [*PAGES, *outdated()]
        if blocks(page)
    ],
    ids=lambda page: (
        f"{page.parent.name}/{page.name}" if "released" in page.parts[-3:] else page.name
    ),
)
def test_the_examples_run(page, town, server, preloaded):
    shutil.copytree(town.parent, ".", dirs_exist_ok=True)
    Path(town.name).rename("city.sumocfg")
    programs = Path(sys.executable).parent if page == PAGES[0] else preloaded
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    for language, code in blocks(page):
        if file := re.match(r"# (\S+\.\w+)\n", code):
            Path(file[1]).write_text(code)
            scenario = language == "yaml" and page.stem != "studies"
            language, code = "bash", f"madsim check {file[1]}" if scenario else "true"
        code = code.replace(DEFAULT_ADDRESS, server.address)
        command = {"python": [programs / "python", "-c"], "bash": ["bash", "-ec"]}[language]
        done = subprocess.run(
            [*command, code], env=environment, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        text = (page.parent / target if target else page).read_text(errors="ignore")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]


def test_every_key_and_name_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    world = sumo_spec.Sumo(kind="sumo", light_group="lights")
    models = [
        Study,
        Perturbs,
        Channel,
        groups.Start,
        LinearSystem,
        Plan,
        Record,
        Training,
        Task,
        GroupSettings,
        Soccer,
        Racing,
        Cars,
        CarStart,
        sumo_spec.Sumo,
        groups.Vehicles,
        groups.Assists,
        settings.Vehicle,
        *settings.NETWORKS.values(),
    ]
    names = {name for model in models for name in model.model_fields} - {"file"}
    names |= {
        *world.actions(),
        *world.metrics(),
        *plugins.registered("behaviour"),
        *plugins.registered("term"),
        *plugins.registered("learner"),
    }
    for other in Soccer(kind="soccer"), Racing(kind="torcs"):
        names |= {*other.signals(), *other.actions(), *other.metrics()}
    names |= {name for name in world.signals() if not name.startswith(("left_", "right_"))}
    assert [name for name in names if not re.search(rf"[`{{ ]{name}[`:]", text)] == []


def test_every_request_and_field_is_in_the_protocol():
    text = (ROOT / "docs/protocol.md").read_text()
    names = {
        *requests.TYPES,
        *(field for kind in requests.TYPES.values() for field in kind.model_fields),
    }
    assert [name for name in names if not re.search(f"`{name}[`:]", text)] == []


def test_the_gallery_has_every_scenario_of_the_three_simulators():
    listed = re.findall(r"^\| \*\*(.*?)\*\*.*\.png", (ROOT / "docs/gallery.md").read_text(), re.M)
    assert sorted(listed) == [n for n, file in shipped().items() if file.parent.name != "testbeds"]
    assert len(listed) >= 30
