"""What the twin does not model, and the errors with which it refuses a user's files."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

from madsim.errors import ScenarioError
from madsim.settings import Mistake
from madsim.worlds.traffic.configuration import Configuration
from madsim.worlds.traffic.options import as_text, known_options
from madsim.worlds.traffic.values import boolean, integer, milliseconds, real

MODELS = "Krauss", "IDM"
_MODELLED_OPTIONS = {
    "additional-files", "begin", "collision.action", "collision.check-junctions",
    "collision.mingap-factor", "default.carfollowmodel", "default.departlane",
    "default.departspeed", "default.speeddev", "end", "ignore-route-errors",
    "lanechange.overtake-right", "net-file", "route-files", "route-steps", "step-length",
    "step-method.ballistic", "time-to-impatience", "time-to-teleport",
}  # fmt: skip
_HARMLESS_TOPICS = {"output", "report", "emissions", "traci_server", "random_number", "gui_only"}
_HARMLESS_OPTIONS = re.compile(
    r"threads|routing-algorithm|emergencydecel\.warning.*|waiting-time-memory|tls\.actuated\..*"
    r"|(pedestrian|persontrip|person-device|rail\w*|meso\w*)[.-].*"
    r"|device\.(rerouting\.(adaptation.*|threads)|(fcd|tripinfo|ssm|emissions|vehroute)\..*)"
)
"""They change only what SUMO reports, or only what the twin refuses anyway."""
_READERS: dict[str, Callable[[str], object]] = {
    "BOOL": boolean, "INT": integer, "FLOAT": real, "TIME": milliseconds,
}  # fmt: skip
_CHANGES_DRIVING = re.compile(
    r"(has|device)\.(?!fcd\.|tripinfo|ssm|emissions|vehroute|battery).*|\w+Model\..*"
)


def refusal(what: str) -> str:
    return f"the world traffic does not model {what}; use world.kind=sumo"


def refused(what: str, place: object) -> ScenarioError:
    return ScenarioError(f"{place}: {refusal(what)}")


@contextmanager
def blaming(place: object, tag: str, name: str) -> Iterator[None]:
    """Turn a `Mistake` into an error that names its file and its element.

    Any other exception is a fault of ours, and passes.
    """
    try:
        yield
    except Mistake as mistake:
        raise ScenarioError(f"{place}: in the {f'{tag} {name}'.strip()}, {mistake}") from None


def check_options(configuration: Configuration, place: str) -> None:
    """Refuse a value that SUMO would not take, and any but the default of an unmodelled option."""
    inputs = {name: ",".join(map(str, files)) for name, files in configuration.inputs.items()}
    for name, value in (configuration.values | inputs).items():
        option = known_options()[name]
        if value == "" or option.topic in _HARMLESS_TOPICS or _HARMLESS_OPTIONS.fullmatch(name):
            continue
        read = _READERS.get(option.type, str)
        with blaming(place, "option", name):
            given = read(as_text(value))
        if name not in _MODELLED_OPTIONS and given != read(option.default):
            raise refused(f"SUMO's option {name}", place)


def check_element(
    element: Element, attributes: Collection[str], children: Collection[str], place: object
) -> None:
    """Refuse any other attribute or child, and any parameter that changes how vehicles drive."""
    owner = f"of the {element.tag} {element.get('id', '')}".strip()
    for name in element.attrib:
        if name not in attributes:
            raise refused(f"the attribute {name} {owner}", place)
    for child in element:
        if child.tag == "param" and _CHANGES_DRIVING.fullmatch(key := child.get("key", "")):
            raise refused(f"the parameter {key} {owner}", place)
        if child.tag != "param" and child.tag not in children:
            raise refused(f"the <{child.tag}> {owner}", place)
