"""One channel's messages, from their senders to the inboxes."""

import math
from collections.abc import Sequence

import numpy as np

from madsim.arrays import Flags, Floats, Ints, kernel
from madsim.randomness import fraction, mix, stream
from madsim.scenario.messages import CARRIED_ACTION, COUNT, PLACE, PLATES, SEND, Channel
from madsim.worlds.frame import ALIVE, ENTERED, SERIAL, Frame

NOBODY = -1


class Line:
    """Who hears a message is settled when it arrives."""

    def __init__(self, frame: Frame, name: str, channel: Channel) -> None:
        self.frame, self.name, self.channel = frame, name, channel
        self.width = len(frame.columns[name]) // channel.inbox
        self._place = list(PLACE) if frame.signals.keys() >= set(PLACE) else []
        self._plates = list(PLATES) if channel.hears == "leader" else []
        self.needs = [*(channel.carries or ()), *(channel.when or ()), *self._place, *self._plates]

        self.sources: Ints = np.empty((0, channel.inbox), np.int64)
        """For each row, those of the senders in its inbox."""
        self._under_way: Floats = np.empty((0, channel.delay + 1, self.width))
        self._able: Flags = np.empty(0, np.bool_)
        """Whether `when` held for the agent as it last decided."""
        self._slots = dict.fromkeys(frame.slots, 0)
        self._grow()

    def deliver(self, due: Flags, stepped: bool, seeds: Ints, ticks: Ints) -> None:
        """To the rows that are `due`."""
        frame, channel, values = self.frame, self.channel, self.frame.values
        if self._slots != frame.slots:
            self._grow()
        new = (values[:, ENTERED] > 0) | (not stepped)
        able = (values[:, self._columns(channel.when or ())] > 0).all(1) & (values[:, ALIVE] > 0)
        if channel.carries:
            said, spoke = self._carried(channel.carries, new), able
        else:
            said, spoke = self._spoken(), self._able & ~new
        self._able[due] = able[due]
        said[~(spoke & self._senders)] = np.nan
        self._under_way[due & new] = np.nan
        rows, turns = np.arange(len(values)), np.resize(ticks, len(values))
        self._under_way[rows[due], turns[due] % (channel.delay + 1)] = said[due]
        arriving = self._under_way[rows, (turns + 1) % (channel.delay + 1)]
        arriving[values[:, ALIVE] == 0] = np.nan
        places: Floats = rows[:, None].astype(np.float64)
        if self._place:
            places = values[:, self._columns(self._place)]
        keys = _agent_keys(values[:, SERIAL].copy(), self._streams, seeds)
        _route(
            places, values[:, self._columns(self._plates)],
            ~np.isnan(arriving[:, 0]), able & self._listeners, due, keys, turns,
            math.inf if channel.range is None else channel.range, channel.loss, len(seeds),
            self.sources,
        )  # fmt: skip
        sources, inbox = self.sources[due], frame.columns[self.name]
        heard = np.where(sources[..., None] == NOBODY, 0, arriving[sources])
        values[due, inbox.start : inbox.stop] = heard.reshape(-1, len(inbox))
        values[due, frame.columns[self.name + COUNT].start] = (sources != NOBODY).sum(1)

    def _spoken(self) -> Floats:
        given = self.frame.commands[:, self.frame.command_columns[SEND + self.name]]
        if not self.channel.symbols:
            return given
        return np.where(np.isnan(given), np.nan, given == np.arange(self.width))

    def _carried(self, names: Sequence[str], new: Flags) -> Floats:
        frame = self.frame
        acted = np.nan_to_num(frame.commands) * ~new[:, None]
        return np.hstack([
            frame.values[:, frame.columns[name]]
            if name in frame.columns
            else acted[:, frame.command_columns[name.removeprefix(CARRIED_ACTION)]]
            for name in names
        ])  # fmt: skip

    def _columns(self, signals: Sequence[str]) -> Ints:
        return np.array([self.frame.columns[name].start for name in signals], np.int64)

    def _grow(self) -> None:
        frame, channel = self.frame, self.channel
        before, sizes = (
            np.array([*s.values()], int) * frame.copies for s in (self._slots, frame.slots)
        )
        at, self._slots = np.repeat(np.cumsum(before), sizes - before), dict(frame.slots)
        self._under_way = np.insert(self._under_way, at, np.nan, 0)
        self._able = np.insert(self._able, at, False)
        self.sources = np.insert(self.sources, at, NOBODY, 0)
        self._senders, self._listeners = (
            np.repeat([not named or group in named for group in frame.slots], sizes)
            for named in (channel.senders, channel.listeners)
        )
        self._streams = np.repeat([stream(f"{self.name} {group}") for group in frame.slots], sizes)


@kernel("i8[::1](f8[::1], i8[::1], i8[::1])")
def _agent_keys(serials: Floats, streams: Ints, seeds: Ints) -> Ints:
    keys = np.empty_like(streams)
    for row in range(len(keys)):
        keys[row] = mix(mix(seeds[row % len(seeds)], streams[row]), int(serials[row]))
    return keys


@kernel()
def _offer(
    row: int, other: int, places: Floats, keys: Ints, tick: int, reach: float, loss: float,
    inbox: Ints, distances: Floats,
) -> None:  # fmt: skip
    """Put `other` in the inbox, in order of distance, if its message gets there."""
    distance = 0.0
    for axis in range(places.shape[1]):
        distance += (places[row, axis] - places[other, axis]) ** 2
    distance, at = math.sqrt(distance), len(inbox) - 1
    if other == row or distance > reach or distance >= distances[at]:
        return
    if fraction(mix(keys[row], tick), keys[other]) < loss:
        return
    while at and distances[at - 1] > distance:
        distances[at], inbox[at] = distances[at - 1], inbox[at - 1]
        at -= 1
    distances[at], inbox[at] = distance, other


@kernel(
    "void(f8[:, :], f8[:, :], b1[::1], b1[::1], b1[::1], i8[::1], i8[::1], f8, f8, i8, i8[:, ::1])"
)
def _route(
    places: Floats, plates: Floats, speaking: Flags, listening: Flags, due: Flags, keys: Ints,
    ticks: Ints, reach: float, loss: float, copies: int, sources: Ints,
) -> None:  # fmt: skip
    """Speakers are sorted, so that a search stays near: by plate, or along their longer spread."""
    distances, axis = np.empty(sources.shape[1]), 0
    if len(places) and np.ptp(places[:, -1]) > np.ptp(places[:, 0]):
        axis = places.shape[1] - 1
    by_plate = plates.shape[1] > 0
    order = plates[:, 0] if by_plate else places[:, axis]
    for copy in range(min(copies, len(due))):
        rows = np.arange(copy, len(due) * due[copy], copies)
        speakers = rows[speaking[rows]]
        speakers = speakers[np.argsort(order[speakers], kind="mergesort")]
        line = order[speakers]
        for row in rows:
            inbox, sought = sources[row], plates[row, 1] if by_plate else order[row]
            inbox[:], distances[:] = NOBODY, math.inf
            middle = np.searchsorted(line, sought)
            for first, last, way in (middle, len(line), 1), (middle - 1, -1, -1):
                for at in range(first if listening[row] else last, last, way):
                    if abs(line[at] - sought) > (0.0 if by_plate else min(reach, distances[-1])):
                        break
                    _offer(
                        row, speakers[at], places, keys, ticks[row], reach, loss, inbox, distances
                    )
