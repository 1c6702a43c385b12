"""Both traffic worlds as scenarios see them: their signals, actions and groups."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.metadata import PackageNotFoundError, version
from typing import Any, ClassVar

from madsim.errors import SimulatorError, unknown
from madsim.quantities import Action, Metric, Signal
from madsim.settings import Mistake, under
from madsim.specs.kinds import AgentKind
from madsim.worlds.interface import Members, Pair
from madsim.worlds.traffic import catalogue
from madsim.worlds.traffic.demand import demand_of
from madsim.worlds.traffic.files import Config, Files
from madsim.worlds.traffic.generated import OpenNetwork
from madsim.worlds.traffic.groups import Assists, Vehicles, check_names, groups_for_the_rest
from madsim.worlds.traffic.loops import Loop
from madsim.worlds.traffic.options import asks_for_output
from madsim.worlds.traffic.programs import with_advice
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.starts import check_starts
from madsim.worlds.traffic.types import Vehicle

PACKAGES = ("eclipse-sumo", "libsumo", "traci", "sumolib")


class RoadTraffic(TrafficSettings):
    """What `sumo` and its twin have in common."""

    pair: ClassVar[Pair | None] = Pair(real="sumo", twin="traffic")
    members: ClassVar[type[Members]] = Vehicles
    default_state: ClassVar[tuple[str, ...]] = ("speed", "x", "y")

    def group_defaults(self, group: str) -> dict[str, Any]:
        if group == self.light_group:
            observe = ["green", "phase_time", *catalogue.LIGHT_COUNTS]
            return {
                "behaviour": "sumo",
                "act": "switch",
                "observe": observe,
                "reward": {"queue": -1},
            }
        observe = ["speed", "leader_gap", "leader_speed"]
        return {"behaviour": "sumo", "act": "acceleration", "observe": observe, "reward": "speed"}

    def own_signals(self) -> dict[str, Signal]:
        return catalogue.signals(self.sight) | (catalogue.LIGHT_SIGNALS if self.light_group else {})

    def actions(self) -> dict[str, Action]:
        actions = catalogue.actions(self.max_acceleration, self.max_deceleration, self.max_speed)
        return actions | (catalogue.LIGHT_ACTIONS if self.light_group else {})

    def agent_kinds(self) -> list[AgentKind]:
        whole = self.whole_kind("vehicle", "A vehicle on the road.")
        return [whole.without(catalogue.LIGHT_SIGNALS, catalogue.LIGHT_ACTIONS), catalogue.LIGHT]

    def kind_name(self, group: str) -> str:
        return "light" if group == self.light_group else "vehicle"

    def has_drivers_of(self, world: str) -> bool:
        return world == "sumo"

    def metrics(self) -> dict[str, Metric]:
        return catalogue.METRICS

    def default_record(self) -> list[str]:
        # In a city, finding lanes and leaders would add half to a run's time.
        in_lanes = ["lane", "leader_gap", "leader_speed"] * self.generated
        return [
            "speed",
            "acceleration",
            "fuel",
            *in_lanes,
            *["queue", "phase", "green"] * bool(self.light_group),
        ]

    def default_steps(self) -> int | None:
        return 3000 if self.generated else None

    def ends_episodes(self) -> bool:
        return not self.plain

    def outputs_off(self) -> dict[str, Any]:
        return {"outputs": None, "options": dict.fromkeys(filter(asks_for_output, self.options))}

    def reach(self) -> object:
        files = None if self.generated else self.network
        return super().reach(), files, self.gui, self.options, self.outputs

    def versions(self) -> dict[str, str]:
        try:
            found = {package: version(package) for package in PACKAGES}
        except PackageNotFoundError as missing:
            raise SimulatorError(with_advice(f"{missing.name} is not installed")) from None
        if len({number.rpartition(".")[0] for number in found.values()}) > 1:
            raise SimulatorError(with_advice(f"SUMO's packages are of mixed versions, {found}"))
        return {"sumo": found["libsumo"]}

    def implied_groups(self, groups: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        lights: dict[str, dict[str, Any]] = {}
        if (lit := self.light_group) and lit not in groups:
            if get_close_matches(lit, groups, cutoff=0.8):
                raise Mistake(unknown("group", lit, groups), "world", "light_group")
            lights[lit] = {}
        if lit and not lights and groups[lit].end:
            raise Mistake("a traffic light cannot leave", "groups", lit, "end")
        groups = self.vehicles_among(groups)
        for name, group in groups.items():
            self._check_group(name, group)
        if isinstance(self.network, Loop):
            return lights | self._placed_groups(self.network, groups)
        if isinstance(self.network, OpenNetwork) and any(group.start for group in groups.values()):
            check_starts(self.network, groups, self.all_types)
            if self.network.without_inflow:
                return lights
        return lights | groups_for_the_rest(groups)

    def _check_group(self, name: str, group: Vehicles) -> None:
        with under(*("groups", name) if group.assists != Assists() else ("world",), "assists"):
            self.assists_of(group)
        if group.start and not isinstance(self.network, OpenNetwork):
            raise Mistake(
                "only a generated road with an inflow takes this", "groups", name, "start"
            )
        if isinstance(self.network, Config | Files) and (group.type or group.ids):
            check_names(name, group, demand_of(self.configuration()))
        if self.generated and (group.ids or (group.type and not self.types)):
            key, advice = ("ids", "") if group.ids else ("type", ", or a world with `types`")
            raise Mistake(f"only a user's own network has these{advice}", "groups", name, key)
        for kind in set(group.type or ()) - self.all_types.keys() if self.generated else ():
            raise Mistake(unknown("type", kind, self.all_types), "groups", name, "type")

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
