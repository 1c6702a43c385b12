"""Whether each vehicle may use the lanes beside it, and could change into them now."""

from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.sumo.fleet import CLASS, ONCOMING, Fleet
from madsim.worlds.traffic.sumo.lanes import LaneGraph

_BLOCKERS = {"left": (0b100, 0b110), "right": (0b101, 0b111)}
"""`getNeighbors` modes for the followers and the leaders that block a change."""
_RIGHT = [COLUMN[f"right_{who}_{x}"] for who in ("leader", "follower") for x in ("gap", "speed")]


def read_classes(vehicle: Any, fleet: Fleet, graph: LaneGraph) -> None:
    """Read the class of each vehicle that is new, or has a new type."""
    for i in np.flatnonzero(fleet.state[:, CLASS] == NONE).tolist():
        fleet.state[i, CLASS] = graph.class_bit(vehicle.getVehicleClass(fleet.names[i]))


def read_closures(graph: LaneGraph, lanes: Ints) -> None:
    """Read the bans of the lanes beside these, which a rerouter may change at any time."""
    lanes = lanes[lanes != NONE]
    index, count = graph.lanes["index"][lanes], graph.lanes["count"][lanes]
    graph.read_bans(np.union1d(lanes[index > 0] - 1, lanes[index + 1 < count] + 1))


def read_changes(values: Floats, vehicle: Any, fleet: Fleet) -> None:
    """The frame must hold the right-hand neighbours of any vehicle that overtakes."""
    blockers = vehicle.getNeighbors
    for side, (behind, ahead) in _BLOCKERS.items():
        there = values[fleet.rows, COLUMN[f"has_{side}_lane"]].tolist()
        values[fleet.rows, COLUMN[f"can_change_{side}"]] = [
            bool(lane) and not blockers(name, behind) and not blockers(name, ahead)
            for name, lane in zip(fleet.names, there)
        ]
    # On the oncoming lane, SUMO's answer mixes up the two directions.
    for i in np.flatnonzero(fleet.state[:, ONCOMING] != NONE).tolist():
        own = values[fleet.rows[i]]
        own[COLUMN["can_change_right"]] = _can_return(own, vehicle, fleet.names[i])


def _can_return(own: Floats, vehicle: Any, name: str) -> bool:
    """Whether the gaps to the right of a vehicle are ones that it would keep itself."""
    ahead, leader, behind, follower = own[_RIGHT].tolist()
    speed, braking = own.item(COLUMN["speed"]), vehicle.getDecel(name)
    return all(
        gap >= vehicle.getMinGap(name) + vehicle.getSecureGap(name, rear, front, braking)
        for gap, rear, front in ((ahead, speed, leader), (behind, follower, speed))
    )
