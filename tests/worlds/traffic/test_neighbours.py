"""The search for neighbours, with long vehicles placed at forks and merges."""

from types import SimpleNamespace

import numpy as np

from madsim.worlds.frame import COMMON_SIGNALS, Frame
from madsim.worlds.traffic.catalogue import COLUMN, signals
from madsim.worlds.traffic.neighbours import FOLLOWER, LEADER
from madsim.worlds.traffic.sumo.fleet import LANE, Fleet
from madsim.worlds.traffic.sumo.lanes import LaneGraph
from madsim.worlds.traffic.sumo.road import RoadTables, find_neighbours

SIGHT = 250


def gaps(successors, *cars):
    """The first car's leader and follower gaps. A car is a 50 m lane, a position and a length."""
    api = SimpleNamespace(
        getIDList=lambda: successors,
        getEdgeID=lambda lane: lane[0],
        getLength=lambda _: 50,
        getMaxSpeed=lambda _: 10,
        getDisallowed=lambda _: (),
        getShape=lambda _: [(0, 0), (50, 0)],
        getLinks=lambda lane: [(to, 0, 0, 0, "", "", "s") for to in successors[lane]],
    )
    graph, fleet = LaneGraph(api, plain=True), Fleet()
    frame = Frame(COMMON_SIGNALS | signals(SIGHT), {}, ["cars"], 1)
    frame.grow("cars", len(cars))
    fleet.follow({str(row): row for row in range(len(cars))}, [])
    lanes, positions, lengths = zip(*cars)
    fleet.state[:, LANE] = [graph.number[lane] for lane in lanes]
    frame.values[:, COLUMN["lane_position"]], frame.values[:, COLUMN["length"]] = positions, lengths
    road, order = RoadTables(frame, graph), np.lexsort((positions, fleet.state[:, LANE]))
    find_neighbours(
        road.addresses(), fleet.rows, fleet.state, order, SIGHT, LEADER | FOLLOWER, False
    )
    return frame.values[0, [COLUMN["leader_gap"], COLUMN["follower_gap"]]].tolist()


def test_a_trams_tail_is_nearer_than_a_car_that_is_found_first():
    fork = {"a_0": ["b_0", "b_1"], "b_0": [], "b_1": ["c_0"], "c_0": []}
    assert gaps(fork, ("a_0", 45, 5), ("b_0", 10, 5), ("c_0", 1, 48)) == [8, SIGHT]


def test_a_car_beside_a_lorrys_tail_does_not_hide_a_nearer_follower():
    merge = {"a_0": ["c_0"], "b_0": ["c_0"], "c_0": []}
    waiting = ("a_0", 47, 5), ("b_0", 40, 5), ("b_0", 32, 5)
    assert gaps(merge, ("c_0", 2, 18), *waiting) == [SIGHT, 2]
