"""Any number of copies of a traffic scenario as one world."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from madsim.arrays import Array, Flags, Ints
from madsim.errors import UsageError
from madsim.worlds.frame import RUNNING, Frame
from madsim.worlds.interface import Setup, World
from madsim.worlds.scene import Scene
from madsim.worlds.traffic import scenery
from madsim.worlds.traffic.drivers import PARAMETERS
from madsim.worlds.traffic.loops import Loop
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.tables import table_of
from madsim.worlds.traffic.twin.engine import (
    ADMIT,
    COUNT_WAITING,
    DRIVE,
    REMOVE_DOOMED,
    REPORT,
    advance,
)
from madsim.worlds.traffic.twin.loading.model import Model
from madsim.worlds.traffic.twin.memory import Memory
from madsim.worlds.traffic.twin.records import NEVER, Manner
from madsim.worlds.traffic.twin.reports import READINGS
from madsim.worlds.traffic.twin.support import refused

_BITS = {signal: bit for bit, signals in READINGS.items() for signal in signals}
_KEPT_MODELS = 256


class TrafficWorld(World):
    def __init__(self, frame: Frame, spec: TrafficSettings) -> None:
        super().__init__(frame)
        self.spec, self.memory, frame.dt = spec, Memory(frame), spec.tick_seconds()
        self._bounds = spec.command_bounds(frame.dt)
        self._by_copy = np.empty((3, frame.copies))
        self._started = np.zeros(frame.copies, np.bool_)
        self._models: dict[tuple[int, int, int], Model] = {}
        self._watched: set[str] = set()
        self._wanted = self._engines = 0
        self._drivers: Sequence[Mapping[str, Any]] = ()
        self._driver_count = 0
        self._table: Array | None = None

    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        frame, memory, alike = self.frame, self.memory, defaultdict(list)
        for copy, seed, setup in zip(copies.tolist(), seeds.tolist(), setups):
            alike[self._model_of(setup, seed), setup.ticks].append(copy)
        for model, _ in alike:
            self._engines |= model.engines
            if self.spec.light_group:
                frame.grow(self.spec.light_group, model.light_agents)
        self._drivers, self._driver_count = setups[0].drivers, NONE
        self._follow()
        frame.values[np.arange(0, len(frame.values), frame.copies)[:, None] + copies] = frame.vacant
        run = memory.state["run"][:, 0]
        for (model, ticks), listed in alike.items():
            memory.start(np.array(listed), model)
            if ticks:  # as in SUMO, flows without an end of their own stop with the episode
                run["end"][listed] = NEVER
                run["flows_end"][listed] = run["time"][listed] + ticks * run["tick_time"][listed]
        run["seed"][copies], self._started[copies] = seeds, True
        chosen = self._mask(copies)
        placing = chosen & (run["first_tick"] > 0)  # SUMO takes a step to place vehicles
        for stage, some in (DRIVE, placing), (REPORT, chosen & ~placing):
            if some.any():
                self._advance(some, stage, self._wanted, True)
        frame.status[copies] = RUNNING

    def step(self, recycle: bool) -> None:
        if len(self._drivers) != self._driver_count:
            self._follow()
        self._advance(self.frame.active, DRIVE, self._wanted, recycle)

    def remove(self, rows: Ints) -> None:
        slots, copies = np.divmod(rows, self.frame.copies)
        if (group := self.spec.light_group) and np.isin(rows, np.r_[self.frame.rows(group)]).any():
            raise UsageError("a traffic light cannot leave, so its group can have no `end`")
        self.memory.state["cars"]["doomed"][copies, slots] = True
        self.memory.state["run"]["doomed"][copies] = True
        self._advance(self._mask(copies), REMOVE_DOOMED, 0, False)

    def watch(self, signal: str) -> None:
        self._watched.discard(signal)
        self.report([signal], np.flatnonzero(self._started))
        self._watched.add(signal)
        self._wanted |= _BITS.get(signal, 0)

    def report(self, signals: Collection[str], copies: Ints) -> bool:
        bits = {_BITS[signal] for signal in signals if signal in _BITS}
        if bits and len(copies):
            # Vehicles may have been removed since those that are watched were written.
            shared = (each for bit in bits for each in READINGS[bit] if each in self._watched)
            before = self.frame.values[:, kept := [self.frame.columns[s].start for s in shared]]
            self._advance(self._mask(copies), REPORT, sum(bits), False)
            self.frame.values[:, kept] = before
        return True

    def gauges(self, copy: int) -> dict[str, dict[str, float]]:
        groups, names = self.memory.state["groups"][copy], list(self.frame.slots)
        if self.memory.state["run"]["backlog"][copy, 0]:
            self._advance(self._mask(np.array([copy])), COUNT_WAITING, 0, False)
        found = {name: {"backlog": 0} for name in names}
        found |= {
            names[n]: {"backlog": count} for n, count in groups[["number", "waiting"]].tolist()
        }
        groups["waiting"] = 0
        return found  # type: ignore[return-value]

    def scene(self) -> Scene:
        model = self.memory.models[0]
        assert model
        network = model.network
        lanes = dict(zip(network.names, zip(network.shapes, network.lanes["width"].tolist())))
        return scenery.scene(model.spec, network.junction_shapes.values(), lanes)

    def warnings(self) -> list[str]:
        found = [text for model in set(self.memory.models) if model for text in model.warnings]
        if self.memory.state["run"]["dropped"].any():
            found.append("vehicles whose departSpeed is too high for the way ahead are left out")
        return list(dict.fromkeys(found))

    def state_arrays(self) -> Sequence[Array]:
        return self.memory.arrays()

    def load_state(self, arrays: Sequence[Array], copies: Ints) -> None:
        self._follow()
        self.memory.load(dict(zip(self.memory.state, arrays[1:])), arrays[0][0], copies)

    def reseed(self, copies: Ints, seeds: Ints) -> None:
        self.memory.state["run"]["seed"][copies, 0] = seeds

    def _model_of(self, setup: Setup, seed: int) -> Model:
        network = setup.spec.network
        shuffled = isinstance(network, Loop) and network.placement == "random"
        key = id(setup.spec), id(setup.groups), seed * shuffled  # a model keeps both alive
        if key not in self._models:
            if len(self._models) > _KEPT_MODELS:
                self._models.clear()
            self._models[key] = Model(setup.spec, setup.groups, seed, self.spec.network)
            if self._models[key].dt != self.frame.dt:
                raise refused("episodes with ticks of different lengths", "world.step")
        return self._models[key]

    def _mask(self, copies: Ints) -> Flags:
        chosen = np.zeros(self.frame.copies, np.bool_)
        chosen[copies] = True
        return chosen

    def _follow(self) -> None:
        """Bring the engine up to date with the frame's tables and the list of drivers."""
        frame, memory = self.frame, self.memory
        if frame.table is not self._table:
            self._table = frame.table
            memory.follow_frame(self.spec.light_group)
        if len(self._drivers) != self._driver_count:
            self._driver_count = len(self._drivers)
            rows = ({key: each.get(key) for key in PARAMETERS} for each in ({}, *self._drivers))
            memory.share(drivers=table_of(Manner, rows))  # in which None becomes NaN
        self._arrays = (
            frame.table, frame.command_table, frame.drivers, frame.status, memory.speeds,
            memory.engines, memory.moving, self._by_copy, self._bounds, self._engines,
        )  # fmt: skip

    def _advance(self, chosen: Flags, stage: int, wanted: int, recycle: bool) -> None:
        while not advance(self.memory.addresses, chosen, stage, wanted, recycle, *self._arrays):
            self._grow(chosen)
            stage = ADMIT

    def _grow(self, chosen: Flags) -> None:
        """In mid-tick, for the groups that lack slots."""
        frame, memory = self.frame, self.memory
        lacking = memory.state["run"]["lacking"][:, 0]
        (copies,) = (chosen & (lacking != NONE)).nonzero()
        for number in np.unique(memory.state["groups"]["number"][copies, lacking[copies]]).tolist():
            name, slots = list(frame.slots.items())[number]
            speeds, end, added = memory.speeds, frame.rows(name).stop, max(4, slots // 8)
            frame.grow(name, slots + added)
            self._follow()
            memory.speeds[:, :end], memory.speeds[:, end + added * frame.copies :] = (
                speeds[:, :end],
                speeds[:, end:],
            )
