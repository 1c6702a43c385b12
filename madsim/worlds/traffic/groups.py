"""The keys with which a group picks its vehicles and their assists."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from madsim.errors import ScenarioError, unknown
from madsim.settings import LISTED, Mistake, OneOrMore, Settings
from madsim.worlds.interface import Members
from madsim.worlds.traffic.demand import Demand


def _id(value: Any) -> Any:
    if isinstance(value, float):
        raise Mistake("put this id in quotes, since YAML reads it as a number")
    return value


Names = Annotated[list[Annotated[str, BeforeValidator(_id)]], OneOrMore, Field(min_length=1)]


class Assists(Settings):
    """What SUMO still does for a commanded vehicle. Null leaves it to the world or the network."""

    safe_speed: bool | None = None
    """Caps the speed at what is safe and lawful. The next two work through this cap."""
    right_of_way: bool | None = None
    lights: bool | None = None
    route_changes: bool | None = None
    """Makes the lane changes that the route needs, and refuses those that spoil it."""
    safe_changes: bool | None = None
    """Refuses a lane change into an unsafe gap."""


class Start(Settings):
    route: Annotated[str | None, LISTED] = None
    """By default the network's first."""
    distance: float = 0
    """Of the front, from where the route begins."""
    spacing: float = Field(30, gt=0)
    lane: int = Field(0, ge=0)
    speed: float = Field(0, ge=0)


_STARTS: TypeAdapter[Any] = TypeAdapter(Annotated[list[Start], Field(min_length=1)])


def _starts(given: Any) -> Any:
    """It keeps its shape, so that dotted keys and random values find their way into it."""
    if isinstance(given, list):
        return _STARTS.validate_python(given)
    return None if given is None else Start.model_validate(given)


class Vehicles(Members):
    start: Annotated[Any, PlainValidator(_starts)] = None
    """Where its vehicles are as an episode begins."""
    share: float | None = Field(None, ge=0, le=1)
    """The chance that a departing vehicle joins the group."""
    type: Names | None = None
    """Only vehicles of these types, or distributions of types."""
    ids: Names | None = None
    """Only the agents with these ids in SUMO, or the vehicles of these flows."""
    assists: Assists = Field(default_factory=Assists)
    """Which of SUMO's safety checks apply to their commands."""

    @property
    def takes_the_rest(self) -> bool:
        return (self.count, self.share, self.type, self.ids) == (None,) * 4


def in_turn(groups: Mapping[str, Vehicles]) -> dict[str, Vehicles]:
    """As a vehicle asks them: those with ids, with a type, with a count, with a share, the rest."""

    def turn(name: str) -> tuple[bool, ...]:
        group = groups[name]
        return not group.ids, not group.type, group.count is None, group.share is None

    return {name: groups[name] for name in sorted(groups, key=turn)}


def lights_of(group: str, members: Vehicles, known: list[str]) -> list[str]:
    """The ids of a group's lights, among those of the network."""
    for name in set(members.ids or ()).difference(known):
        raise ScenarioError(f"groups.{group}.ids: {unknown('traffic light', name, known)}")
    names = list(dict.fromkeys(members.ids or known))[: members.count]
    if len(names) < (1 if members.count is None else members.count):
        found = f"only {len(names)}" if names else "no"
        raise ScenarioError(f"world.light_group: this network has {found} lights for {group}")
    return names


def check_names(name: str, group: Vehicles, demand: Demand) -> None:
    for kind in group.type or ():
        if kind not in demand.types:
            raise Mistake(unknown("type", kind, demand.types), "groups", name, "type")
    for vehicle in group.ids or ():
        if demand.vehicles.isdisjoint((vehicle, vehicle.rpartition(".")[0])):
            raise Mistake(
                unknown("vehicle or flow", vehicle, demand.vehicles), "groups", name, "ids"
            )


def groups_for_the_rest(groups: Mapping[str, Vehicles]) -> dict[str, dict[str, Any]]:
    """Every vehicle belongs to a group, so that metrics and neighbours cover them all."""
    shares: dict[object, float] = defaultdict(float)
    for name, group in groups.items():
        pool = (*sorted(group.type or ()), None, *sorted(group.ids or ()))
        shares[pool] += group.share or 0
        whole = shares[None,] + max((s for p, s in shares.items() if p != (None,)), default=0)
        if whole > 1 + 1e-9:
            raise Mistake(f"the shares add up to {whole:g}, more than 1", "groups", name, "share")
    rest = [name for name, group in groups.items() if group.takes_the_rest]
    if len(rest) > 1:
        problem = f"{rest[0]} already takes all other vehicles; give a count, share, type or ids"
        raise Mistake(problem, "groups", rest[1])
    if rest or (shares[None,] > 1 - 1e-9 and all(g.count is None for g in groups.values())):
        return {}
    return {next(name for name in ("vehicles", "others", "rest") if name not in groups): {}}
