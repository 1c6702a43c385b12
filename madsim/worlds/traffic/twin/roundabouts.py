"""Drivers take a roundabout's inner lanes until their exit is the next."""

from madsim.arrays import kernel
from madsim.worlds.traffic.records import NONE, step_after
from madsim.worlds.traffic.twin.lanes import link_from
from madsim.worlds.traffic.twin.state import Car, Sim

_SIGHT = 300.0
_QUEUE_A_JUNCTION = 7.5
"""The metres of queue that the inner lane may have more, for each junction that it passes."""
_WEIGHT = 9.0


@kernel()
def _way_round(sim: Sim, car: Car, number: int) -> tuple[int, float, float]:
    """From a lane of its edge, as far as that leads through the next roundabout.

    Returns the edges of the roundabout on that way, their length, and the load of its lanes.
    """
    edges, length, step, seen = 0, 0.0, car.step, -car.position
    load = -sim.occupancy[number].load * car.position / sim.lanes[number].length
    while True:
        lane = sim.lanes[number]
        if edges and not (lane.roundabout or lane.internal):
            return edges, length, load
        if seen > _SIGHT:
            return 0, 0.0, 0.0
        edges, seen, load = (
            edges + lane.roundabout,
            seen + lane.length,
            load + sim.occupancy[number].load,
        )
        length += lane.length if edges else 0.0
        link = link_from(sim, lane, step)
        if link == NONE:
            return edges, length, load
        number, step = sim.links[link].lane, step_after(sim, lane, step)


@kernel(inline=False)
def inner_lanes_worth(sim: Sim, car: Car, inner: int, best: int) -> float:
    """The metres by which a driver puts off changing for its exit. With none, it keeps outside."""
    edges, length, outer_load = _way_round(sim, car, best)
    if edges < 2:
        return 0.0
    inner_edges, _, inner_load = _way_round(sim, car, inner)
    heaviest, allowed = max(inner_load, outer_load), _QUEUE_A_JUNCTION * edges
    if inner_edges < edges or heaviest <= 0:
        return 0.0
    return _WEIGHT * length * max(0.0, outer_load - inner_load + allowed) / (heaviest + allowed)
