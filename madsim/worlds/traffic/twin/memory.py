"""The engine's arrays for all copies, and the addresses by which kernels reach them."""

from collections.abc import Mapping, Sequence
from typing import get_type_hints

import numpy as np

from madsim.arrays import Array, Ints
from madsim.worlds.frame import Frame
from madsim.worlds.traffic.records import NONE, SEARCHED_LANES, Visit
from madsim.worlds.traffic.tables import Record, blank, blanks, table_of
from madsim.worlds.traffic.twin.loading.model import Model
from madsim.worlds.traffic.twin.state import (
    Car,
    Group,
    Layout,
    Light,
    Occupancy,
    Queue,
    Run,
    Sim,
    Turns,
    Yield,
)

_COLUMNS = {name: column for column, name in enumerate(get_type_hints(Sim))}
_STATE: dict[str, type[Record]] = {
    "run": Run,
    "cars": Car,
    "occupancy": Occupancy,
    "lights": Light,
    "groups": Group,
    "queues": Queue,
}
_SLOTS = {"cars": ("ahead", "behind"), "occupancy": ("first", "last", "leaver")}
"""The fields that name a car by its slot."""
_YIELDS_A_CAR = 4


class Memory:
    """`state` has the tables that change, as [copy, record]; `addresses` is [copy, table]."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.copies = frame, frame.copies
        self.addresses = np.zeros((frame.copies, len(_COLUMNS)), np.int64)
        self.state = {name: blanks(record, frame.copies, 0) for name, record in _STATE.items()}
        self.sizes = np.zeros(len(frame.slots), np.int64)
        """The slots of each of the frame's groups, as the cars are laid out."""
        self.models: list[Model | None] = [None] * frame.copies
        self._kept: dict[str, Array] = {}
        self._longest = 0.0
        self._fit("run", 1)
        self.share(new_car=blank(Car), visits=np.zeros(SEARCHED_LANES, blank(Visit).dtype))

    def share(self, **tables: Array) -> None:
        """Give all copies these tables."""
        self._kept |= tables
        for name, table in tables.items():
            self.addresses[:, _COLUMNS[name]] = table.ctypes.data

    def start(self, copies: Ints, model: Model) -> None:
        """Give these copies a model, with no vehicles yet."""
        columns = [_COLUMNS[name] for name in model.shared]
        self.addresses[copies[:, None], columns] = [t.ctypes.data for t in model.shared.values()]
        for copy in copies.tolist():
            self.models[copy] = model  # which keeps its tables alive
        self._longest = model.shared["types"]["length"].max(initial=self._longest)
        self._kept["layout"]["longest"] = self._longest
        self._fit("queues", len(model.shared["flows"]))
        self._fit("occupancy", len(model.shared["lanes"]))
        if len(self._kept.get("turns", ())) < (lanes := self.state["occupancy"].shape[1]):
            self.share(turns=np.empty(lanes, blank(Turns).dtype))
        self.state["occupancy"][copies], self.state["cars"][copies] = (
            blank(Occupancy),
            blank(Car),
        )
        for name, table in model.start.items():
            self._fit(name, len(table))
            self.state[name][copies, : len(table)] = table
        self._number(copies)

    def follow_frame(self, light_group: str | None) -> None:
        """After the frame has grown."""
        frame, every, before = self.frame, np.arange(self.copies), self.sizes
        self.sizes = np.array(list(frame.slots.values()), np.int64)
        cars, slots, rows = self.state["cars"], int(self.sizes.sum()), len(frame.drivers)
        self._fit("cars", slots)
        self.speeds, self.engines = np.full((3, rows), np.nan), np.zeros(rows, np.int64)
        self.moving = np.zeros(rows, np.bool_)
        self.load({"cars": cars.copy(), "occupancy": self.state["occupancy"]}, before, every)
        layout = {"stride": frame.table.shape[1], "copies": self.copies, "slots": slots}
        layout["longest"] = self._longest
        layout |= {"columns": len(frame.vacant), "most_yields": _YIELDS_A_CAR * slots}
        layout["first_light"] = frame.rows(light_group).start // self.copies if light_group else 0
        self.share(
            layout=table_of(Layout, [layout]),
            signals=frame.table,
            commands=frame.command_table,
            vacant=frame.vacant,
            driver_of=frame.drivers,
            asked_speeds=self.speeds[0],
            asked_lanes=self.speeds[1],
            new_speeds=self.speeds[2],
            engines=self.engines,
            yields=np.empty(layout["most_yields"], blank(Yield).dtype),
            leaving=np.empty(slots, np.int64),
        )

    def load(self, tables: Mapping[str, Array], sizes: Ints, copies: Ints) -> None:
        """Give these copies tables that were laid out for groups of `sizes`, or smaller ones."""
        gained = self.sizes - sizes
        shifts = np.repeat(np.cumsum(gained) - gained, sizes)
        moved = np.append(np.arange(len(shifts)) + shifts, NONE)  # and NONE stays as it is
        self.state["cars"][copies] = blank(Car)
        for name, table in tables.items():
            own, width = self.state[name], min(table.shape[1], self.state[name].shape[1])
            own[copies[:, None], moved[:-1] if name == "cars" else np.arange(width)] = table[
                :, :width
            ]
            for field in _SLOTS.get(name, ()):
                own[field][copies] = moved[own[field][copies]]
        self._number(copies)
        self.engines.reshape(-1, self.copies)[:, copies] = self.state["cars"]["engine"][copies].T

    def arrays(self) -> Sequence[Array]:
        return [np.broadcast_to(self.sizes, (self.copies, len(self.sizes))), *self.state.values()]

    def _number(self, copies: Ints) -> None:
        """Tell these copies' records where they are."""
        cars, groups = self.state["cars"], self.state["groups"]
        self.state["run"]["copy"][copies, 0] = copies
        cars["index"][copies] = slots = np.arange(cars.shape[1])
        cars["row"][copies] = slots * self.copies + copies[:, None]
        numbers, ends = groups["number"][copies], np.cumsum(self.sizes)
        groups["free"][copies], groups["end"][copies] = (ends - self.sizes)[numbers], ends[numbers]

    def _fit(self, name: str, size: int) -> None:
        table = self.state[name]
        if size > table.shape[1]:
            self.state[name] = wider = blanks(_STATE[name], self.copies, size)
            wider[:, : table.shape[1]] = table
            starts = wider.ctypes.data + wider.strides[0] * np.arange(self.copies)
            self.addresses[:, _COLUMNS[name]] = starts
