"""The traffic world's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from madsim.arrays import Floats
from madsim.errors import unknown
from madsim.settings import Mistake, Settings
from madsim.worlds.interface import WorldSpec
from madsim.worlds.traffic.configuration import Configuration
from madsim.worlds.traffic.files import Config, Files, Running
from madsim.worlds.traffic.generated import VEHICLE_TYPE, Generated, OpenNetwork
from madsim.worlds.traffic.groups import Assists, Vehicles
from madsim.worlds.traffic.highways import Highway, LaneDrop, Merge
from madsim.worlds.traffic.inputs import files_read
from madsim.worlds.traffic.junctions import Grid, Intersection, Roundabout
from madsim.worlds.traffic.loops import FigureEight, Loop, Ring
from madsim.worlds.traffic.options import Value, checked_options, of_version_1
from madsim.worlds.traffic.types import FurtherType, Positive, Vehicle

NETWORKS: dict[str, type[Settings]] = {
    "ring": Ring,
    "figure-eight": FigureEight,
    "highway": Highway,
    "merge": Merge,
    "lane-drop": LaneDrop,
    "intersection": Intersection,
    "roundabout": Roundabout,
    "grid": Grid,
    "config": Config,
    "files": Files,
    "running": Running,
}
GENERATED_STEP = 0.1
_COLLISION_ACTIONS = {
    "remove": "warn",
    "continue": "warn",
    "teleport": "teleport",
    "ignore": "none",
}

TypeName = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


def _network(value: Any) -> Settings:
    if isinstance(value, str | Path) and value not in NETWORKS:
        if str(value).endswith((".xml", ".gz")):
            raise Mistake(f"give a network with its routes, as {{net: {value}, routes: FILE}}")
        if Path(value).suffix:
            return Config.model_validate({"kind": "config", "file": value})
    given = value if isinstance(value, dict) else {"kind": value}
    kind = given.get("kind", "files" if given.keys() & Files.model_fields else "ring")
    if not isinstance(kind, str) or kind not in NETWORKS:
        raise Mistake(unknown("network", kind, NETWORKS))
    return NETWORKS[kind].model_validate(given | {"kind": kind})


def _options(given: Any, info: ValidationInfo) -> dict[str, Value]:
    return checked_options(given, keeps_outputs=bool(info.data.get("outputs")))


def _usual_fuel(world: dict[str, Any]) -> Literal["smooth", "sumo"]:
    types = world.get("vehicle"), *world.get("types", {}).values()
    return "sumo" if any(each and each.emission_class for each in types) else "smooth"


Network = Annotated[
    Loop | OpenNetwork | Config | Files | Running,
    PlainValidator(_network),
    PlainSerializer(lambda network: network.model_dump(mode="json")),
]


class TrafficSettings(WorldSpec):
    """The keys under a scenario's `world`, and what follows from them."""

    network: Network = Field("ring", validate_default=True)
    """A generated network, a .sumocfg, or `{net: FILE, routes: FILES}`."""
    step: float | None = Field(None, ge=0.001, le=10, multiple_of=0.001)
    """Seconds a tick: by default 0.1, or what the user's files say."""
    ballistic: bool | None = None
    """Moves vehicles by their mean speed over a tick, not by its last."""
    collisions: Literal["remove", "continue", "teleport", "ignore"] | None = None
    """By default `remove`, or what the user's files say."""
    assists: Assists = Field(default_factory=Assists)
    """All on by default, except that the ring has no `safe_speed`."""
    vehicle: Vehicle | None = None
    """The vehicles of a generated network."""
    types: dict[TypeName, FurtherType] = Field(default_factory=dict, max_length=100)
    """Further ones by name, on an open road."""
    fuel: Literal["smooth", "sumo"] = Field(default_factory=_usual_fuel)
    """The fuel model: by default `smooth`, or `sumo` if a type names an `emission_class`."""
    sublanes: Annotated[float, Field(ge=0.1, le=3.2)] | None = None
    """Metres. On a generated network, drivers then keep to strips this wide, and not to lanes."""
    light_group: str | None = None
    """The group whose agents are the traffic lights."""
    max_acceleration: Positive = 2.6
    """The upper bound of actions, m/s²."""
    max_deceleration: Positive = 4.5
    """The lower bound of actions, m/s²."""
    max_speed: Positive = 50
    """No command takes a vehicle past this, m/s."""
    sight: Annotated[float, Field(ge=1, le=10_000)] = 250
    """How far neighbours and lights are seen, m. It is also the gap to an absent one."""
    gui: bool = False
    """Shows the run in sumo-gui, whose port listens on every interface until madsim connects."""
    outputs: Path | None = None
    """A folder for the output files that SUMO is asked for, which are otherwise discarded."""
    options: Annotated[dict[str, Value], BeforeValidator(_options)] = Field(default_factory=dict)
    """Further SUMO options, without their dashes."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in "vehicle", "sublanes":
            if getattr(self, key) and not self.generated:
                raise Mistake("a user's files say this themselves", key)
        if self.types and not isinstance(self.network, OpenNetwork):
            raise Mistake("only a generated road with an inflow takes these", "types")
        if VEHICLE_TYPE in self.types:
            raise Mistake("this is the type that `vehicle` sets", "types", VEHICLE_TYPE)
        if sum(each.share for each in self.types.values()) > 1 + 1e-9:
            raise Mistake("the shares add up to more than 1", "types")
        if self.fuel != "sumo" == _usual_fuel(vars(self)):
            raise Mistake("only `sumo` reads the `emission_class` that a type names", "fuel")
        for key in "step", "ballistic", "collisions", "gui", "options", "outputs":
            if isinstance(self.network, Running) and getattr(self, key):
                raise Mistake("a SUMO that is already running has its own options", key)
        if outputs := self.fixed_outputs():
            own = [self.network.file] if isinstance(self.network, Config) else []
            for file in outputs.intersection(map(Path.resolve, [*own, *self.files()])):
                raise Mistake(f"an output would replace {file}, which is an input", "options")
        return self

    @classmethod
    def migrated(cls, settings: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 had only SUMO's fuel model, and other rules for the paths in `options`."""
        if isinstance(options := settings.get("options"), dict):
            settings = settings | {"options": of_version_1(options, settings)}
        return {"fuel": "sumo"} | settings

    @property
    def generated(self) -> bool:
        return isinstance(self.network, Generated)

    @property
    def plain(self) -> bool:
        """Whether SUMO gets nothing but what madsim itself has written."""
        return self.generated and not self.options

    @property
    def all_types(self) -> dict[str, Vehicle]:
        return {VEHICLE_TYPE: self.vehicle or Vehicle(), **self.types}

    @property
    def top_speed(self) -> float:
        """Of any vehicle on a generated network, whose drivers may go twice the limit."""
        assert isinstance(self.network, Generated)
        return max(self.max_speed, 2 * self.network.speed_limit)

    @property
    def removes_crashed(self) -> bool:
        """Whether madsim does so itself, after reading their last signals."""
        return (self.collisions or (self.generated and "remove")) == "remove"

    @property
    def own_options(self) -> dict[str, Any]:
        """SUMO's options that these settings stand for. They outrank a user's files."""
        chosen = {
            "step-length": self.step,
            "step-method.ballistic": self.ballistic,
            "collision.action": self.collisions and _COLLISION_ACTIONS[self.collisions],
            "emissions.volumetric-fuel": self.fuel == "sumo" or None,
        }
        return {n: v for n, v in chosen.items() if v is not None and n not in self.options}

    def command_bounds(self, dt: float) -> Floats:
        """As `motion.ask_speeds` takes them."""
        return np.array([self.max_acceleration, self.max_deceleration, self.max_speed, dt])

    def configuration(self) -> Configuration:
        return Configuration.of(self.network, self.options)

    def vehicles_among(self, groups: Mapping[str, Vehicles]) -> dict[str, Vehicles]:
        return {name: group for name, group in groups.items() if name != self.light_group}

    def assists_of(self, group: Vehicles) -> Assists:
        """A group's assists, with nothing left null."""
        asked: dict[str, bool] = {}
        for assists in self.assists, group.assists:
            own = {name: on for name, on in assists if on is not None}
            capping = [name for name in ("right_of_way", "lights") if own.get(name)]
            if capping and not own.setdefault("safe_speed", asked.get("safe_speed", True)):
                raise Mistake(f"{capping[0]} works only with safe_speed")
            asked |= own
        chosen = (
            dict.fromkeys(Assists.model_fields, True)
            | {"safe_speed": not isinstance(self.network, Ring)}
            | asked
        )
        return Assists(
            **chosen if chosen["safe_speed"] else chosen | {"right_of_way": False, "lights": False}
        )

    def title(self) -> str:
        network = self.network
        return f"the {network.kind}" if isinstance(network, Generated) else network.title()

    def tick_seconds(self) -> float:
        if self.step and "step-length" not in self.options:
            return self.step
        return self.configuration().seconds("step-length", GENERATED_STEP if self.generated else 1)

    def files(self) -> list[Path]:
        return files_read(self.configuration())

    def fixed_outputs(self) -> set[Path]:
        return self.configuration().requested if self.options else set()
