"""A run through the server is bit-equal to the local one."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test, state_test
from pettingzoo.utils import parallel_to_aec

import madsim
from serving import SHORT, serve, together
from support import ROOT, needs_torcs

pytestmark = pytest.mark.filterwarnings("ignore:.*(infinity|possible_agents|all zeros)")


def policy(env, agent, observation):
    push = np.float32([np.sin(observation.sum()) + 0.5])
    if isinstance(env.action_space(agent), type(env.state_space)):
        return np.resize(push, env.action_space(agent).shape)
    if hasattr(env.action_space(agent), "n"):
        return int(observation.sum() * 7) % env.action_space(agent).n
    if "steer" in env.action_space(agent).keys():  # noqa: SIM118
        return {"steer": observation[0] * 2, "throttle": push, "brake": 0}
    if "kind" in env.action_space(agent).keys():  # noqa: SIM118
        return {
            "kind": int(observation.sum() * 7) % 4,
            "parameters": np.sin(observation[13:19] * 9),
        }
    return {"acceleration": push, "lane_change": np.int64(observation.sum() * 7) % 3}


def episodes(env, seed=3):
    """Each agent's own steps in each of two episodes, and their metrics."""
    kept = []
    with env:
        for episode_seed in seed, None:
            observations, _ = env.reset(seed=episode_seed)
            lives = {agent: [seen] for agent, seen in observations.items()}
            while env.agents:
                outcome = env.step({a: policy(env, a, observations[a]) for a in env.agents})
                observations = outcome[0]
                for agent in observations:
                    life = lives.setdefault(agent, [])
                    life.append(
                        tuple(part[agent] for part in outcome) if life else observations[agent]
                    )
            kept.append((lives, env.metrics()))
    return kept


NOISY = {
    "repeat": 3,
    "history": 2,
    "groups.av.delay": 2,
    "groups.av.action_noise": {"acceleration": 0.1},
}


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("ring-waves", {"overrides": SHORT}),
        ("merge", {"overrides": {"steps": 400}, "seats": {"human": "sumo"}}),
        ("merge", {"overrides": {"steps": 400} | NOISY, "fixed": True, "flat": True}),
        ("merge", {"overrides": {"steps": 900, "groups.av.share": 0.02} | NOISY}),
        ("town", {"overrides": {"steps": 40}}),
        ("hazard", {"overrides": {"steps": 40}, "flat": True}),
        pytest.param("race-traffic", {"overrides": {"steps": 100}}, marks=needs_torcs),
        pytest.param(
            "race-multi",
            {
                "overrides": {"steps": 50, "world.track": "forza", "groups.racer.car": "p406"},
                "seats": {"racer_0": {"kind": "torcs-robot", "robot": "tita"}},
            },
            marks=needs_torcs,
        ),
        ("soccer-2v2", {"overrides": {"history": 1}}),
        ("soccer-2v1", {"overrides": {"groups.offense.act": ["skill"]}}),
        ("soccer-2v1", {"control": "all", "fixed": True, "flat": True}),
    ],
)
def test_one_client_gets_the_local_env(address, town, scenario, options):
    local = madsim.parallel_env(town if scenario == "town" else scenario, **options)
    remote = madsim.connect(address, scenario, **options)
    agent = local.possible_agents[-1]
    assert remote.possible_agents == local.possible_agents
    assert remote.observation_space(agent) == local.observation_space(agent)
    assert (remote.action_space(agent), remote.state_space) == (
        local.action_space(agent),
        local.state_space,
    )
    for env in local, remote:
        env.reset(seed=1)
    assert data_equivalence(remote.state(), local.state(), exact=True)
    assert data_equivalence(episodes(remote), episodes(local), exact=True)


def test_a_scenario_on_the_twin_is_served_as_it_runs_locally():
    Path("twin.yaml").write_text("{extends: merge, world: {kind: traffic}, steps: 400}")
    with serve("--scenario", Path("twin.yaml").resolve()) as server:
        remote = episodes(madsim.connect(server.address, "twin", overrides=NOISY))
    local = episodes(madsim.parallel_env("twin.yaml", overrides=NOISY))
    assert len(local[0][0]) > 1 and data_equivalence(remote, local, exact=True)


@pytest.mark.parametrize(
    ("scenario", "shares", "overrides"),
    [
        ("ring-multi", [["av_0"], ["av_1"], ["av_2"]], SHORT | NOISY),
        ("merge", [["av"], ["human_3", "human_30"], ["human_9"]], {"steps": 400, "repeat": 2}),
        ("soccer-2v1", [["offense_0"], ["offense_1"], ["defense"]], {}),
        pytest.param(
            "race-multi", [["racer_0"], ["racer_1"], ["racer_2"]], SHORT, marks=needs_torcs
        ),
    ],
)
def test_three_clients_share_the_local_run(address, scenario, shares, overrides):
    remote = [seat for share in shares for seat in share]
    local = episodes(madsim.parallel_env(scenario, remote, overrides=overrides))
    terms = {"room": f"three-{scenario}", "remote": remote, "overrides": overrides}
    envs = [madsim.connect(address, scenario, share, **terms) for share in shares]
    parts = together(*(lambda env=env: episodes(env) for env in envs))
    for (lives, metrics), own in zip(local, zip(*parts)):
        assert data_equivalence(
            {a: life for part, _ in own for a, life in part.items()}, lives, exact=True
        )
        assert all(theirs == metrics for _, theirs in own)


@pytest.mark.parametrize(
    ("scenario", "fixed"),
    [
        ("ring-multi", False),
        ("merge", False),
        ("merge", True),
        ("soccer-2v1", False),
        pytest.param("race-multi", False, marks=needs_torcs),
    ],
)
def test_pettingzoos_own_tests_pass(address, scenario, fixed):
    def make():
        return madsim.connect(address, scenario, fixed=fixed, overrides={"steps": 200, "warmup": 0})

    with make() as first, make() as second:
        parallel_api_test(first, num_cycles=100)
        state_test(parallel_to_aec(first), second)
    parallel_seed_test(make)


def test_run_on_a_server_gives_the_local_result_and_a_run_that_replays(address, cli):
    arguments = [
        "run",
        "ring-smoothing",
        "--seat=av=pi-saturation",
        "--set=warmup=100",
        "--steps=200",
        "--seed=4",
        "--episodes=2",
    ]
    local = json.loads(cli(*arguments, "--json").stdout)
    remote = json.loads(cli(*arguments, "--json", "--server", address, "--out=run").stdout)
    assert remote | {"seconds": 0} == local | {"seconds": 0}
    assert madsim.run("run").metrics == local["metrics"]


MINE = """
import madsim

class Wobbly(madsim.Behaviour):
    def act(self, me):
        change = int(self.rng.choice([-1, 0, 1])) if me.can_change_left else 0
        return {"speed": min(20, me.leader_gap / 2) + self.rng.normal(), "lane_change": change}
"""


def test_behaviours_joined_from_two_processes_play_the_local_run(address, cli):
    Path("mine.py").write_text(MINE)
    shared = [
        "merge",
        "--steps=300",
        "--seed=2",
        "--episodes=2",
        "--set=groups.av.observation_noise={leader_gap: 1}",
        "--json",
    ]
    seats = "--seat=av=mine.py:Wobbly", "--seat=human=[{kind: idm, noise: 0.3}, mobil]"
    local = json.loads(cli("run", *shared, *seats).stdout)
    room = ["join", address, *shared, "--room=joined", "--remote=av", "--remote=human"]
    done = together(*(lambda i=i: cli(*room, seats[i], f"--name=team{i}") for i in (0, 1)))
    for each in done:
        assert each.returncode == 0, each.stderr
        summary = json.loads(each.stdout)
        assert (summary["metrics"], summary["seed"]) == (local["metrics"], 2)
        assert summary["players"] == {"av": "team0 (Wobbly)", "human": "team1 (idm + mobil)"}


def test_messages_cross_between_two_processes_as_in_the_local_run(address, cli):
    shared = ["hazard", "--set=messages.warning.loss=0.9", "--json"]
    wary = "{kind: wary, headway: 0.7, heed: 6, noise: 0.2}"
    teams = [[f"--seat=car_{n}={wary}" for n in range(first, 8, 2)] for first in (0, 1)]
    local = json.loads(cli("run", *shared, *teams[0], *teams[1]).stdout)
    room = ["join", address, *shared, "--room=warned"]
    for done in together(*(lambda team=team: cli(*room, *team) for team in teams)):
        assert json.loads(done.stdout)["metrics"] == local["metrics"], done.stderr
    deaf = madsim.run("hazard", overrides={"messages.warning.loss": 1})
    assert local["metrics"]["collisions"] != deaf.metrics["collisions"]


def test_two_teams_meet_as_in_the_local_run(address, cli):
    shared, seats = (
        ["soccer-2v2", "--episodes=2", "--json"],
        ["offense=attacker", "defense=defender"],
    )
    local = json.loads(cli("run", *shared).stdout)
    room = ["join", address, *shared, "--room=teams", "--remote=all", "--seat"]
    for done in together(*(lambda seat=seat: cli(*room, seat) for seat in seats)):
        assert json.loads(done.stdout)["metrics"] == local["metrics"]


def test_a_joined_behaviour_acts_at_every_tick_beside_a_caller_under_repeat(address, cli):
    overrides = SHORT | {"repeat": 4, "seed": 1, "episodes": 2}
    local = episodes(
        madsim.parallel_env(
            "ring-multi", ["av_0"], seats={"av_1": "pi-saturation"}, overrides=overrides
        ),
        seed=1,
    )
    env = madsim.connect(
        address, "ring-multi", ["av_0"], "mixed", remote=["av_1"], overrides=overrides
    )
    remote, joined = together(
        lambda: episodes(env, seed=1),
        lambda: cli("join", address, "ring-multi", "--room=mixed", "--seat=av_1=pi-saturation"),
    )
    assert "av_1: remote (pi-saturation)" in joined.stdout
    assert data_equivalence(remote, local, exact=True)


def test_the_node_client_removes_the_wave(address):
    if not shutil.which("npm"):
        pytest.skip("needs Node.js and npm")
    folder = shutil.copytree(
        ROOT / "examples/node", "node", ignore=shutil.ignore_patterns("node_modules")
    )
    subprocess.run(
        ["npm", "install", "--no-audit", "--no-fund"],
        cwd=folder,
        check=True,
        capture_output=True,
        timeout=300,
    )
    printed = json.loads(
        subprocess.check_output(["node", "drive.js", address], cwd=folder, timeout=100)
    )
    assert printed["speed_std"] < 0.5
    assert (printed["collisions"], printed["players"]) == (0, {"human": "idm", "av": "node"})
