"""A user's own SUMO files, which are only ever read."""

import gzip
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote
from xml.etree import ElementTree

from pydantic import Field

from madsim.errors import ScenarioError
from madsim.settings import File, OneOrMore, Settings

SUMO_DEFAULT_SEED = 23423
MAX_INCLUDES = 10
INPUTS = "net-file", "route-files", "additional-files", "weight-files", "load-state"
SYNONYMS = {
    "b": "begin",
    "n": "net-file",
    "net": "net-file",
    "r": "route-files",
    "routes": "route-files",
    "a": "additional-files",
    "additional": "additional-files",
    "srand": "seed",
}


class Config(Settings):
    """A .sumocfg file."""

    kind: str
    file: File

    def options(self) -> dict[str, list[Path]]:
        return {"configuration-file": [self.file]}

    def declared(self) -> dict[str, str]:
        """The options that the file sets."""
        given = ((e.tag, e.get("value", e.get("v"))) for e in elements(self.file))
        return {SYNONYMS.get(tag, tag): value for tag, value in given if value is not None}

    def paths(self, option: str) -> list[Path]:
        names = self.declared().get(option, "").split(",")
        return [self.file.parent / unquote(name.strip()) for name in names if name.strip()]

    def title(self) -> str:
        return str(self.file)


class Files(Settings):
    """A network file with its route and additional files."""

    kind: str
    net: File
    routes: Annotated[list[File], OneOrMore] = Field(default_factory=list)
    additional: Annotated[list[File], OneOrMore] = Field(default_factory=list)

    def options(self) -> dict[str, list[Path]]:
        return {
            "net-file": [self.net],
            "route-files": self.routes,
            "additional-files": self.additional,
        }

    def declared(self) -> dict[str, str]:
        return {}

    def paths(self, option: str) -> list[Path]:
        return self.options().get(option, [])

    def title(self) -> str:
        return str(self.net)


class Running(Settings):
    """A SUMO that the user has started on this machine with --remote-port."""

    kind: str
    port: int = Field(ge=1, le=65535)

    def title(self) -> str:
        return f"the SUMO on port {self.port}"


@dataclass
class Demand:
    """The names that route and additional files define."""

    types: dict[str, set[str]] = field(default_factory=lambda: {"DEFAULT_VEHTYPE": set()})
    """Each type or distribution of types, with the members of the latter."""
    vehicles: set[str] = field(default_factory=set)
    """Vehicles, trips and flows."""
    included: list[Path] = field(default_factory=list)


def scenario_of(file: Path) -> dict[str, Any]:
    """The scenario that a bare .sumocfg stands for: plain SUMO, with its own seed."""
    seed = Config(kind="config", file=file).declared().get("seed", "")
    world = {"kind": "sumo", "network": file}
    return {"world": world, "seed": int(seed) if seed.isdecimal() else SUMO_DEFAULT_SEED}


def inputs_of(network: Config | Files) -> list[Path]:
    named = [path for option in INPUTS for path in network.paths(option)]
    return named + demand_of(network).included


def demand_of(network: Config | Files) -> Demand:
    files = network.paths("additional-files") + network.paths("route-files")
    return _demand(tuple((file, file.exists() and file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=4)
def _demand(stamped: tuple[tuple[Path, int], ...]) -> Demand:
    return _scanned((file for file, _ in stamped), Demand(), 0)


def _scanned(files: Iterable[Path], demand: Demand, depth: int) -> Demand:
    for file in files:
        for element in elements(file):
            name = element.get("id", "")
            if element.tag in ("vehicle", "trip", "flow"):
                demand.vehicles.add(name)
            elif element.tag == "vType":
                demand.types[name] = set()
            elif element.tag == "vTypeDistribution":
                inner = {member.get("id", "") for member in element.iter("vType")}
                demand.types[name] = inner | set(element.get("vTypes", "").split())
            elif element.tag == "include" and depth < MAX_INCLUDES:
                demand.included.append(file.parent / element.get("href", ""))
                _scanned(demand.included[-1:], demand, depth + 1)
            if element.tag != "vType":
                element.clear()
    return demand


def check_version(net: Path) -> None:
    """SUMO crashes without a word on a network that does not state its version."""
    root = next(elements(net, "start"))
    if root.tag != "net" or not root.get("version"):
        raise ScenarioError(f"{net} is no SUMO network: it must begin with <net version=...>")


def elements(file: Path, event: Any = "end") -> Iterator[ElementTree.Element]:
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as stream:
            yield from (element for _, element in ElementTree.iterparse(stream, [event]))
    except (ElementTree.ParseError, EOFError, LookupError, ValueError) as error:
        raise ScenarioError(f"{file} is not well-formed XML: {error}") from None
    except OSError as error:
        raise ScenarioError(f"cannot read {file}: {error.strerror or error}") from None
