"""Who is in which group, what commands do, and what SUMO keeps to itself."""

from itertools import pairwise

import pytest

import madsim
from support import ring, road, spy

pytestmark = pytest.mark.usefixtures("preloaded_workers")


def departures(town, **groups):
    metrics = madsim.run(town, overrides={"groups": groups}).metrics
    return {key.split(".")[0]: value for key, value in metrics.items() if key.endswith(".departed")}


def test_groups_pick_by_type_distribution_flow_id_count_and_share(town):
    assert departures(town, trucks={"type": "lorry"}) == {"trucks": 10, "vehicles": 91}
    assert departures(town, cars={"type": "cars"}, rest={}) == {"cars": 91, "rest": 10}
    assert departures(town, few={"ids": ["north", "mayor", "east.3"]})["few"] == 42
    assert departures(town, first={"count": 7, "type": "lorry"})["first"] == 7
    halves = departures(town, a={"share": 0.5}, b={"share": 0.5})
    assert halves.keys() == {"a", "b"}
    assert 35 < halves["a"] == 101 - halves["b"] < 66
    assert 0 < departures(town, some={"share": 0.5, "type": "lorry"})["some"] < 10


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"type": "lory"}, "did you mean 'lorry'"),
        ({"ids": ["major"]}, "groups.mine.ids: .*did you mean 'mayor'"),
        ({"ids": [60.40]}, "in quotes"),
    ],
)
def test_a_type_or_id_that_the_files_lack_is_a_mistake(town, group, message):
    with pytest.raises(madsim.ScenarioError, match=message):
        departures(town, mine=group)


def test_each_groups_backlog_is_counted():
    scenario = road(100, av={"share": 0.25}, human={})
    metrics = madsim.run(scenario, overrides={"world.network.inflow": 7200}).metrics
    assert metrics["departed"] + metrics["backlog"] == pytest.approx(7200 * 2 * 50 / 3600, abs=2)
    assert metrics["backlog"] == metrics["av.backlog"] + metrics["human.backlog"]
    assert 0 < metrics["av.backlog"] < metrics["human.backlog"]


@pytest.mark.parametrize(
    ("action", "speeds"),
    [
        (1.0, [0, 0.1, 0.2, 0.3]),
        (99, [0, 0.26, 0.52, 0.78]),
        (-3, [0, 0, 0, 0]),  # a negative speed would hand the car to SUMO
        ({"speed": 0.4}, [0, 0.26, 0.4, 0.4]),
    ],
)
def test_commands_apply_within_their_bounds(action, speeds):
    watcher, seen = spy("speed", "speed_overridden", action=action)
    madsim.run(ring(4, car={"count": 1, "behaviour": watcher}))
    assert [tick["speed"] for tick in seen] == pytest.approx(speeds)
    assert not any(tick["speed_overridden"] for tick in seen)


def test_sumo_drives_again_when_a_behaviour_stops_commanding():
    watcher, seen = spy("speed", action=lambda me: {"speed": 0} if me.time < 1 else {})
    madsim.run(ring(30, car={"count": 1, "behaviour": watcher}))
    assert seen[10]["speed"] == 0
    assert seen[-1]["speed"] > 2


def test_a_lane_change_is_one_lane_at_once_and_a_refused_one_is_counted():
    watcher, seen = spy(
        "lane", action=lambda me: {"acceleration": 1, "lane_change": me.time < 0.35}
    )
    scenario = ring(8, car={"count": 1, "behaviour": watcher})
    metrics = madsim.run(scenario, overrides={"world.network.lanes": 3}).metrics
    assert [tick["lane"] for tick in seen] == [0, 1, 2, 2, 2, 2, 2, 2]
    assert metrics["lane_overrides"] == 2


@pytest.mark.parametrize(("safe", "collisions"), [(True, 0), (False, 1)])
def test_safe_changes_keep_a_car_out_of_its_neighbour(safe, collisions):
    swerve, _ = spy(action={"acceleration": 0, "lane_change": 1})
    stand, _ = spy()
    scenario = ring(5, a={"count": 1, "behaviour": swerve}, b={"count": 1, "behaviour": stand})
    overrides = {"world.network.lanes": 2, "world.assists.safe_changes": safe}
    assert madsim.run(scenario, overrides=overrides).metrics["collisions"] == collisions


def floor_it(town, **assists):
    """Every car of the town at full throttle."""
    watcher, seen = spy("light", "light_distance", "speed", action=2.6)
    overrides = {"groups.vehicles.behaviour": watcher, "world.assists": assists, "steps": 300}
    metrics = madsim.run(town, overrides=overrides).metrics
    runs_red = sum(me["light"] == 2 and me["light_distance"] < me["speed"] - 4 for me in seen)
    return metrics, runs_red


def test_by_default_sumo_keeps_cars_safe_lawful_and_on_their_routes(town):
    metrics, runs_red = floor_it(town)
    assert metrics["arrived"] > 80
    assert metrics["collisions"] == metrics["teleports"] == runs_red == 0
    assert metrics["speed_overrides"] > 1000
    assert metrics["lane_overrides"] > 0


def test_the_shortfall_is_the_commanded_speed_less_the_applied():
    watcher, seen = spy("speed", "speed_shortfall", "speed_overridden", action=2.0)
    car = {"count": 1, "behaviour": watcher, "assists": {"safe_speed": True}}
    madsim.run(ring(200, car=car, slow={"count": 5, "behaviour": {"kind": "idm", "speed": 2}}))
    for before, me in pairwise(seen):
        assert me["speed_shortfall"] == pytest.approx(before["speed"] + 0.2 - me["speed"], abs=1e-6)
    assert {(me["speed_shortfall"] > 0, me["speed_overridden"]) for me in seen} == {(0, 0), (1, 1)}


def test_each_assist_can_be_switched_off(town):
    assert floor_it(town, lights=False)[1] > 0
    assert floor_it(town, safe_speed=False)[0]["mean_speed"] > 13.9
    lost, _ = floor_it(town, route_changes=False)
    assert lost["lane_overrides"] == 0
    assert lost["arrived"] < floor_it(town)[0]["arrived"]


def test_without_right_of_way_cars_meet_on_the_crossing():
    assert madsim.run("figure-eight").metrics["collisions"] == 0
    careless = madsim.run("figure-eight", overrides={"world.assists.right_of_way": False})
    assert careless.metrics["collisions"] > 0


def test_a_groups_assists_outrank_the_worlds():
    ram, _ = spy(action=2.6)
    scenario = ring(200, human={"count": 10, "behaviour": "idm"}, av={"count": 1, "behaviour": ram})
    assert madsim.run(scenario).metrics["av.collisions"] > 0
    assert (
        madsim.run(scenario, overrides={"groups.av.assists.safe_speed": True}).metrics["collisions"]
        == 0
    )


def test_lights_without_safe_speed_are_refused():
    with pytest.raises(madsim.ScenarioError, match="lights works only with safe_speed"):
        madsim.run(
            "intersection", overrides={"world.assists": {"safe_speed": False, "lights": True}}
        )


@pytest.mark.parametrize(("placement", "order"), [("spread", "ababab"), ("blocks", "aaabbb")])
def test_groups_are_placed_along_the_ring_as_asked(placement, order):
    def places(cars):
        angles[len(angles)] = (cars.heading - 1.5708) % 6.2832
        return cars.alive

    angles = {}
    scenario = ring(1, a={"count": 3}, b={"count": 3}) | {"metrics": [places]}
    madsim.run(scenario, overrides={"world.network.placement": placement})
    cars = sorted((angle, name) for group, name in enumerate("ab") for angle in angles[group])
    assert "".join(name for _, name in cars) == order


def test_no_vehicle_is_lost_on_a_short_ramp():
    overrides = {
        "steps": 500,
        "world.network": {"kind": "merge", "inflow": 0, "ramp": 50, "ramp_inflow": 900},
    }
    assert madsim.run("merge", overrides=overrides).metrics["departed"] == 25
    with pytest.raises(madsim.ScenarioError, match="entry_speed: to stop from this"):
        madsim.run("merge", overrides=overrides | {"world.network.entry_speed": 20})
