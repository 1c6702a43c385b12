"""The report's pictures, each as SVG for the page and as PDF for a paper."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from madsim.arrays import Floats
from madsim.runs.intervals import Estimate
from madsim_agents.studies.report.markup import Picture

MOST_FIGURES, MOST_LABELS, MOST_TILES, LONGEST_LABEL = 48, 12, 64, 36
_COLOURS = "#0072B2", "#E4572E", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A4C93", "#555555"
_STYLE: Any = {
    "axes.formatter.limits": (-4, 5),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "madsim",
    "text.parse_math": False,
}

Drawing = Callable[[Any], None]


class FigureSet:
    """Draws a report's figures, in which each contender keeps its colour."""

    def __init__(self, contenders: Sequence[str]) -> None:
        self.colours = {name: _COLOURS[n % len(_COLOURS)] for n, name in enumerate(contenders)}
        self.wanted = 0

    def picture(
        self, name: str, caption: str, drawing: Drawing, height: float = 3.2
    ) -> list[Picture]:
        """A list of the one picture, or of none once there are too many."""
        self.wanted += 1
        if self.wanted > MOST_FIGURES:
            return []
        svg, pdf = io.BytesIO(), io.BytesIO()
        # A font that lacks a glyph is no reason to disturb anyone.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = Figure((5.2, height), layout="constrained")
            drawing(figure.subplots())
            figure.savefig(svg, format="svg", metadata={"Date": None})
            figure.set_layout_engine("none")
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:80].strip("-")
        return [Picture(f"{self.wanted:02}-{stem}", caption, svg.getvalue(), pdf.getvalue())]

    def intervals(self, plot: Any, estimates: Mapping[str, Estimate], measure: str) -> None:
        for row, (name, (value, low, high)) in enumerate(estimates.items()):
            plot.plot(
                [low, high],
                [row, row],
                color=self.colours[name],
                lw=9,
                alpha=0.45,
                solid_capstyle="butt",
            )
            plot.plot(value, row, "|", color=self.colours[name], markersize=13, markeredgewidth=2.5)
        plot.set_yticks(range(len(estimates)), map(_short, estimates))
        plot.set(xlabel=_short(measure, 60), ylim=(len(estimates) - 0.4, -0.6))
        plot.grid(axis="x", alpha=0.3)

    def lines(
        self, plot: Any, places: Sequence[Any], series: Mapping[str, Sequence[Estimate]],
        along: str, measure: str, dashed: Sequence[str] = (),
    ) -> None:  # fmt: skip
        """Places that are text stand evenly apart."""
        named = any(isinstance(place, str) for place in places)
        x = np.arange(len(places)) if named else np.array(places)
        order, lines = np.argsort(x), []
        for name, estimates in series.items():
            value, low, high = np.array(estimates)[order].T
            style = ("--", ":", "-.")[dashed.index(name) % 3] if name in dashed else ".-"
            lines += plot.plot(x[order], value, style, color=self.colours[name], lw=1.4)
            if name not in dashed:
                plot.fill_between(x[order], low, high, color=self.colours[name], alpha=0.16, lw=0)
        values = np.array([[each.value for each in row] for row in series.values()])
        if np.isfinite(values).any() and (span := np.nanmax(values) - np.nanmin(values)):
            bottom, top = plot.get_ylim()  # the band of a few seeds would flatten every line
            plot.set_ylim(max(bottom, np.nanmin(values) - span), min(top, np.nanmax(values) + span))
        if named:
            _name_ticks(plot.xaxis, places)
        plot.set(xlabel=_short(along, 60), ylabel=_short(measure))
        plot.figure.legend(lines, map(_short, series), loc="outside upper center", ncols=3)


def heat_map(
    plot: Any, table: Floats, limits: tuple[float, float], axes: Mapping[str, Sequence[str]],
    measure: str, title: str,
) -> None:  # fmt: skip
    """The table is [row, column, seed]. A star marks a tile of which some runs have no value."""
    means, deviations = np.nanmean(table, -1).round(12) + 0, np.nanstd(table, -1, ddof=1)
    image = plot.imshow(
        means,
        "viridis",
        vmin=limits[0],
        vmax=limits[1],
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    plot.set_title(_short(title), size=9)
    plot.figure.colorbar(image, label=_short(measure))
    for axis, (key, values) in zip((plot.yaxis, plot.xaxis), axes.items()):
        axis.set_label_text(_short(key))
        _name_ticks(axis, values)
    for (row, column), mean in np.ndenumerate(means) if means.size <= MOST_TILES else ():
        spread = f"\nsd {_brief(deviations.item(row, column), 2)}" * bool(
            np.isfinite(deviations[row, column])
        )
        text = _brief(mean, 3) + "*" * bool(np.isnan(table[row, column]).any()) + spread
        colour = "white" if image.norm(mean) < 0.6 else "black"
        plot.text(
            column,
            row,
            "none" if np.isnan(mean) else text,
            color=colour,
            size=8,
            ha="center",
            va="center",
        )


def height_for(rows: Sized) -> float:
    return 0.8 + 0.3 * len(rows)


def _name_ticks(axis: Any, names: Sequence[Any]) -> None:
    places = range(0, len(names), -(-len(names) // MOST_LABELS))
    axis.set_ticks(places, [_short(str(names[place]), 60 // len(places) + 4) for place in places])


def _brief(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) * 9.5 else f"{value:.{digits}g}"


def _short(text: str, most: int = LONGEST_LABEL) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
