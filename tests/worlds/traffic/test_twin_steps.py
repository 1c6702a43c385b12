"""The twin against SUMO, tick for tick, with every vehicle commanded."""

from contextlib import ExitStack

import numpy as np
import pytest

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from madsim.worlds.frame import ALIVE, LEFT

KINDS = "sumo", "traffic"


def both(stack, scenario, **overrides):
    loaded = (load(scenario, None, overrides | {"world.kind": kind}) for kind in KINDS)
    return [stack.enter_context(Simulation(each, for_env=True)) for each in loaded]


def signals_of(simulation, names):
    """[agent, column], in the order of their plates."""
    values, columns = simulation.frame.values, simulation.frame.columns
    present = values[values[:, ALIVE] + values[:, LEFT] > 0]
    ordered = present[present[:, columns["plate"].start].argsort(kind="stable")]
    return ordered[:, [column for name in names for column in columns[name]]]


def assert_same_episode(scenario, seed=3, **overrides):
    with ExitStack() as stack:
        real, twin = worlds = both(stack, scenario, **overrides)
        names = list(real.frame.signals)
        labels = np.array([name for name in names for _ in real.frame.columns[name]])
        for world in worlds:
            for name in names:
                world.watch(name)
            world.reset(seed)
        while not real.finished:
            for world in worlds:
                world.tick()
            errors = abs(signals_of(real, names) - signals_of(twin, names))
            errors[:, labels == "heading"] = abs(np.sin(errors[:, labels == "heading"] / 2))
            assert list(labels[(errors > 1e-6).any(axis=0)]) == [], f"tick {real.ticks[0]}"
        assert twin.finished
        assert twin.metrics() == pytest.approx(real.metrics(), abs=1e-6, nan_ok=True)
        return real.metrics()


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"world.ballistic": True, "world.step": 0.25, "steps": 1200, "window": None},
        {"world.network.length": 1234.5, "world.network.placement": "random", "steps": 3000},
    ],
)
def test_a_whole_episode_of_the_ring_has_all_of_sumos_signals(overrides):
    assert assert_same_episode("ring-waves", **overrides)["mean_speed"] > 2


CRASHING = {"groups.human.behaviour": {"kind": "ovm", "noise": 3, "beta": 0}, "window": None}


def test_crashes_on_the_ring_are_sumos():
    assert assert_same_episode("ring-waves", **CRASHING, steps=600)["removed"] > 4


def test_a_collision_that_lasts_counts_once():
    pair = {"groups.human.count": 2, "world.network.length": 20, "world.collisions": "continue"}
    seats = {"seats.human_0": {"kind": "constant", "value": 0.05}, "seats.human_1": "constant"}
    metrics = assert_same_episode("ring-waves", **pair, **seats, steps=165, window=None)
    assert metrics["collisions"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_two_cars_that_cross_have_sumos_signals(seed):
    assert_same_episode("intent", seed)


def test_lights_and_their_queues_are_sumos():
    starts = [{"route": route, "distance": 20, "speed": 10} for route in ("we", "ns", "ew", "sn")]
    scenario = {
        "world": {
            "network": {"kind": "intersection", "inflow": 0, "arm": 500},
            "step": 0.5,
            "light_group": "light",
            "vehicle": {"speed_deviation": 0},
        },
        "steps": 240,
        "groups": {"car": {"count": 4, "start": starts, "behaviour": "idm"}, "light": {}},
    }
    for seat in "sumo", "longest-queue":
        assert assert_same_episode(scenario, **{"groups.light.behaviour": seat})["arrived"] == 4


@pytest.mark.parametrize("scenario", ["platoon", "hazard", "sudden-braking", "cut-in"])
def test_placed_vehicles_on_a_highway_drive_as_in_sumo(scenario):
    assert_same_episode(scenario, **{"world.vehicle.speed_deviation": 0})


class Erratic(madsim.GroupBehaviour):
    """Wants a speed of its own, which is often unsafe, and asks for lanes at random."""

    def act(self, cars):
        wanted = 8 + (cars.serial * 7 + cars.time // 15 * 11) % 27
        draws = self.uniform()
        change = np.where(draws < 0.1 * self.dt, 1, np.where(draws > 1 - 0.1 * self.dt, -1, 0))
        change *= np.where(change > 0, cars.has_left_lane, cars.has_right_lane).astype(int)
        return {"speed": wanted, "lane_change": change}


ROADS = {
    "highway": {"kind": "highway", "length": 2500, "lanes": 3, "inflow": 0},
    "lane-drop": {"kind": "lane-drop", "before": 900, "after": 600, "inflow": 0},
    "merge": {
        "kind": "merge",
        "lanes": 3,
        "before": 900,
        "after": 600,
        "inflow": 0,
        "ramp_inflow": 0,
    },
}
DRIVERS = ("Krauss", 0.2, False), ("Krauss", 1, False), ("Krauss", 0.5, True), ("IDM", 0.5, True)


def agreement(road, model, step, ballistic, seeds):
    """The shares of commanded speeds and of lane requests that the twin gets as SUMO does.

    An episode is followed for as long as both have the same state, so each tick starts from SUMO's.
    """
    starts = [{"distance": 30 + 19 * n, "lane": n % 3, "speed": 10 + n * 5 % 7} for n in range(36)]
    scenario = {
        "world": {
            "network": ROADS[road], "step": step, "ballistic": ballistic, "collisions": "continue",
            "vehicle": {"model": model, "speed_deviation": 0},
        },
        "steps": round(60 / step),
        "groups": {"car": {"count": 36, "start": starts, "behaviour": Erratic}},
    }  # fmt: skip
    names = "speed", "lane", "lane_change", "lane_overridden", "speed_overridden"
    speeds, requests, capped = [], [], []
    with ExitStack() as stack:
        worlds = both(stack, scenario)
        for seed in seeds:
            for world in worlds:
                world.watch("lane")
                world.reset(seed)
            same = True
            while same and not worlds[0].finished:
                for world in worlds:
                    world.tick()
                real, twin = (signals_of(world, names) for world in worlds)
                asked = (real[:, 2:4] != 0).any(axis=1) | (twin[:, 2:4] != 0).any(axis=1)
                speeds += list(abs(real[:, 0] - twin[:, 0]) < 1e-6)
                requests += list((real[:, 2:4] == twin[:, 2:4]).all(axis=1)[asked])
                capped += list(real[:, 4])
                same = np.allclose(real[:, :2], twin[:, :2], rtol=0, atol=1e-6)
    return np.mean(speeds), np.mean(requests), np.mean(capped), len(requests)


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize(("model", "step", "ballistic"), DRIVERS)
def test_commands_on_wide_roads_are_judged_as_in_sumo(road, model, step, ballistic):
    speeds, requests, capped, count = agreement(road, model, step, ballistic, range(4))
    assert capped > 0.2 and count > 200
    assert speeds >= 0.995 and requests >= 0.99
