"""Snapshots, copies of envs, and branches."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

import madsim
from madsim.envs import action_log
from support import needs_torcs, road
from varied import BATCHED, actions_for, first, steps_of

REMEMBERING = """
import madsim, numpy as np

class Wanderer(madsim.Behaviour):
    turn: float = 0.1

    def __init__(self):
        self.heading, self.mode = 0.0, self.dash

    def dash(self):
        return {"kind": 0, "parameters": [1, np.sin(self.heading), 0, 0, 0, 0]}

    def act(self, me):
        self.heading += self.turn * self.rng.normal()
        return self.mode()

class Counter(madsim.GroupBehaviour):
    def start(self, rows):
        self.travelled = np.zeros(len(self.memory("unused")))

    def act(self, players):
        self.travelled += np.hypot(players.vx, players.vy)
        parameters = np.zeros((len(players), 6))
        parameters[:, 0] = np.cos(self.travelled / 20)
        return {"kind": 0, "parameters": parameters}

class Closed(madsim.Behaviour):
    def __init__(self):
        self.choose = lambda: {"kind": 1, "parameters": [self.dt] * 6}

    def act(self, me):
        return self.choose()

class Generating(Closed):
    def __init__(self):
        self.actions = ({"kind": 1, "parameters": [0] * 6} for _ in range(99))
        self.choose = self.actions.__next__

class Unseeded(madsim.GroupBehaviour):
    def act(self, cars):
        return np.random.uniform(-1, 1, len(cars))
"""
TRAFFIC = road(
    60,
    av={"share": 0.4, "capacity": 8, "delay": 2, "observation_noise": {"speed": 0.3}},
    human={"behaviour": {"choice": ["sumo", {"kind": "idm", "noise": 0.3}], "each": True}},
) | {"warmup": 20, "repeat": 2, "history": 1, "control": "av"}
RING = {"extends": "ring-smoothing", "warmup": 20}
SINGLE = [
    pytest.param(TRAFFIC, id="sumo"),
    pytest.param({"extends": "platoon", "steps": 40, "window": None}, id="messages"),
    pytest.param({"extends": "race-traffic", "steps": 150}, id="torcs", marks=needs_torcs),
    pytest.param(BATCHED["soccer"], id="soccer"),
    pytest.param(BATCHED["dots"], id="dots"),
    pytest.param(BATCHED["traffic"], id="traffic"),
    *("linear-system", "switch-riddle", "simple-spread"),
]


def go_on(env, steps, seed=1):
    """What a PettingZoo env gives for some steps, through resets."""
    seen = []
    for number in range(steps):
        if not env.agents:
            seen.append(env.reset())
        actions = {}
        for agent in env.agents:
            env.action_space(agent).seed(seed + number)
            actions[agent] = env.action_space(agent).sample()
        seen.append((env.step(actions), env.state(), env.metrics(), list(env.agents)))
    return tuple(seen)


def same(one, other):
    return data_equivalence(one, other, exact=True)


@pytest.mark.parametrize("scenario", SINGLE)
def test_an_env_goes_on_the_same_after_a_restore_and_as_a_copy(scenario):
    with madsim.parallel_env(scenario) as env:
        env.reset(seed=3)
        last = go_on(env, 4)[-1][0][0]
        snapshot, agents = env.unwrapped.snapshot(), env.agents
        with copy.deepcopy(env) as twin, pickle.loads(pickle.dumps(env)) as unpickled:
            expected = go_on(env, 35)
            assert same(go_on(twin, 35), expected)
            assert same(go_on(unpickled, 35), expected)
        for _ in range(2):
            observations, _ = env.restore(snapshot)
            assert env.agents == agents
            assert same(observations, {agent: last[agent] for agent in agents})
            assert same(go_on(env, 35), expected)


@pytest.mark.parametrize("name", BATCHED)
@settings(max_examples=6)
@given(seed=st.integers(0, 1000), before=st.integers(0, 30), pick=st.integers(0, 3))
def test_any_copy_goes_on_the_same_after_a_snapshot_at_any_step(name, seed, before, pick):
    scenario = BATCHED[name]
    with madsim.vector_env(scenario, 4, threads=2) as env:
        env.reset(seed=seed)
        steps_of(env, before)
        snapshot, twin = env.snapshot(), pickle.loads(pickle.dumps(env))
        assert dict(twin.finished) == dict(env.finished)
        expected = steps_of(env, 25)
        assert same(steps_of(twin, 25), expected)
        env.restore(snapshot)
        assert same(steps_of(env, 25), expected)
    with madsim.vector_env(scenario, 4, threads=1) as regrouped:
        regrouped.restore(snapshot)
        assert same(steps_of(regrouped, 25), expected)
    with madsim.vector_env(scenario, 1) as alone:
        alone.restore(snapshot[pick])
        for step, (_, rewards, *_, metrics) in zip(steps_of(alone, 25, pick), expected):
            assert same(step[1], first(rewards, pick))
            assert step[-1] == metrics[pick : pick + 1]
            if metrics[pick]:  # its next episode is that of its new number
                break


@pytest.mark.parametrize("scenario", [BATCHED["soccer"], BATCHED["dots"], RING])
def test_copies_branch_from_one_snapshot_alike_or_under_their_own_seeds(scenario):
    with madsim.parallel_env(scenario, fixed=True) as env:
        env.reset(seed=2)
        go_on(env, 1)
        snapshot, state = env.snapshot(), env.state()

    def futures(env):
        for _ in range(3):
            env.step(actions_for(env, [np.random.default_rng(0) for _ in range(3)]))
        return env.state()

    with madsim.vector_env(scenario, 3) as env:
        env.restore(snapshot)
        assert (env.state() == state).all()
        assert len(np.unique(futures(env), axis=0)) == 1
        env.restore(snapshot, seed=7)
        assert (env.state() == state).all()
        branched = env.snapshot()
        assert len(np.unique(seeded := futures(env), axis=0)) == 3
        later, expected = env.snapshot(), futures(env)
        env.restore(branched)
        assert (futures(env) == seeded).all()
        env.restore(later)
        assert (futures(env) == expected).all()
        env.restore(snapshot, seed=8)
        assert (futures(env) != seeded).any()


@pytest.mark.parametrize("behaviour", ["mine.py:Wanderer", "mine.py:Counter"])
def test_a_users_behaviour_keeps_its_attributes_in_another_process_and_in_branches(behaviour):
    Path("mine.py").write_text(REMEMBERING)
    options = {"control": "offense", "seats": {"defense": behaviour}}
    with madsim.parallel_env("soccer-2v2", **options) as env:
        env.reset(seed=0)
        go_on(env, 10)
        Path("env.pickle").write_bytes(pickle.dumps(env))
        snapshot = env.snapshot()
        for _ in range(10):
            env.step({agent: {"kind": 1, "parameters": [0] * 6} for agent in env.agents})
        expected = env.state()
    program = """
import pickle
env = pickle.load(open("env.pickle", "rb"))
for _ in range(10):
    env.step({agent: {"kind": 1, "parameters": [0] * 6} for agent in env.agents})
print(env.state().tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == str(expected.tolist())
    with madsim.vector_env("soccer-2v2", 3, **options) as env:
        env.restore(snapshot)
        for _ in range(10):
            env.step({"offense": {"kind": np.ones((3, 2)), "parameters": np.zeros((3, 2, 6))}})
        assert (env.state() == expected).all()


def test_a_branchs_seed_also_decides_the_episodes_after_it():
    with madsim.parallel_env("soccer-1v0") as env:
        env.reset(seed=0)
        snapshot, starts = env.snapshot(), []
        for seed in None, 1, 2, 1:
            env.restore(snapshot, seed)
            starts.append(env.reset()[0]["offense_0"].tobytes())
    assert len(set(starts)) == 3


def test_a_gym_env_is_copied_with_its_generators_and_restored():
    with madsim.gym_env("soccer-1v0") as env:
        assert copy.deepcopy(env).reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()
        env.action_space.seed(0)
        snapshot, twin = env.unwrapped.snapshot(), copy.deepcopy(env)
        steps = [env.step(env.action_space.sample()) for _ in range(5)]
        assert same([twin.step(twin.action_space.sample()) for _ in range(5)], steps)
        assert same(env.restore(snapshot), twin.reset(seed=1))


def test_a_snapshot_at_an_episodes_end_gives_its_metrics_and_the_next_episode():
    with madsim.parallel_env(TRAFFIC | {"steps": 10}) as env:
        env.reset(seed=0)
        while env.agents:
            go_on(env, 1)
        with copy.deepcopy(env) as twin:
            assert (twin.agents, twin.metrics()) == ([], env.metrics())
            assert same(go_on(twin, 3), go_on(env, 3))


def test_what_cannot_be_restored_is_refused_with_the_cause(monkeypatch):
    def refused(call, *arguments):
        with pytest.raises(madsim.UsageError) as error:
            call(*arguments)
        return str(error.value)

    Path("mine.py").write_text(REMEMBERING)
    one, three = madsim.parallel_env("soccer-1v1"), madsim.vector_env("soccer-1v1", 3)
    assert "call reset()" in refused(one.snapshot)
    three.reset(seed=0)
    assert "3 copies and the env 1" in refused(one.restore, three.snapshot())
    assert "what snapshot() gave" in refused(one.restore, {})
    assert "another scenario" in refused(
        madsim.vector_env("soccer-1v0", 3).restore, three.snapshot()
    )
    assert "`control`" in refused(
        madsim.vector_env("soccer-1v1", 3, "all").restore, three.snapshot()
    )

    counted = madsim.vector_env("soccer-1v1", 3, seats={"defense": "mine.py:Counter"})
    counted.reset(seed=0)
    steps_of(counted, 1)
    assert "restored only together" in refused(counted.restore, counted.snapshot()[1])

    for name, cause in ("Closed", "make it a method"), ("Generating", "Generating cannot be saved"):
        env = madsim.vector_env("soccer-1v1", seats={"defense": f"mine.py:{name}"})
        env.reset(seed=0)
        steps_of(env, 1)
        assert cause in refused(env.snapshot)

    with madsim.parallel_env(RING, seats={"human": "mine.py:Unseeded"}) as env:
        env.reset(seed=0)
        go_on(env, 3)
        assert "must draw only from the episode's seed" in refused(env.restore, env.snapshot())
        assert "call reset()" in refused(env.state)
    monkeypatch.setattr(action_log, "MAX_BYTES", 1500)
    with madsim.parallel_env(RING) as env:
        env.reset(seed=0)
        for _ in range(100):
            env.step({"av_0": [-1]})
        assert "outgrown the limit" in refused(env.snapshot)
        env.reset(seed=0)
        assert len(env.snapshot()) == 1
