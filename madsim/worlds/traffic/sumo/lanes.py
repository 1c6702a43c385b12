"""The network's lanes and how they join, as arrays for kernels."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from madsim.arrays import Ints
from madsim.worlds.traffic.catalogue import STRAIGHT, TURNS
from madsim.worlds.traffic.sumo.fleet import NOWHERE

# The columns of `LaneGraph.table`. A lane's successors are `links[NEXT:NEXT_END]`, and so on.
# TOWARD is the first edge that is not inside a junction, from this lane on.
EDGE, INDEX, COUNT, INTERNAL, TOWARD, BANNED, NEXT, NEXT_END, PREVIOUS, PREVIOUS_END = range(10)
# The columns of `LaneGraph.measures`. OFFSET lays all lanes end to end, for sorting vehicles.
LENGTH, LIMIT, OFFSET = range(3)

_TO_LANE, _VIA_LANE, _DIRECTION = 0, 4, 6


class LaneGraph:
    """The lanes of an edge have consecutive numbers, from the kerb outward.

    `with_oncoming`, each edge has one more, beyond its COUNT: the oncoming lane, as those who
    overtake on it have it. So all vehicles on a lane of the graph go the same way.
    """

    def __init__(self, lane: Any, with_oncoming: bool) -> None:
        self._lane = lane
        counts = Counter(map(lane.getEdgeID, lane.getIDList()))
        lanes = [(e, i, n) for e, n in counts.items() for i in range(n + with_oncoming)]
        self.names = [f"{edge}_{min(index, count - 1)}" for edge, index, count in lanes]
        """SUMO's name of each lane. An oncoming lane starts out with its neighbour's."""
        self.number = {f"{e}_{i}": k for k, (e, i, n) in enumerate(lanes) if i < n} | {"": NOWHERE}
        self.edge_number = {edge: i for i, edge in enumerate(counts)}
        self._outermost = {self.edge_number[edge]: k for k, (edge, _, _) in enumerate(lanes)}
        self._class_bits: dict[str, int] = {}
        self.turns: dict[tuple[int, int], int] = {}
        """From one edge to the next: 0 left, 1 straight on, 2 right."""

        self.table = np.zeros((len(lanes), PREVIOUS_END + 1), np.int64)
        self.table[:, :TOWARD] = [
            (self.edge_number[edge], index, count, edge.startswith(":"))
            for edge, index, count in lanes
        ]
        real = np.flatnonzero(self.table[:, INDEX] < self.table[:, COUNT])
        self.read_bans(real)
        lengths = np.array([lane.getLength(name) for name in self.names])
        limits = [lane.getMaxSpeed(name) for name in self.names]
        self.measures = np.column_stack([lengths, limits, np.cumsum(lengths + 1) - lengths])
        self._link({number: lane.getLinks(self.names[number]) for number in real.tolist()})

    def class_bit(self, vehicle_class: str) -> int:
        return self._class_bits.setdefault(vehicle_class, 1 << len(self._class_bits))

    def read_bans(self, lanes: Ints) -> None:
        """Read which classes of vehicle may not use these lanes."""
        banned = (self._lane.getDisallowed(self.names[lane]) for lane in lanes.tolist())
        self.table[lanes, BANNED] = [sum(map(self.class_bit, classes)) for classes in banned]

    def oncoming(self, lane: int, edge: int, next_edge: int) -> int:
        """The graph's lane for a vehicle that SUMO has on `lane`, against the traffic of `edge`."""
        table, own = self.table, self._outermost[edge]
        if table[lane, INTERNAL]:
            crossing = self.links[table[own, NEXT] : table[own, NEXT_END]]
            own = next((each for each in crossing if table[each, TOWARD] == next_edge), NOWHERE)
        if own != NOWHERE:
            self.names[own] = self.names[lane]
        return own

    def _link(self, all_links: dict[int, Any]) -> None:
        table, number = self.table, self.number
        table[:, TOWARD] = table[:, EDGE]
        edges, oncoming = table[:, EDGE].tolist(), set(range(len(table))) - all_links.keys()
        successors: list[list[int]] = [[] for _ in self.names]
        predecessors: list[list[int]] = [[] for _ in self.names]
        exits = defaultdict(set)
        for start, links in all_links.items():
            for link in links:
                end, following = number[link[_TO_LANE]], number[link[_VIA_LANE] or link[_TO_LANE]]
                self.turns[edges[start], edges[end]] = TURNS.get(link[_DIRECTION], STRAIGHT)
                exits[edges[start]].add(edges[end])
                for side in range(1 + (start + 1 in oncoming and following + 1 in oncoming)):
                    table[following + side, TOWARD] = edges[end]
                    successors[start + side].append(following + side)
                    predecessors[following + side].append(start + side)
        forks = any(len(ends) > 1 for ends in exits.values())
        drops = any(edge in exits and not own for edge, own in zip(edges, successors))
        self.routes_matter = bool(forks or drops or oncoming)
        """Whether a vehicle's route can have a say in which lane comes next."""

        lists = [*successors, *predecessors]
        ends = np.cumsum([len(each) for each in lists]).reshape(2, -1)
        starts = ends - np.array([len(each) for each in lists]).reshape(2, -1)
        table[:, [NEXT, PREVIOUS]], table[:, [NEXT_END, PREVIOUS_END]] = starts.T, ends.T
        self.links = np.array([lane for each in lists for lane in each], np.int64)
