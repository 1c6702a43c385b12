"""Which group each departing vehicle joins."""

from collections.abc import Callable, Mapping

from madsim.randomness import fraction, stream
from madsim.worlds.traffic.demand import demand_of
from madsim.worlds.traffic.files import Config, Files
from madsim.worlds.traffic.groups import Vehicles, in_turn
from madsim.worlds.traffic.settings import TrafficSettings


class Membership:
    """Assigns vehicles to groups by their `ids`, `type`, `share` and `count`.

    A vehicle's draw for shares depends on its name and the seed alone. So a larger share holds all
    the vehicles of a smaller one, and no driver's conduct changes anyone's group.
    """

    def __init__(
        self,
        spec: TrafficSettings,
        groups: Mapping[str, Vehicles],
        seed: int,
        type_of: Callable[[str], str],
    ) -> None:
        self.seed, self.type_of = seed, type_of
        self.groups = in_turn(groups)
        self.has_shares = any(group.share is not None for group in groups.values())
        self.ids = {name: set(group.ids) for name, group in groups.items() if group.ids}
        self.types = {name: set(group.type) for name, group in groups.items() if group.type}
        if self.types and isinstance(spec.network, Config | Files):
            members = demand_of(spec.configuration()).types
            for types in self.types.values():
                types.update(*(members.get(kind, ()) for kind in list(types)))

    def group_of(self, vehicle: str, taken: Mapping[str, int], known: bool = True) -> str:
        """`taken` holds how many vehicles each group has had; `known`, that SUMO still has this."""
        draw = fraction(self.seed, stream(f"share {vehicle}")) if self.has_shares else 0.0
        kind = self.type_of(vehicle).partition("@")[0] if self.types and known else ""
        for name, group in self.groups.items():
            if name in self.ids and self.ids[name].isdisjoint(
                (vehicle, vehicle.rpartition(".")[0])
            ):
                continue
            if name in self.types and kind not in self.types[name]:
                continue
            if group.share is not None:
                draw -= group.share
                if not -group.share <= draw < 0:
                    continue
            if group.count is None or taken[name] < group.count:
                return name
        return name  # shares that add up to 1 only nearly
