"""On random networks, our metrics and signals are those of SUMO's own outputs."""

import math
import os
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
import sumolib
from random_towns import outputs_of, random_town
from test_signals import SIGHT, in_this_process, lanes_ahead, signal

pytestmark = pytest.mark.usefixtures("preloaded_workers")

SEEDS = range(int(os.environ.get("MADSIM_TOWNS", 8)))
LENGTHS = {"car": 5, "rash": 5, "slow": 11, "long": 9, "bike": 1.6, "DEFAULT_VEHTYPE": 5}


@pytest.mark.parametrize("seed", SEEDS)
def test_metrics_are_those_of_sumos_outputs(tmp_path, seed):
    config, has = random_town(tmp_path, seed)
    trips, totals, burnt, moves = outputs_of(config, "tripinfo", "statistic", "emission", "fcd")
    totals = {each.tag: each.attrib for each in totals}
    earlier = 0
    if "state" in has:
        earlier = int(ElementTree.parse(tmp_path / "state.xml").find("delay").get("number"))
        earlier += int(ElementTree.parse(tmp_path / "state.xml").find("delay").get("end"))
    ended = list(trips.iter("tripinfo"))
    arrived = [float(trip.get("duration")) for trip in ended if not trip.get("vaporized")]
    engines = [car for car in burnt.iter("vehicle") if not car.get("eclass").startswith("Zero")]
    expected = {
        "departed": int(totals["vehicles"]["inserted"]) - earlier,
        "arrived": len(arrived),
        "removed": len(ended) - len(arrived),
        "backlog": int(totals["vehicles"]["waiting"]),
        "teleports": int(totals["teleports"]["total"]),
        "collisions": int(totals["safety"]["collisions"]),
        "mean_trip_duration": np.mean(arrived),
        "mean_speed": np.mean(numbers(moves.iter("vehicle"), "speed")),
        "fuel_per_km": sum(numbers(engines, "fuel")) / sum(numbers(engines, "speed")),
    }
    with in_this_process(config, **{"world.fuel": "sumo"}) as simulation:
        simulation.reset()
        while not simulation.finished:
            simulation.tick()
        metrics = simulation.metrics()
    assert simulation.ticks[0] == len(moves)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-5), has


def numbers(elements, attribute):
    return [float(element.get(attribute)) for element in elements]


@pytest.mark.parametrize("seed", SEEDS)
def test_signals_are_those_of_sumos_outputs_and_of_the_geometry(tmp_path, seed):
    config, has = random_town(tmp_path, seed)
    moves, changes = outputs_of(config, "fcd", "lanechange")
    changed = {(c.get("id"), float(c.get("time"))): c for c in changes.iter("change")}
    net = sumolib.net.readNet(tmp_path / "a.net.xml", withInternal=True)
    seen, overtaking = Counter(), set()
    with in_this_process(config) as simulation:
        names = list(simulation.frame.signals)
        for name in names:
            simulation.watch(name)
        simulation.reset()
        sumo = simulation.world.sumo
        for number, step in enumerate(moves):
            simulation.tick()
            ours = {name: signal(simulation, name) for name in names}
            cars = {car.get("id"): car.attrib for car in step.iter("vehicle")}
            assert {car for car, there in ours["on_road"].items() if there} == cars.keys()
            cars = {c: given for c, given in cars.items() if sumo.vehicle.getLaneID(c)}  # unparked
            for car, given in cars.items():
                given["against"] = against_the_traffic(sumo, car)
                given["route"] = sumo.vehicle.getRoute(car)[sumo.vehicle.getRouteIndex(car) :]
            for car, given in cars.items():
                me = {name: values[car] for name, values in ours.items()}
                me["turn"] = turn_of(simulation, car)
                where = seed, has, step.get("time"), car
                for name in "speed", "x", "y":
                    assert me[name] == pytest.approx(float(given[name]), abs=1e-5), where
                assert me["length"] == LENGTHS[given["type"]], where
                change = changed.get((car, float(step.get("time"))))
                # SUMO lists no change where a junction puts an end to overtaking.
                forced_back = car in overtaking and not given["against"] and change is None
                if not (me["entered"] or me["teleported"]):
                    assert bool(me["lane_change"]) == (change is not None or forced_back), where
                seen["changes"] += change is not None
                seen["overtaking"] += given["against"]
                check_lane(sumo, net, car, given, me, where)
                if number % 3 == 0 and not given["against"]:
                    seen[check_leader(net, cars, car, me, ours["plate"], where)] += 1
            overtaking = {car for car, given in cars.items() if given["against"]}
    assert seen["leader"] > 200
    assert seen["changes"] > 0
    assert bool(seen["overtaking"]) == ("oncoming" in has)


def turn_of(simulation, car):
    return simulation.frame.values[simulation.world.roster.row_of[car], simulation.watch("turn")]


def against_the_traffic(sumo, car):
    lane = sumo.vehicle.getLaneID(car)
    route = sumo.vehicle.getRoute(car)[sumo.vehicle.getRouteIndex(car) :]
    if not lane.startswith(":"):
        return sumo.lane.getEdgeID(lane) != route[0]
    return sumo.lane.getEdgeID(sumo.lane.getLinks(lane)[0][0]) != route[1]


def check_lane(sumo, net, car, given, me, where):
    lane, (edge, *ahead) = net.getLane(given["lane"]), map(net.getEdge, given["route"])
    lanes, index = lane.getEdge().getLanes(), lane.getIndex()
    if given["against"]:
        assert me["lane"] == me["lane_count"], where
        assert me["lane_position"] == pytest.approx(
            lane.getLength() - sumo.vehicle.getLanePosition(car), abs=1e-5
        ), where
        return
    assert (me["lane"], me["lane_count"]) == (index, len(lanes)), where
    for side, other in ("left", index + 1), ("right", index - 1):
        there = 0 <= other < len(lanes)
        banned = there and sumo.lane.getDisallowed(lanes[other].getID())
        usable = there and sumo.vehicle.getVehicleClass(car) not in banned
        assert me[f"has_{side}_lane"] == usable, where
    if ahead:
        (x0, y0), (x1, y1) = edge.getShape()[-2:]
        (x2, y2), (x3, y3) = ahead[0].getShape()[:2]
        bend = np.angle(complex(x3 - x2, y3 - y2) / complex(x1 - x0, y1 - y0))
        if ahead[0].getToNode() == edge.getFromNode():  # a U-turn crosses the road
            bend = np.angle(complex(x2 - x1, y2 - y1) / complex(x1 - x0, y1 - y0))
        assert me["turn"].sum() == 1, where
        assert abs(bend) < math.pi / 3 or me["turn"][0 if bend > 0 else 2], where


def check_leader(net, cars, car, me, plates, where):
    """Returns what kind of case it was."""
    given = cars[car]
    path = dict(
        lanes_ahead(net, net.getLane(given["lane"]), given["route"][1:], -float(given["pos"]))
    )
    gaps = {
        other: front - LENGTHS[theirs["type"]]
        for other, theirs in cars.items()
        if other != car and not theirs["against"]
        if (front := path.get(net.getLane(theirs["lane"]), -math.inf) + float(theirs["pos"])) >= 0
    }
    nearest = min([SIGHT, *gaps.values()])
    if me["leader_gap"] == pytest.approx(nearest, abs=1e-5):
        return "leader" if nearest < SIGHT else "nobody"
    leader = next(other for other, plate in plates.items() if plate == me["leader_plate"])
    if nearest < 0:  # it has come from the side, and its tail is not on this car's way
        assert me["leader_gap"] >= 0, where
        assert cars[min(gaps, key=gaps.get)]["lane"] != given["lane"], where
        return "joined"
    assert me["leader_gap"] < nearest, where
    assert leader not in gaps, where  # it turns off, and its tail is still on this car's way
    assert float(cars[leader]["pos"]) < LENGTHS[cars[leader]["type"]], where
    return "turned off"
