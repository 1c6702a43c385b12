"""What follows from each vehicle's route: its coming edges, its turn, and whether it overtakes."""

from typing import Any

import numpy as np

from madsim.arrays import Flags, Floats, Ints
from madsim.worlds.frame import Frame
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.neighbours import ROUTE_AHEAD
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.sumo.fleet import CAME_FROM, ONCOMING, ROUTE, ROUTE_ID, ROUTED_ON, Fleet
from madsim.worlds.traffic.sumo.lanes import LaneGraph

_TURN = slice(COLUMN["turn"], COLUMN["turn"] + 3)
_ONE_HOT = np.eye(3)
_REACH = [COLUMN[name] for name in ("speed", "acceleration", "lane_end_distance")]


def may_have_changed(frame: Frame, vehicle: Any, fleet: Fleet) -> Flags:
    """The vehicles whose way ahead may be new, though SUMO still has them on the same edge.

    Devices, rerouters and dispatchers can change a route anywhere. And a vehicle that has reached
    the end of its edge may have turned round and begun to overtake.
    """
    speed, change, to_end = frame.values[fleet.rows[:, None], _REACH].T
    reached: Flags = (speed + abs(change) * frame.dt) * frame.dt >= to_end
    return reached | fleet.changed(ROUTE_ID, vehicle.getRouteID)


def read_routes(
    values: Floats, vehicle: Any, fleet: Fleet, graph: LaneGraph, lanes: Ints,
    due: Flags | bool,
) -> None:  # fmt: skip
    """Read the routes of those on a new edge, overtaking or `due`. `lanes` are SUMO's own."""
    edges, numbers = graph.lanes["edge"][lanes], graph.edge_number
    stale = (edges != fleet.state[:, ROUTED_ON]) | (fleet.state[:, ONCOMING] != NONE) | due
    for i in np.flatnonzero(stale & (lanes != NONE)).tolist():
        name, state, lane = fleet.names[i], fleet.state[i], lanes[i]
        at, route = vehicle.getRouteIndex(name), vehicle.getRoute(name)
        here, *ahead = map(numbers.__getitem__, route[at : at + ROUTE_AHEAD + 1])
        inside = graph.lanes["internal"][lane]
        state[ROUTED_ON] = edges[i]
        state[CAME_FROM] = here if inside else numbers[route[at - 1]] if at else NONE
        state[ROUTE:] = ahead + [NONE] * (ROUTE_AHEAD - len(ahead))
        if (turn := graph.turns.get((here, state[ROUTE]))) is not None:
            values[fleet.rows[i], _TURN] = _ONE_HOT[turn]
        on_route = graph.lanes["toward"][lane] == (state[ROUTE] if inside else here)
        state[ONCOMING] = NONE if on_route else graph.oncoming(lane, here, state[ROUTE])
