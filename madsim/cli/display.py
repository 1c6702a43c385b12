"""Tables, charts and the progress bar. Text goes in as `Text`, so that it is never markup."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Column, Table
from rich.text import Text

from madsim.quantities import number

if TYPE_CHECKING:
    from madsim.runs.result import Result

BARS = "▁▂▃▄▅▆▇█"
CHART_WIDTH = 48
MAX_AGENT_COLUMNS = 4


def console(stderr: bool = False) -> Console:
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 160
    return screen


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int | None = None
) -> None:
    columns = [
        Column(
            Text(header),
            overflow="fold",
            justify="right" if numbers_from and i >= numbers_from else "left",
        )
        for i, header in enumerate(headers)
    ]
    table = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        table.add_row(*map(Text, row))
    console().print(table)


@contextmanager
def bar() -> Iterator[tuple[Progress, TaskID]]:
    screen = console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns,
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
        refresh_per_second=4,
    ) as progress:
        yield progress, progress.add_task("starting", total=None)


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Takes what a run's progress is told, and then any text to put first."""
    with bar() as (progress, task):

        def show(episode: int, episodes: int, ticks: int, length: int | None, of: str = "") -> None:
            text = f"episode {episode + 1} of {episodes}, " * (episodes > 1) + f"tick {ticks:,}"
            done = episode + ticks / length if length else 0
            progress.update(
                task, description=of + text, completed=done, total=episodes if length else None
            )

        yield show


@contextmanager
def noting_partial(out: Path | None) -> Iterator[None]:
    """Say what is left of a run that breaks off."""
    from madsim.runs.folder import TRAJECTORIES

    was_free = out and not (out / TRAJECTORIES).exists()
    try:
        yield
    except BaseException:
        if out and was_free and (out / TRAJECTORIES).exists():
            print(f"The steps so far are kept in {out}, as a partial run.", file=sys.stderr)
        raise


def report(result: Result, out: Path | None, as_json: bool) -> None:
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if as_json:
        print(json.dumps(result.summary()))
    else:
        _show_result(result, out)


def _show_result(result: Result, out: Path | None) -> None:
    screen, about, metrics = console(), result.about, result.metrics
    description, groups = about.resolved["description"], about.resolved["groups"]
    screen.print(Text.assemble((result.scenario, "bold"), f"  {description}".rstrip()))
    episodes = f"{result.episodes} episodes, " * (result.episodes > 1)
    rate = f"{result.seconds:.2f} s ({result.steps / result.seconds:,.0f} a second)"
    screen.print(f"seed {result.seed}, {episodes}{result.steps:,} steps in {rate}")
    screen.print("; ".join(f"{who}: {player}" for who, player in result.players.items()))
    for count, episode in enumerate(result.by_episode, 1):
        for who, spans in episode.taken_over.items():
            late = f"{who} was late in episode {count}: its behaviour played"
            screen.print(
                f"{late} {sum(end - start for start, end in spans):,} steps, from {spans[0][0]:,}"
            )
    screen.print()
    if _show_timeline(result):
        screen.print()

    agents = [key.removesuffix(".return") for key in metrics if key.endswith(".return")]
    agents = [who for who in agents if who not in groups][:MAX_AGENT_COLUMNS]
    prefixes = {"all": ""} if len(groups) > 1 else {}
    prefixes |= {who: f"{who}." for who in (*groups, *agents)}
    shown = metrics | {"return": None}  # that is of the seats in `control`, and not of all
    rows = [
        (name, unit, *(number(shown.get(prefix + name)) for prefix in prefixes.values()))
        for name, unit in (about.units | {"clipped": "", "return": ""}).items()
    ]
    show_table(["metric", "unit", *prefixes], rows, numbers_from=2)
    if about.window:
        start, end = about.window
        until = "the end" if end >= result.by_episode[0].steps else f"{end:,}"
        screen.print(f"\nMetrics cover step {start:,} to {until}; returns cover all steps.")
    if about.caveats:
        screen.print("", *about.caveats.values(), sep="\n", soft_wrap=True)
    if out:
        watch = f" Watch it with: madsim view {shlex.quote(str(out))}" * bool(result.timeline)
        screen.print(f"Kept in {out}.{watch}", soft_wrap=True)


def _show_timeline(result: Result) -> bool:
    samples, screen = result.timeline, console()
    if len(samples) < 2:
        return False
    width = min(CHART_WIDTH, len(samples))
    bins = [
        samples[i * len(samples) // width : (i + 1) * len(samples) // width] for i in range(width)
    ]
    name, unit = result.about.charted
    labels = {"mean": f"mean {name}  ", "spread": f"{name} spread  "}
    indent = max(map(len, labels.values()))
    for field, label in labels.items():
        values = [sum(getattr(sample, field) for sample in each) / len(each) for each in bins]
        top = max(values)
        bars = "".join(
            BARS[round(max(v, 0) / top * (len(BARS) - 1)) if top > 0 else 0] for v in values
        )
        screen.print(Text.assemble(label.ljust(indent), (bars, "cyan"), f"  0 to {top:.1f} {unit}"))
    if warming := sum(each[0].tick < 0 for each in bins):
        screen.print(" " * (indent + warming) + "↑ control starts")
    return True
