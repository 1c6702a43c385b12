"""Signals against geometry that is worked out here, from the network file and SUMO's positions."""

import math

import numpy as np
import pytest
import sumolib

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from support import ring, spy

pytestmark = pytest.mark.usefixtures("preloaded_workers")

SIGHT = 250


def in_this_process(config, **overrides):
    """So that a test can ask SUMO itself."""
    scenario = load(config, overrides=overrides)
    scenario.isolated = False
    return Simulation(scenario)


def signal(simulation, name):
    """By SUMO's name for each vehicle."""
    column = simulation.watch(name).start
    return {
        car: simulation.frame.values[row, column]
        for car, row in simulation.world.roster.row_of.items()
    }


def lanes_ahead(net, lane, edges, start):
    """Each lane that `lane` leads to along `edges`, with the distance at which it starts."""
    yield lane, start
    if start + lane.getLength() > SIGHT + 30:
        return
    for link in lane.getOutgoing():
        if edges and link.getTo().getID() == edges[0]:
            via = link.getViaLaneID()
            following, rest = (net.getLane(via), edges) if via else (link.getToLane(), edges[1:])
            yield from lanes_ahead(net, following, rest, start + lane.getLength())


def brute_force(net, vehicle):
    """(car, lane shift, 'leader' or 'follower') -> (gap, speed), by trying every pair of cars."""
    cars = vehicle.getIDList()
    lane = {car: net.getLane(vehicle.getLaneID(car)) for car in cars}
    front = {car: vehicle.getLanePosition(car) for car in cars}
    length, speed = (
        {car: get(car) for car in cars} for get in (vehicle.getLength, vehicle.getSpeed)
    )
    route = {car: vehicle.getRoute(car)[vehicle.getRouteIndex(car) + 1 :] for car in cars}
    own_path = {car: dict(lanes_ahead(net, lane[car], route[car], -front[car])) for car in cars}
    found = {}
    for car in cars:
        for shift in 0, 1, -1:
            ahead, behind = [(SIGHT, speed[car])], [(SIGHT, speed[car])]
            lanes, index = lane[car].getEdge().getLanes(), lane[car].getIndex() + shift
            if 0 <= index < len(lanes):
                path = dict(lanes_ahead(net, lanes[index], route[car], -front[car]))
                for other in cars:
                    if other != car and path.get(lane[other], -math.inf) + front[other] >= 0:
                        ahead.append(
                            (path[lane[other]] + front[other] - length[other], speed[other])
                        )
                    elif other != car and lanes[index] in own_path[other]:
                        gap = own_path[other][lanes[index]] + front[car] - length[car]
                        behind.append((gap, speed[other]))
            found[car, shift, "leader"], found[car, shift, "follower"] = min(ahead), min(behind)
    return found


def test_neighbours_match_brute_force_on_the_i210(networks):
    net = sumolib.net.readNet(networks / "i210/i210.net.xml", withInternal=True)
    compared = across_edges = 0
    with in_this_process(networks / "i210/i210.sumocfg") as simulation:
        simulation.reset(seed=1)
        for tick in range(700):
            simulation.tick()
            if tick % 100 != 99:
                continue
            expected = brute_force(net, simulation.world.sumo.vehicle)
            to_end = signal(simulation, "lane_end_distance")
            for shift, side in (0, ""), (1, "left_"), (-1, "right_"):
                for who in "leader", "follower":
                    gaps, speeds = (
                        signal(simulation, f"{side}{who}_{x}") for x in ("gap", "speed")
                    )
                    for car, gap in gaps.items():
                        assert (gap, speeds[car]) == pytest.approx(expected[car, shift, who]), (
                            car,
                            side,
                            who,
                        )
                        compared += 1
                        across_edges += who == "leader" and to_end[car] < gap < SIGHT
    assert compared > 10_000
    assert across_edges > 200


@pytest.mark.parametrize(
    ("name", "lanes"), [("ring-waves", 2), ("figure-eight", 1), ("merge", 2), ("intersection", 2)]
)
def test_poses_worked_out_from_lanes_are_sumos(name, lanes):
    with Simulation(load(name, {"human": "sumo"}, {"world.network.lanes": lanes})) as simulation:
        simulation.reset(seed=1)
        vehicle, compared = simulation.world.sumo.vehicle, 0
        for _ in range(500):
            simulation.tick()
            x, y, headings = (signal(simulation, name) for name in ("x", "y", "heading"))
            for car, heading in headings.items():
                assert math.dist((x[car], y[car]), vehicle.getPosition(car)) < 1e-6
                off = math.remainder(90 - math.degrees(heading) - vehicle.getAngle(car), 360)
                assert abs(off) < 1e-4
                compared += 1
    assert compared > 5000


def test_a_position_has_the_same_bits_whether_or_not_lanes_are_watched():
    def positions(*watched):
        with Simulation(load("merge", {"human": "sumo", "av": "sumo"})) as simulation:
            for name in "x", *watched:
                simulation.watch(name)
            simulation.reset(seed=1)
            for _ in range(100):
                simulation.tick()
            return signal(simulation, "x")

    assert len(alone := positions()) > 3
    assert alone == positions("lane")


def test_watching_another_signal_after_a_crash_changes_no_gap():
    flooring = {"count": 1, "behaviour": {"kind": "constant", "value": 2.6}}
    with Simulation(load(ring(500, flooring=flooring, cars={"count": 10}))) as simulation:
        simulation.reset(seed=0)
        while len(gaps := signal(simulation, "leader_gap")) == 11:
            simulation.tick()
        simulation.watch("left_leader_gap")
        assert signal(simulation, "leader_gap") == gaps


def test_signals_agree_with_sumos_own_answers_in_a_town(town):
    agreed = leaders = red = 0
    with in_this_process(town) as simulation:
        simulation.reset(seed=1)
        vehicle, lane = simulation.world.sumo.vehicle, simulation.world.sumo.lane
        while not simulation.finished:
            simulation.tick()
            ours = {name: signal(simulation, name) for name in simulation.frame.signals}
            for car in ours["speed"]:
                me = {name: values[car] for name, values in ours.items()}
                assert (me["x"], me["y"]) == vehicle.getPosition(car)
                compass = math.radians(vehicle.getAngle(car))
                assert math.cos(me["heading"]) == pytest.approx(math.sin(compass), abs=1e-9)
                assert math.sin(me["heading"]) == pytest.approx(math.cos(compass), abs=1e-9)
                assert me["lane"] == vehicle.getLaneIndex(car)
                assert me["speed_limit"] == lane.getMaxSpeed(vehicle.getLaneID(car))
                assert me["acceleration"] == pytest.approx(vehicle.getAcceleration(car))
                assert me[
                    "trip_time"
                ] == simulation.world.simulation.getTime() - 1 - vehicle.getDeparture(car)
                if lights := vehicle.getNextTLS(car):
                    assert me["light_distance"] == min(lights[0][2], SIGHT)
                    red += me["light"] == 2
                    assert (me["light"] == 2) == (lights[0][3] == "r" and lights[0][2] < SIGHT)
                leader, gap = vehicle.getLeader(car, 50) or ("", -1)
                if leader and 0 <= gap < 50:
                    leaders += 1
                    agreed += me["leader_gap"] == pytest.approx(gap + vehicle.getMinGap(car))
    assert red > 100
    assert agreed > 0.95 * leaders > 1000  # SUMO's also counts cars that cross inside a junction


def test_gaps_on_the_ring_add_up_to_its_length():
    watcher, seen = spy("leader_gap", "follower_gap", action={})
    madsim.run(
        ring(1500, cars={"count": 22, "behaviour": [{"kind": "idm", "noise": 0.5}, watcher]})
    )
    for name in "leader_gap", "follower_gap":
        gaps = np.array([tick[name] for tick in seen]).reshape(-1, 22)
        assert gaps.std() > 0.5
        assert gaps.sum(axis=1) == pytest.approx(260 - 22 * 5)


def test_an_absent_neighbour_is_at_the_range_of_sight_with_ones_own_speed():
    watcher, seen = spy(
        "speed", "leader_gap", "leader_speed", "left_leader_gap", "light_distance", action=1
    )
    scenario = ring(10, car={"count": 1, "behaviour": watcher})
    madsim.run(scenario, overrides={"world.sight": 80})
    assert list(seen[-1].values()) == pytest.approx([0.9, 80, 0.9, 80, 80])


def test_the_distance_to_a_lane_drop_ends_where_the_route_needs_another_lane(town):
    routes = town.with_name("town.rou.xml")
    routes.write_text(routes.read_text().replace('id="freight"', 'id="freight" departLane="0"'))
    watcher, seen = spy("lane", "lane_drop_distance", "lane_end_distance", "distance", action=1)
    lorry = {"type": "lorry", "count": 1, "behaviour": watcher, "assists": {"route_changes": False}}
    madsim.run(town, overrides={"groups.lorry": lorry, "steps": 10})
    assert seen[-1]["lane"] == 0  # its route turns left, from lane 1
    assert seen[-1]["lane_drop_distance"] == pytest.approx(seen[-1]["lane_end_distance"])


def test_a_change_that_is_called_possible_happens():
    asked = {}
    outcomes = {True: [], False: []}

    class Weaver(madsim.Behaviour):
        def act(self, me):
            if me.serial in asked:
                outcomes[asked.pop(me.serial)].append(me.lane_change != 0)
            if self.rng.random() > 0.05:
                return {"lane_change": 0}
            side = int(self.rng.choice([-1, 1]))
            asked[me.serial] = me.can_change_left if side == 1 else me.can_change_right
            return {"lane_change": side}

    scenario = ring(2000, cars={"count": 24, "behaviour": Weaver})
    madsim.run(scenario, overrides={"world.network": {"kind": "ring", "lanes": 3, "length": 500}})
    assert min(map(len, outcomes.values())) > 100
    assert np.mean(outcomes[True]) > 0.85  # SUMO judges the gaps again after the move
    assert np.mean(outcomes[False]) < 0.05


@pytest.mark.parametrize(("speed", "milligrams"), [(5, 693), (12, 701), (20, 1011)])
def test_fuel_at_a_steady_speed_is_that_of_the_emission_class(speed, milligrams):
    car = {"count": 1, "behaviour": {"kind": "follower-stopper", "speed": speed}}
    scenario = ring(300, car=car) | {"window": {"start": -100}}
    metrics = madsim.run(scenario, overrides={"world.fuel": "sumo"}).metrics
    millilitres = milligrams / 742
    assert metrics["fuel_per_km"] == pytest.approx(millilitres / speed, rel=0.002)
    assert metrics["mpg"] == pytest.approx(2.352 * speed / millilitres, rel=0.002)
