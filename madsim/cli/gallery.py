"""madsim gallery"""

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SCENARIO]...", help="By default those of the three simulators."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page.")] = Path("runs/gallery"),
    episodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="For a score.")
    ] = 10,
) -> None:
    """Write a page with each scenario's picture, and its scripted and random scores."""
    from madsim.scenario.loading import shipped
    from madsim_agents.studies.gallery import write_gallery

    folders = "traffic", "racing", "soccer"
    usual = [name for each in folders for name, f in shipped().items() if f.parent.name == each]
    print(write_gallery(scenarios or usual, out, episodes, lambda at: print(at, file=sys.stderr)))
