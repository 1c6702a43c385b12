"""The report's numbers, for spreadsheets and for marl-eval."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from madsim.runs.folder import write_json, written_whole
from madsim_agents.studies.loading import label, labels
from madsim_agents.studies.planning import Plan
from madsim_agents.studies.report.standings import Standing
from madsim_agents.studies.scores import Outcome, Record

_FORMULA = "=", "+", "-", "@"


def write_scores(plan: Plan, records: Sequence[Sequence[Record]], file: Path) -> None:
    """A row for each test cell. It has no timings, so that two runs give the same bytes."""
    tests = [(record, test) for row in records for record in row for test in record.tests]
    metrics = list({name: None for _, test in tests for name in test.means})

    def row(record: Record, test: Outcome) -> list[Any]:
        cell, section = test.cell, record.section
        point = [v if type(v) in (int, float) else label(v) for v in cell.point.values()]
        state = ["failed", test.error] if test.error else ["ok", ""]
        score = [section.metric, section.sign * test.score]
        # A spreadsheet would round so long a number.
        replay = [
            cell.job.key,
            cell.job.after,
            None if test.error else f"seed {test.worst_seed}",
        ]
        names = [cell.scenario, cell.contender, labels(cell.settings)]
        return [*names, *point, cell.seed, *state, *score, *replay, *map(test.means.get, metrics)]

    headers = ["scenario", "contender", "settings", *plan.study.axes, "seed", "status", "error"]
    headers += ["metric", "score", "cell", "checkpoint", "worst_episode", *metrics]
    _write_csv(file, [headers, *(row(*each) for each in tests)])


def write_summary(standings: Sequence[Sequence[Standing]], file: Path) -> None:
    def row(standing: Standing) -> list[Any]:
        record = standing.record
        names = [record.section.name, record.name, record.section.metric]
        counts = [len(record.tests), standing.failed, standing.episodes, standing.undefined]
        return [*names, *standing.iqm, standing.var, standing.cvar, *counts]

    headers = ["scenario", "contender", "metric", "iqm", "iqm_low", "iqm_high", "var", "cvar"]
    headers += ["cells", "failed_cells", "episodes", "undefined_episodes"]
    _write_csv(file, [headers, *(row(each) for standing in standings for each in standing)])


def write_marl_eval(plan: Plan, standings: Sequence[Sequence[Standing]], file: Path) -> None:
    """The study is its environment, and each condition of each scenario a task."""
    study, tasks = plan.study, dict[str, Any]()
    for standing in (each for row in standings for each in row):
        record, section = standing.record, standing.record.section
        marks = (
            np.linspace(0, section.steps or 0, study.evaluations + 1).round().astype(int).tolist()
        )
        scores, curves = np.nan_to_num(standing.scores), np.nan_to_num(standing.curves)
        for test, (condition, seed) in zip(record.tests, np.ndindex(scores.shape)):
            score, missing = scores[condition, seed], [int(math.isnan(test.score))]
            point = condition * len(section.trials[record.name]) // len(scores)
            curve = curves[:, point, seed].tolist() if study.learners else [score]
            run: dict[str, Any] = {
                f"step_{number}": {"step_count": steps, "score": [value], "missing": missing}
                for number, (steps, value) in enumerate(zip(marks, curve), 1)
            }
            episodes = test.scores[np.isfinite(test.scores)].tolist() or [score]
            run["absolute_metrics"] = {"score": episodes, "missing": missing}
            task = tasks.setdefault(f"{section.name} {labels(test.cell.point)}".strip(), {})
            task.setdefault(record.name.replace(",", ";"), {})[f"run_{seed + 1}"] = run
    write_json(file, {plan.loaded.name: tasks}, None)


def _write_csv(file: Path, rows: Iterable[Iterable[Any]]) -> None:
    with written_whole(file) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA) else value
    return "" if value is None or math.isnan(value) else value
