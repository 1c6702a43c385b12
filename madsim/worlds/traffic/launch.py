"""Starts SUMO on an episode's network."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from madsim.errors import ScenarioError, SimulatorError
from madsim.randomness import stream
from madsim.worlds.interface import Setup
from madsim.worlds.traffic.connection import Connection, Libsumo, Traci, mend, program
from madsim.worlds.traffic.files import Config, Files, Running, check_version
from madsim.worlds.traffic.generated import MIXED_TYPE, VEHICLE_TYPE, Element, Generated, Open
from madsim.worlds.traffic.loops import Loop
from madsim.worlds.traffic.spec import Traffic
from madsim.worlds.traffic.starts import placed

ATTACH_SECONDS = 10
LONGEST_DRIVE = 1e9
# madsim removes crashed vehicles itself, after reading their last signals.
COLLISION_ACTIONS = {"remove": "warn", "continue": "warn", "teleport": "teleport", "ignore": "none"}

_CONVERSION = (
    "-n n.xml -e e.xml -x x.xml -o net.xml -X never"
    " --no-turnarounds --precision=6 --offset.disable-normalization"
)

Options = dict[str, Any]


def connection_for(spec: Traffic) -> Connection:
    return Traci() if spec.gui or isinstance(spec.network, Running) else Libsumo()


def launch(sumo: Connection, setup: Setup, seed: int) -> None:
    spec: Traffic = setup.spec
    if isinstance(spec.network, Running):
        assert isinstance(sumo, Traci)
        sumo.attach(spec.network.port, min(ATTACH_SECONDS, spec.timeout / 2))
        return
    # SUMO has read generated files whole once it answers, so nothing stays on disk.
    with tempfile.TemporaryDirectory(prefix="madsim-") as folder:
        if isinstance(spec.network, Generated):
            own = generated_options(setup, seed, Path(folder))
        else:
            own = _file_options(spec.network, spec, setup.ticks)
        arguments = as_arguments(own | _shared_options(spec, seed) | spec.options)
        if isinstance(sumo, Traci):
            sumo.start_gui(arguments, spec.timeout / 2)
        elif isinstance(sumo, Libsumo):
            sumo.start([*arguments, "--remote-port=0"])
        sumo.simulation.getTime()


def as_arguments(options: Options) -> list[str]:
    return [f"--{name}={_text(value)}" for name, value in options.items()]


def _shared_options(spec: Traffic, seed: int) -> Options:
    chosen = {
        "step-length": spec.step,
        "step-method.ballistic": spec.ballistic,
        "collision.action": spec.collisions and COLLISION_ACTIONS[spec.collisions],
    }
    # SUMO puts the prefix before each output's file name, so it has to climb to the root first.
    outputs = _new_folder(spec.outputs, seed) if spec.outputs else Path(tempfile.gettempdir())
    prefix = f"{'../' * 64}{str(outputs).lstrip('/')}/"
    return {name: value for name, value in chosen.items() if value is not None} | {
        "seed": seed % 2**31,
        "random": False,
        "emissions.volumetric-fuel": True,
        "no-step-log": True,
        "output-prefix": prefix,
    }


def _new_folder(parent: Path, seed: int) -> Path:
    try:
        for number in count(1):
            folder = parent / (f"seed-{seed}" + f"-{number}" * (number > 1))
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
    except OSError as error:
        raise ScenarioError(f"cannot write outputs to {parent}: {error.strerror}") from None
    return folder


def _loadable(file: Path) -> Path:
    """SUMO splits paths at commas and decodes %20, so reach such a folder through a link."""
    if not {",", "%"} & set(str(file.parent)):
        return file
    link = Path(tempfile.gettempdir(), f"folder-{stream(str(file.parent))}")
    if not link.is_symlink():
        link.symlink_to(file.parent)
    return link / file.name


def _file_options(network: Config | Files, spec: Traffic, ticks: int | None) -> Options:
    from sumolib.miscutils import parseTime

    for net in network.paths("net-file"):
        check_version(net)
    options = {
        name: ",".join(str(_loadable(file)) for file in files)
        for name, files in network.options().items()
        if files
    }
    if ticks:  # flows without an end of their own stop at SUMO's
        declared = network.declared() | {k: str(v) for k, v in spec.options.items()}
        try:
            step = spec.step or parseTime(declared.get("step-length", "1"))
            options["end"] = f"{parseTime(declared.get('begin', '0')) + ticks * step:.3f}"
        except (ValueError, TypeError) as error:
            raise ScenarioError(
                f"{network.title()}: begin or step-length is no time: {error}"
            ) from None
    return options


def generated_options(setup: Setup, seed: int, folder: Path) -> Options:
    spec: Traffic = setup.spec
    network, step = spec.network, spec.tick_seconds()
    if isinstance(network, Loop):
        counts = {
            name: group.count or 0 for name, group in spec.vehicles_among(setup.groups).items()
        }
        fastest = max(spec.max_speed, 2 * network.speed_limit)
        traffic = network.traffic(
            counts, seed, min((setup.ticks or 0) * step * fastest, LONGEST_DRIVE)
        )
    else:
        assert isinstance(network, Open)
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


def _types(spec: Traffic, network: Generated) -> Iterator[Element]:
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
        command += [f"--no-internal-links={_text(not network.junctions)}"]
        try:
            subprocess.run(
                command, cwd=folder, check=True, capture_output=True, text=True, timeout=60
            )
        except OSError as error:
            raise SimulatorError(mend(f"cannot run netconvert: {error}")) from None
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
    return {name: _text(value) for name, value in attributes.items()}


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
