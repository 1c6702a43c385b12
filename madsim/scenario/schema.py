"""The keys of a scenario. A `Plan` is a scenario whose random values have been drawn."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from madsim import plugins
from madsim.errors import unknown
from madsim.quantities import Action, Signal
from madsim.scenario.groups import GroupSettings, kinds_of, read_groups, with_defaults
from madsim.scenario.messages import Channel, channel_columns
from madsim.scenario.references import (
    Lineup,
    Measures,
    Seated,
    SignalName,
    SignalOrAll,
    Terms,
    split_kind,
)
from madsim.settings import Mistake, OneOrMore, Settings, under
from madsim.specs.kinds import AgentKind
from madsim.worlds.interface import WorldSpec

VERSION = 2
DEFAULT_WORLD = "sumo"
RETURN = "return"
MAX_GROUPS = MAX_TASKS = 100
MAX_TICKS = 100_000_000
MAX_SEED = 2**63 - 1
GROUP_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
TASK_NAME = re.compile(r"[\w-]{1,64}")
AGENT_NAME = re.compile(r"(.+)_(0|[1-9][0-9]{0,8})")


class MetricsWindow(Settings):
    """The ticks that metrics cover. A negative number counts back from `steps`."""

    start: int = Field(default=0, ge=-MAX_TICKS, le=MAX_TICKS)
    end: int | None = Field(default=None, ge=-MAX_TICKS, le=MAX_TICKS)

    def ticks(self, steps: int | None) -> range:
        return range(steps or MAX_TICKS)[self.start : self.end]


class Record(Settings):
    """What a run that is kept takes down."""

    signals: Annotated[list[SignalOrAll], OneOrMore] | None = None
    every: int = Field(default=1, ge=1, le=MAX_TICKS)


class Task(Settings):
    """A variant of the scenario, as one stage of a curriculum."""

    best: float = Field(gt=0)
    metric: str | None = None
    overrides: dict[str, Any] = Field(default_factory=dict)


class Training(Settings):
    """How `madsim train` goes about a scenario."""

    steps: int | None = Field(default=None, ge=1, le=10**12)
    minutes: float | None = Field(default=None, gt=0)
    copies: int | None = Field(default=None, ge=1)
    threads: int = Field(default=1, ge=1, le=256)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    evaluations: int = Field(default=10, ge=1, le=10_000)
    episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    score: str | None = None
    tally: bool = False
    checkpoint_seconds: float = Field(default=60, ge=0)
    changes: dict[str, Any] = Field(default_factory=dict)
    changes_for: dict[str, dict[str, Any]] = Field(default_factory=dict)
    learners: dict[str, dict[str, Any]] = Field(default_factory=dict)
    tasks: dict[str, Task] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.tasks) > MAX_TASKS:
            raise Mistake(f"more than the limit of {MAX_TASKS} tasks", "tasks")
        for name in self.tasks:
            if not TASK_NAME.fullmatch(name):
                raise Mistake("a task's name has up to 64 letters, digits, _ and -", "tasks", name)
        return self


class Plan(Settings):
    version: int = VERSION
    description: str = ""
    world: SerializeAsAny[WorldSpec]
    steps: int | None = Field(ge=1, le=MAX_TICKS)
    warmup: int = Field(0, ge=0, le=MAX_TICKS)
    window: MetricsWindow = Field(default_factory=MetricsWindow)
    repeat: int = Field(1, ge=1, le=10_000)
    history: int = Field(0, ge=0, le=1000)
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    episodes: int = Field(1, ge=1, le=1_000_000)
    control: Annotated[list[str], OneOrMore] = Field(default_factory=lambda: ["all"])
    state: Annotated[list[SignalName], OneOrMore]
    end: Terms = Field(default_factory=list)
    metrics: Measures = Field(default_factory=dict)
    record: Record = Field(default_factory=Record)
    messages: dict[str, Channel] = Field(default_factory=dict)
    groups: Mapping[str, SerializeAsAny[GroupSettings]]
    seats: dict[str, Seated] = Field(default_factory=dict)
    # These three are no part of what a run does, so a resolved scenario leaves them out.
    headline: Annotated[list[str], OneOrMore] = Field(default_factory=list, exclude=True)
    learner: Any = Field(None, exclude=True)
    training: Training = Field(default_factory=Training, exclude=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.steps is None and min(self.window.start, self.window.end or 0) < 0:
            raise Mistake("a window that counts back from the end needs `steps`", "window")
        if not self.window.ticks(self.steps):
            raise Mistake(f"the window holds none of the episode's {self.steps} steps", "window")
        for name in self.metrics.keys() & {RETURN, "overflow"}:
            raise Mistake("madsim has a metric of this name already", "metrics", name)
        for name, group in self.groups.items():
            for term in [*group.reward.values(), *group.end, *self.end, *self.metrics.values()]:
                if term.target is None and self.signals()[term.kind].size > 1:
                    problem = f"{term.kind} is a vector, where one number is needed"
                    raise Mistake(problem, "groups", name)
        for name in self.bodies:
            if misfit := (kind := self.kind_of(name)).misfit(self.layout):
                raise Mistake(f"the kind {kind.name} does not fit its world: {misfit}", "world")
        return self

    @property
    def bodies(self) -> dict[str, GroupSettings]:
        """The groups that are in the world, and do not just perturb another."""
        return {name: group for name, group in self.groups.items() if not group.perturbs}

    @cached_property
    def layout(self) -> AgentKind:
        """All that the frame of the groups with bodies has: the world's, and then the channels'."""
        return self.world.whole_kind().extended(*channel_columns(self.world, self.messages))

    @cached_property
    def kinds(self) -> dict[str, AgentKind]:
        """Each group's kind, with the channels' signals and actions."""
        kinds = kinds_of(self.world, self.messages, self.bodies)
        for name, group in self.groups.items():
            if perturbs := group.perturbs:
                kinds[name] = perturbs.kind(name, kinds)
        return kinds

    def kind_of(self, group: str) -> AgentKind:
        return self.kinds[group]

    def signals(self) -> Mapping[str, Signal]:
        """The frame's. A group's signal lies in the first columns of the one here."""
        return self.layout.signals

    def actions(self) -> Mapping[str, Action]:
        """The frame's. A perturbing group's action is not among them."""
        return self.layout.actions

    def metric_names(self) -> list[str]:
        names = [*self.layout.metrics, *self.metrics, *[RETURN] * bool(self.controlled_seats())]
        for group, kind in self.kinds.items():
            own = [*kind.metrics, *self.metrics, RETURN] if group in self.bodies else [RETURN]
            agents = [f"{group}_{serial}" for serial in self.named_agents(group)]
            names += [f"{who}.{name}" for who in (group, *agents) for name in own]
        return names

    def named_agents(self, group: str, others: Iterable[str] = ()) -> list[int]:
        """The serials of the group's agents that `seats`, `control` or `others` name."""
        agents = map(AGENT_NAME.fullmatch, {*self.seats, *self.control, *others})
        return sorted(int(agent[2]) for agent in agents if agent and agent[1] == group)

    def controlled_seats(self) -> dict[str, int]:
        """Whose returns make up the metric `return`: 1 for a seat that counts, -1 for one left out.

        It is empty, and there is no such metric, unless `control` needs one: it names an agent,
        several groups, or a group without a count of which `seats` gives some agents away.
        """
        groups = [who for who in self.control if who in self.groups]
        agents = [who for who in self.control if who not in self.groups]
        signs = dict.fromkeys(groups, 1) | {a: 1 for a in agents if group_of(a) not in groups}
        others = self.seats.keys() - {*self.control, *self.groups}
        away = sorted(agent for agent in others if group_of(agent) in groups)
        uncounted = any(self.groups[group_of(agent)].count is None for agent in away)
        needed = "all" not in self.control and (agents or groups[1:] or uncounted)
        return signs | dict.fromkeys(away, -1) if needed else {}

    def lineups(self) -> Iterable[Lineup]:
        for group in self.groups.values():
            yield group.behaviour
            if group.warmup_behaviour:
                yield group.warmup_behaviour
        yield from self.seats.values()


def world_spec(value: Any) -> WorldSpec:
    """Check the value of `world`."""
    spec, name, settings = find_world(value)
    return spec.model_validate({"kind": name, **settings})


def find_world(value: Any) -> tuple[type[WorldSpec], str, dict[str, Any]]:
    """The class that the value of `world` names, its name, and its unchecked settings."""
    given = {"kind": DEFAULT_WORLD, **value} if isinstance(value, dict) else value or DEFAULT_WORLD
    kind, settings = split_kind(given, "world")
    if not isinstance(kind, str):
        raise Mistake("expected a world's name, or a map of its settings")
    spec, name = plugins.find("world", kind)
    if not (isinstance(spec, type) and issubclass(spec, WorldSpec)):
        raise Mistake(f"{kind} is no subclass of WorldSpec")
    return spec, name, settings


def plan_of(tree: dict[str, Any], world: WorldSpec) -> Plan:
    """Check the rest of a scenario against its world, and fill in the world's defaults."""
    groups: Any = {} if tree.get("groups") is None else tree["groups"]
    if not isinstance(groups, dict) or len(groups) > MAX_GROUPS:
        raise Mistake(f"expected a map of up to {MAX_GROUPS} groups by name", "groups")
    _check_names(groups)
    channels = _channels(tree.get("messages"))
    world, groups = read_groups(world, channels, groups)
    _check_names(groups)  # the world may have added some
    defaults = {"steps": world.default_steps(), "state": list(world.default_state)}
    given = with_defaults(tree, defaults, Plan.model_fields)
    given |= {"world": world, "messages": channels, "groups": groups}
    layout = world.whole_kind().extended(*channel_columns(world, channels))
    plan = Plan.model_validate(given, context={"world": world, "kind": layout})
    for metric in plan.headline:
        if metric not in plan.metric_names():
            raise Mistake(unknown("metric", metric, plan.metric_names()), "headline")
    _fit_behaviours(plan)
    return plan


def _check_names(groups: dict[str, Any]) -> None:
    for name in groups:
        if not GROUP_NAME.fullmatch(str(name)) or AGENT_NAME.fullmatch(name) or name == "all":
            rule = "letters, digits, _ and -, not 'all', and not ending as an agent's does in _0"
            raise Mistake(f"a group's name has {rule}", "groups", name)


def _channels(given: Any) -> dict[str, Channel]:
    if not isinstance(given, dict | None):
        raise Mistake("expected a map of channels by name", "messages")
    channels: dict[str, Channel] = {}
    for name, channel in (given or {}).items():
        with under("messages", name):
            channels |= {} if channel is None else {str(name): Channel.model_validate(channel)}
    return channels


def _fit_behaviours(plan: Plan) -> None:
    seated: list[tuple[tuple[str, ...], str, Lineup | None]] = [
        (("groups", name, key), name, getattr(group, key))
        for name, group in plan.groups.items()
        for key in ("behaviour", "warmup_behaviour")
    ]
    for who, lineup in plan.seats.items():
        seated.append((("seats", who), group_of(who), lineup))
    for keys, group, each in seated:
        for part in each.parts if each and group in plan.groups else ():
            try:
                part.type.fitted(part.settings, plan.world, plan.kind_of(group))
            except ValueError as refusal:
                raise Mistake(str(refusal), *keys) from None


def group_of(who: str) -> str:
    """An agent's group, or a group itself."""
    agent = AGENT_NAME.fullmatch(who)
    return agent[1] if agent else who


def seat_of(who: str, sizes: Mapping[str, int]) -> tuple[str, int | None]:
    """A group's or an agent's name as a group and a serial, given each group's most agents."""
    if who in sizes:
        return who, None
    agent = AGENT_NAME.fullmatch(who)
    if not agent or agent[1] not in sizes:
        raise Mistake(unknown("group or agent", who, [*sizes, *(f"{name}_0" for name in sizes)]))
    if int(agent[2]) >= sizes[agent[1]]:
        raise Mistake(f"there is no {who}: {agent[1]} has {sizes[agent[1]]} agents, counted from 0")
    return agent[1], int(agent[2])
