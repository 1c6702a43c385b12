"""madsim bench"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from madsim.cli import options
from madsim.errors import UsageError

if TYPE_CHECKING:
    from madsim_agents.studies.cells import Cell
    from madsim_agents.studies.running import Progress

MOST_ERRORS, LINES = 10, 20


def command(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="One of `madsim list studies`, or a YAML file.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder. [default: runs/STUDY]")
    ] = None,
    sets: options.Sets = None,
    quick: Annotated[bool, typer.Option("--quick", help="A small size, to try it.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Cells at once. [default: a core each]"),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cells on this Ray cluster.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the cells.")] = False,
) -> None:
    """Train and test a grid of contenders, and write a report. Run again, it resumes."""
    from madsim.cli.display import show_table
    from madsim_agents.studies.running import bench, cells

    if ray is not None and (jobs or not ray):
        raise UsageError("--ray takes a cluster's address, and no --jobs: each of its CPUs is used")
    folder = out or Path("runs", Path(study).stem + "-quick" * quick)
    overrides = options.assignments(study, "--set", sets)
    if dry_run:
        with contextlib.redirect_stdout(sys.stderr):
            listed = list(cells(study, folder, overrides=overrides, quick=quick))
        for cell, kept in listed:
            print(f"{'kept' if kept else 'due ':4}  {_named(cell)}")
        print(f"cells: {len(listed):,}; kept in {folder}: {sum(k for _, k in listed):,}")
        return
    with contextlib.redirect_stdout(sys.stderr), _display() as progress:
        try:
            result = bench(
                study,
                folder,
                overrides=overrides,
                quick=quick,
                jobs=jobs,
                ray=ray,
                progress=progress,
            )
        except KeyboardInterrupt, SystemExit:
            print(f"Stopped. {folder} keeps the finished cells, and the same command goes on.")
            raise
    show_table(result.summary[0], result.summary[1:], numbers_from=3)
    print(f"\nThe report is {folder / 'report.html'}")
    if result.failures:
        print(
            f"Failed cells: {len(result.failures):,}. The next run tries them again.",
            file=sys.stderr,
        )
        raise typer.Exit(1)


def _named(cell: Cell) -> str:
    from madsim_agents.studies.loading import labels

    parts = (
        f"{cell.stage:8}",
        cell.scenario,
        cell.contender,
        labels(cell.settings),
        labels(cell.point),
    )
    return "  ".join([*filter(None, parts), f"seed {cell.seed}"])


@contextlib.contextmanager
def _display() -> Iterator[Progress]:
    """A bar on a terminal, and some lines elsewhere."""
    from madsim.cli.display import bar

    with bar() as (progress, task):
        failed = 0

        def show(cell: Cell, error: str | None, ended: int, total: int) -> None:
            nonlocal failed
            failed += bool(error)
            if error and failed <= MOST_ERRORS:
                progress.console.print(f"failed: {_named(cell)}: {error}", soft_wrap=True)
            text = f"{ended:,} of {total:,} cells" + f", {failed:,} failed" * bool(failed)
            progress.update(task, description=text, completed=ended, total=total)
            if progress.disable and ended * LINES // total > (ended - 1) * LINES // total:
                progress.console.print(text)

        yield show
