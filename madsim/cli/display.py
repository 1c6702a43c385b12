"""Tables, charts and the progress bar. Text goes in as `Text`, so that it is never markup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from madsim.runs import running
    from madsim.runs.result import Result
    from madsim.scenario.scenario import Scenario

BARS = "▁▂▃▄▅▆▇█"
CHART_WIDTH = 48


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
def progress_bar(scenario: "Scenario") -> Iterator["running.Progress"]:
    screen, episodes = console(stderr=True), scenario.plan.episodes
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
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(episode: int, ticks: int, length: int | None) -> None:
            text = f"episode {episode + 1} of {episodes}, " * (episodes > 1) + f"tick {ticks:,}"
            done = episode + ticks / length if length else 0
            bar.update(task, description=text, completed=done, total=episodes if length else None)

        yield show


def show_result(scenario: "Scenario", result: "Result", out: Path | None) -> None:
    screen, plan, metrics = console(), scenario.plan, result.metrics
    screen.print(Text.assemble((result.scenario, "bold"), f"  {plan.description}".rstrip()))
    episodes = f"{result.episodes} episodes, " * (result.episodes > 1)
    rate = f"{result.steps / result.seconds:,.0f} a second"
    screen.print(
        f"seed {result.seed}, {episodes}{result.steps:,} steps in {result.seconds:.2f} s ({rate})"
    )
    screen.print("; ".join(f"{who}: {player}" for who, player in result.players.items()))
    screen.print()
    if _show_timeline(scenario, result):
        screen.print()

    units = {name: metric.unit for name, metric in plan.world.metrics().items()}
    prefixes = {"all": ""} | {name: f"{name}." for name in plan.groups}
    if len(plan.groups) == 1:
        del prefixes["all"]
    rows = [
        (
            name,
            units.get(name, ""),
            *(_number(metrics.get(prefix + name)) for prefix in prefixes.values()),
        )
        for name in [*units, *plan.metrics, "return"]
    ]
    show_table(["metric", "unit", *prefixes], rows, numbers_from=2)
    window = plan.window.ticks(plan.steps)
    if window != range(plan.steps or window.stop):
        screen.print(
            f"\nMetrics cover steps {window.start:,} to {window.stop:,}; returns cover them all."
        )
    if out:
        screen.print(
            f"Kept in {out}. To replay it: madsim run {out / 'scenario.yaml'}", soft_wrap=True
        )


def _show_timeline(scenario: "Scenario", result: "Result") -> bool:
    samples, screen = result.timeline, console()
    if len(samples) < 2:
        return False
    width = min(CHART_WIDTH, len(samples))
    bins = [
        samples[i * len(samples) // width : (i + 1) * len(samples) // width] for i in range(width)
    ]
    name = scenario.plan.world.default_state[0]
    unit = scenario.plan.world.signals()[name].unit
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


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    if value == round(value) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 1 else f"{value:.3g}"
