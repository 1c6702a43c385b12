"""A run folder or a training folder gives its own numbers, whatever becomes of its inputs."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import madsim
from madsim.runs import copies
from madsim_agents.checkpoints import store
from madsim_agents.learners import train
from madsim_agents.studies.running import bench
from serving import serve
from studying import rows
from support import ROOT

pytestmark = pytest.mark.usefixtures("preloaded_workers")

FILES = {
    "gait.py": "STRIDE = 0.5\n",
    "tools/__init__.py": "",
    "tools/scale.py": "from .unit import UNIT\n",
    "tools/unit.py": "UNIT = 0.5\n",
    "data/pace-1.txt": "0.5",
    "table.txt": "0.5",
    "loose.txt": "0.5",
    "walkers.py": """
from pathlib import Path

import madsim
from tools.scale import UNIT


class Walker(madsim.Behaviour):
    table: Path
    loose: str
    number: int = 1

    def act(self, me):
        import gait

        pace = Path(__file__).parent / "data" / f"pace-{self.number}.txt"
        read = [float(Path(file).read_text()) for file in (pace, self.table, self.loose)]
        return [(gait.STRIDE + UNIT + sum(read)) / 5, 0]
""",
    "senses.py": """
from gait import STRIDE


def ahead(dots):
    return STRIDE * dots.progress
""",
    "walk.yaml": """
world: {kind: "dots.py:Dots", goal: 100}
steps: 6
control: dots
groups:
  dots:
    count: 1
    behaviour: {kind: "walkers.py:Walker", table: table.txt, loose: loose.txt}
    observe: ["senses.py:ahead"]
training: {copies: 2, episodes: 1, evaluations: 1}
""",
}
PPO = {"kind": "ppo", "hidden": [4], "rollout": 16, "lr": 0.1}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with a world, a behaviour and a term that each need further files."""
    folder = tmp_path / "pro ject"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(ROOT / "tests/dots.py", folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return folder


def edit(file, old="0.5", new="0.9"):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


def sent(folder, project):
    """Moves the folder to another place, and deletes the project that it came from."""
    place = Path(shutil.move(folder, project.with_name("sent")))
    os.chdir(project.parent)
    shutil.rmtree(project)
    texts = [
        *place.rglob("*.yaml"),
        *place.rglob("checkpoints/*.json"),
        *place.glob("summary.json"),
    ]
    assert [file for file in texts if str(project) in file.read_text()] == []
    return place


def test_a_run_keeps_its_numbers_as_each_input_changes_and_after_it_is_sent(project, cli):
    first = last = madsim.run("walk.yaml", out="run").metrics
    for file in "gait.py", "tools/unit.py", "data/pace-1.txt", "table.txt", "loose.txt":
        edit(file)
        edited = madsim.run("walk.yaml").metrics
        assert edited["furthest"] > last["furthest"], file
        assert madsim.run("run").metrics == first, file
        last = edited
    assert not list(project.rglob("__pycache__"))

    run = sent("run", project)
    assert madsim.run(run / "scenario.yaml", out="again").metrics == first
    shutil.rmtree(run)
    assert json.loads(cli("run", "again", "--json").stdout)["metrics"] == first


def test_a_module_that_is_not_installed_is_copied_whether_named_or_given_as_a_class(project):
    Path("lib/crew").mkdir(parents=True)
    Path("lib/crew/__init__.py").write_text("SPEED = 0.5")
    Path("lib/crew/walk.py").write_text(
        "import madsim\nfrom . import SPEED\n"
        "class Even(madsim.Behaviour):\n    def act(self, me):\n        return [SPEED, 0]\n"
    )
    Path("lib/limit.py").write_text("from crew.walk import Even")
    Path("mine.py").write_text("from limit import Even\nclass Mine(Even): pass")
    sys.path.append(str(project / "lib"))
    try:
        from crew.walk import Even

        for number, seat in enumerate(["crew.walk:Even", Even, "mine.py:Mine"]):
            first = madsim.run("walk.yaml", seats={"dots": seat}, out=f"runs/{number}").metrics
        edit("lib/crew/__init__.py")
    finally:
        for name in "crew", "crew.walk", "limit":
            sys.modules.pop(name, None)
    assert madsim.run("runs/0").metrics == first
    assert [madsim.run(run).metrics for run in sent("runs", project).iterdir()] == [first] * 3


def test_a_users_network_is_copied_with_all_that_it_names(project, town):
    Path("city/configs").mkdir(parents=True)
    shutil.move(town.parent, "city/inputs")
    Path("city/inputs/town.rou.xml").rename("linked.xml")
    Path("city/inputs/town.rou.xml").symlink_to(project / "linked.xml")
    Path("city/configs/a.sumocfg").write_text(
        Path("city/inputs/town.sumocfg").read_text().replace('"town.', '"../../city/inputs/town.')
    )
    for name in "van", "bus":
        Path(f"{name}.xml").write_text(f'<additional><vType id="{name}"/></additional>')
    overrides = {"steps": 30, "world.options.additional-files": "van.xml,bus.xml"}
    first = madsim.run("city/configs/a.sumocfg", out="run", overrides=overrides).metrics
    assert madsim.run(sent("run", project)).metrics == first


@pytest.mark.parametrize("how", ["absolute", "variable"])
def test_a_configurations_variables_and_absolute_paths_are_not_needed_again(town, how, monkeypatch):
    routes = Path(shutil.move(town.with_name("town.rou.xml"), "routes.xml")).resolve()
    monkeypatch.setenv("ROUTES", str(routes))
    monkeypatch.setenv("SCALE", "2")
    edit(town, "town.rou.xml", str(routes) if how == "absolute" else "${ROUTES}")
    edit(town, "</conf", '<scale value="${SCALE}"/></conf')
    first = madsim.run(town, out="run", overrides={"steps": 30}).metrics
    for name in "ROUTES", "SCALE":
        monkeypatch.delenv(name)
    routes.unlink()
    shutil.rmtree(town.parent)
    assert madsim.run(Path("run").rename("moved"), out="again").metrics == first
    assert madsim.run("again").metrics == first


@pytest.mark.parametrize("how", ["included", "detour"])
def test_an_input_that_a_copy_cannot_stand_in_for_is_checked(town, how):
    routes = Path(shutil.move(town.with_name("town.rou.xml"), "routes.xml")).resolve()
    town.with_name("empty").mkdir()
    town.with_name("town.rou.xml").write_text(f'<routes><include href="{routes}"/></routes>')
    if how == "detour":
        edit(town, "town.rou.xml", "empty/../../pro ject/routes.xml")
    first = madsim.run(town, out="run", overrides={"steps": 30}).metrics
    assert madsim.run("run").metrics == first
    edit(routes, 'period="4"', 'period="9"')
    with pytest.raises(madsim.UsageError, match=r"routes\.xml as it was then, and that file has"):
        madsim.run("run")


def test_a_file_that_is_too_large_is_linked_and_checked(monkeypatch):
    monkeypatch.setattr(copies, "MAX_BYTES", 10_000)
    Path("table.txt").write_text("0.5".ljust(10_001))
    first = madsim.run("walk.yaml", out="run").metrics
    assert [file.name for file in Path("run").rglob("*") if file.is_symlink()] == ["table.txt"]
    assert madsim.run("run", out="again").metrics == first
    edit("table.txt")
    with pytest.raises(madsim.UsageError, match=r"again needs .*table.txt as it was then"):
        madsim.run("again")
    assert madsim.run("run", overrides={"groups.dots.behaviour": "random"}).steps == 6
    Path("table.txt").unlink()
    with pytest.raises(madsim.UsageError, match=r"run needs .*table.txt, which is missing"):
        madsim.run("run")


def test_the_users_files_in_an_out_folder_are_left_alone():
    mine = ["files/notes.txt", "checkpoints/my-best-1.safetensors", "tasks/a.yaml"]
    for name in mine:
        Path("out", name).parent.mkdir(parents=True)
        Path("out", name).write_text("mine")
    before = set(Path("out").rglob("*"))
    with pytest.raises(madsim.UserCodeError):
        madsim.run("walk.yaml", out="out", overrides={"groups.dots.behaviour.number": 2})
    assert set(Path("out").rglob("*")) == before
    tasks = {"training.tasks": {"a": {"best": 1}}}
    with pytest.raises(madsim.UsageError, match=r"already holds tasks/a\.yaml"):
        train("walk.yaml", "out", "ppo-curriculum", steps=16, overrides=tasks)
    train("walk.yaml", "out", PPO, steps=16)
    assert [Path("out", name).read_text() for name in mine] == ["mine"] * 3


def test_a_run_keeps_the_weights_in_its_seat_while_and_after_that_training_goes_on(project):
    train("walk.yaml", "pupil", PPO, steps=16)
    seats = {"dots": {"kind": "pupil", "which": "latest"}}
    first = madsim.run("walk.yaml", episodes=2, seats=seats).metrics

    def go_on(*_):
        train("pupil", "pupil", steps=64, resume=True)

    assert madsim.run("walk.yaml", 0, 2, "run", seats=seats, progress=go_on).metrics == first
    assert madsim.run("walk.yaml", episodes=2, seats=seats).metrics != first
    assert madsim.run(sent("run", project)).metrics == first


def test_a_copied_project_and_its_original_each_use_their_own_modules(project):
    train("walk.yaml", "pupil", PPO, steps=16)
    first = madsim.run("walk.yaml", seats={"dots": "pupil"}).metrics
    walked = madsim.run("walk.yaml").metrics
    shutil.copytree(project, "../copy")
    edit("gait.py")
    assert madsim.run("walk.yaml").metrics != walked == madsim.run("../copy/walk.yaml").metrics
    for pupil in "pupil", "../copy/pupil":
        assert madsim.run("walk.yaml", seats={"dots": pupil}).metrics == first
    train("walk.yaml", "tuned", PPO, steps=16, seats={"dots": "pupil"})  # from other copies


def test_a_training_resumes_where_it_is_sent_and_by_its_command_until_a_file_changes(project):
    shutil.copy(ROOT / "examples/reinforce.py", project)
    learner = {"kind": "reinforce.py:Reinforce", "rollout": 8}
    train("walk.yaml", "pupil", learner, steps=16)
    os.chdir(project := project.rename(project.with_name("renamed")))
    assert len(train("walk.yaml", "pupil", learner, steps=32, resume=True).evaluations) == 3
    edit("gait.py")
    with pytest.raises(madsim.ScenarioError, match=r"a file behind groups.dots.\S+ has changed"):
        train("walk.yaml", "pupil", learner, steps=48, resume=True)
    first = madsim.run("pupil").metrics
    pupil = sent("pupil", project)
    assert madsim.run(pupil).metrics == first
    held = set(pupil.glob("files/*"))
    assert len(train(pupil, pupil, steps=48, resume=True).evaluations) == 4
    assert set(pupil.glob("files/*")) == held


def test_an_edit_during_a_training_changes_neither_it_nor_its_checkpoint():
    drawn = {"world.goal": {"uniform": [90, 100]}, "training.evaluations": 3}
    quiet = train("walk.yaml", "quiet", PPO, steps=64, overrides=drawn)

    class Editing(madsim.plugins.find("learner", "ppo")[0]):
        def learn(self, arena):
            Path("senses.py").write_text("def ahead(dots):\n    return 0 * dots.progress")
            return super().learn(arena)

    edited = train("walk.yaml", "edited", PPO | {"kind": Editing}, steps=64, overrides=drawn)
    assert [e.metrics for e in edited.evaluations] == [e.metrics for e in quiet.evaluations]
    assert madsim.run("edited").metrics == madsim.run("quiet").metrics


@pytest.mark.parametrize("expert", ["shown", "walk.yaml"])
def test_an_imitator_keeps_its_demonstrations(project, expert):
    madsim.run("walk.yaml", out="shown")
    learner = {"kind": "bc", "hidden": [4], "episodes": 1, "demonstrations": expert}
    for steps in 8, 16:
        train("walk.yaml", "pupil", learner, steps=steps, resume=True)
    pupil = sent("pupil", project)
    assert train(pupil, pupil, steps=200, resume=True).steps >= 200


def test_a_training_keeps_its_opponent_its_tasks_and_its_worst_episodes(project):
    train("walk.yaml", "pupil", PPO, steps=16)
    pushed = {"groups.adversary": {"perturbs": {"group": "dots", "actions": {"pace": 0.5}}}}
    options = {"seats": {"dots": "pupil"}, "control": "adversary", "overrides": pushed}
    train("walk.yaml", "all/rival", PPO | {"kind": "rarl", "protagonist": "dots"}, steps=16, **options)  # fmt: skip
    tasks = {"training.tasks": {"a": {"best": 1, "overrides": {"end": "senses.py:ahead"}}}}
    train("walk.yaml", "all/lessons", PPO | {"kind": "ppo-curriculum"}, steps=16, overrides=tasks)
    played = "rival", "rival/worst/1.yaml", "lessons/tasks/a.yaml"
    first = [madsim.run(f"all/{name}").metrics for name in played]
    place = sent("all", project)
    assert [madsim.run(place / name).metrics for name in played] == first
    for folder in place.iterdir():
        train(folder, folder, steps=32, resume=True)
        assert store.read(folder, "latest").steps == 32


def test_a_studys_cells_replay_where_it_is_sent(project):
    study = {
        "scenarios": "walk.yaml",
        "learners": [PPO],
        "steps": 16,
        "seeds": 1,
        "metric": "furthest",
        "evaluations": 1,
        "validation": {"episodes": 1},
        "test": {"episodes": 1},
    }
    Path("study.yaml").write_text(json.dumps(study))
    assert bench("study.yaml", "out", jobs=1).failures == []
    out = sent("out", project)
    scores = rows(out / "scores.csv")
    replayed = [madsim.run(out / "cells" / row["cell"]).metrics["furthest"] for row in scores]
    assert replayed == pytest.approx([float(row["score"]) for row in scores])
    assert len(scores) == 3


def test_a_run_on_a_server_keeps_the_clients_own_files(project, cli):
    Path("still.py").write_text(
        "import madsim\nfrom gait import STRIDE\n"
        "class Still(madsim.Behaviour):\n    def act(self, me):\n        return STRIDE\n"
    )
    with serve() as server:
        options = "--seat=av=still.py:Still", "--steps=20", "--set=warmup=0", "--out=run"
        assert cli("join", server.address, "ring-smoothing", *options).returncode == 0
    run = sent("run", project)
    assert madsim.run(run).metrics == madsim.load_run(run).metrics


def test_a_run_on_a_server_checks_the_servers_files(project, cli):
    with serve("--scenario", project / "walk.yaml") as server:
        assert cli("run", "walk", "--server", server.address, "--out=run").returncode == 0
    assert madsim.run("run").metrics == madsim.load_run("run").metrics
    assert not list(Path("run").rglob("*.py"))  # a server must not pick files on the client
    edit("gait.py")
    with pytest.raises(madsim.UsageError, match=r"gait\.py as it was then"):
        madsim.run("run")


def test_a_module_that_is_imported_by_a_worked_out_name_is_copied():
    Path("project").mkdir()
    Path("project/by_name_law.py").write_text("SPEED = 4")
    Path("project/driver.py").write_text(
        "import importlib, madsim\n"
        "class Driver(madsim.Behaviour):\n"
        "    law: str = 'by_name_law'\n"
        "    def act(self, me):\n"
        "        return {'speed': importlib.import_module(self.law).SPEED}\n"
    )
    group = {"count": 1, "behaviour": "project/driver.py:Driver"}
    madsim.run({"steps": 30, "groups": {"car": group}}, out="run")
    assert [file.read_text() for file in Path("run").rglob("by_name_law.py")] == ["SPEED = 4"]


def test_a_replay_warns_if_its_numbers_differ():
    Path("speed.txt").write_text("2")
    Path("reader.py").write_text(
        "import madsim, pathlib\n"
        "class Reader(madsim.Behaviour):\n"
        "    def act(self, me):\n"
        "        return {'speed': float(pathlib.Path('speed.txt').read_text())}\n"
    )
    group = {"count": 1, "behaviour": "reader.py:Reader"}
    madsim.run({"steps": 30, "groups": {"car": group}}, out="run")
    assert madsim.run("run").warnings == []
    Path("speed.txt").write_text("1")
    assert "mean_speed is 0.9" in madsim.run("run").warnings[0]
    assert madsim.run("run", overrides={"steps": 20}).warnings == []
