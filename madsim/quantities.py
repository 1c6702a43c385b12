"""How a world declares its signals, actions and metrics, and how a figure is shown."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple


class Entities(NamedTuple):
    """Like things within a vector signal, such as team-mates, for a network that takes sets."""

    name: str
    number: int
    """How many the signal has room for."""
    blocks: tuple[tuple[int, int], ...]
    """(start, width): from `start` in the signal, `width` numbers of each entity in turn."""

    @property
    def size(self) -> int:
        """The numbers of one entity, over all blocks."""
        return sum(width for _, width in self.blocks)

    @property
    def end(self) -> int:
        """The position in the signal after the last of their numbers."""
        return max(start + self.number * width for start, width in self.blocks)

    def placed(self, name: str, offset: int) -> Entities:
        """The same set under another name, in a vector that holds the signal from `offset` on."""
        return Entities(name, self.number, tuple((offset + at, width) for at, width in self.blocks))

    def columns(self) -> list[list[int]]:
        """[entity, number]: positions in the signal, with which to index it."""
        return [
            [start + entity * width + i for start, width in self.blocks for i in range(width)]
            for entity in range(self.number)
        ]


@dataclass(frozen=True)
class Signal:
    """A quantity that a world reports for each agent."""

    unit: str
    description: str
    low: float = -math.inf
    high: float = math.inf
    type: type = float
    size: int = 1
    vacant: float = 0.0
    """The value in a slot that nobody has occupied: one that is safe to compute with."""
    entities: tuple[Entities, ...] = ()
    """The parts of a vector that describe like things. Its other numbers are the agent's own."""


def flag(description: str) -> Signal:
    return Signal("", description, 0, 1, bool)


@dataclass(frozen=True)
class Action:
    """A command that a world takes. Numbers are clipped to the bounds; choices must be in them."""

    unit: str
    description: str
    low: float
    high: float
    size: int = 1
    discrete: bool = False
    """Env callers choose from 0 to `high`."""
    momentary: bool = False
    """Under `repeat` it applies at the first tick, and is 0 at the rest."""
    once: bool = False
    """The world reads it only at an episode's first tick."""
    optional: bool = False
    """A `GroupBehaviour` may give NaN for the agents that do not take it."""
    idle: str | None = None
    """The signal whose value, given as this action, changes nothing. Without one, 0 does."""
    excludes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The actions without which it means nothing."""
    read_by: tuple[int, ...] = ()
    """For each number, the one option of the first of `needs` that reads it."""
    forward: tuple[int, ...] = ()
    """The numbers that need never be negative, since another gives their direction."""
    mask: str | None = None
    """The signal that says which of a choice's options can have an effect."""
    clipped_by: str | None = None
    """The flag by which the world says that it cut this command to its own limits last tick."""


class Summary(NamedTuple):
    """A signal over the agents and ticks that a metric covers."""

    samples: float
    sum: float
    squares: float
    min: float
    max: float

    @property
    def mean(self) -> float:
        return self.sum / self.samples

    @property
    def std(self) -> float:
        return math.sqrt(max(0.0, self.squares / self.samples - self.mean**2))


@dataclass(frozen=True)
class Metric:
    """A figure for an episode: `formula` of the summaries of `signals`, where `where` holds."""

    unit: str
    description: str
    signals: tuple[str, ...] = ()
    formula: Callable[..., float] | None = None
    """Without one, the world's `gauges` supply the figure."""
    where: str | None = None
    windowed: bool = field(default=True, kw_only=True)
    """Otherwise it covers all of the episode's steps."""
    per_agent: bool = False
    """The figure is divided by the number of agents."""


def columns_of(quantities: Mapping[str, Signal] | Mapping[str, Action]) -> dict[str, range]:
    """Where each quantity lies in a table that holds them side by side."""
    edges = list(accumulate((quantity.size for quantity in quantities.values()), initial=0))
    return {name: range(start, stop) for name, start, stop in zip(quantities, edges, edges[1:])}


def number(value: float | None) -> str:
    """As tables and reports show it: to four digits."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{round(value, 12) + 0:.4g}"
