"""The network's lanes and how they join, as tables for kernels."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from madsim.arrays import Array, Ints
from madsim.worlds.traffic import records
from madsim.worlds.traffic.catalogue import STRAIGHT, TURNS
from madsim.worlds.traffic.poses import centre_line, line_of
from madsim.worlds.traffic.records import NONE, Link, Point, index_links, spans
from madsim.worlds.traffic.tables import blank, table_of

_TO_LANE, _VIA_LANE, _DIRECTION = 0, 4, 6


class Lane(records.Lane):
    offset: float
    """The position of its start, with all lanes laid end to end for sorting vehicles."""


class LaneGraph:
    """`lanes`, `links`, `incoming` and `points` are as in `Roadway`.

    Only a `plain` network has `points`. In any other, each edge has one more lane, beyond its
    `count`, for the vehicles that overtake on the oncoming lane. So all vehicles on a lane of the
    graph go the same way.
    """

    def __init__(self, lane: Any, plain: bool) -> None:
        self._lane = lane
        counts = Counter(map(lane.getEdgeID, lane.getIDList()))
        listed = [(e, i, n) for e, n in counts.items() for i in range(n if plain else n + 1)]
        self.names = [f"{edge}_{min(index, count - 1)}" for edge, index, count in listed]
        """SUMO's name of each lane. An oncoming lane starts out with its neighbour's."""
        self.number = {f"{e}_{i}": k for k, (e, i, n) in enumerate(listed) if i < n} | {"": NONE}
        self.edge_number = {edge: i for i, edge in enumerate(counts)}
        self._outermost = {self.edge_number[edge]: k for k, (edge, _, _) in enumerate(listed)}
        self._class_bits: dict[str, int] = {}
        self.turns: dict[tuple[int, int], int] = {}
        """From one edge to the next: 0 left, 1 straight on, 2 right."""

        self.lanes = lanes = np.zeros(len(listed), blank(Lane).dtype)
        edges, lanes["index"], lanes["count"] = zip(*listed)
        lanes["edge"] = lanes["toward"] = [self.edge_number[edge] for edge in edges]
        lanes["internal"] = [edge.startswith(":") for edge in edges]
        lanes["length"] = [lane.getLength(name) for name in self.names]
        lanes["limit"] = [lane.getMaxSpeed(name) for name in self.names]
        lanes["offset"] = np.cumsum(lanes["length"] + 1) - lanes["length"]
        real = np.flatnonzero(lanes["index"] < lanes["count"])
        self.read_bans(real)
        self._link({number: lane.getLinks(self.names[number]) for number in real.tolist()})
        self.points = self._read_points() if plain else table_of(Point, ())

    def class_bit(self, vehicle_class: str) -> int:
        return self._class_bits.setdefault(vehicle_class, 1 << len(self._class_bits))

    def read_bans(self, lanes: Ints) -> None:
        """Read which classes of vehicle may not use these lanes."""
        banned = (self._lane.getDisallowed(self.names[lane]) for lane in lanes.tolist())
        self.lanes["banned"][lanes] = [sum(map(self.class_bit, classes)) for classes in banned]

    def oncoming(self, lane: int, edge: int, next_edge: int) -> int:
        """The graph's lane for a vehicle that SUMO has on `lane`, against the traffic of `edge`."""
        lanes, own = self.lanes, self._outermost[edge]
        if lanes["internal"][lane]:
            crossing = self.links["lane"][lanes["links"][own] : lanes["links_end"][own]]
            own = next((each for each in crossing if lanes["toward"][each] == next_edge), NONE)
        if own != NONE:
            self.names[own] = self.names[lane]
        return own

    def _link(self, all_links: dict[int, Any]) -> None:
        lanes, number, toward = self.lanes, self.number, self.lanes["toward"]
        edges, oncoming = lanes["edge"].tolist(), set(range(len(lanes))) - all_links.keys()
        pairs, exits = [], defaultdict(set)
        for start, links in all_links.items():
            for link in links:
                end, following = number[link[_TO_LANE]], number[link[_VIA_LANE] or link[_TO_LANE]]
                self.turns[edges[start], edges[end]] = TURNS.get(link[_DIRECTION], STRAIGHT)
                exits[edges[start]].add(edges[end])
                for side in range(1 + (start + 1 in oncoming and following + 1 in oncoming)):
                    toward[following + side] = edges[end]
                    pairs.append((start + side, following + side))
        self.links = np.array(sorted(pairs, key=lambda pair: pair[0]), blank(Link).dtype)
        self.incoming = index_links(lanes, self.links)

        forks = any(len(ends) > 1 for ends in exits.values())
        drops = exits.keys() & lanes["edge"][lanes["links"] == lanes["links_end"]].tolist()
        self.routes_matter = bool(forks or drops or oncoming)
        """Whether a vehicle's route can have a say in which lane comes next."""

    def _read_points(self) -> Array:
        shapes = (line_of(self._lane.getShape(name)) for name in self.names)
        lines = list(map(centre_line, shapes, self.lanes["length"]))
        self.lanes["points"], self.lanes["points_end"] = spans(lines)
        return np.concatenate(lines)
