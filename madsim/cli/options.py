"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from madsim.errors import ScenarioError

ScenarioName = Annotated[
    str,
    typer.Argument(metavar="SCENARIO", help="A shipped name, a YAML file, a .sumocfg or a run."),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Fixes the run. [default: the scenario's, or 0]")
]
Episodes = Annotated[int | None, typer.Option(metavar="N", help="How many episodes to average.")]
Steps = Annotated[
    int | None, typer.Option(metavar="N", help="Ticks in an episode, after any warm-up.")
]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key; the value is YAML."),
]
Seats = Annotated[
    list[str] | None,
    typer.Option(
        "--seat", metavar="WHO=BEHAVIOUR", help="Put a behaviour in a group's or an agent's seat."
    ),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the run in this folder.")]
Address = Annotated[
    str, typer.Argument(metavar="ADDRESS", help="The server's, as tcp://HOST:PORT or ipc://PATH.")
]
Key = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your key file, for a server that has keys.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def assignments(
    scenario: str, option: str, texts: list[str] | None, **plain: Any
) -> dict[str, Any]:
    """`KEY=VALUE` texts, and then options such as --steps, as keys that know their place."""
    from madsim.scenario.reading import read_value
    from madsim.settings import Located

    given: dict[str, Any] = {}

    def give(key: str, value: Any, place: str) -> None:
        if key in given:
            raise ScenarioError(f"{place}: repeated key {key!r}")
        given[Located.at(key, place, Path.cwd())] = value

    for text in texts or []:
        key, equals, value = (part.strip() for part in text.partition("="))
        place = f"{scenario}, {option} {text:.80}"
        if not (key and equals and value):
            raise ScenarioError(f"{place}: expected NAME=VALUE")
        give(key, read_value(value, place), place)
    for key, value in plain.items():
        if value is not None:
            give(key, value, f"{scenario}, --{key} {value}")
    return given
