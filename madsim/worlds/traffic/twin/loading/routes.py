"""Routes as chains of steps, each with how far its lanes lead; and trips routed by duarouter."""

import subprocess
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from madsim.arrays import Array
from madsim.errors import SimulatorError, unknown
from madsim.settings import Mistake
from madsim.worlds.traffic.building import write_xml
from madsim.worlds.traffic.generated import Element
from madsim.worlds.traffic.programs import program, with_advice
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin.loading.network import Network
from madsim.worlds.traffic.twin.records import MAJOR, Choice, Step
from madsim.worlds.traffic.xmlfiles import elements

_ENDLESS = 1e9
_ROUTING = "-n net.xml -r trips.xml -o routes.xml -X never -W --ignore-errors --no-step-log"


class Trip(NamedTuple):
    """What decides a route."""

    edges: tuple[str, ...]
    """From, by way of, and to."""
    vehicle_class: str
    top_speed: float


def routed(net: Path, trips: Collection[Trip]) -> dict[Trip, list[str]]:
    """The fastest routes through the empty network, for those trips that have one."""
    listed = list(trips)
    asked: list[Element] = []
    for number, trip in enumerate(listed):
        start, *via, end = trip.edges
        asked.append(
            ("vType", {"id": number, "vClass": trip.vehicle_class, "maxSpeed": trip.top_speed})
        )
        ends = {"from": start, "to": end} | ({"via": " ".join(via)} if via else {})
        asked.append(("trip", {"id": number, "type": number, "depart": 0} | ends))
    with tempfile.TemporaryDirectory(prefix="madsim-") as folder:
        Path(folder, "net.xml").write_bytes(net.read_bytes())  # SUMO splits a path at its commas
        write_xml(Path(folder, "trips.xml"), "routes", asked)
        try:
            command = [program("duarouter"), *_ROUTING.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        except OSError as error:
            raise SimulatorError(with_advice(f"cannot run duarouter: {error}")) from None
        except subprocess.CalledProcessError as error:
            raise SimulatorError(f"duarouter failed on {net}: {error.stderr}") from None
        found = (each for each in elements(Path(folder, "routes.xml")) if each.tag == "vehicle")
        return {listed[int(each.attrib["id"])]: each[0].attrib["edges"].split() for each in found}


class Routes:
    """Collects the tables `steps` and `choices`. Routes that end alike share their steps."""

    def __init__(self, network: Network) -> None:
        self._network = network
        fields = ["length", "count", "index", "banned", "links", "links_end", "edge"]
        self._lanes = [dict(zip(fields, lane)) for lane in network.lanes[fields].tolist()]
        self._links = network.links[["target", "banned", "state"]].tolist()
        self._steps: list[dict[str, Any]] = []
        self._choices: list[dict[str, Any]] = []
        self._known: dict[tuple[str, int, int], int] = {}
        self._loops: dict[int, list[int]] = {}

    def tables(self) -> tuple[Array, Array]:
        return table_of(Step, self._steps), table_of(Choice, self._choices)

    def first_lane(self, edge: str) -> dict[str, Any]:
        """Raises a Mistake for an edge that vehicles cannot have on a route."""
        network = self._network
        if edge not in network.edge_numbers or edge.startswith(":"):
            raise Mistake(unknown("edge", edge, network.edge_numbers))
        return self._lanes[network.first_lanes[network.edge_numbers[edge]]]

    def speed_limit(self, edge: str) -> float:
        """The highest limit among an edge's lanes."""
        first = self._network.first_lanes[self._network.edge_numbers[edge]]
        return float(self._network.lanes["limit"][first:][: self._lanes[first]["count"]].max())

    def is_open(self, edge: str, index: int, class_bit: int) -> bool:
        """Whether an edge has a lane of this index that the class may use."""
        first = self._network.first_lanes[self._network.edge_numbers[edge]]
        exists = index < self._lanes[first]["count"]
        return exists and not self._lanes[first + index]["banned"] & class_bit

    def add(self, edges: Sequence[str], class_bit: int) -> int:
        """Returns the route's first step. Raises a Mistake if it cannot be driven."""
        step = NONE
        for edge in reversed(edges):
            if (edge, step, class_bit) not in self._known:
                self._known[edge, step, class_bit] = self._step(edge, step, class_bit)
            step = self._known[edge, step, class_bit]
        return step

    def add_loop(self, edges: Sequence[str], class_bit: int) -> list[int]:
        """Returns the steps of the network's one route that goes round for ever."""
        if (known := self._loops.get(class_bit)) is not None:
            return known
        steps = self._loops[class_bit] = [self.add([*edges, edges[0]], class_bit)]
        while len(steps) < len(edges):
            steps.append(self._steps[steps[-1]]["next"])
        self._steps[steps[-1]]["next"] = steps[0]
        for step in steps:
            own = self._steps[step]
            for choice in self._choices_of(own):
                choice["reach"] += 0 if choice["offset"] else _ENDLESS
        return steps

    def _step(self, name: str, following: int, class_bit: int) -> int:
        count, edge = self.first_lane(name)["count"], self._network.edge_numbers[name]
        first = self._network.first_lanes[edge]
        lanes = self._lanes[first : first + count]
        choices = [self._choice(lane, following, class_bit) for lane in lanes]
        if not any(
            each["link"] != NONE or (following == NONE and each["reach"]) for each in choices
        ):
            onward = (
                self._network.edge_names[self._steps[following]["edge"]] if following >= 0 else ""
            )
            raise Mistake(f"its class has no way along {name}{f' to {onward}' * bool(onward)}")
        merits = [(c["reach"], -abs(c["offset"]), c.pop("has_priority")) for c in choices]
        best = [index for index, merit in enumerate(merits) if merit == max(merits)]
        for index, (lane, choice) in enumerate(zip(lanes, choices)):
            choice["offset"] = min((other - index for other in best), key=abs)
            if merits[index][2] < max(merits)[2]:  # drivers leave such a lane before it gives way
                choice["reach"] = min(choice["reach"], lane["length"])
        step = {"edge": edge, "next": following, "lane": first, "choices": len(self._choices)}
        if following != NONE:
            step["turn"] = self._network.turns[edge, self._steps[following]["edge"]]
        self._steps.append(step)
        self._choices += choices
        return len(self._steps) - 1

    def _choice(self, lane: dict[str, Any], following: int, class_bit: int) -> dict[str, Any]:
        """The fields of a lane's `Choice`. Its `offset` is still that of the lane it leads to."""
        own = {"link": NONE, "reach": 0.0, "offset": 0, "has_priority": False}
        own["ends_network"] = lane["links"] == lane["links_end"]
        if lane["banned"] & class_bit:
            return own
        if following == NONE:
            return own | {"reach": lane["length"]}
        step, ways = self._steps[following], []
        onward = self._choices_of(step)
        for link in range(lane["links"], lane["links_end"]):
            target, banned, _ = self._links[link]
            if self._lanes[target]["edge"] == step["edge"] and not banned & class_bit:
                ways.append((link, onward[self._lanes[target]["index"]]))
        if not ways:
            return own | {"reach": lane["length"]}
        link, way = max(ways, key=lambda each: (each[1]["reach"], -abs(each[1]["offset"])))
        return own | way | {
            "link": link,
            "reach": lane["length"] + way["reach"],
            "has_priority": self._links[link][2] >= MAJOR,
        }  # fmt: skip

    def _choices_of(self, step: dict[str, Any]) -> list[dict[str, Any]]:
        return self._choices[step["choices"] : step["choices"] + self._lanes[step["lane"]]["count"]]
