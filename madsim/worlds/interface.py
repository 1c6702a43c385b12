"""What a simulator implements to become a world."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field

from madsim.arrays import Array, Ints
from madsim.errors import UsageError, close_after
from madsim.quantities import Action, Metric, Signal
from madsim.settings import Settings
from madsim.specs.kinds import AgentKind
from madsim.worlds.frame import COMMON_METRICS, COMMON_SIGNALS, Frame
from madsim.worlds.scene import Body, Scene

MAX_AGENTS = 100_000

Progress = Callable[[str, int, int], None]
"""Told a stage's name, the bytes done, and its size."""


class Members(Settings):
    """The keys of a group that its world reads. A world adds its own in a subclass."""

    count: int | None = Field(None, ge=0, le=MAX_AGENTS)
    """How many agents the group has."""


class Pair(NamedTuple):
    """The names of a real simulator's world and of its fast twin, which take the same settings."""

    real: str
    twin: str


class WorldSpec(Settings):
    """A world's settings, and all that is known of it without starting the simulator."""

    members: ClassVar[type[Members]] = Members
    pair: ClassVar[Pair | None] = None
    """The pair that this world is one of."""
    max_copies: ClassVar[int] = 1
    """How many one process can hold. Above 1, a `World` holds many."""
    agents_a_thread: ClassVar[int] = 3072
    """With fewer, a thread that steps them mostly waits for Python's lock."""
    default_state: ClassVar[Sequence[str]]
    """The signals in `state()`. A run's summary charts the first."""
    timeout_signals: ClassVar[Sequence[str]] = ()
    """Signals that tell of the world's own time limit, which terminates those whom they pay."""
    caveats: ClassVar[Mapping[str, str]] = {}
    """Promises that this world cannot keep, by name. Every result repeats them."""
    unmodelled: ClassVar[Mapping[str, str]] = {}
    """The settings that a twin refuses, each with what it lacks. `madsim list` leaves them out."""

    kind: str
    """The world's name."""
    timeout: float = Field(120, gt=0)
    """Seconds to wait for a simulator in another process."""

    @abstractmethod
    def group_defaults(self, group: str) -> dict[str, Any]:
        """A group's `behaviour`, `act`, `observe` and `reward` where the scenario gives none."""

    @abstractmethod
    def own_signals(self) -> dict[str, Signal]: ...

    @abstractmethod
    def actions(self) -> dict[str, Action]: ...

    @abstractmethod
    def open(self, frame: Frame) -> World:
        """Make the world in this process."""

    @classmethod
    def install(cls, progress: Progress) -> Path:
        """Get the simulator for this user, and return its folder."""
        raise UsageError("madsim cannot install this world; `madsim doctor` says what it needs")

    @classmethod
    def migrated(cls, settings: dict[str, Any], version: int) -> dict[str, Any]:
        """The settings that mean today what these meant in a scenario of an older `version`.

        They are as one file wrote them: unchecked, and without `kind`.
        """
        return settings

    def choices(self) -> dict[str, dict[str, str]]:
        """What the simulator has to choose from, by topic: each name with a description."""
        return {}

    def signals(self) -> dict[str, Signal]:
        return COMMON_SIGNALS | self.own_signals()

    def has_drivers_of(self, world: str) -> bool:
        """Whether it runs the `Driver`s that name that world."""
        return world == self.kind

    def title(self) -> str:
        """What error messages call this world."""
        return self.kind

    def metrics(self) -> dict[str, Metric]:
        return {}

    def all_metrics(self) -> dict[str, Metric]:
        """Its own metrics, and then those that the step loop counts in every world."""
        own = self.metrics()
        return own | {name: metric for name, metric in COMMON_METRICS.items() if name not in own}

    def whole_kind(self, name: str = "agent", description: str = "") -> AgentKind:
        """A kind of agent with all of this world's signals, actions, metrics and group keys."""
        declared = self.signals(), self.actions(), self.all_metrics()
        return AgentKind(name, *declared, tuple(self.members.model_fields), description=description)

    def agent_kinds(self) -> Sequence[AgentKind]:
        """The kinds of agent in this world. One that a group has is a part of `whole_kind`."""
        return [self.whole_kind()]

    def kind_name(self, group: str) -> str | None:
        """Which of `agent_kinds` the group's agents are. None is the first."""
        return None

    def tick_seconds(self) -> float:
        """As far as the settings tell. A video of an env plays at this pace."""
        return 0.1

    def default_record(self) -> Sequence[str]:
        """The signals that a recording keeps, beside those of the scene."""
        return self.default_state

    def default_steps(self) -> int | None:
        """None for a world that ends its episodes itself."""
        return 1000

    def ends_episodes(self) -> bool:
        """Whether it can end an episode that has `steps` before they are over."""
        return True

    def implied_groups(self, groups: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Check the groups against each other, and return any that must join them."""
        return {}

    def fitted(self, groups: Mapping[str, Any]) -> Self:
        """This world for these groups, where the sizes of its signals depend on them."""
        return self

    def files(self) -> Iterable[Path]:
        """Input files that the settings name only through other files."""
        return ()

    def fixed_outputs(self) -> Collection[Path]:
        """The files that each run of this world writes anew, whatever its seed."""
        return ()

    def outputs_off(self) -> dict[str, Any]:
        """The settings that say where the simulator writes files, each set to None."""
        return {}

    def fragile(self) -> bool:
        """Whether these settings could crash the simulator, which then gets its own process."""
        return False

    def reach(self) -> object:
        """All that decides which files, ports and programs the world uses.

        A server's client cannot change it.
        """
        return self.kind, self.timeout

    def confinement(self) -> Sequence[str]:
        """A command that the world's own process is started under, to limit what it can reach."""
        return ()

    def busy(self) -> bool:
        """Whether this process can hold no further world of this kind just now."""
        return False

    def versions(self) -> dict[str, str]:
        """The simulator's version. Raises SimulatorError, with the mend, where it is missing."""
        return {}


@dataclass(frozen=True)
class Setup:
    """What a world needs of one episode's scenario, its random values drawn."""

    spec: Any
    groups: Mapping[str, Any]
    ticks: int | None
    """The most that the episode can last, warm-up included."""
    drivers: Sequence[Mapping[str, Any]]
    """The settings of the world's own drivers, as `Frame.drivers` numbers them. Where agents
    draw their own, the list grows as they enter."""
    driven: Mapping[str, Mapping[str, Any] | None]
    """The driver, if any, of each group and of each agent that has a seat of its own."""
    first: bool
    """No episode has run since the seed was given."""

    def driver_of(self, agent: str) -> Mapping[str, Any] | None:
        return self.driven.get(agent, self.driven[agent.rpartition("_")[0]])


class World(ABC):
    """A running simulator, which reads its frame's commands and writes its signals."""

    direct_signals: Collection[str] = ()
    """The signals that `observe` can write."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    @abstractmethod
    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        """Start an episode in each of `copies`, and set the frame's `dt` and their `status`."""

    @abstractmethod
    def step(self, recycle: bool) -> None:
        """Advance one tick. Slots that agents left rest until a step with `recycle`."""

    @abstractmethod
    def remove(self, rows: Ints) -> None:
        """Take these agents out now: they have `left`, and keep their signals."""

    def begin_step(self, recycle: bool) -> None:  # noqa: B027
        """Called before each `step`, so that worlds in other processes work side by side."""

    def watch(self, signal: str) -> None:  # noqa: B027
        """Report `signal` now and from now on. A world may skip those that nobody watches."""

    def report(self, signals: Collection[str], copies: Ints) -> bool:
        """Write these signals just this once. Returns False if it can only `watch` them."""
        return False

    def gauges(self, copy: int) -> dict[str, dict[str, float]]:
        """The metrics that have no formula, for each group, as they stand now."""
        return {}

    def scene(self) -> Scene:
        """How the first copy's episode looks. Only its shapes may differ between episodes."""
        return Scene(agent=Body() if {"x", "y"} <= self.frame.signals.keys() else None)

    def observe(self, signal: str, rows: Ints, out: Array, places: Ints, columns: range) -> None:
        """Write one of `direct_signals` for the frame's `rows` to `out[places, columns]`.

        `out` is an env's float32 observations, so a long signal need not pass through the frame.
        """
        raise NotImplementedError

    def state_arrays(self) -> Sequence[Array] | None:
        """All that changes in an episode outside the frame, as arrays whose first axis is the copy.

        A snapshot copies them. To restore it, madsim resets the copy with its first seed, calls
        `load_state`, writes into the frame, and calls `watch` again for each watched signal.
        Without them, it replays the episode.
        """
        return None

    def load_state(self, arrays: Sequence[Array], copies: Ints) -> None:
        """Give these copies their parts of saved `state_arrays`. Override it if those grow."""
        for array, part in zip(self.state_arrays() or (), arrays):
            array[copies] = part

    def reseed(self, copies: Ints, seeds: Ints) -> None:  # noqa: B027
        """Draw the rest of these copies' episodes from other seeds, if the simulator can."""

    def world_state(self, copy: int) -> Any:
        """A copy's situation as plain maps, lists and numbers, which users may edit."""
        raise UsageError("this world cannot give its state")

    def start_from(self, copy: int, state: Any) -> None:
        """Straight after a reset, start from such a situation instead."""
        raise UsageError("this world cannot start from a state")

    def warnings(self) -> list[str]:
        """What the simulator has warned of in this episode."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release the simulator. It may then raise a MadsimError; a second call does nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        close_after(error, self.close)
