"""The traffic world's settings."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from madsim.errors import SimulatorError, unknown
from madsim.quantities import Action, Metric, Signal
from madsim.settings import Mistake, Settings
from madsim.worlds.frame import Frame
from madsim.worlds.interface import Members, World, WorldSpec
from madsim.worlds.traffic import catalogue, connection
from madsim.worlds.traffic.files import Config, Files, Running, demand_of, inputs_of
from madsim.worlds.traffic.generated import (
    FigureEight,
    Generated,
    Highway,
    Intersection,
    Loop,
    Merge,
    Open,
    Ring,
)
from madsim.worlds.traffic.groups import Assists, Vehicles, check_names, groups_for_the_rest

NETWORKS: dict[str, type[Settings]] = {
    "ring": Ring,
    "figure-eight": FigureEight,
    "highway": Highway,
    "merge": Merge,
    "intersection": Intersection,
    "config": Config,
    "files": Files,
    "running": Running,
}
GENERATED_STEP = 0.1
PACKAGES = ("eclipse-sumo", "libsumo", "traci", "sumolib")

Positive = Annotated[float, Field(gt=0, le=1000)]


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


Network = Annotated[
    Loop | Open | Config | Files | Running,
    PlainValidator(_network),
    PlainSerializer(lambda network: network.model_dump(mode="json")),
]


class Vehicle(Settings):
    """The type of every vehicle in a generated network."""

    length: Positive = 5
    min_gap: Annotated[float, Field(ge=0, le=1000)] = 2.5
    model: Literal["Krauss", "IDM", "EIDM", "ACC", "CACC", "W99"] = "Krauss"
    """SUMO's car-following model, for its own driver and for `safe_speed`."""
    speed_deviation: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    """How far drivers' idea of the speed limit varies, as a share of it."""
    emission_class: Annotated[str, Field(pattern=r"^[\w/.+<>=-]+$")] = "HBEFA3/PC_G_EU4"


class Traffic(WorldSpec):
    """Road traffic, on SUMO."""

    members: ClassVar[type[Members]] = Vehicles
    default_state: ClassVar[tuple[str, ...]] = ("speed", "x", "y")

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
    options: dict[str, bool | str] = Field(default_factory=dict)
    """Further SUMO options, without their dashes."""
    outputs: Path | None = None
    """A folder for the output files that SUMO is asked for, which are otherwise discarded."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.vehicle and not self.generated:
            raise Mistake("a user's files define their own vehicle types", "vehicle")
        for key in "step", "ballistic", "collisions", "gui", "options", "outputs":
            if isinstance(self.network, Running) and getattr(self, key):
                raise Mistake("a SUMO that is already running has its own options", key)
        for option in self.options.keys() & {
            "remote-port",
            "seed",
            "random",
            "output-prefix",
            "end",
        }:
            raise Mistake("madsim sets this option itself", "options", option)
        return self

    @property
    def generated(self) -> bool:
        return isinstance(self.network, Generated)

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

    def group_defaults(self, group: str) -> dict[str, Any]:
        observe = ["speed", "leader_gap", "leader_speed"]
        return {"behaviour": "sumo", "act": "acceleration", "observe": observe, "reward": "speed"}

    def own_signals(self) -> dict[str, Signal]:
        return catalogue.signals(self.sight)

    def actions(self) -> dict[str, Action]:
        return catalogue.actions(self.max_acceleration, self.max_deceleration, self.max_speed)

    def metrics(self) -> dict[str, Metric]:
        return catalogue.METRICS

    def title(self) -> str:
        network = self.network
        return f"the {network.kind}" if isinstance(network, Generated) else network.title()

    def tick_seconds(self) -> float:
        return self.step or (GENERATED_STEP if self.generated else 1.0)

    def default_record(self) -> list[str]:
        # In a city, finding lanes and leaders would add half to a run's time.
        in_lanes = ["lane", "leader_gap", "leader_speed"] * self.generated
        return ["speed", "acceleration", "fuel", *in_lanes]

    def default_steps(self) -> int | None:
        return 3000 if self.generated else None

    def files(self) -> list[Path]:
        return inputs_of(self.network) if isinstance(self.network, Config | Files) else []

    def fragile(self) -> bool:
        unusual = self.vehicle and self.vehicle.emission_class != Vehicle().emission_class
        return bool(not self.generated or self.gui or self.options or unusual)

    def reach(self) -> object:
        files = None if self.generated else self.network
        return super().reach(), files, self.gui, self.options, self.outputs

    def busy(self) -> bool:
        return connection.libsumo_in_use()

    def versions(self) -> dict[str, str]:
        try:
            found = {package: version(package) for package in PACKAGES}
        except PackageNotFoundError as missing:
            raise SimulatorError(connection.mend(f"{missing.name} is not installed")) from None
        if len({number.rpartition(".")[0] for number in found.values()}) > 1:
            raise SimulatorError(connection.mend(f"SUMO's packages are of mixed versions, {found}"))
        return {"sumo": found["libsumo"]}

    def open(self, frame: Frame) -> World:
        from madsim.worlds.traffic.world import TrafficWorld  # its kernels take time to load

        return TrafficWorld(frame, self)

    def implied_groups(self, groups: Mapping[str, Vehicles]) -> dict[str, dict[str, Any]]:
        for name, group in groups.items():
            try:
                self.assists_of(group)
            except Mistake as mistake:
                keys = ("groups", name) if group.assists != Assists() else ("world",)
                raise Mistake(str(mistake), *keys, "assists") from None
            for key in "type", "ids":
                if self.generated and getattr(group, key):
                    raise Mistake("only a user's own network has these", "groups", name, key)
            if isinstance(self.network, Config | Files) and (group.type or group.ids):
                check_names(name, group, demand_of(self.network))
        if isinstance(self.network, Loop):
            return self._placed_groups(self.network, groups)
        return groups_for_the_rest(groups)

    def _placed_groups(
        self, loop: Loop, groups: Mapping[str, Vehicles]
    ) -> dict[str, dict[str, Any]]:
        total, room = 0, loop.room((self.vehicle or Vehicle()).length)
        for name, group in groups.items():
            if group.count is None or group.share is not None:
                key = ("share",) * (group.share is not None)
                raise Mistake(
                    f"on a {loop.kind}, a group has a count and no share", "groups", name, *key
                )
            total += group.count
        if total > room:
            largest = max(groups, key=lambda name: groups[name].count or 0)
            problem = f"{total} vehicles do not fit on this {loop.kind}, which holds {room}"
            raise Mistake(problem, "groups", largest, "count")
        return {} if groups else {"vehicles": {"count": min(22, room // 2)}}
