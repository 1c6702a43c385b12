"""madsim install"""

from typing import Annotated

import typer

from madsim.errors import UsageError, unknown


def command(world: Annotated[str, typer.Argument(metavar="WORLD", help="torcs")]) -> None:
    """Get a world's simulator into your cache folder, without root."""
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    from madsim import plugins
    from madsim.cli.display import console

    if world not in (worlds := plugins.registered("world")):
        raise UsageError(unknown("world", world, worlds))
    screen, stages = console(stderr=True), {}
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=screen, disable=not screen.is_terminal) as bar:

        def show(stage: str, done: int, size: int) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(stage, total=size)
                if not screen.is_terminal:
                    screen.print(f"{stage}, {size / 1e6:.1f} MB")
            bar.update(stages[stage], completed=done)

        folder = worlds[world].load().install(show)
    print(f"{world} is installed in {folder}")
