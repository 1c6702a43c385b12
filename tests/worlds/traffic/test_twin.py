"""The twin beside SUMO in distribution, and its copies."""

import subprocess

import numpy as np
import pytest

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation

TWIN = {"world.kind": "traffic"}
FIGURES = "arrived", "mean_trip_duration", "mean_speed", "fuel_per_km"


def means(scenario, kind, episodes, overrides):
    result = madsim.run(scenario, 5, episodes, overrides=overrides | {"world.kind": kind})
    return [result.metrics[name] for name in FIGURES]


@pytest.mark.parametrize(
    "network",
    [
        {"kind": "highway", "inflow": 1600},
        {"kind": "lane-drop", "inflow": 1000},
        {"kind": "merge", "lanes": 2, "inflow": 700, "ramp_inflow": 100},
        {"kind": "intersection", "lanes": 2},
        {"kind": "intersection", "control": "priority", "inflow": 150},
        {"kind": "intersection", "control": "all-way-stop", "inflow": 200},
        {"kind": "roundabout"},
        {"kind": "grid", "rows": 2, "columns": 2},
    ],
    ids=str,
)
def test_its_own_drivers_give_sumos_figures(network):
    scenario = {"world": {"network": network | {"arrivals": "even"}, "step": 1}, "steps": 500}
    real, twin = means(scenario, "sumo", 8, {}), means(scenario, "traffic", 24, {})
    assert twin == pytest.approx(real, rel=0.05)


@pytest.mark.parametrize(
    ("city", "steps"),
    [
        ("networks/i210", 750),
        ("networks/ingolstadt1", None),
        ("resco/cologne1", None),
        ("resco/cologne8", None),
    ],
)
def test_real_cities_give_sumos_figures(networks, city, steps):
    (config,) = (networks.parent / city).glob("*.sumocfg")
    real, twin = (means(config, kind, 1, {"steps": steps}) for kind in ("sumo", "traffic"))
    assert twin == pytest.approx(real, rel=0.1)


def test_each_copy_has_its_own_ring_and_no_reset_starts_a_program(monkeypatch):
    drawn = {"world.network.length": {"uniform": [230, 270]}, "warmup": 0, "steps": 300}
    drawn |= {"window": None, "groups.av.behaviour": "idm"}
    with Simulation(load("ring-smoothing", None, drawn | TWIN), 8) as twin:
        for signal in "x", "y":
            twin.watch(signal)
        twin.reset(0)
        monkeypatch.setattr(subprocess, "Popen", None)
        twin.reset(1)
        monkeypatch.undo()
        while not twin.finished:
            twin.tick()
        speeds = [each["mean_speed"] for each in twin.metrics_of(twin.all_copies).values()]
        seed = int(twin.seeds[5])
        place = twin.frame.values[5][[twin.frame.columns[axis].start for axis in "xy"]]
    assert len(set(np.round(speeds, 2))) > 5
    with Simulation(load("ring-smoothing", None, drawn)) as real:
        columns = [real.watch(axis).start for axis in "xy"]
        real.reset(seed)
        while not real.finished:
            real.tick()
        assert real.metrics()["mean_speed"] == pytest.approx(speeds[5], abs=1e-6)
        assert real.frame.values[0, columns] == pytest.approx(place, abs=0.2)


def test_each_copy_has_its_own_inflow_and_what_cannot_enter_waits():
    network = {"kind": "highway", "lanes": 1, "length": 200, "inflow": {"choice": [360, 7200]}}
    scenario = {"world": {"kind": "traffic", "network": network, "step": 1}, "steps": 200}
    episodes = [each.metrics for each in madsim.run(scenario, 0, 8).by_episode]
    assert {each["departed"] + each["backlog"] for each in episodes} == {20, 399}
    assert {each["backlog"] > 200 for each in episodes} == {True, False}


def test_threads_change_nothing():
    def observations(threads):
        with madsim.vector_env("lane-drop", 6, threads=threads, flat=True, overrides=TWIN) as env:
            env.reset(seed=2)
            for _ in range(80):
                seen = env.step(
                    {"av": np.zeros((6, env.slots["av"], *env.action_space("av").shape))}
                )
            return seen[0]["av"], env.state()

    one, two = observations(1), observations(2)
    assert one[0].any() and one[1].any() and all(map(np.array_equal, one, two))


def test_the_state_has_positions_that_no_tick_pays_for():
    states = []
    for kind in "sumo", "traffic":
        with madsim.parallel_env(
            "ring-waves", control="human_0", overrides={"world.kind": kind}
        ) as env:
            env.reset(seed=0)
            for _ in range(3):
                env.step({"human_0": np.array([1.0])})
                states.append(env.state())
    assert np.allclose(states[:3], states[3:], atol=1e-5) and not np.allclose(*states[3:5])


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ({"world.sublanes": 0.4}, "world.sublanes.*sublanes"),
        ({"world.vehicle.model": "W99"}, "model W99"),
        ({"world.fuel": "sumo"}, "fuel model"),
        ({"world.vehicle.emission_class": "Zero"}, "vehicle.emission_class"),
        ({"world.gui": True}, "sumo-gui"),
        ({"world.options": {"tripinfo-output": "trips.xml"}}, "output files"),
        ({"world.options": {"lanechange.duration": 2}}, "lanechange.duration"),
        ({"world.step": {"choice": [0.1, 0.3]}}, "ticks of different lengths"),
    ],
)
def test_a_setting_that_it_does_not_model_is_refused_by_name(overrides, named):
    with pytest.raises(madsim.ScenarioError, match=f"(?s){named}.*world.kind=sumo"):
        madsim.run("merge", 0, 8, overrides=overrides | TWIN | {"steps": 5})
