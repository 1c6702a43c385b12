"""The network's lanes and how they join, as arrays for kernels."""

from collections import defaultdict
from typing import Any

import numpy as np

from madsim.worlds.traffic.fleet import NOWHERE

# The columns of `LaneGraph.table`. A lane's successors are `links[NEXT:NEXT_END]`, and so on.
# TOWARD is the first edge that is not inside a junction, from this lane on.
EDGE, INDEX, COUNT, INTERNAL, TOWARD, BANNED, NEXT, NEXT_END, PREVIOUS, PREVIOUS_END = range(10)
# The columns of `LaneGraph.measures`. OFFSET lays all lanes end to end, for sorting vehicles.
LENGTH, LIMIT, OFFSET = range(3)

_TO_LANE, _VIA_LANE = 0, 4


class LaneGraph:
    """The lanes of an edge have consecutive numbers, from the kerb outward."""

    def __init__(self, lane: Any) -> None:
        by_edge = defaultdict(list)
        for name in lane.getIDList():
            by_edge[lane.getEdgeID(name)].append(name)
        self.names = [f"{edge}_{i}" for edge, lanes in by_edge.items() for i in range(len(lanes))]
        self.number = {name: i for i, name in enumerate(self.names)} | {"": NOWHERE}
        self.edge_number = {edge: i for i, edge in enumerate(by_edge)}
        self.class_bits: dict[str, int] = {}

        self.table = np.zeros((len(self.names), PREVIOUS_END + 1), np.int64)
        self.table[:, :TOWARD] = [
            (self.edge_number[edge], index, len(lanes), edge.startswith(":"))
            for edge, lanes in by_edge.items()
            for index in range(len(lanes))
        ]
        self.table[:, BANNED] = [self._bits(lane.getDisallowed(name)) for name in self.names]
        lengths = np.array([lane.getLength(name) for name in self.names])
        limits = [lane.getMaxSpeed(name) for name in self.names]
        self.measures = np.column_stack([lengths, limits, np.cumsum(lengths + 1) - lengths])
        self._link([lane.getLinks(name) for name in self.names])

    def _bits(self, classes: tuple[str, ...]) -> int:
        return sum(self.class_bits.setdefault(name, 1 << len(self.class_bits)) for name in classes)

    def _link(self, all_links: list[Any]) -> None:
        table, number = self.table, self.number
        table[:, TOWARD] = table[:, EDGE]
        successors: list[list[int]] = [[] for _ in self.names]
        predecessors: list[list[int]] = [[] for _ in self.names]
        exits = defaultdict(set)
        for start, links in enumerate(all_links):
            for link in links:
                end, following = number[link[_TO_LANE]], number[link[_VIA_LANE] or link[_TO_LANE]]
                table[following, TOWARD] = table[end, EDGE]
                successors[start].append(following)
                predecessors[following].append(start)
                exits[table[start, EDGE]].add(table[end, EDGE])
        forks = any(len(ends) > 1 for ends in exits.values())
        drops = any(edge in exits and not own for edge, own in zip(table[:, EDGE], successors))
        self.plain = not (forks or drops or self.class_bits)
        """Every vehicle can use every lane, and no route has a say in which lane comes next."""

        lists = [*successors, *predecessors]
        ends = np.cumsum([len(each) for each in lists]).reshape(2, -1)
        starts = ends - np.array([len(each) for each in lists]).reshape(2, -1)
        table[:, [NEXT, PREVIOUS]], table[:, [NEXT_END, PREVIOUS_END]] = starts.T, ends.T
        self.links = np.array([lane for each in lists for lane in each], np.int64)
