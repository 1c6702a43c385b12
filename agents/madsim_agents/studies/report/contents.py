"""What the report says, in order."""

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from madsim.quantities import number
from madsim.runs.folder import SCENARIO
from madsim.runs.intervals import Estimate
from madsim_agents.studies import statistics
from madsim_agents.studies.loading import label, labels
from madsim_agents.studies.planning import Section, StudyPlan
from madsim_agents.studies.readings import defined_mean
from madsim_agents.studies.report.chapter import Chapter
from madsim_agents.studies.report.figures import MOST_FIGURES, FigureSet, height_for
from madsim_agents.studies.report.markup import Block, Command, Heading, Paragraph, Table, table_of
from madsim_agents.studies.report.standings import Standing, normalised, ranked, standings_of
from madsim_agents.studies.report.wording import METHOD, interval, measure_of
from madsim_agents.studies.results import CELLS
from madsim_agents.studies.scores import CellOutcome, ContenderRecord

MOST_COMPARED, FEWEST_SEEDS = 12, 5


class Contents:
    """A whole report, as blocks that can be written as HTML or Markdown."""

    def __init__(
        self, plan: StudyPlan, records: Sequence[Sequence[ContenderRecord]], out: Path
    ) -> None:
        self.plan, self.study, self.out = plan, plan.study, out
        self.records = [record for row in records for record in row]
        self.standings = [standings_of(row) for row in records]
        self.contenders, self.figure_set = list(plan.tries), FigureSet(list(plan.tries))
        self.scaled = normalised(self.standings)
        leading = np.argsort(-self.scaled.mean((1, 2, 3)), kind="stable")[:MOST_COMPARED]
        self.compared = sorted(leading.tolist())
        """The contenders, by number, that the pictures and the table of pairs have room for."""
        self.summary = self._summary()

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.plan.loaded.name, 1)
        yield from map(Paragraph, filter(None, [self.study.description]))
        yield from self._cautions()
        yield Heading("Test results")
        if (conditions := len(self.records[0].table())) > 1:
            yield Paragraph(f"Each row pools {conditions:,} conditions, given apart below.")
        yield self.summary
        if len(self.contenders) > 1:
            yield from self._overall()
        for section, standings in zip(self.plan.sections, self.standings):
            yield from Chapter(section, standings, self.figure_set).blocks(self.compared)
        yield Heading("Wall time")
        yield self._times()
        yield Heading("Cells")
        yield self._cells()
        yield Heading("Method")
        yield from self._method()

    def _outcomes(self) -> Iterator[CellOutcome]:
        return (each for record in self.records for each in record.tried + record.tests)

    def _cautions(self) -> Iterator[Block]:
        outcomes = list(self._outcomes())
        counted = "In the IQM and in comparisons, a run without a score counts as the worst."
        if failed := [each for each in outcomes if each.error]:
            yield Paragraph(
                f"{len(failed):,} of {len(outcomes):,} cells failed. {counted}", alarm=True
            )
            rows = [[each.cell.stage, *_named(each), each.error or ""] for each in failed]
            yield table_of(["stage", *_NAMES, "error"], rows, "The failed cells")
        tests = (test for record in self.records for test in record.tests)
        if unscored := sum(not test.error and math.isnan(test.score) for test in tests):
            told = f"In {unscored:,} test cells the metric was undefined in every episode."
            yield Paragraph(f"{told} {counted}", alarm=True)
        if len(self.study.seeds) < FEWEST_SEEDS:
            yield Paragraph(
                f"Intervals are rough with under {FEWEST_SEEDS} seeds, and absent with one."
            )
        yield from map(Paragraph, {c: None for s in self.plan.sections for c in s.caveats})

    def _summary(self) -> Table:
        def row(standing: Standing) -> list[str]:
            record, section = standing.record, standing.record.section
            undefined = f", {standing.undefined:,} undefined" * bool(standing.undefined)
            failed = f", {standing.failed:,} FAILED" * bool(standing.failed)
            figures = [interval(standing.iqm), number(standing.var), number(standing.cvar)]
            counts = [f"{len(record.tests):,}{failed}", f"{standing.episodes:,}{undefined}"]
            return [section.name, record.name, measure_of(section), *figures, *counts]

        risks = [f"{name} {self.study.risk:g}" for name in ("VaR", "CVaR")]
        headers = [
            "scenario",
            "contender",
            "metric",
            "IQM (95% interval)",
            *risks,
            "cells",
            "episodes",
        ]
        return Table(headers, [row(each) for standings in self.standings for each in standings])

    def _overall(self) -> Iterator[Block]:
        names = {n: self.contenders[n] for n in self.compared}
        if len(self.standings) > 1:
            yield Heading("Over all scenarios", 3)
            every = dict(zip(self.contenders, map(statistics.interquartile_mean, self.scaled)))
            rows = [[name, interval(estimate)] for name, estimate in every.items()]
            yield table_of(["contender", "normalised IQM (95% interval)"], rows, "Every contender")
            shown = {name: every[name] for name in names.values()}
            drawing = partial(self.figure_set.intervals, estimates=shown, measure="normalised IQM")
            caption = "From 0 for each scenario's worst run to 1 for its best, with 95% intervals."
            yield from self.figure_set.picture("overall", caption, drawing, height_for(shown))
        yield Heading("Probability of improvement", 3)
        yield Paragraph(
            "The chance that a run of the row beats a run of the column, in one condition."
        )
        tables, chances = ranked(self.standings), {}
        for ours in names:
            for theirs in (n for n in names if n > ours):
                value, low, high = chances[ours, theirs] = statistics.improvement(
                    tables[ours], tables[theirs]
                )
                chances[theirs, ours] = Estimate(1 - value, 1 - high, 1 - low)
        rows = [
            [name, *(interval(chances[n, m]) if n != m else "" for m in names)]
            for n, name in names.items()
        ]
        yield Table(["", *names.values()], rows)

    def _times(self) -> Table:
        def row(record: ContenderRecord) -> list[str]:
            trainings = [fit for fit in record.tried if record.learns and not fit.error]
            steps = max((fit.steps for fit in trainings), default=math.nan)
            means = [_mean_seconds(each) for each in (trainings, record.tests)]
            total = sum(each.seconds for each in record.tried + record.tests)
            return [record.section.name, record.name, *map(number, [steps, *means, total])]

        headers = ["scenario", "contender", "steps", "a training, s", "a test, s", "all cells, s"]
        return table_of(headers, list(map(row, self.records)), "Every contender")

    def _cells(self) -> Table:
        def row(section: Section, test: CellOutcome) -> list[str]:
            if test.error:
                return [*_named(test), "FAILED", "", ""]
            file = shlex.quote(str(self.out / CELLS / test.cell.job.key / SCENARIO))
            scores = [number(section.sign * each) for each in (test.score, test.scores.min())]
            return [*_named(test), *scores, Command(f"madsim run {file} --seed {test.worst_seed}")]

        rows = [row(record.section, test) for record in self.records for test in record.tests]
        headers = [*_NAMES, "score", "worst episode", "its replay"]
        return Table(
            headers, rows, "Every test cell, with the command that replays its worst episode"
        )

    def _method(self) -> Iterator[Block]:
        yield from map(Paragraph, METHOD)
        if len(self.contenders) > MOST_COMPARED:
            leading = f"{MOST_COMPARED} contenders with the best mean of their normalised scores"
            yield Paragraph(f"Pictures and pairs are of the {leading}.")
        if self.figure_set.wanted > MOST_FIGURES:
            yield Paragraph(
                f"Only the first {MOST_FIGURES} of {self.figure_set.wanted:,} pictures are drawn."
            )
        used = sorted({item for each in self._outcomes() for item in each.versions.items()})
        yield Paragraph(f"Versions: {', '.join(map(' '.join, used)) or 'none'}.")
        settings = self.study.model_dump(exclude={"quick"}, exclude_defaults=True) | {
            "seeds": self.study.seeds
        }
        yield Table(["key", "value"], [[k, label(v)] for k, v in settings.items()], "The study")


_NAMES = "scenario", "contender", "condition", "seed"


def _named(outcome: CellOutcome) -> list[str]:
    cell = outcome.cell
    return [
        cell.scenario,
        f"{cell.contender} {labels(cell.settings)}".strip(),
        labels(cell.point),
        str(cell.seed),
    ]


def _mean_seconds(outcomes: Iterable[CellOutcome]) -> float:
    return defined_mean(np.array([each.seconds for each in outcomes if not each.error]))
