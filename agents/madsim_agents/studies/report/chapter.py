"""What the report says of one scenario."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from madsim.quantities import number
from madsim.runs import intervals
from madsim_agents.studies import statistics
from madsim_agents.studies.loading import label, labels
from madsim_agents.studies.planning import Section
from madsim_agents.studies.readings import defined_mean
from madsim_agents.studies.report import risks
from madsim_agents.studies.report.figures import FigureSet, heat_map, height_for
from madsim_agents.studies.report.markup import Block, Heading, Paragraph, table_of
from madsim_agents.studies.report.standings import Standing
from madsim_agents.studies.report.wording import measure_of, spread
from madsim_agents.studies.scores import ContenderRecord


class Chapter:
    """The part of a report that is about one scenario."""

    def __init__(
        self, section: Section, standings: Sequence[Standing], figure_set: FigureSet
    ) -> None:
        self.section, self.study = section, section.study
        self.standings, self.figure_set = standings, figure_set

    def blocks(self, pictured: Sequence[int]) -> Iterator[Block]:
        yield Heading(self.section.name)
        yield from self._pictures([self.standings[number] for number in pictured])
        yield from self._conditions()
        yield from self._candidates()
        yield from risks.beside_the_expert(self.standings)
        for standing in self.standings:
            yield from risks.adversaries(standing.record, self.figure_set)

    def _pictures(self, standings: Sequence[Standing]) -> Iterator[Block]:
        figure_set, measure = self.figure_set, measure_of(self.section)
        if self.study.learners:

            def curves(plot: object) -> None:
                series = {
                    each.record.name: [
                        statistics.interquartile_mean(at[None]).times(self.section.sign)
                        for at in each.curves
                    ]
                    for each in standings
                    if np.isfinite(each.record.curves()).any()
                }
                steps = np.linspace(0, self.section.steps or 0, self.study.evaluations + 1).tolist()
                figure_set.lines(plot, steps, series, "steps", measure, list(self.study.fixed))

            caption = "While learning, on validation: the IQM, with a learner's 95% interval."
            yield from figure_set.picture(f"{self.section.name} curves", caption, curves)
        if len(standings) > 1:
            estimates = {each.record.name: each.iqm for each in standings}
            drawing = partial(figure_set.intervals, estimates=estimates, measure=measure)
            caption = "On the test: the IQM, with its 95% interval."
            yield from figure_set.picture(
                f"{self.section.name} iqm", caption, drawing, height_for(estimates)
            )
        for metric in self.section.metrics:
            yield from self._over_the_grid(metric, [each.record for each in standings])

    def _over_the_grid(self, metric: str, records: Sequence[ContenderRecord]) -> Iterator[Block]:
        """Lines over one key, or heat maps over the last two."""
        varied = {key: values for key, values in self.study.axes.items() if len(values) > 1}
        axes = dict(list(varied.items())[-2:])
        shape, measure = (
            [*map(len, axes.values()), len(self.study.seeds)],
            measure_of(self.section, metric),
        )
        tables = {r.name: r.table(metric).reshape(-1, *shape).mean(0) for r in records}
        tables = {name: table for name, table in tables.items() if np.isfinite(table).any()}
        rest = ", ".join(key for key in varied if key not in axes)
        rest = f" Each seed's value is its mean over {rest}." * bool(rest)
        if len(axes) == 1 and tables:
            ((key, values),) = axes.items()
            places = [v if type(v) in (int, float) else label(v) for v in values]
            series = {name: list(map(intervals.mean, table)) for name, table in tables.items()}
            drawing = partial(
                self.figure_set.lines, places=places, series=series, along=key, measure=measure
            )
            caption = f"{metric} on the test: the mean over seeds, with its 95% interval."
            yield from self.figure_set.picture(f"{self.section.name} {metric}", caption, drawing)
        elif len(axes) == 2 and tables:
            means = defined_mean(np.array(list(tables.values())))
            limits, named = (
                (np.nanmin(means), np.nanmax(means)),
                {k: list(map(label, v)) for k, v in axes.items()},
            )
            for name, table in tables.items():
                drawing = partial(
                    heat_map, title=name, table=table, limits=limits, axes=named, measure=measure
                )
                lacking = " At a star, some runs have no value." * bool(np.isnan(table).any())
                caption = f"{metric} with {name}: the mean over seeds, and sd.{rest}{lacking}"
                yield from self.figure_set.picture(
                    f"{self.section.name} {name} {metric}", caption, drawing
                )

    def _conditions(self) -> Iterator[Block]:
        seeds, rows = len(self.study.seeds), []
        for record in (each.record for each in self.standings):
            tables = [record.table(metric).reshape(-1, seeds) for metric in self.section.metrics]
            for condition, runs in enumerate(zip(*tables)):
                tests = record.tests[condition * seeds : (condition + 1) * seeds]
                episodes = np.concatenate([test.scores for test in tests])
                tails = [
                    number(self.section.sign * x)
                    for x in statistics.tail(episodes, self.study.risk)
                ]
                point = map(label, tests[0].cell.point.values())
                rows.append([record.name, *point, *map(spread, runs), *tails])
        measures = [measure_of(self.section, metric) for metric in self.section.metrics]
        yield Paragraph("Means over seeds, ± half of their 95% interval.")
        yield table_of(
            ["contender", *self.study.axes, *measures, "VaR", "CVaR"], rows, "Every condition"
        )

    def _candidates(self) -> Iterator[Block]:
        seeds, rows = len(self.study.seeds), []
        for record in (
            each.record for each in self.standings if self.section.plan.tries[each.record.name]
        ):
            chosen = set(map(id, record.fits))
            for first in range(0, len(record.tried), seeds):
                fits = record.tried[first : first + seeds]
                score, cell = (
                    self.section.sign * np.array([fit.score for fit in fits]),
                    fits[0].cell,
                )
                names = [record.name, labels(cell.point), labels(cell.settings)]
                rows.append([*names, spread(score), "chosen" * (id(fits[0]) in chosen)])
        if rows:
            yield Heading("Settings, on validation", 3)
            yield table_of(
                ["contender", "condition", "settings", measure_of(self.section), ""],
                rows,
                "Every candidate",
            )
