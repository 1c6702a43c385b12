"""A SUMO network as the engine's tables: its lanes, its links, and who gives way to whom."""

import copy
from collections import defaultdict
from functools import cache
from itertools import chain, product
from typing import Any, Self
from xml.etree.ElementTree import Element

import numpy as np
from sumolib.net import Net, NetReader
from sumolib.net.lane import SUMO_VEHICLE_CLASSES

from madsim.arrays import Array
from madsim.settings import Mistake
from madsim.worlds.traffic.catalogue import STRAIGHT, TURNS
from madsim.worlds.traffic.generated import Layout
from madsim.worlds.traffic.poses import centre_line, line_of
from madsim.worlds.traffic.records import NONE, index_links, spans
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin import records as r
from madsim.worlds.traffic.twin.loading.conflicts import meeting, parting, sampled
from madsim.worlds.traffic.twin.support import refused
from madsim.worlds.traffic.values import boolean, looked_up, real, required

CLASS_BITS = {name: 1 << bit for bit, name in enumerate(sorted(SUMO_VEHICLE_CLASSES))}
STATES = {
    "r": r.RED, "u": r.RED, "-": r.RED, "s": r.STOP, "w": r.ALL_STOP, "=": r.EQUAL, "Z": r.ZIPPER,
    "m": r.MINOR, "g": r.MINOR, "o": r.MINOR, "y": r.YELLOW, "Y": r.YELLOW, "M": r.MAJOR,
    "O": r.MAJOR, "G": r.GREEN,
}  # fmt: skip
"""By SUMO's letters for the states of a link."""

_VISIBILITY, _ZIPPER_VISIBILITY = 4.5, 100.0
_UNMODELLED = {
    "edge/lane/neigh": "overtaking on the oncoming lane",
    ".//stopOffset": "stop offsets",
    "type/restriction": "speed limits by class of vehicle",
    "edge/lane[@friction]": "friction",
}


class Network:
    """`lanes`, `links`, `incoming`, `points`, `foes`, `conflicts` and `wide` are as in `Sim`."""

    def __init__(self, root: Element, place: object) -> None:
        """`root` is the <net>, and `place` what refusals call it. Damage raises a Mistake."""
        for path, what in _UNMODELLED.items():
            if root.find(path) is not None:
                raise refused(what, place)
        net = _parsed(root)
        edges = [edge for edge in net.getEdges() if edge.getFunction() in ("", "internal")]
        lanes = [lane for edge in edges for lane in edge.getLanes()]
        if not edges:
            raise Mistake("it has no edges")
        for edge in edges:
            if not (edge.getLanes() and edge.getToNode()):
                raise Mistake(f"the edge {edge.getID()} lacks its lanes or its end")
        self.edge_names = [edge.getID() for edge in edges]
        self.edge_numbers = {name: number for number, name in enumerate(self.edge_names)}
        self.names = [lane.getID() for lane in lanes]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.first_lanes = [self._numbers[edge.getLane(0).getID()] for edge in edges]
        """By edge."""
        self.shapes = [line_of(lane.getShape()) for lane in lanes]
        self.junction_shapes = {node.getID(): line_of(node.getShape()) for node in net.getNodes()}
        self._junction_of = [lane.getEdge().getToNode().getID() for lane in lanes]
        self.programmes = root.findall("tlLogic")

        circles = {name for circle in net.getRoundabouts() for name in circle.getEdges()}
        self.lanes = table_of(r.Lane, (self._lane(lane, circles) for lane in lanes))
        for lane in root.iterfind("edge/lane"):
            for side in {"changeLeft", "changeRight"} & lane.attrib.keys():
                own = self.lanes[looked_up("lane", required(lane.attrib, "id"), self._numbers)]
                own[f"barred_{side[6:].lower()}"] = _banned(frozenset(lane.attrib[side].split()))
        for name, lane, shape in zip(self.names, self.lanes, self.shapes):
            if not _is_proper(lane, shape):
                raise Mistake(f"the lane {name} has no proper length, speed or shape")
        self._draw()
        self.connections = [
            each
            for lane in lanes
            for each in lane.getOutgoing()
            if each.getToLane().getID() in self._numbers
        ]
        """By link, as sumolib has them."""
        self._link(root)
        self._give_way(root, net)
        self._check()
        self.wide = np.array([n for n in self.first_lanes if self._is_wide(n)], np.int64)

    def stretched(self, before: Layout, after: Layout) -> Self:
        """This network, made from `before`, with the places, lengths and speeds of `after`."""
        other, old, new = copy.copy(self), before.axes(), after.axes()
        other.lanes, roads = self.lanes.copy(), {edge["id"]: edge for _, edge in after.edges}
        shifts = {name: new[name] - old[name] for name in new}
        other.junction_shapes = {n: each + shifts[n] for n, each in self.junction_shapes.items()}
        other.shapes = []
        for lane, shape, junction in zip(other.lanes, self.shapes, self._junction_of):
            name = junction if lane["internal"] else self.edge_names[lane["edge"]]
            shift, along = shifts[name], np.linspace(0, 1, len(shape))
            other.shapes.append(shape + np.interp(along, np.linspace(0, 1, len(shift)), shift))
            if not lane["internal"] and "length" in roads[name]:  # rounded as by netconvert
                lane["length"], lane["limit"] = (
                    round(roads[name][k], 6) for k in ("length", "speed")
                )
        other._draw()
        return other

    def _lane(self, lane: Any, circles: set[str]) -> dict[str, Any]:
        edge = lane.getEdge()
        return {
            "length": max(lane.getLength(), r.MARGIN),
            "limit": lane.getSpeed(),
            "width": lane.getWidth(),
            "edge": self.edge_numbers[edge.getID()],
            "toward": self.edge_numbers[edge.getID()],
            "index": lane.getIndex(),
            "count": edge.getLaneNumber(),
            "internal": edge.getFunction() == "internal",
            "banned": _banned(frozenset(lane.getPermissions())),
            "roundabout": edge.getID() in circles,
        }

    def _draw(self) -> None:
        self._lines = list(map(centre_line, self.shapes, self.lanes["length"]))
        self.lanes["points"], self.lanes["points_end"] = spans(self._lines)
        self.points = np.concatenate(self._lines)

    def _link(self, root: Element) -> None:
        written = {_lanes_joined(each): each.attrib for each in root.iterfind("connection")}
        lanes, rows, self.turns = self.lanes, [], dict[tuple[int, int], int]()
        for each in self.connections:
            ends = each.getFromLane().getID(), each.getToLane().getID()
            source, target = (self._numbers[name] for name in ends)
            if (keys := written.get(ends)) is None:
                raise Mistake(f"the connection from {ends[0]} to {ends[1]} has a faulty lane index")
            following = looked_up("lane", each.getViaLaneID() or self.names[target], self._numbers)
            lanes["toward"][following] = lanes["edge"][target]
            turn = TURNS.get(each.getDirection(), STRAIGHT)
            self.turns[lanes["edge"][source], lanes["edge"][target]] = turn
            # A level crossing is open, since the twin has no trains.
            state = r.MAJOR if each.getTLSID() else looked_up("state", each.getState(), STATES)
            usual = _ZIPPER_VISIBILITY if state == r.ZIPPER else _VISIBILITY
            row: dict[str, Any] = {
                "source": source,
                "lane": following,
                "target": target,
                "state": state,
            }
            row["visibility"] = real(keys.get("visibility", usual))
            row["keeps_clear"] = boolean(keys.get("keepClear", "true"))
            row["banned"] = lanes["banned"][following] | lanes["banned"][target]
            rows.append(row)
        self.links = table_of(r.Link, rows)
        self.incoming = index_links(lanes, self.links)

    def _way_across(self, link: int) -> list[int]:
        """The lanes inside its junction that a link leads to: none, one or two."""
        way: list[int] = []
        while self.lanes["internal"][lane := self.links["lane"][link]]:
            link = self.lanes["links"][lane]
            if lane in way or self.lanes["links_end"][lane] != link + 1:
                raise Mistake(f"the lane {self.names[lane]} has no one way across")
            way.append(lane)
        return way

    def _give_way(self, root: Element, net: Any) -> None:
        foes: list[list[int]] = [[] for _ in self.links]
        conflicts: list[list[dict[str, Any]]] = [[] for _ in self.lanes]
        numbers = {id(each): link for link, each in enumerate(self.connections)}
        junctions = {each.attrib["id"]: each for each in root.iterfind("junction")}
        lanes = {lane.getID(): lane for edge in net.getEdges() for lane in edge.getLanes()}
        keeps_clear, self.links["keeps_clear"] = self.links["keeps_clear"].copy(), False
        for number, junction in enumerate(junctions.values()):
            if junction.get("type") == "internal":
                continue
            entering = (looked_up("lane", name, lanes) for name in _lanes_into(junction))
            every = chain.from_iterable(lane.getOutgoing() for lane in entering)
            entries = [numbers.get(id(each), NONE) for each in every if _is_regulated(each)]
            ways = {link: self._way_across(link) for link in entries if link != NONE}
            crosses, yields = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
            for link, request in zip(entries, junction.iterfind("request")):
                for found, key in (crosses, "foes"), (yields, "response"):
                    bits = zip(entries, reversed(request.attrib[key]))
                    found[link] = {other for other, bit in bits if bit == "1"} - {NONE}
                if link != NONE and ways[link] and "1" in request.attrib["foes"]:
                    self.links["keeps_clear"][link] = keeps_clear[link]
            for link, way in ways.items():
                self.lanes["entry"][way], self.lanes["junction"][way] = link, number
                foes[link] = sorted(yields[link])
                if len(way) > 1:
                    self.links["waits_inside"][link] = True
                    inner = _lanes_into(looked_up("junction", self.names[way[1]], junctions))[1:]
                    heeded = [k for k in foes[link] if self.names[self.links["source"][k]] in inner]
                    later = [self.lanes["links"][ways[k][0]] for k in heeded if len(ways[k]) > 1]
                    foes[self.lanes["links"][way[0]]] = heeded + later
            self._find_conflicts(ways, crosses, yields, conflicts)
        self.links["foes"], self.links["foes_end"] = spans(foes)
        self.foes = np.array(list(chain.from_iterable(foes)), np.int64)
        self.lanes["conflicts"], self.lanes["conflicts_end"] = spans(conflicts)
        self.conflicts = table_of(r.Conflict, chain.from_iterable(conflicts))

    def _find_conflicts(
        self, ways: dict[int, list[int]], crosses: dict[int, set[int]], yields: dict[int, set[int]],
        conflicts: list[list[dict[str, Any]]],
    ) -> None:  # fmt: skip
        lines = {lane: sampled(self._lines[lane]) for way in ways.values() for lane in way}
        sources, targets, lengths = self.links["source"], self.links["target"], self.lanes["length"]
        for (link, way), (other, others) in product(ways.items(), repeat=2):
            forks, gives_way = sources[link] == sources[other], other in yields[link]
            if link == other or not (forks or other in crosses[link]):
                continue
            ranks = {"yields": gives_way, "is_yielded_to": link in yields[other]}
            for lane, foe in product(way, others):
                found = None
                if forks:
                    passed = (
                        lengths[each[0]] * (part != each[0])
                        for part, each in ((lane, way), (foe, others))
                    )
                    found = parting(lines[lane], lines[foe], *passed)
                elif foe == others[-1]:
                    merges = targets[link] == targets[other] and lane == way[-1]
                    found = meeting(lines[lane], lines[foe], self.lanes["width"][foe], merges)
                elif gives_way and len(way) == 1:  # the foe's vehicles wait there, out of the way
                    found = {"kind": r.WAITING}
                if found:
                    conflicts[lane].append({"lane": foe} | found | ranks)

    def _check(self) -> None:
        """Kernels check no index, so a network that could lead them astray is refused here."""
        lanes, links = self.lanes, self.links
        inside = lanes["internal"]
        source, following, target = links["source"], links["lane"], links["target"]
        toward, edges = lanes["toward"], lanes["edge"][target]
        astray = inside[target] | (toward[following] != edges)
        astray |= (inside[source] & (toward[source] != edges)) | (
            ~inside[following] & (following != target)
        )
        faults = {
            "has no way into it": inside & (lanes["entry"] == NONE),
            "has a connection that leads astray": np.isin(np.arange(len(lanes)), source[astray]),
        }
        for fault, found in faults.items():
            for lane in np.flatnonzero(found).tolist():
                raise Mistake(f"the lane {self.names[lane]} {fault}")

    def _is_wide(self, first: int) -> bool:
        """Whether vehicles can change lanes on an edge. Inside a junction they need priority."""
        lanes = self.lanes[first : first + self.lanes["count"][first]]
        usable = ~lanes["banned"] & sum(CLASS_BITS.values()) & ~CLASS_BITS["pedestrian"]
        entries = self.links["state"][lanes["entry"][lanes["internal"]]]
        alike = len(set(lanes["toward"])) == 1 and (entries >= r.MAJOR).all()
        return bool(np.count_nonzero(usable) > 1 and alike)


def _parsed(root: Element) -> Net:
    reader = NetReader(withPedestrianConnections=True)
    for element in root.iter():
        try:
            reader.startElement(element.tag, element.attrib)
        except (LookupError, ValueError, AttributeError, TypeError) as error:  # it checks nothing
            name = element.get("id") or element.get("from", "")
            raise Mistake(f"cannot read the {element.tag} {name}: {error!r}") from None
    return reader.getNet()


def _lanes_joined(connection: Element) -> tuple[str, ...]:
    return tuple(f"{connection.get(end)}_{connection.get(f'{end}Lane')}" for end in ("from", "to"))


def _lanes_into(junction: Element) -> list[str]:
    return required(junction.attrib, "incLanes").split()


@cache
def _banned(allowed: frozenset[str]) -> int:
    return sum(bit for name, bit in CLASS_BITS.items() if allowed.isdisjoint((name, "all")))


def _is_proper(lane: Any, shape: Array) -> bool:
    measured = 0 < lane["length"] < 1e7 and 0 <= lane["limit"] < 1e4 and 0 < lane["width"] < 1e3
    return bool(measured and len(shape) > 1 and np.isfinite(shape).all())


def _is_regulated(connection: Any) -> bool:
    """Whether a junction has a request for it. Ways over its pavements have none."""
    start, end = connection.getFrom().getFunction(), connection.getTo().getFunction()
    return end != "walkingarea" and (start != "walkingarea" or end == "crossing")
