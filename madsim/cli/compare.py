"""madsim compare"""

import contextlib
import json
import math
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from madsim.cli import options

if TYPE_CHECKING:
    from madsim.runs.comparing import Agreement, Comparison
    from madsim.runs.intervals import Estimate


def command(
    scenario: options.ScenarioName,
    seed: options.Seed = None,
    episodes: Annotated[
        int | None,
        typer.Option(metavar="N", help="In each world. [default: the scenario's if over 1, or 20]"),
    ] = None,
    steps: options.Steps = None,
    sets: options.Sets = None,
    seats: options.Seats = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the figures, and each world's first episode."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run a real simulator and its fast twin on the same seeds, and show how they agree."""
    from madsim.cli.display import progress_bar
    from madsim.runs.comparing import compare

    overrides = options.assignments(
        scenario, "--set", sets, seed=seed, episodes=episodes, steps=steps
    )
    seated = options.assignments(scenario, "--seat", seats)
    # A behaviour's prints are no result.
    with contextlib.redirect_stdout(sys.stderr), progress_bar() as show:
        comparison = compare(
            scenario,
            out=out,
            seats=seated,
            overrides=overrides,
            progress=lambda world, *done: show(*done, f"{world}, "),
        )
    for side in comparison.real, comparison.twin:
        for warning in side.result.warnings:
            print(f"{side.world}: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(comparison.summary()))
        return
    _show_metrics(comparison)
    _show_speeds(comparison)
    for side in comparison.real, comparison.twin:
        if caveats := side.result.about.caveats:
            print("", *caveats.values(), sep="\n")
    if out:
        first = shlex.quote(str(out / comparison.twin.world))
        print(f"\nKept in {out}. Watch a world's first episode with: madsim view {first}")


def _show_metrics(comparison: Comparison) -> None:
    from madsim.cli.display import show_table

    real, twin, result = comparison.real.world, comparison.twin.world, comparison.real.result
    episodes = f"{result.episodes:,} episode{'s' * (result.episodes > 1)}"
    print(f"{result.scenario}: {real} and its twin {twin}, on {episodes} from seed {result.seed}\n")
    shown = _worth_showing(comparison)
    rows = [
        (
            name,
            result.about.units.get(name.rpartition(".")[2], ""),
            _with_margin(each.real),
            _with_margin(each.twin),
            _difference(each),
            "*" * each.differs,
        )
        for name, each in shown.items()
    ]
    show_table(["metric", "unit", real, twin, "difference", ""], rows, numbers_from=2)
    if result.episodes == 1:
        print("\nOne episode gives no interval; ask for more with --episodes.")
    elif any(each.differs for each in shown.values()):
        print("\n± is the 95% interval. * marks a difference beyond the seeds' own interval.")
    else:
        print("\n± is the 95% interval. No metric differs beyond the seeds' own interval.")


def _worth_showing(comparison: Comparison) -> dict[str, Agreement]:
    """The metrics over all agents, the returns and the headlines, and any mark that those hide."""
    metrics, several = comparison.metrics, len(comparison.real.result.about.resolved["groups"]) > 1
    shown = {}
    for name, each in metrics.items():
        who, _, metric = name.rpartition(".")
        hidden_mark = each.differs and not (metric in metrics and metrics[metric].differs)
        if (
            not who
            or metric == "return"
            or hidden_mark
            or (several and name in comparison.headline)
        ):
            shown[name] = each
    return shown


def _show_speeds(comparison: Comparison) -> None:
    from madsim.cli.display import show_table
    from madsim.quantities import number

    real, twin = comparison.real, comparison.twin
    rows = [
        (
            side.world,
            number(side.ticks_a_second),
            f"{side.result.seconds:.2f} s",
            f"{side.total_seconds:.2f} s",
            f"{side.startup_seconds:.2f} s",
        )
        for side in (real, twin)
    ]
    print()
    headers = ["world", "ticks a second", "stepping", "with resets and warm-ups", "start-up"]
    show_table(headers, rows, numbers_from=1)
    print(f"\n{twin.world} steps {comparison.speedup:,.1f} times as fast as {real.world}.")


def _with_margin(estimate: Estimate) -> str:
    from madsim.quantities import number

    if math.isnan(estimate.margin):
        return number(estimate.value)
    return f"{number(estimate.value)} ± {number(float(f'{estimate.margin:.2g}'))}"


def _difference(agreement: Agreement) -> str:
    """In percent, or in the metric's unit where the real mean is 0."""
    if math.isnan((relative := agreement.relative).value):
        return _with_margin(agreement.difference)
    margin = "" if math.isnan(relative.margin) else f" ± {relative.margin:,.1%}"
    return f"{relative.value:+z,.1%}{margin}"
