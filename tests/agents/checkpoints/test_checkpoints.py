import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import madsim
from madsim.ipc.client import Link
from madsim.runs.joining import join
from madsim.scenario.loading import load
from madsim_agents.checkpoints import store
from madsim_agents.learners import Arena, Learner, Perceptron, train
from serving import serve
from support import ring


class Erratic(Learner):
    """Learns nothing, and has large weights, so that any slip in playing it shows."""

    def __init__(self, arena):
        self.actors = {g: Perceptron(role, [8], shared=False) for g, role in arena.roles.items()}
        for actor in self.actors.values():
            actor.layers.weights1.data *= 30

    def learn(self, arena):
        arena.step({g: self.actors[g](view.observations) for g, view in arena.views.items()})


def trained(scenario, out, **options):
    quick = {"training": {"episodes": 1, "evaluations": 1, "copies": 1}}
    return train(scenario, out, Erratic, steps=1, overrides=quick, **options).folder


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    return trained("soccer-2v1", tmp_path_factory.mktemp("teams"), control="all")


@pytest.mark.parametrize("control", ["av", ["av_0", "av_2"]])
def test_a_checkpoint_plays_as_its_actor_did_in_the_env_with_its_own_terms(control):
    plain = ring(60, av={"count": 3, "behaviour": "idm"})
    plain["world"]["network"] = {"kind": "ring", "lanes": 2}
    own = {
        "act": ["acceleration", "lane_change"],
        "observe": ["lane", {"kind": "scaled", "signal": "speed", "by": 0.5}],
        "reward": {"speed": 0.1, "acceleration": -0.2},
    }
    scenario = plain | {"repeat": 4, "history": 2, "groups": {"av": plain["groups"]["av"] | own}}
    folder = trained(scenario, "run", control=control)
    played = madsim.run(
        plain, seats=dict.fromkeys([control] if control == "av" else control, "run")
    )

    actor = load(plain, {"av": folder}).plan.seats["av"].parts[0]
    plan = load(plain).plan
    policy, made, *_ = actor.type.fitted(actor.settings, plan.world, plan.kind_of("av"))
    actor = made(policy.model_dump_json()).actor
    with madsim.vector_env(scenario, control=control) as env:
        arena = Arena(env, 0, torch.device("cpu"))
        while not arena.episodes:
            arena.step({"av": actor(arena.views["av"].observations.double()).float()})
    for metric in "mean_speed", "speed_std", "lane_overrides":
        assert played.metrics[metric] == pytest.approx(arena.episodes[0][metric], rel=1e-6)
    assert played.metrics["speed_std"] > 0.01


def test_two_checkpoints_play_the_same_match_through_a_server(teams, cli):
    options = ["soccer-2v1", "--episodes=3", "--seed=4", "--json"]
    local = madsim.run("soccer-2v1", 4, 3, seats={"offense": teams, "defense": teams})
    with serve() as server, ThreadPoolExecutor() as pool:
        room = ["--room=match", "--remote=offense", "--remote=defense"]
        games = [
            pool.submit(cli, "join", server.address, *options, *room, f"--seat={side}={teams}")
            for side in ("offense", "defense")
        ]
        assert [json.loads(game.result().stdout)["metrics"] for game in games] == [
            local.metrics
        ] * 2
        with pytest.raises(madsim.ScenarioError, match="a client cannot name a file"):
            seats = {"offense": {"kind": "checkpoint", "folder": "runs"}}
            join(
                Link(server.address, None),
                {"scenario": "soccer-2v1", "seats": seats},
                {},
                None,
                print,
            )
    assert local.metrics != madsim.run("soccer-2v1", 4, 3, seats={"offense": teams}).metrics


def test_a_frozen_checkpoint_is_an_opponent_and_survives_a_move(teams):
    shutil.copytree(teams, "moved")
    assert madsim.run("moved").players == {"offense": "checkpoint", "defense": "checkpoint"}
    folder = trained("soccer-2v1", "keeper", control="defense", seats={"offense": "moved"})
    assert list(store.read(folder, "best").policies) == ["defense"]
    seats = {"offense": "moved", "defense": "keeper"}
    as_trained = madsim.run("soccer-2v1", seats=seats, overrides={"groups.offense.reward": None})
    assert madsim.run("keeper").metrics == as_trained.metrics


@pytest.mark.parametrize(
    ("scenario", "seat", "settings", "message"),
    [
        ("ring-smoothing", "av", {}, "unknown trained group 'av'; choose from defense, offense"),
        (
            "ring-smoothing",
            "av",
            {"group": "offense"},
            "lacks the signals low_level; the kind vehicle lacks the actions kind, parameters",
        ),
        ("soccer-1v0", "offense", {}, "observes 77 numbers of low_level, which here has 59"),
        ("soccer-2v1", "offense_1", {"group": "defense"}, "5 options for kind, which here has 4"),
        ("soccer-2v1", "offense", {"kind": "runs/none"}, "runs/none is no folder"),
        ("soccer-2v1", "offense", {"kind": "."}, "holds no best checkpoint"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_with_the_difference(
    teams, scenario, seat, settings, message
):
    with pytest.raises(madsim.ScenarioError, match=message):
        load(scenario, {seat: {"kind": teams, **settings}})


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("best.json", '{"version": 3}', "version 3.*upgrade madsim"),
        ("best.json", '{"tensors": "../x"}', "damaged at tensors"),
        ("best-*", "\0" * 99, "cannot read"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_named(teams, pattern, content, message):
    shutil.copytree(teams, "run")
    next(Path("run/checkpoints").glob(pattern)).write_text(content)
    with pytest.raises(madsim.ScenarioError, match=message):
        load("soccer-2v1", {"offense": "run"})
