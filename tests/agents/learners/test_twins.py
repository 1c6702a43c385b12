"""Training on a twin, confirmed on the real world."""

import json
import shlex
from pathlib import Path

import pytest

import madsim
from madsim.randomness import mix, stream
from madsim.runs.folder import write_yaml
from madsim.scenario.loading import load
from madsim_agents.learners import train
from madsim_agents.learners.common.setup import TrainingSetup
from madsim_agents.studies.running import bench
from pitch import needs_hfo

LEARNER = {"kind": "ppo", "hidden": [8], "rollout": 32}
RING = {
    "world": {"network": {"kind": "ring", "length": 120}},
    "warmup": 5,
    "steps": 30,
    "control": ["av"],
    "groups": {
        "human": {"count": 5, "behaviour": "sumo"},  # who dawdles differently in the two worlds
        "av": {"count": 1, "behaviour": "constant", "warmup_behaviour": "idm"},
    },
    "learner": LEARNER,
    "training": {
        "steps": 64,
        "copies": 4,
        "episodes": 2,
        "evaluations": 1,
        "changes": {"world": {"kind": "traffic"}},
    },
}
EVALUATED = mix(0, stream("evaluation"))


@pytest.fixture(autouse=True)
def _ring(_in_a_scratch_folder):
    write_yaml(Path("ring.yaml"), RING)


def read(*path):
    return json.loads(Path(*path).read_text())


def played(scenario, world, **seats):
    """On the evaluation's episodes."""
    result = madsim.run(scenario, EVALUATED, 2, seats=seats, overrides={"world.kind": world})
    return pytest.approx(result.metrics)


def test_the_best_checkpoint_is_confirmed_on_the_same_seeds(cli):
    done = cli("train", "ring.yaml", "--out", "out")
    assert done.returncode == 0, done.stderr
    summary = read("out/summary.json")
    found = summary["confirmation"]
    assert found["twin"] == summary["metrics"] == played("ring.yaml", "traffic", av="out")
    assert found["real"] == played("ring.yaml", "sumo", av="out")
    assert found["real"] != found["twin"]
    assert found["baselines"] == {
        "scripted": played("ring.yaml", "sumo"),
        "no_control": played("ring.yaml", "sumo", av="idm"),
    }
    for column in "best on traffic", "best on sumo", "scripted on sumo", "no control on sumo":
        assert column in done.stdout
    assert madsim.run("out", EVALUATED, 2).metrics == pytest.approx(found["real"])


@pytest.mark.parametrize(
    ("own", "overrides", "world", "copies", "confirmed"),
    [
        ({}, {}, "traffic", 4, True),
        ({"world": {"step": 0.2}}, {}, "traffic", 4, True),
        ({"training": {"changes": {"world": {"step": 0.2}}}}, {}, "traffic", 4, True),
        ({"training": {"changes": {"world": {"kind": "sumo"}}}}, {}, "sumo", 4, False),
        ({}, {"world.kind": "sumo"}, "sumo", None, False),
        ({}, {"training.copies": 2, "world.kind": "sumo"}, "sumo", 2, False),
        ({}, {"world.kind": "traffic"}, "traffic", 4, False),
    ],
)
def test_whoever_names_a_world_trains_on_it(own, overrides, world, copies, confirmed):
    setup = TrainingSetup.of({"extends": "ring.yaml"} | own, None, overrides)
    for each in setup, TrainingSetup.of(setup.resolved, None, None):
        plan = each.scenario.plan
        assert (plan.world.kind, plan.training.copies, bool(each.real)) == (
            world,
            copies,
            confirmed,
        )
        assert plan.world.network.length == 120
        assert (plan.world.step == 0.2) == ("step" in str(own))


def test_a_file_with_another_world_leaves_the_twin_behind():
    own = {"extends": "ring.yaml", "world": "soccer", "control": None}
    own |= {"groups": {"human": None, "av": None}}
    assert TrainingSetup.of(own, None, None).scenario.plan.world.kind == "soccer"


def test_a_training_resumes_on_the_twin_and_is_confirmed_again():
    first = train("ring.yaml", "out")
    for steps, source in (128, "ring.yaml"), (192, "out"):
        outcome = train(source, "out", steps=steps, resume=True)
        assert outcome.steps >= steps
        assert outcome.evaluations[:2] == first.evaluations
        assert outcome.best.metrics == played("ring.yaml", "traffic", av="out")
        assert outcome.confirmation["real"] == played("ring.yaml", "sumo", av="out")
    with pytest.raises(madsim.ScenarioError, match=r"world\.kind was traffic"):
        train("ring.yaml", "out", steps=256, overrides={"world.kind": "sumo"}, resume=True)


@pytest.mark.parametrize("refused", ["sublanes", "stop"])
def test_a_refusal_gives_the_set_that_trains_on_the_real_world(refused, town, cli):
    given = ["ring.yaml", "--set", "world.sublanes=0.4"]
    if refused == "stop":
        routes = town.with_name("town.rou.xml")
        stopping = 'depart="3"><stop lane="B1C1_0" duration="5"/></trip>'
        routes.write_text(routes.read_text().replace('depart="3"/>', stopping))
        city = {"extends": str(town), "steps": 20, "learner": LEARNER, "training": RING["training"]}
        write_yaml(Path("city.yaml"), city)
        given = ["city.yaml"]
    done = cli("train", *given, "--out", "out")
    assert (done.returncode, refused in done.stderr) == (2, True), done.stderr
    advised = shlex.split(done.stderr.rpartition("add: ")[2])
    assert advised == ["--set", "world.kind=sumo"]
    done = cli("train", *given, *advised, "--out", "out", "--json")
    assert done.returncode == 0, done.stderr
    assert "confirmation" not in json.loads(done.stdout)


def test_a_curriculum_trains_its_tasks_on_the_twin_and_confirms_each():
    tasks = {
        name: {"best": 10, "metric": "mean_speed", "overrides": {"world.network.length": length}}
        for name, length in {"short": 100, "long": 200}.items()
    }
    learner = LEARNER | {"kind": "ppo-curriculum"}
    found = train("ring.yaml", "out", learner, overrides={"training.tasks": tasks}).confirmation
    for task in tasks:
        file = f"out/tasks/{task}.yaml"
        assert load(file).plan.world.kind == "sumo"
        for side, world in found["worlds"].items():
            speed = played(file, world).expected["mean_speed"]
            assert found[side][f"task:{task}"] == pytest.approx(speed / 10)
    assert train("out", "out", steps=128, resume=True).steps >= 128


def test_a_study_trains_on_the_twin_and_tests_on_the_real_world():
    study = {"scenarios": ["ring.yaml"], "learners": [LEARNER], "seeds": 1, "steps": 64}
    study |= {"evaluations": 1, "validation": {"episodes": 1}, "test": {"episodes": 1}}
    write_yaml(Path("study.yaml"), study)
    assert bench("study.yaml", "out", jobs=1).failures == []
    (trained,) = Path("out/cells").glob("*/checkpoints")
    assert TrainingSetup.of(trained.parent, None, None).scenario.plan.world.kind == "traffic"
    assert {load(file).plan.world.kind for file in Path("out/cells").glob("*/*.yaml")} == {"sumo"}

    refused = {"overrides.world.sublanes": 0.4}
    with pytest.raises(madsim.ScenarioError, match=r"add: --set overrides\.world\.kind=sumo$"):
        bench("study.yaml", "other", overrides=refused)
    on_sumo = refused | {"overrides.world.kind": "sumo"}
    assert bench("study.yaml", "other", overrides=on_sumo, jobs=1).failures == []


STRIKER = {"world": "hfo", "steps": 20, "learner": LEARNER}
STRIKER["training"] = RING["training"] | {"changes": {"world": "soccer"}}


def test_a_missing_real_simulator_is_found_before_training(monkeypatch):
    monkeypatch.delenv("HFO_PATH", raising=False)
    with pytest.raises(madsim.SimulatorError, match=r"add: --set world\.kind=soccer$"):
        train(STRIKER, "out")
    assert not Path("out").exists()
    assert train(STRIKER, "out", overrides={"world.kind": "soccer"}).confirmation is None


@needs_hfo
def test_a_striker_is_confirmed_on_hfo():
    found = train(STRIKER, "out").confirmation
    assert found["worlds"] == {"twin": "soccer", "real": "hfo"}
    assert list(found["baselines"]) == ["scripted"]
    assert found["baselines"]["scripted"]["offense.return"] > found["real"]["offense.return"]
