"""Writes a generated network and its traffic as SUMO's files."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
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
from madsim.worlds.traffic.loops import LONGEST_ROUTE, Loop
from madsim.worlds.traffic.options import as_text
from madsim.worlds.traffic.programs import program, with_advice
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.starts import placed

_CONVERSION = (
    "-n n.xml -e e.xml -x x.xml -o net.xml -X never"
    " --no-turnarounds --precision=6 --offset.disable-normalization"
)


def generated_options(setup: Setup, seed: int, folder: Path) -> dict[str, Any]:
    spec: TrafficSettings = setup.spec
    network, step = spec.network, spec.tick_seconds()
    if isinstance(network, Loop):
        counts = {
            name: group.count or 0 for name, group in spec.vehicles_among(setup.groups).items()
        }
        metres = min((setup.ticks or 0) * step * spec.top_speed, LONGEST_ROUTE)
        traffic = network.traffic(counts, seed, metres)
    else:
        assert isinstance(network, OpenNetwork)
        ready = (element for each in placed(network, setup.groups) for element in each.elements())
        traffic = chain(ready, network.traffic(MIXED_TYPE if spec.types else VEHICLE_TYPE))
    net, routes = folder / "net.xml", folder / "routes.xml"
    net.write_bytes(_converted(network))
    _write(routes, "routes", [*_types(spec, network), *traffic])
    return {
        "net-file": net,
        "route-files": routes,
        "route-steps": 0,
        "step-length": step,
        "collision.action": "warn",
        "collision.mingap-factor": 0,
        "collision.check-junctions": network.junctions,
        "time-to-teleport": -1,
        "xml-validation": "never",
        "no-warnings": True,
        "duration-log.disable": True,
    } | ({"lateral-resolution": spec.sublanes} if spec.sublanes else {})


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
def _converted(network: Generated) -> bytes:
    layout = network.layout()
    with tempfile.TemporaryDirectory(prefix="madsim-") as folder:
        _write(Path(folder, "n.xml"), "nodes", layout.nodes)
        _write(Path(folder, "e.xml"), "edges", layout.edges)
        _write(Path(folder, "x.xml"), "connections", layout.connections)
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


def _write(file: Path, root: str, elements: Iterable[Element]) -> None:
    tree = ElementTree.Element(root)
    for tag, attributes in elements:
        ElementTree.SubElement(tree, tag, _texts(attributes))
    ElementTree.ElementTree(tree).write(file, encoding="utf-8")


def _texts(attributes: Mapping[str, Any]) -> dict[str, str]:
    return {name: as_text(value) for name, value in attributes.items()}
