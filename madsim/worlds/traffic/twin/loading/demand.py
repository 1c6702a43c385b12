"""The types, routes and vehicles in SUMO's route and additional files, as the engine's tables."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from madsim.errors import ScenarioError
from madsim.randomness import stream
from madsim.settings import Mistake
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin.loading.departing import ATTRIBUTES, departing
from madsim.worlds.traffic.twin.loading.network import Network
from madsim.worlds.traffic.twin.loading.routes import Routes, Trip, routed
from madsim.worlds.traffic.twin.loading.vehicle_types import vehicle_type
from madsim.worlds.traffic.twin.records import GIVEN, Flow, Type, Variant
from madsim.worlds.traffic.twin.support import blaming, check_element, refused
from madsim.worlds.traffic.values import boolean, integer, looked_up, real, required
from madsim.worlds.traffic.xmlfiles import root_of

_BUILT_IN = {
    "DEFAULT_VEHTYPE": "passenger",
    "DEFAULT_BIKETYPE": "bicycle",
    "DEFAULT_TAXITYPE": "taxi",
}
_ROUTE_ATTRIBUTES = {
    "id",
    "edges",
    "color",
    "probability",
    "refId",
    "cost",
    "exitTimes",
    "repeat",
    "routeLength",
}
_INERT = {
    "poly", "poi", "location", "taz", "param", "timedEvent", "edgeData", "laneData", "routeProbe",
    "inductionLoop", "instantInductionLoop", "laneAreaDetector", "entryExitDetector", "e1Detector",
    "e2Detector", "e3Detector", "vTypeProbe", "busStop", "trainStop", "containerStop",
    "parkingArea", "chargingStation",
}  # fmt: skip
"""Elements that only show or measure, or that matter only to a vehicle that stops."""
_FEATURES = {"person": "persons", "personFlow": "persons", "rerouter": "rerouting"}
"""What a refusal calls these elements."""
_LONGEST_ROUTE = 1_000_000

Weighted = list[tuple[Any, float]]


class Source(NamedTuple):
    place: str | Path
    root: Element
    in_order: bool = False
    """Whether a vehicle that departs before the one above it is dropped, as in a route file."""


class Departure(NamedTuple):
    name: str
    place: str | Path
    flow: dict[str, Any]
    types: Weighted
    routes: Weighted | tuple[str, ...]
    """Lists of edges, or the edges that a trip names."""
    first_edge: int


class Demand:
    """Reads the vehicles of route and additional files into tables, for `Model`.

    `types`, `variants`, `flows`, `steps` and `choices` are as in `Sim`, but name no groups yet.
    """

    def __init__(
        self, network: Network, sources: Iterable[Source], options: Mapping[str, str], begin: int,
        dt: float, net: Path | None, looped: bool = False,
    ) -> None:  # fmt: skip
        """`options` are SUMO's. A generated network has no `net`, and may be `looped`."""
        self._options, self._begin, self._dt, self._generated = options, begin, dt, net is None
        self._definitions = {
            name: Source("SUMO", Element("vType", id=name, vClass=kind))
            for name, kind in _BUILT_IN.items()
        }
        self.mixes: dict[str, Weighted] = {name: [(name, 1)] for name in _BUILT_IN}
        """The types that each type or distribution stands for."""
        self._routes: dict[str, Weighted] = {}
        self._departures: list[Departure] = []
        self.programmes: list[Element] = []
        self.warnings: list[str] = []
        for source in sources:
            self._latest = -math.inf
            self._read(source, {}, (source.place,))

        departures = sorted(self._departures, key=lambda each: each.flow["begin"])
        for name, count in Counter(each.name for each in departures).items():
            if count > 1:
                raise ScenarioError(f"{count} vehicles or flows have the id {name}")
        self.type_names = list(dict.fromkeys(n for each in departures for n, _ in each.types))
        self._types = {name: self._type(name) for name in self.type_names}
        self.types = table_of(Type, self._types.values())
        trips = {trip for each in departures for trip in self._trips(each)}
        self._trip_routes = routed(net, trips) if trips and net else {}
        self._route_table, self._variants = Routes(network), list[dict[str, Any]]()
        self._network, self._looped = network, looped
        flows = [(each.name, flow) for each in departures if (flow := self._flow(each))]
        self.names = [name for name, _ in flows]
        self.flows = table_of(Flow, (flow for _, flow in flows))
        self.variants = table_of(Variant, self._variants)
        self.steps, self.choices = self._route_table.tables()

    def _read(self, source: Source, shared: dict[str, str], within: tuple[object, ...]) -> None:
        """`shared` are the attributes of an enclosing interval."""
        for element in source.root:
            with blaming(source.place, element.tag, element.get("id", "")):
                if element.tag in ("vehicle", "trip", "flow"):
                    self._add_departure(element, shared, source)
                elif element.tag in ("vType", "vTypeDistribution"):
                    self._add_types(element, source.place)
                elif element.tag in ("route", "routeDistribution"):
                    name = required(element.attrib, "id")
                    self._routes[name] = self._routes_of(element, source.place)
                elif element.tag == "tlLogic":
                    self.programmes.append(element)
                elif element.tag == "interval" and source.root.tag != "interval":
                    self._read(source._replace(root=element), element.attrib, within)
                elif element.tag == "include":
                    file = (Path(source.place).parent / required(element.attrib, "href")).resolve()
                    if file in within:
                        raise ScenarioError(f"{file} includes itself")
                    self._read(Source(file, root_of(file)), shared, (*within, file))
                elif element.tag not in _INERT:
                    raise refused(_FEATURES.get(element.tag, f"<{element.tag}>"), source.place)

    def _add_types(self, element: Element, place: str | Path) -> None:
        name = required(element.attrib, "id")
        if element.tag == "vType":
            self._definitions[name], self.mixes[name] = Source(place, element), [(name, 1)]
            return
        for member in element.iterfind("vType"):
            self._add_types(member, place)
        names = [
            *element.get("vTypes", "").split(),
            *(each.attrib["id"] for each in element.iterfind("vType")),
        ]
        given = iter(element.get("probabilities", "").split())
        own = (looked_up("type", each, self._definitions).root for each in names)
        self.mixes[name] = [
            (each.attrib["id"], real(next(given, each.get("probability", 1)))) for each in own
        ]

    def _routes_of(self, element: Element, place: str | Path) -> Weighted:
        if element.tag == "route":
            check_element(element, _ROUTE_ATTRIBUTES, (), place)
            if "refId" in element.attrib:
                edges = looked_up("route", element.attrib["refId"], self._routes)[0][0]
            else:
                edges = required(element.attrib, "edges").split()
                laps = integer(element.get("repeat", "0")) + 1
                if not 0 < len(edges) * laps <= _LONGEST_ROUTE:
                    raise Mistake(f"a route has from 1 to {_LONGEST_ROUTE:,} edges")
                edges *= 1 if self._generated else laps
            return [(edges, real(element.get("probability", 1)))]
        given = iter(element.get("probabilities", "").split())
        listed = (
            looked_up("route", name, self._routes)[0] for name in element.get("routes", "").split()
        )
        inner = [way for each in element.iterfind("route") for way in self._routes_of(each, place)]
        if not (ways := [(edges, real(next(given, 1))) for edges, _ in listed] + inner):
            raise Mistake("a distribution of routes is empty")
        return ways

    def _add_departure(self, element: Element, shared: dict[str, str], source: Source) -> None:
        place, keys = source.place, shared | element.attrib
        name = required(keys, "id")
        allowed = ATTRIBUTES | {"insertionChecks"} if self._generated else ATTRIBUTES
        check_element(element, allowed, ("route", "routeDistribution"), place)
        flow = departing(keys, element.tag == "flow", self._options, self._begin, str(place))
        if source.in_order and flow["begin"] < self._latest:
            self.warnings.append(f"{place} is not sorted by departure, so {name} is left out")
            return
        self._latest = flow["begin"]
        routes: Weighted | tuple[str, ...]
        if inner := [each for each in element if each.tag != "param"]:
            routes = self._routes_of(inner[0], place)
        elif "route" in keys:
            routes = looked_up("route", keys["route"], self._routes)
        else:
            start = required(keys, "from")
            routes = start, *keys.get("via", "").split(), keys.get("to", start)
        flow |= {"stream": stream(name), "placed": "insertionChecks" in keys}
        types = looked_up("type", keys.get("type", "DEFAULT_VEHTYPE"), self.mixes)
        first_edge = integer(keys.get("departEdge", "0"))
        self._departures.append(Departure(name, place, flow, types, routes, first_edge))

    def _type(self, name: str) -> dict[str, Any]:
        place, element, _ = self._definitions[name]
        with blaming(place, "vType", name):
            return vehicle_type(element, self._options, self._dt, place)

    def _trip(self, edges: tuple[str, ...], kind: str) -> Trip:
        vehicle_class = self._definitions[kind].root.get("vClass", "passenger")
        return Trip(edges, vehicle_class, self._types[kind]["top_speed"])

    def _trips(self, departure: Departure) -> list[Trip]:
        if not isinstance(departure.routes, tuple):
            return []
        return [self._trip(departure.routes, kind) for kind, _ in departure.types]

    def _flow(self, departure: Departure) -> dict[str, Any] | None:
        """None for a trip without a route, where SUMO is told to ignore that."""
        routes, rows, weights = departure.routes, [], []
        with blaming(departure.place, "vehicle", departure.name):
            ways = [(routes, 1.0)] if isinstance(routes, tuple) else routes
            for (kind, share), (edges, chance) in product(departure.types, ways):
                if isinstance(edges, tuple) and not (edges := self._route_for(edges, kind)):
                    self.warnings.append(f"{departure.name} has no route, and is left out")
                    return None
                rows.append(self._variant(departure, kind, edges))
                weights.append(share * chance)
            if not (0 < sum(weights) < math.inf and min(weights) >= 0):
                raise Mistake("its types or routes have no probability")
        for row, upto in zip(rows, accumulate(weights)):
            row["upto"] = upto / sum(weights)
        rows[-1]["upto"] = math.inf
        self._variants += rows
        return departure.flow | {"variants": len(self._variants) - len(rows)}

    def _route_for(self, edges: tuple[str, ...], kind: str) -> list[str] | None:
        for edge in edges:
            self._route_table.first_lane(edge)
        route = self._trip_routes.get(self._trip(edges, kind))
        if not route and not boolean(self._options.get("ignore-route-errors", "false")):
            raise Mistake(f"no route leads from {edges[0]} to {edges[-1]}")
        return route

    def _variant(self, departure: Departure, kind: str, edges: list[str]) -> dict[str, Any]:
        flow, bit, first = departure.flow, self._types[kind]["class_bit"], departure.first_edge
        if not 0 <= first < len(edges):
            raise Mistake(f"its route has no edge number {first}")
        step = (
            self._route_table.add_loop(edges, bit)[first]
            if self._looped
            else self._route_table.add(edges[first:], bit)
        )
        if flow.get("lane_rule", GIVEN) == GIVEN and not self._route_table.is_open(
            edges[first], flow["lane"], bit
        ):
            raise Mistake(f"it cannot depart on lane {flow['lane']} of {edges[first]}")
        most, varies = self._types[kind]["top_speed"], self._types[kind]["factor_deviation"]
        if not (varies or self._generated) and math.isnan(flow["factor"]):
            most = min(
                most, self._route_table.speed_limit(edges[first]) * self._types[kind]["factor"]
            )
        if flow.get("speed", 0) > most + 0.01:
            raise Mistake(f"its departSpeed is over the {most:g} m/s that a {kind} drives there")
        last_length = self._route_table.first_lane(edges[-1])["length"]
        return {"type": self.type_names.index(kind), "step": step, "last_length": last_length}
