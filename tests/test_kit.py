"""Every shipped world passes the kit, and each of its checks catches a fault."""

import os

import numpy as np
import pytest

import madsim
from dots import Dots, DotsWorld
from madsim import kit
from madsim.scenario.loading import load
from madsim.worlds.frame import ENTERED, LEFT, TIME
from madsim.worlds.scene import Body, Scene
from support import SHIPPED, needs_torcs

ONE_OF_EACH = [
    "merge",
    "signal-grid",
    *(
        pytest.param(load(name, None, {"world.kind": "traffic"}), id=f"{name} on the twin")
        for name in ("merge", "signal-grid", "figure-eight")
    ),
    pytest.param("race-traffic", marks=needs_torcs),
    "soccer-2v1",
    "linear-system",
    "bandit",
    "switch-riddle",
    "coins",
    "simple-spread",
    {"world": "gymnasium"},
]


@pytest.mark.parametrize("scenario", ONE_OF_EACH, ids=str)
def test_every_world_passes(scenario):
    for check in kit.CHECKS:
        check(scenario)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_scenario_runs_three_episodes_and_the_last_replays_by_its_seed(name):
    plan = load(name).plan
    shorter = {
        "steps": min(plan.steps or 200, 200),
        "warmup": min(plan.warmup, 20),
        "window": None,
    }
    *_, last = madsim.run(name, 0, 3, overrides=shorter).by_episode
    assert madsim.run(name, last.seed, overrides=shorter).by_episode == [last]
    assert last.steps > 0


class Faulty(Dots):
    fault: str

    def open(self, frame):
        world = FaultyWorld(frame)
        world.fault, world.episodes, world.watched = self.fault, 0, 0
        return world


class FaultyWorld(DotsWorld):
    def reset(self, copies, seeds, setups):
        super().reset(copies, seeds, setups)
        self.episodes += 1

    def scene(self):
        return Scene(agent=Body(x="progres", y="progress"))

    def watch(self, signal):
        self.watched += 1

    def remove(self, rows):
        super().remove(rows)
        self.frame.values[rows, LEFT] = self.fault != "silent exit"

    def step(self, recycle):
        super().step(recycle)
        assert self.fault != "raises"
        values = self.frame.values
        moved = np.resize(self.frame.active | (self.fault == "restless"), len(values))
        values[moved, self.place[0]] += 1e-9 * {
            "remembers": self.episodes,
            "watchful": self.watched,
            "crowded": self.frame.copies,
            "local": os.getpid(),
            "restless": 1,
            "nan": np.nan,
        }.get(self.fault, 0)
        values[:, ENTERED] += self.fault == "always new"
        values[:, TIME] *= self.fault != "timeless"


@pytest.mark.parametrize(
    ("fault", "check", "told"),
    [
        ("always new", kit.keeps_its_roster, "`entered` of dots_0 in tick 1 should be 0"),
        ("timeless", kit.keeps_its_roster, "`time` of dots_0 in tick 1"),
        ("nan", kit.keeps_signals_in_bounds, "can be nan"),
        ("remembers", kit.replays_by_seed, "place of dots_0 differs when its seed"),
        ("watchful", kit.is_the_same_whatever_is_watched, "changes the metrics"),
        ("crowded", kit.keeps_copies_apart, "among other copies"),
        ("restless", kit.keeps_copies_apart, "neither `active` nor reset"),
        ("local", kit.runs_in_a_worker, "in another process"),
        ("silent exit", kit.removes_agents_or_refuses, "has `left`"),
    ],
)
def test_a_fault_is_caught(fault, check, told):
    with pytest.raises(AssertionError, match=told):
        check({"world": {"kind": f"{__file__}:Faulty", "fault": fault}})


def test_a_worlds_own_error_is_named_with_its_line():
    scenario = {"world": {"kind": f"{__file__}:Faulty", "fault": "raises"}}
    with pytest.raises(madsim.SimulatorError, match=r"(?s)raised AssertionError.*test_kit.py"):
        madsim.run(scenario)
    with pytest.raises(madsim.SimulatorError, match=r"scene.*did you mean 'progress'"):
        madsim.run(scenario, out="run")
