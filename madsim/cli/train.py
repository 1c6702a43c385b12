"""madsim train"""

import contextlib
import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from madsim.cli import options
from madsim.errors import UsageError

if TYPE_CHECKING:
    from madsim_agents.learners.common.logger import TrainingStatus


def command(
    scenario: options.ScenarioName,
    learner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of `madsim list learners`, or FILE.py:NAME."),
    ] = None,
    steps: Annotated[
        float | None, typer.Option(metavar="N", help="The budget, in env steps of all copies.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Or in minutes.")] = None,
    control: Annotated[
        list[str] | None,
        typer.Option(metavar="WHO", help="A group or agent that learns. [default: the scenario's]"),
    ] = None,
    seats: options.Seats = None,
    sets: options.Sets = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run's folder. [default: one in runs/]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the folder's latest checkpoint.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train some seats of a scenario. The run's folder is then a behaviour."""
    from madsim.runs.folder import SUMMARY, read_json
    from madsim.scenario.reading import read_value

    if resume and not out and not Path(scenario).is_dir():
        raise UsageError("say which run to resume: madsim train DIR --resume, or give --out DIR")
    fresh = Path("runs", f"{Path(scenario).stem}-{time.strftime('%Y%m%d-%H%M%S')}")
    folder = out or (Path(scenario) if resume else fresh)
    if resume and not (folder / "checkpoints").is_dir():
        print(f"{folder} has no checkpoint to resume, so this is a new run.", file=sys.stderr)
    shown = shlex.quote(str(folder))
    seated, overrides = (
        options.assignments(scenario, *given) for given in (("--seat", seats), ("--set", sets))
    )
    with contextlib.redirect_stdout(sys.stderr), _display() as progress:
        from madsim_agents.learners import train

        try:
            outcome = train(
                scenario,
                folder,
                learner and read_value(learner, f"{scenario}, --learner"),
                steps=steps,
                minutes=minutes,
                seed=seed,
                control=[who for each in control or () for who in each.split(",")] or None,
                seats=seated,
                overrides=overrides,
                resume=resume,
                progress=progress,
            )
        except KeyboardInterrupt, SystemExit:
            print(f"Stopped. To go on: madsim train {shown} --resume")
            raise
    if as_json:
        print(json.dumps(read_json(folder / SUMMARY) | {"out": str(folder)}))
        return
    from madsim.cli.display import show_table
    from madsim.quantities import number

    spent = f"{outcome.steps:,} steps in {outcome.seconds / 60:.1f} minutes"
    where = f" on {outcome.confirmation['worlds']['twin']}" if outcome.confirmation else ""
    print(f"The budget is spent, after {spent}. Evaluations{where}:\n")
    first, best, last = outcome.evaluations[0], outcome.best, outcome.evaluations[-1]
    names = [name for name in best.metrics if "." not in name or name.endswith(".return")]
    rows = [(name, *(number(e.metrics.get(name)) for e in (first, last, best))) for name in names]
    show_table(["metric", "at first", "at last", f"best, at {best.steps:,}"], rows, numbers_from=1)
    if not best.steps:
        print("\nNothing beat the untrained network, so that is what the folder plays.")
    if outcome.confirmation:
        _show_confirmation(outcome.confirmation, names)
    summary = read_json(folder / SUMMARY)
    if adversaries := summary.get("adversaries"):
        print()
        rows = [
            (each["name"], number(each["goal"]), number(each["return"])) for each in adversaries
        ]
        show_table(["adversary", "its goal", "the protagonist's return"], rows, numbers_from=1)
    for worst in summary.get("worst", [])[:1]:
        print(f"\nThe worst episode: madsim run {shlex.quote(str(folder / worst['file']))}")
    print(f"\nKept in {folder}. Play it with `madsim run {shown}`, or --seat WHO={shown}")


def _show_confirmation(confirmation: dict[str, Any], names: list[str]) -> None:
    from madsim.cli.display import show_table
    from madsim.quantities import number

    worlds, count = confirmation["worlds"], confirmation["episodes"]
    columns = {f"best on {world}": confirmation[side] for side, world in worlds.items()}
    for player, metrics in confirmation["baselines"].items():
        columns[f"{player.replace('_', ' ')} on {worlds['real']}"] = metrics
    episodes = f"{count:,} episode{'s' * (count > 1)}"
    print(f"\nOn the real {worlds['real']} and its twin, over the same {episodes}:\n")
    rows = [(name, *(number(each.get(name)) for each in columns.values())) for name in names]
    show_table(["metric", *columns], rows, numbers_from=1)


@contextlib.contextmanager
def _display() -> Iterator[Callable[[TrainingStatus], None]]:
    """A bar on a terminal, and a line for each evaluation anywhere."""
    from madsim.cli.display import bar
    from madsim.quantities import number

    with bar() as (progress, task):
        told = -1

        def show(status: TrainingStatus) -> None:
            nonlocal told
            evaluation, current = status.evaluation, f"{status.task}, " * bool(status.task)
            if told != evaluation.steps:
                told, metrics = evaluation.steps, evaluation.metrics
                tasks = [name for name in metrics if name.startswith("task:")]
                names = tasks or [f"{group}.return" for group in status.returns]
                scores = ", ".join(f"{name} {number(metrics[name])}" for name in names)
                then = f"; now training {status.task}" * bool(status.task)
                progress.console.print(f"evaluation at {told:,} steps: {scores}{then}")
            if status.confirming:
                text = f"evaluating the best checkpoint on {status.confirming}"
                progress.console.print(text)
                progress.update(task, description=text)
                return
            recent = ", ".join(f"{who} {number(value)}" for who, value in status.returns.items())
            text = (
                f"{current}{status.steps:,} steps, {status.rate:,.0f} a second; returns: {recent}"
            )
            progress.update(task, description=text, completed=status.spent, total=1)

        yield show
