"""The fixed programmes of a network's traffic lights, as the engine's tables."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from madsim.errors import ScenarioError
from madsim.settings import Mistake
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin.loading.network import STATES, Network
from madsim.worlds.traffic.twin.records import Approach, Phase
from madsim.worlds.traffic.twin.state import Light
from madsim.worlds.traffic.twin.support import blaming, refused
from madsim.worlds.traffic.values import integer, looked_up, milliseconds, required


class Programmes:
    """`lights`, `phases`, `letters` and `approaches` are as in `Sim`, with the `lights` as at the
    time `begin`. `links` are the network's, each with its light."""

    def __init__(
        self, network: Network, further: Iterable[Element], begin: int, place: str
    ) -> None:
        """As in SUMO, each light runs the last programme that is given for it."""
        self._network, self._place, self.links = network, place, network.links.copy()
        logics: dict[str, Element] = {}
        offsets: dict[str, str] = {}
        for logic in *network.programmes, *further:
            if (name := logic.get("id")) is None:
                raise ScenarioError(f"{place}: a tlLogic has no id")
            if logic.get("programID") == "off":
                raise refused(f"a light that is off, as {name} is", place)
            offsets[name] = logic.get("offset", "0")
            if logic.find("phase") is not None:  # without phases it only sets the offset
                logics[name] = logic
        controlled = defaultdict(list)
        for link, connection in enumerate(network.connections):
            if (light := connection.getTLSID()) in logics and connection.getTLLinkIndex() >= 0:
                controlled[light].append(link)
            elif light and light not in logics and not _is_for_trains(connection.getJunction()):
                raise ScenarioError(f"{place}: the light {light} has no programme")
        self.names = sorted(controlled)
        self._phases: list[dict[str, Any]] = []
        self._letters: list[int] = []
        self._approaches: list[dict[str, Any]] = []
        lights = []
        for number, name in enumerate(self.names):
            self.links["light"][controlled[name]] = number
            with blaming(place, "tlLogic", name):
                lights.append(self._light(logics[name], controlled[name], offsets[name], begin))
        self.lights, self.phases = table_of(Light, lights), table_of(Phase, self._phases)
        self.letters = np.array(self._letters, np.int64)
        self.approaches = table_of(Approach, self._approaches)

    def _light(self, logic: Element, links: list[int], offset: str, begin: int) -> dict[str, Any]:
        name, phases, first = logic.attrib["id"], logic.findall("phase"), len(self._phases)
        if (kind := logic.get("type", "static")) != "static":
            raise refused(f"{kind} lights, such as {name}", self._place)
        indices = [self._network.connections[link].getTLLinkIndex() for link in links]
        signals = sorted(zip(indices, self.links["source"][links].tolist()))
        ends = {lane: self._network.shapes[lane][-2:] for _, lane in signals}
        middle = np.mean([ends[lane][1] for _, lane in signals])
        light = {"first_phase": first, "x": middle.real, "y": middle.imag}
        light |= {"approaches": len(self._approaches), "approach_count": len(ends)}
        for index, phase in enumerate(phases):
            state = required(phase.attrib, "state")
            duration = milliseconds(required(phase.attrib, "duration"))
            named = phase.get("next", "").split()
            following = integer(named[0]) if named else (index + 1) % len(phases)
            if len(state) <= signals[-1][0] or duration <= 0 or not 0 <= following < len(phases):
                raise Mistake(f"phase {index} is faulty")
            served = [lane for signal, lane in signals if state[signal] in "Gg"]
            own = {"duration": duration, "next": first + following, "letters": len(self._letters)}
            own["green"] = bool(served) and "y" not in state.lower()
            if served:
                own["heading"] = np.angle(np.diff(ends[served[0]])).item()
            self._phases.append(own)
            self._letters += (looked_up("state", letter, STATES) for letter in state)
            self._approaches += ({"lane": lane, "green": lane in served} for lane in ends)
        self.links["signal"][links] = indices  # only now known to be in range
        times = list(accumulate(phase["duration"] for phase in self._phases[first:]))
        elapsed = 0 if offset == "begin" else (begin - milliseconds(offset)) % times[-1]
        index = next(index for index, time in enumerate(times) if time > elapsed)
        letters = self._phases[first + index]["letters"]
        return light | {
            "phase": first + index,
            "letters": letters,
            "ends": begin + times[index] - elapsed,
        }


def _is_for_trains(junction: Any) -> bool:
    """Its signals have no programme. sumolib gives no type to one that the file does not define."""
    return "rail" in (junction.getType() or "")
