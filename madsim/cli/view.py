"""madsim view"""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from madsim.errors import UsageError


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that --out has filled.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="[OTHER]", help="A second run, to show beside it.")
    ] = None,
    episodes: Annotated[
        list[int] | None,
        typer.Option("--episode", metavar="N", help="Show this episode, counted from 0."),
    ] = None,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")] = True,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an .mp4 or a .gif, not the page.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="X", help="The video's speed; 1 is as in life.")
    ] = None,
    between: Annotated[
        tuple[float, float] | None, typer.Option(metavar="FROM TO", help="The seconds to film.")
    ] = None,
    follow: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Film this agent from close by.")
    ] = None,
    width: Annotated[
        int | None, typer.Option(metavar="PIXELS", min=100, max=4000, help="The video's width.")
    ] = None,
) -> None:
    """Turn a kept run into a page that replays it, or into a video."""
    from madsim.runs.loading import Run

    runs = [Run(folder) for folder in (run, other) if folder]
    for each in runs:
        if each.partial:
            print(f"{each.folder} holds a partial run.", file=sys.stderr)
    if video:
        from madsim.view.video import write_video

        if other or len(episodes or ()) > 1:
            raise UsageError("a video shows one episode of one run")
        write_video(runs[0], video, (episodes or [0])[0], width, speed, between, follow)
        print(video)
        return
    if (speed, between, follow, width) != (None,) * 4:
        raise UsageError("--speed, --between, --follow and --width are for --video FILE")
    from madsim.view.replay import write_replay

    page = run / (f"replay-beside-{other.resolve().name}.html" if other else "replay.html")
    write_replay(runs, page, episodes or ())
    print(page)
    if opens:
        webbrowser.open(page.resolve().as_uri())
