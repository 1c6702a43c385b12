"""Loads an episode's network, demand, lights and groups into the engine's tables."""

import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from madsim.arrays import Array
from madsim.errors import ScenarioError
from madsim.randomness import stream
from madsim.settings import Mistake
from madsim.worlds.traffic.building import GENERATED_OPTIONS, converted, generated_traffic, xml_of
from madsim.worlds.traffic.generated import Generated
from madsim.worlds.traffic.groups import Vehicles, in_turn, lights_of
from madsim.worlds.traffic.inputs import with_includes
from madsim.worlds.traffic.loops import Loop
from madsim.worlds.traffic.options import as_text
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin import records as r
from madsim.worlds.traffic.twin.loading.demand import Demand, Source
from madsim.worlds.traffic.twin.loading.network import Network
from madsim.worlds.traffic.twin.loading.programmes import Programmes
from madsim.worlds.traffic.twin.state import Group, Run
from madsim.worlds.traffic.twin.support import check_options, refused
from madsim.worlds.traffic.values import boolean, milliseconds
from madsim.worlds.traffic.xmlfiles import check_network, root_of, stamp

MAX_GROUPS = 63
_COLLISIONS = {"remove": r.REMOVE, "warn": r.CONTINUE, "teleport": r.TELEPORT, "none": r.IGNORE}
_ASSISTS = {
    "safe_speed": r.SAFE_SPEED, "right_of_way": r.RIGHT_OF_WAY, "lights": r.LIGHTS,
    "route_changes": r.ROUTE_CHANGES, "safe_changes": r.SAFE_CHANGES,
}  # fmt: skip

Stamps = tuple[tuple[Path, object], ...]


class Roads(NamedTuple):
    network: Network
    demand: Demand
    programmes: Programmes


class Model:
    """The engine's tables for one draw of the settings, from which the twin resets its copies.

    `shared` has the tables of `Sim` that never change, and `start` the others at tick 0.
    """

    def __init__(
        self, spec: TrafficSettings, groups: Mapping[str, Vehicles], seed: int, usual: object
    ) -> None:
        """`usual` is the scenario's network before any draw. One that differs from it only in its
        lengths is stretched from it, without netconvert."""
        self.spec, self.groups, configuration = spec, groups, spec.configuration()
        check_options(configuration, spec.title())
        given = {n: v for n, v in configuration.values.items() if v != ""} | spec.own_options
        if isinstance(spec.network, Generated):
            junctions = {"collision.check-junctions": spec.network.junctions}
            given = GENERATED_OPTIONS | junctions | given
        self._options = options = {n: as_text(v) for n, v in given.items()}
        self.dt, begin = spec.tick_seconds(), milliseconds(options.get("begin", "0"))
        if isinstance(spec.network, Generated):
            roads = self._generated(spec.network, seed, usual, begin)
        else:
            net, additional, routes = (
                tuple(map(stamp, configuration.inputs.get(kind, ())))
                for kind in ("net-file", "additional-files", "route-files")
            )
            if len(net) != 1:
                raise refused(f"{len(net)} network files", spec.title())
            included = tuple(map(stamp, with_includes(file for file, _ in additional + routes)))
            roads = _read(
                net[0], additional, routes, included, tuple(options.items()), self.dt, spec.title()
            )
        self.network, demand, programmes = roads
        self.warnings = demand.warnings
        self.shared = {
            name: getattr(self.network, name)
            for name in ("lanes", "incoming", "points", "foes", "conflicts", "wide")
        }
        self.shared |= {
            name: getattr(programmes, name) for name in ("links", "phases", "letters", "approaches")
        }
        self.shared |= {name: getattr(demand, name) for name in ("steps", "choices", "variants")}
        self.start = {"lights": self._lights(programmes), "groups": self._groups(demand)}
        self.start["run"] = self._run(begin)
        self.light_agents = int(np.count_nonzero(self.start["lights"]["serial"] != NONE))
        self.engines = sum(1 << each for each in set(demand.types["engine"].tolist()) if each >= 0)
        """A bit for each fuel model that a type has."""

    def _generated(self, generated: Generated, seed: int, usual: object, begin: int) -> Roads:
        spec, layout = self.spec, generated.layout()
        # Its continuous settings are put back to the usual ones, so that all draws share one base.
        measures = {
            k: v for k, v in vars(usual).items() if isinstance(getattr(generated, k, 0), float)
        }
        base = generated.model_copy(update=measures if type(usual) is type(generated) else {})
        if not generated.is_stretched(base):
            base = generated
        network, before = _converted(base), base.layout()
        network = network if before == layout else network.stretched(before, layout)
        source = Source(
            spec.title(), xml_of("routes", generated_traffic(spec, self.groups, seed, 0))
        )
        looped = isinstance(generated, Loop)
        demand = Demand(network, [source], self._options, begin, self.dt, None, looped)
        return Roads(network, demand, Programmes(network, [], begin, spec.title()))

    def _lights(self, programmes: Programmes) -> Array:
        lights, group = programmes.lights.copy(), self.spec.light_group
        names = lights_of(group, self.groups[group], programmes.names) if group else []
        numbers = {name: number for number, name in enumerate(programmes.names)}
        lights["serial"][[numbers[name] for name in names]] = range(len(names))
        return lights

    def _groups(self, demand: Demand) -> Array:
        """The table `groups`. Also adds `types`, `flows` and `named` to `shared`, each row with a
        bit for each group that may take its vehicles."""
        spec, types, flows = self.spec, demand.types.copy(), demand.flows.copy()
        groups, order = in_turn(spec.vehicles_among(self.groups)), list(self.groups)
        if len(groups) > MAX_GROUPS:
            raise refused(f"more than {MAX_GROUPS} groups", spec.title())
        rows, named, ranks, flows["groups"] = [], [], np.full(len(flows), math.inf), 0
        for index, (name, group) in enumerate(groups.items()):
            kinds = {kind for mix in group.type or () for kind, _ in demand.mixes.get(mix, ())}
            types["groups"][[not group.type or n in kinds for n in demand.type_names]] |= 1 << index
            takes = np.isin(demand.names, group.ids) if group.ids else ~flows["placed"]
            for k in np.flatnonzero(flows["placed"]).tolist():  # named GROUP_SERIAL
                owner, _, serial = demand.names[k].rpartition("_")
                if owner == name:
                    takes[k], ranks[k] = True, order.index(name) * len(flows) + int(serial)
            flows["groups"][takes] |= 1 << index
            for flow, _, number in (each.rpartition(".") for each in group.ids or ()):
                if number.isdecimal():
                    named.append(
                        {"stream": stream(flow), "number": int(number), "groups": 1 << index}
                    )
            own = {"count": group.count, "share": group.share, "number": order.index(name)}
            own["assists"] = sum(_ASSISTS[key] for key, on in spec.assists_of(group) if on)
            rows.append({key: value for key, value in own.items() if value is not None})
        flows = flows[np.lexsort((ranks, flows["begin"]))]
        self.shared |= {"types": types, "flows": flows, "named": table_of(r.Named, named)}
        return table_of(Group, rows)

    def _run(self, begin: int) -> Array:
        spec, options, shared = self.spec, self._options, self.shared

        def seconds(name: str, usual: str) -> float:
            time = milliseconds(options.get(name, usual))
            return time / 1000 if time > 0 else math.inf

        if (action := options.get("collision.action", "teleport")) not in _COLLISIONS:
            raise ScenarioError(f"{spec.title()}: SUMO has no collision.action {action}")
        end, links = milliseconds(options.get("end", "-1")), shared["links"]
        run = {
            "time": begin,
            "first_tick": int(shared["flows"]["placed"].any() or isinstance(spec.network, Loop)),
            "dt": self.dt,
            "tick_time": round(1000 * self.dt),
            "ballistic": boolean(options.get("step-method.ballistic", "false")),
            "collisions": r.REMOVE
            if spec.removes_crashed and action == "warn"
            else _COLLISIONS[action],
            "junction_collisions": boolean(options.get("collision.check-junctions", "false")),
            "overtakes_right": boolean(options.get("lanechange.overtake-right", "false")),
            "teleport_after": seconds("time-to-teleport", "300"),
            "impatient_after": seconds("time-to-impatience", "180"),
            "sight": spec.sight,
            "zipper_sight": links["visibility"][links["state"] == r.ZIPPER].max(initial=0),
            "end": end if end >= 0 else NONE,
            "flows_end": end if end >= 0 else NONE,
            "wide_roundabouts": shared["lanes"]["roundabout"][shared["wide"]].any(),
            "wide_count": len(shared["wide"]),
            "flow_count": len(shared["flows"]),
            "named_count": len(shared["named"]),
            "light_count": len(self.start["lights"]),
            "group_count": len(self.start["groups"]),
            "next_due": begin,
        }
        return table_of(Run, [run])


@lru_cache(maxsize=16)
def _converted(generated: Generated) -> Network:
    return Network(ElementTree.fromstring(converted(generated)), generated.kind)


@lru_cache(maxsize=2)
def _read(
    net: tuple[Path, object], additional: Stamps, routes: Stamps, included: Stamps,
    options: tuple[tuple[str, str], ...], dt: float, place: str,
) -> Roads:  # fmt: skip
    """Load a user's files. The stamps, also of the `included` ones, keep the cache up to date."""
    values, file = dict(options), net[0]
    begin = milliseconds(values.get("begin", "0"))
    in_order = milliseconds(values.get("route-steps", "200")) > 0
    check_network(file)
    try:
        network = Network(root_of(file), file)
    except Mistake as mistake:
        raise ScenarioError(f"{file} is a damaged network: {mistake}") from None
    sources = [Source(each, root_of(each)) for each, _ in additional]
    sources += [Source(each, root_of(each), in_order) for each, _ in routes]
    demand = Demand(network, sources, values, begin, dt, file)
    return Roads(network, demand, Programmes(network, demand.programmes, begin, place))
