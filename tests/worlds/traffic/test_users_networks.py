"""Signals, metrics and commands in small networks, each with one thing that users' have."""

import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from test_signals import SIGHT

import madsim
from madsim.scenario.draws import SetupDraw
from madsim.scenario.loading import load
from madsim.worlds.traffic import building, loops
from madsim.worlds.traffic.programs import program
from support import plain_sumo, ring, spy

pytestmark = pytest.mark.usefixtures("preloaded_workers")


def watched(config, *signals, action=None, driver=("sumo",), car="me", **overrides):
    """The metrics, and the signals of one car at each tick."""
    watcher, seen = spy(*signals, action=action or {})
    group = {"ids": car, "behaviour": [watcher, *driver]}
    return madsim.run(config, overrides={"groups.me": group} | overrides).metrics, seen


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time-to-teleport.remove": False},  # and so beyond the end of the route
        {"tripinfo-output": "trips.xml.gz"},
        {"tripinfo-output": "trips.parquet"},
    ],
)
def test_a_stuck_vehicle_that_sumo_takes_out_has_not_arrived(cases, options):
    config = cases / "teleport-remove/a.sumocfg"
    found = madsim.run(config, overrides={"world.options": options}).metrics
    assert [found[name] for name in ("departed", "arrived", "removed", "teleports")] == [4, 1, 3, 3]
    assert found["mean_trip_duration"] == 247


def test_a_crash_and_an_ending_remove_too():
    ram, _ = spy(action=2.6)
    quitter = {"count": 1, "end": {"kind": "above", "signal": "time", "value": 1}}
    scenario = ring(200, a={"count": 1, "behaviour": "constant"}, b={"count": 1, "behaviour": ram})
    scenario["groups"]["c"] = quitter
    found = madsim.run(scenario).metrics
    assert (found["removed"], found["c.removed"], found["arrived"]) == (3, 1, 0)


def test_a_crash_before_the_window_still_shows():
    ram, _ = spy(action=2.6)
    scenario = ring(300, a={"count": 3, "behaviour": "constant"}, b={"count": 1, "behaviour": ram})
    found = madsim.run(scenario | {"window": {"start": -10}}).metrics
    assert (found["collisions"], found["episode_collisions"]) == (0, 1)


def test_a_run_stops_where_sumo_would_for_too_many_teleports(cases):
    config = cases / "teleport-remove/a.sumocfg"
    found = madsim.run(config, overrides={"world.options.max-num-teleports": 1}).metrics
    assert found["teleports"] == plain_sumo(config, "--max-num-teleports=1")["teleports"] == 2


def test_jerk_is_the_change_of_acceleration():
    watcher, seen = spy("jerk", action=lambda me: 1 if me.time < 0.15 else 0.5)
    madsim.run(ring(5, car={"count": 1, "behaviour": watcher}))
    assert [me["jerk"] for me in seen] == pytest.approx([0, 10, 0, -5, 0])


def test_the_vehicles_of_a_saved_state_departed_before_the_run(cases):
    assert madsim.run(cases / "saved-state/a.sumocfg").metrics["departed"] == 103


@pytest.mark.parametrize("offset", [0, 100])
def test_steps_count_from_the_time_of_a_saved_state(cases, offset):
    config, options = cases / "saved-state/no-begin.sumocfg", {"load-state.offset": offset}
    expected = plain_sumo(config, f"--load-state.offset={offset}", "--end=500")
    found = madsim.run(config, overrides={"steps": 200, "world.options": options}).metrics
    assert found["arrived"] == expected["arrived"] > 50


def test_a_leader_on_the_old_route_is_forgotten_at_once(cases):
    def nearest(period):
        changes = {"world.options": {"device.rerouting.period": period}}
        _, seen = watched(cases / "reroute/a.sumocfg", "leader_gap", **changes)
        return min(me["leader_gap"] for me in seen)

    assert nearest(0) < nearest(10) == SIGHT


def test_a_car_that_overtakes_on_the_oncoming_lane_is_in_a_lane_to_the_left(cases):
    signals = "lane", "lane_change", "lane_position", "x", "leader_gap", "right_leader_gap"
    _, seen = watched(cases / "oncoming-lane/a.sumocfg", *signals, "can_change_right", steps=20)
    assert [me["lane_change"] for me in seen if me["lane_change"]] == [1, -1]
    assert [me["lane_position"] for me in seen] == pytest.approx([me["x"] for me in seen])
    overtaking = [me for me in seen if me["lane"] == 1]
    assert {me["leader_gap"] for me in overtaking} == {SIGHT}
    assert overtaking[1]["right_leader_gap"] < 35
    assert not overtaking[1]["can_change_right"]  # it is 17 m/s faster than the car there


def test_no_command_takes_a_car_into_the_oncoming_lane(cases):
    action = {"acceleration": 0, "lane_change": 1}
    found, seen = watched(cases / "oncoming-lane/a.sumocfg", "y", "lane", action=action, driver=())
    assert {(me["y"], me["lane"]) for me in seen} == {(-1.6, 0)}
    assert found["lane_overrides"] == len(seen)


def test_a_command_brings_an_overtaking_car_back(cases):
    def back(me):
        return {"lane_change": -1} if me.lane == 1 else {}

    _, seen = watched(cases / "oncoming-lane/a.sumocfg", "lane", "y", action=back, steps=12)
    pairs = set(pairwise(me["lane"] for me in seen))
    assert (1, 0) in pairs
    assert (1, 1) not in pairs
    assert all((me["y"] > 0) == me["lane"] for me in seen)


def test_a_person_who_is_hit_is_not_the_car_of_the_same_id(cases):
    groups = {"far": {"ids": "0"}, "near": {"ids": "1", "behaviour": "idm"}}
    world = {"world.collisions": "remove", "world.assists.safe_speed": False}
    overrides = {"groups": groups, "metrics": {"hit": {"kind": "collided", "reduce": "sum"}}}
    found = madsim.run(cases / "person-and-car/a.sumocfg", overrides=overrides | world).metrics
    assert [found[f"near.{name}"] for name in ("collisions", "hit", "removed")] == [1, 1, 1]
    assert [found[f"far.{name}"] for name in ("collisions", "hit", "arrived")] == [0, 0, 1]


@pytest.mark.parametrize(("lefthand", "u_turn"), [(False, [1, 0, 0]), (True, [0, 0, 1])])
def test_turns_are_true_on_either_side_of_the_road(lefthand, u_turn):
    grid = "--grid", "--grid.number=3", "--default.lanenumber=2", f"--lefthand={lefthand}"
    subprocess.run([program("netgenerate"), *grid, "-o", "n.xml"], check=True, capture_output=True)
    turns = {"B1B2": [1, 0, 0], "B1C1": [0, 1, 0], "B1B0": [0, 0, 1], "B1A1": u_turn}
    Path("r.xml").write_text(
        "<routes>"
        + "".join(
            f'<vehicle id="{to}" depart="{9 * i}" departLane="0"><route edges="A1B1 {to}"/></vehicle>'
            for i, to in enumerate(turns)
        )
        + "</routes>"
    )
    watcher, seen = spy("serial", "turn", action={})
    world = {"network": {"net": "n.xml", "routes": "r.xml"}}
    madsim.run({"world": world, "groups": {"cars": {"behaviour": [watcher, "sumo"]}}})
    assert {(me["serial"], *me["turn"]) for me in seen} == {
        (serial, *turn) for serial, turn in enumerate(turns.values())
    }


def test_a_car_that_has_joined_from_the_side_does_not_overlap_one_that_waits(networks):
    least = {
        f"least_{who}": {"kind": f"{who}_gap", "reduce": "min"} for who in ("leader", "follower")
    }
    overrides = {"groups.av": {"share": 0.1, "behaviour": ["idm", "mobil"]}, "metrics": least}
    config = networks.parent / "resco/cologne8/cologne8.sumocfg"
    found = madsim.run(config, seed=1, overrides=overrides | {"steps": 1500}).metrics
    assert found["collisions"] == 0 <= min(found[name] for name in least)


def test_a_real_overlap_is_a_negative_gap():
    ram, seen = spy("leader_gap", action=2.6)
    scenario = ring(90, a={"count": 3, "behaviour": "constant"}, b={"count": 1, "behaviour": ram})
    madsim.run(scenario, overrides={"world.collisions": "continue"})
    assert min(me["leader_gap"] for me in seen) < 0


def test_the_assists_hold_between_sumos_own_decisions(cases):
    def speeds(seconds):
        options = {"default.action-step-length": seconds, "step-method.ballistic": True}
        changes = {"world.options": options, "world.step": 0.1, "steps": 150}
        config = cases / "oncoming-lane/a.sumocfg"
        _, seen = watched(config, "speed", action=2.6, driver=(), **changes)
        return [me["speed"] for me in seen]

    assert speeds(1) == pytest.approx(speeds(0.1), abs=1e-6)


def test_a_video_plays_at_the_pace_of_the_configurations_step(town):
    town.write_text(town.read_text().replace("</conf", '<step-length value="0.1"/></conf'))
    with madsim.parallel_env(town) as env:
        assert env.metadata["render_fps"] == 10


@pytest.mark.parametrize(
    ("action", "clipped"), [(2.6, 0), (-1, 0), (3, 10), ({"speed": 0.6}, 2), ({"speed": 0}, 0)]
)
def test_a_command_that_is_out_of_reach_is_counted(action, clipped):
    car = {"count": 1, "behaviour": spy(action=action)[0]}
    assert madsim.run(ring(10, car=car)).metrics["clipped"] == clipped


def test_a_loops_route_does_not_grow_with_the_steps(tmp_path):
    def routes(steps):
        (setup,) = SetupDraw(load(ring(steps))).setups(np.array([0]), [steps], (), True)
        building.generated_options(setup, 0, tmp_path)
        return (tmp_path / "routes.xml").read_text()

    assert routes(10**5) == routes(10**8)


@pytest.mark.parametrize("network", [{"kind": "ring", "lanes": 2}, "figure-eight"])
def test_starting_the_route_over_changes_nothing(monkeypatch, network):
    def run():
        scenario = ring(1500, cars={"count": 8}) | {"metrics": ["distance"]}
        return madsim.run(scenario, overrides={"world.network": network, "world.step": 1}).metrics

    started_over = run()
    for module in loops, building:
        monkeypatch.setattr(module, "LONGEST_ROUTE", 10**6)
    assert started_over == run()
    assert started_over["arrived"] == 0 < np.floor(started_over["distance"] / 1000)
