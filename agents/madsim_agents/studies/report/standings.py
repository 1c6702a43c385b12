"""The contenders of a scenario side by side, with the runs that lack a score counted in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from madsim.arrays import Floats
from madsim.runs.intervals import Estimate
from madsim_agents.studies import statistics
from madsim_agents.studies.scores import ContenderRecord


class Standing(NamedTuple):
    """Its tables are of scores, in which more is better. Its figures are in the metric's terms."""

    record: ContenderRecord
    scores: Floats
    """A run without one has the worst of any contender in its condition."""
    curves: Floats
    iqm: Estimate
    var: float
    cvar: float
    failed: int
    episodes: int
    undefined: int
    """Episodes."""


def standings_of(records: Sequence[ContenderRecord]) -> list[Standing]:
    section, tables = records[0].section, np.array([record.table() for record in records])
    judged = bool(section.study.learners)
    curves = filled(np.array([record.curves() for record in records])) if judged else tables
    standings = []
    for record, own, scores, curve in zip(records, tables, filled(tables), curves):
        episodes = np.concatenate([test.scores for test in record.tests])
        iqm = statistics.interquartile_mean((scores if np.isfinite(own).any() else own)[None])
        var, cvar = (section.sign * x for x in statistics.tail(episodes, section.study.risk))
        counts = (
            sum(bool(t.error) for t in record.tests),
            len(episodes),
            int(np.isnan(episodes).sum()),
        )
        standings.append(
            Standing(record, scores, curve, iqm.times(section.sign), var, cvar, *counts)
        )
    return standings


def filled(tables: Floats) -> Floats:
    """Takes [..., condition, seed]. In a condition with no score, the worst of all does."""
    others = (*range(tables.ndim - 2), tables.ndim - 1)
    worst = np.fmin.reduce(tables, others, keepdims=True)
    worst = np.where(np.isnan(worst), np.fmin.reduce(tables, None), worst)
    return np.where(np.isnan(tables), worst, tables)


def normalised(standings: Sequence[Sequence[Standing]]) -> Floats:
    """[contender, scenario, condition, seed], from 0 at a scenario's worst run to 1 at its best."""
    tables = [np.nan_to_num([each.scores for each in row]) for row in standings]
    return np.stack([(t - t.min()) / (np.ptp(t) or 1) for t in tables], 1)


def ranked(standings: Sequence[Sequence[Standing]]) -> Floats:
    """The same shape in the scores' own terms, where a run without one loses to any other."""
    tables = np.stack([[each.record.table() for each in row] for row in standings], 1)
    return np.where(np.isnan(tables), -np.inf, tables)
