"""Writes a generated network and its traffic as SUMO's files."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from madsim.errors import SimulatorError
from madsim.worlds.interface import Setup
from madsim.worlds.traffic.generated import (
    MIXED_TYPE,
    VEHICLE_TYPE,
    Element,
    Generated,
    OpenNetwork,
)
from madsim.worlds.traffic.groups import Vehicles
from madsim.worlds.traffic.loops import LONGEST_ROUTE, Loop
from madsim.worlds.traffic.options import as_text
from madsim.worlds.traffic.programs import program, with_advice
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.starts import placed

_CONVERSION = (
    "-n n.xml -e e.xml -x x.xml -o net.xml -X never"
    " --no-turnarounds --precision=6 --offset.disable-normalization"
)


GENERATED_OPTIONS = {
    "route-steps": 0,
    "collision.action": "warn",
    "collision.mingap-factor": 0,
    "time-to-teleport": -1,
    "xml-validation": "never",
    "no-warnings": True,
    "duration-log.disable": True,
}
"""SUMO's options on every generated network."""


def generated_options(setup: Setup, seed: int, folder: Path) -> dict[str, Any]:
    """Writes SUMO's files into `folder`."""
    spec: TrafficSettings = setup.spec
    network, step = spec.network, spec.tick_seconds()
    assert isinstance(network, Generated)
    net, routes = folder / "net.xml", folder / "routes.xml"
    net.write_bytes(converted(network))
    metres = min((setup.ticks or 0) * step * spec.top_speed, LONGEST_ROUTE)
    write_xml(routes, "routes", generated_traffic(spec, setup.groups, seed, metres))
    own = {"net-file": net, "route-files": routes, "step-length": step}
    own["collision.check-junctions"] = network.junctions
    return (
        GENERATED_OPTIONS | own | ({"lateral-resolution": spec.sublanes} if spec.sublanes else {})
    )


def generated_traffic(
    spec: TrafficSettings, groups: Mapping[str, Vehicles], seed: int, metres: float
) -> Iterator[Element]:
    """The elements of a route file. On a closed road, the route lasts for `metres`."""
    network = spec.network
    assert isinstance(network, Loop | OpenNetwork)
    yield from _types(spec, network)
    if isinstance(network, Loop):
        counts = {name: group.count or 0 for name, group in spec.vehicles_among(groups).items()}
        yield from network.traffic(counts, seed, metres)
    else:
        yield from (element for each in placed(network, groups) for element in each.elements())
        yield from network.traffic(MIXED_TYPE if spec.types else VEHICLE_TYPE)


def _types(spec: TrafficSettings, network: Generated) -> Iterator[Element]:
    roaming = {"latAlignment": "arbitrary", "minGapLat": 0.3} if spec.sublanes else {}
    for name, each in spec.all_types.items():
        attributes = each.attributes(max(spec.max_speed, network.speed_limit))
        yield "vType", {"id": name} | attributes | roaming
    if shares := [each.share for each in spec.types.values()]:
        chances = " ".join(map(str, [max(0, 1 - sum(shares)), *shares]))
        mix = {"id": MIXED_TYPE, "vTypes": " ".join(spec.all_types), "probabilities": chances}
        yield "vTypeDistribution", mix


@lru_cache(maxsize=16)
def converted(network: Generated) -> bytes:
    layout = network.layout()
    with tempfile.TemporaryDirectory(prefix="madsim-") as folder:
        write_xml(Path(folder, "n.xml"), "nodes", layout.nodes)
        write_xml(Path(folder, "e.xml"), "edges", layout.edges)
        write_xml(Path(folder, "x.xml"), "connections", layout.connections)
        command = [program("netconvert"), *_CONVERSION.split()]
        command += [f"--no-internal-links={as_text(not network.junctions)}"]
        try:
            subprocess.run(
                command, cwd=folder, check=True, capture_output=True, text=True, timeout=60
            )
        except OSError as error:
            raise SimulatorError(with_advice(f"cannot run netconvert: {error}")) from None
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            raise SimulatorError(
                f"netconvert failed on the {network.kind}: {error.stderr!s}"
            ) from None
        return Path(folder, "net.xml").read_bytes()


def xml_of(root: str, elements: Iterable[Element]) -> ElementTree.Element:
    tree = ElementTree.Element(root)
    for tag, attributes in elements:
        ElementTree.SubElement(tree, tag, _texts(attributes))
    return tree


def write_xml(file: Path, root: str, elements: Iterable[Element]) -> None:
    ElementTree.ElementTree(xml_of(root, elements)).write(file, encoding="utf-8")


def _texts(attributes: Mapping[str, Any]) -> dict[str, str]:
    return {name: as_text(value) for name, value in attributes.items()}
