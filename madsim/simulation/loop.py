"""The step loop that the command line, every env and the server drive."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from madsim.arrays import Flags, Ints
from madsim.errors import MadsimError, SimulatorError, UsageError, close_after, describe, unknown
from madsim.randomness import mix
from madsim.scenario.scenario import Scenario
from madsim.scenario.unused import refuse_unused, undistorted
from madsim.simulation.episodes import ENDED, PLAYING, WARMING, Episodes
from madsim.simulation.global_random import GlobalRandom
from madsim.simulation.group import Group
from madsim.simulation.memory import channel_columns, require_memory
from madsim.simulation.metrics import EpisodeMetrics, Metrics
from madsim.simulation.perturbers import Perturber
from madsim.simulation.seeding import Seeding
from madsim.worlds.frame import ALIVE, TERMINATED, TRUNCATED, Frame, WorldFrame
from madsim.worlds.proxy import open_world
from madsim.worlds.scene import Scene

if TYPE_CHECKING:
    from madsim.simulation.channels import MessageChannel

WARMUP_RETRIES = 20
"""In a world that holds many copies. Any other would be slow to fail so often."""


class Simulation:
    """Some copies of a scenario in one world, each in an episode of its own.

    An episode goes through `start`, ticks of its warm-up, `begin`, and ticks until it ends; `reset`
    does the first three. A tick is `decide`, `actuate` and `advance`. Arrays have a row for each
    copy, and the `groups` have a row for each slot of each copy.
    """

    def __init__(
        self, scenario: Scenario, copies: int = 1, *, for_env: bool = False, standby: bool = False
    ) -> None:
        """Outside an env, an episode is as it would be in a process of its own.

        It then seeds the global random generators, until `close`, and users' code that is not
        `batched` sees one copy at a time. With `standby`, behaviours also follow callers' agents.
        """
        require_memory(scenario, copies)
        self.global_random = None if for_env else GlobalRandom()
        self.scenario, self.plan = scenario, scenario.plan
        self.all_copies = np.arange(copies)
        self.seeding = Seeding(range(copies), self.plan.seed)
        self.claimed: set[str] = set()
        """The groups and agents that callers play."""
        self.watched: set[str] = set()
        self.watched_throughout: set[str] = set()
        """Since before every copy's episode. A world may get others right only in a later tick."""
        self.finished = False
        """Every copy's episode has ended."""
        self.ready = False
        """False before a reset, and after a tick that an error broke off."""

        plan, spec, hidden = self.plan, self.plan.world, channel_columns(scenario)
        layout = plan.signals(), plan.actions(), list(plan.bodies)
        frame = Frame(*layout, copies, sum(hidden.values()))
        for name in frame.slots:
            frame.grow(name, scenario.counts[name] or 0)
        self.frame, self._table = frame, frame.table
        self.episodes = Episodes(scenario, frame)
        self.ticks, self.seeds = self.episodes.ticks, self.episodes.seeds
        gauged = any(metric.formula is None for metric in spec.metrics().values())
        self._gauges = self.episodes.state.add("gauges", None) if gauged else None
        """[copy]: as they stood at the window's end."""
        self._retries = self.episodes.state.add("retries", WARMUP_RETRIES * (spec.max_copies > 1))
        self._any_endings = bool(plan.end or any(group.end for group in plan.groups.values()))
        self._moving: tuple[bool, bool] | None = None
        """Whether `frame.active` has the warming and the playing copies; None if it is stale."""
        self._scene: tuple[object, Scene] | None = None
        self._checked = False

        own = WorldFrame(frame, spec.signals(), spec.actions()) if hidden else frame
        self.world = open_world(spec, own, scenario.isolated)
        self._finalizer = weakref.finalize(self, self.world.close)
        self.groups: dict[str, Group] = {}
        self.channels: dict[str, MessageChannel] = {}
        # Held weakly, so that a dropped env frees its simulator at once.
        watch = partial(Simulation.watch, weakref.proxy(self))
        try:
            for name, group in plan.groups.items():  # those that perturb come last
                given = name, scenario, self.episodes, self.world, watch, not for_env, standby
                target = self.groups[group.perturbs.group] if group.perturbs else None
                self.groups[name] = Perturber(target, *given) if target else Group(*given)
            self._open_channels(hidden)
        except BaseException as error:
            close_after(error, self.close)
            raise

    def watch(self, signal: str) -> range:
        """A signal's columns, which the world fills from now on."""
        if signal not in self.watched:
            self.watched.add(signal)
            if signal in self.world.frame.signals:
                self.world.watch(signal)
            for group in self.groups.values():
                group.perceive()
        return self.frame.columns[signal]

    def refresh(self, signals: Sequence[str], copies: Ints) -> None:
        """Have these signals right in these copies now. Not every world must then watch them."""
        stale = [name for name in signals if name not in self.watched]
        if stale and not self.world.report(stale, copies):
            for name in stale:
                self.watch(name)

    def reset(self, seed: int | None = None) -> None:
        """Start each copy's next episode, or its first of a seed, and run the warm-ups."""
        self.seeding.set(seed)
        seeds = self.seeding.take(self.all_copies)
        self.start(self.all_copies, seeds, first=self.seeding.started[0] == 1)
        while len(self.warming(self.all_copies)):
            self.tick()
        self.begin(self.all_copies)

    def start(self, copies: Ints, seeds: Ints, first: bool = False, state: Any = None) -> None:
        """Reset these copies. `first` says that no episode has run since a seed was given."""
        if not self._finalizer.alive:
            raise UsageError("this env is closed")
        if not self._checked:  # only now is it known which seats callers play
            why = partial(undistorted, self.scenario, claimed=self.claimed)
            refuse_unused(self.scenario.overridden, why)
        self.ready, self._checked, episodes = False, True, self.episodes
        if self.global_random:
            self.global_random.seed(int(seeds[0]))
        if len(copies) == len(self.all_copies):
            self.watched_throughout = self.watched.copy()
            episodes.draws.forget_drivers()
            for group in self.groups.values():
                group.stats.open_accounts(self.plan.named_agents(group.name, self.claimed))
        setups = episodes.start(copies, seeds, self.claimed, bool(first))
        self.frame.active[copies] = True
        self._ask(self.world.reset, copies, seeds, setups)
        if state is not None:
            self.world.start_from(0, state)
            self._retries[0] = 0
        self.frame.dt = self.world.frame.dt
        self.follow_frame()
        for channel in self.channels.values():
            channel.start(copies)
            channel.deliver(np.isin(self.all_copies, copies), stepped=False)
        warming = self.warming(copies)
        for group in self.groups.values():
            group.start(copies, warming)
        self._on_new_stages()
        self.ready = True

    def warming(self, copies: Ints) -> Ints:
        """Those of these copies that are in their warm-ups.

        Among many episodes, the world may by chance end one there, as when a ball goes out. That
        copy then starts again, from a seed that follows from its own.
        """
        if not self.scenario.longest_warmup:
            return copies[:0]
        if len(ended := copies[self.episodes.stages[copies] == ENDED]):
            retries = self._retries[ended] - 1
            if retries.min() < 0:
                self.ready = False
                raise UsageError("the world ended its episode before the warm-up was over")
            self.start(ended, np.array([mix(seed, 0) for seed in self.seeds[ended].tolist()]))
            self._retries[ended] = retries
        return copies[self.episodes.stages[copies] == WARMING]

    def begin(self, copies: Ints) -> None:
        """Begin control in copies that have had their warm-ups."""
        self.ready = False
        self.set_stages(copies, PLAYING)
        for group in self.groups.values():
            group.begin(copies)
        self.ready = True

    def set_stages(self, copies: Ints, stages: Ints | int) -> None:
        self.episodes.stages[copies] = stages
        self._on_new_stages()

    def tick(self, recycle: bool = True) -> None:
        """Slots that agents have left go to newcomers only in a tick with `recycle`."""
        self.decide(recycle)
        self.actuate(recycle)
        self.advance(recycle)

    def decide(self, recycle: bool, playing: bool = True) -> None:
        """Without `playing`, only warm-ups advance. They need `recycle`, as they have it alone."""
        self.ready = False
        if self._moving != (moving := (recycle or not self.scenario.longest_warmup, playing)):
            self._moving, stages = moving, self.episodes.stages
            self._activate(((stages == WARMING) & moving[0]) | ((stages == PLAYING) & playing))
        for group in self.groups.values():
            group.decide()

    def actuate(self, recycle: bool) -> None:
        """Between this and `advance`, a world in a worker is at work."""
        for group in self.groups.values():
            group.actuate()
        self.world.begin_step(recycle)

    def advance(self, recycle: bool) -> None:
        self._ask(self.world.step, recycle)
        if self.frame.table is not self._table:
            self.follow_frame()
        for channel in self.channels.values():
            channel.deliver(self.frame.active, stepped=True)
        if self._any_endings:
            self._apply_endings()
        due = self.episodes.count()
        for group in self.groups.values():
            group.account()
        if due:
            self._on_phase_end()
        self.ready = True

    def follow_frame(self) -> None:
        if self.frame.table is not self._table:
            self._table = self.frame.table
            for group in self.groups.values():
                group.follow_frame()
            for channel in self.channels.values():
                channel.bind()

    def outcomes_of(self, group: Group) -> Ints:
        """How each copy's episode stands for this group.

        A time-out that pays the group terminates it. Were it a truncation, a learner would add
        the value of playing on to the pay, and so prefer stalling to winning.
        """
        outcomes = self.episodes.outcomes
        if signals := self.plan.world.timeout_signals:
            timed_out = self.frame.status == TRUNCATED
            if (
                group.size
                and np.count_nonzero(timed_out)
                and group.stats.rewarded.intersection(signals)
            ):
                return np.where(timed_out, TERMINATED, outcomes)
        return outcomes

    def scene(self) -> Scene:
        """Of the first copy's episode: the same object for as long as the world's settings are."""
        settings, _ = self.episodes.draws.world(int(self.seeds[0]))
        if not self._scene or self._scene[0] is not settings:
            scene = self._ask(self.world.scene).with_kinds(self.plan.kinds)
            for name in set(scene.signals()) - self.frame.signals.keys():
                raise SimulatorError(f"in the scene, {unknown('signal', name, self.frame.signals)}")
            self._scene = settings, scene
        return self._scene[1]

    def metrics(self) -> Metrics:
        """The figures of the first copy's episode so far, for everybody and for each group."""
        return self.metrics_of(self.all_copies[:1])[0]

    def metrics_of(self, copies: Ints, numbers: Ints | None = None) -> EpisodeMetrics:
        """The metrics of these copies, by their `numbers` or else by the copies themselves."""
        stats = {name: group.stats for name, group in self.groups.items()}
        kept = () if self._gauges is None else zip(copies.tolist(), self._gauges[copies])
        gauges = {i: gauges or self.world.gauges(copy) for i, (copy, gauges) in enumerate(kept)}
        keys = (copies if numbers is None else numbers).tolist()
        return EpisodeMetrics(
            self.scenario, stats, copies, keys, self.episodes.measured(copies), gauges
        )

    def close(self) -> None:
        self.ready, borrowed, self.global_random = False, self.global_random, None
        if borrowed:
            borrowed.restore()
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        close_after(error, self.close)

    def _ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except MadsimError:
            raise
        except Exception as error:
            raise SimulatorError(f"{self.plan.world.title()} raised {describe(error)}") from error

    def _open_channels(self, hidden: dict[str, int]) -> None:
        first = len(self.frame.vacant)
        for name, columns in hidden.items():
            from madsim.simulation.channels import MessageChannel  # compiled only where needed

            self.channels[name] = MessageChannel(self.scenario, name, self.episodes, first)
            first += columns
            for signal in self.channels[name].needs:
                self.watch(signal)

    def _activate(self, active: Flags) -> None:
        self.frame.active[:] = active
        for group in self.groups.values():
            group.seats.unsettled = True

    def _apply_endings(self) -> None:
        for group in self.groups.values():
            if group.settings.end:
                rows = group.meeting(group.agent_endings)
                if len(rows := rows[group.values[rows, ALIVE] > 0]):
                    self.world.remove(rows + group.offset)
        for group in self.groups.values() if self.plan.end else ():
            self.episodes.outcomes[group.meeting(group.episode_endings) % group.copies] = TERMINATED

    def _on_new_stages(self) -> None:
        self._moving, self.finished = None, not np.count_nonzero(self.episodes.stages)  # ENDED is 0

    def _on_phase_end(self) -> None:
        """After a tick that ended a warm-up, a window or an episode."""
        for copy in () if self._gauges is None else self.episodes.at_window_end().tolist():
            self._gauges[copy] = self.world.gauges(copy)  # type: ignore[index]
        self._on_new_stages()
