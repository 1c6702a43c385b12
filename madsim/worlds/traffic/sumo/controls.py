"""Turns the frame's commands into SUMO's calls."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.frame import NO_DRIVER, Frame
from madsim.worlds.interface import Setup
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.drivers import PARAMETERS
from madsim.worlds.traffic.groups import Assists
from madsim.worlds.traffic.motion import ask_lanes, ask_speeds
from madsim.worlds.traffic.records import NONE
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.sumo.fleet import ASKED_LANE, ASKED_SPEED, MODE, NEXT_MODE, Fleet

LANE, LANE_COUNT = COLUMN["lane"], COLUMN["lane_count"]

# A mode says who does what for a vehicle: these two bits, and above them its driver plus one.
_HELD_SPEED, _HELD_LANE, _DRIVER = 1, 2, 4
_HELD = _HELD_SPEED | _HELD_LANE
# What `_plan` found to do.
_NEW_MODES, _LANE_CHANGES, _SOME_SPEEDS, _NOT_ALL_SPEEDS = 1, 2, 4, 8

SUMO_SPEED_MODE, SUMO_LANE_MODE = 0b11111, 0b01_10_01_01_01_01
_REASONS = {"cooperative": 0b11 << 2, "speed_gain": 0b11 << 4, "keep_right": 0b11 << 6}


def speed_mode(assists: Assists) -> int:
    """Without SUMO's limit on braking, which would outrank the safe speed."""
    return (
        (0b11 if assists.safe_speed else 0)
        | (0b1000 if assists.right_of_way else 0b100000)
        | (0b10000 if assists.lights else 0)
    )


def lane_mode(assists: Assists) -> int:
    """No change for speed, courtesy or keeping right; the route's needs outrank a command."""
    return (
        (0b10 if assists.route_changes else 0)
        | (0b11 << 8 if assists.safe_changes else 0)
        | 1 << 10
    )


class Controls:
    def __init__(
        self, frame: Frame, vehicle: Any, fleet: Fleet, setup: Setup,
        group_of: Callable[[str], str], on_takeover: Callable[[], None],
    ) -> None:  # fmt: skip
        self.frame, self.vehicle, self.fleet, self.group_of = frame, vehicle, fleet, group_of
        spec: TrafficSettings = setup.spec
        self.assists = {name: spec.assists_of(group) for name, group in setup.groups.items()}
        self.drivers: Sequence[Mapping[str, Any]] = setup.drivers
        self.bounds = spec.command_bounds(frame.dt)
        self.originals: dict[str, dict[str, str]] = {}
        """The lane-changing parameters that a driver has replaced, by vehicle."""
        self.action_steps: dict[str, float] = {}
        """The seconds between SUMO's decisions, for commanded vehicles that had over a tick."""
        self.on_takeover = on_takeover

    def apply(self) -> None:
        frame, fleet = self.frame, self.fleet
        state = fleet.state
        work = _plan(
            frame.table, frame.command_table, frame.drivers, fleet.rows, state, self.bounds,
            fleet.asked,
        )  # fmt: skip
        if work & _NEW_MODES:
            for i in np.flatnonzero(state[:, NEXT_MODE] != state[:, MODE]).tolist():
                self._set_mode(fleet.names[i], state.item(i, MODE), state.item(i, NEXT_MODE))
                state[i, MODE] = state[i, NEXT_MODE]
        if work & _SOME_SPEEDS:
            names, speeds = fleet.names, fleet.asked[:, ASKED_SPEED]
            if work & _NOT_ALL_SPEEDS:
                held = np.flatnonzero(state[:, MODE] & _HELD_SPEED)
                names, speeds = [names[i] for i in held.tolist()], speeds[held]
            deque(map(self.vehicle.setSpeed, names, speeds.tolist()), 0)
        if work & _LANE_CHANGES:
            self._change_lanes()

    def forget(self, name: str) -> None:
        self.originals.pop(name, None)
        self.action_steps.pop(name, None)

    def _change_lanes(self) -> None:
        values, fleet = self.frame.values, self.fleet
        for i in np.flatnonzero(np.abs(fleet.asked[:, ASKED_LANE]) > 0).tolist():
            change, row = int(fleet.asked[i, ASKED_LANE]), fleet.rows[i]
            # Left of the last lane, SUMO would take the vehicle into the oncoming traffic.
            if values[row, LANE] + change < values[row, LANE_COUNT]:
                # With no duration, the request stands for just the next step.
                self.vehicle.changeLaneRelative(fleet.names[i], change, 0.0)

    def _set_mode(self, name: str, before: int, mode: int) -> None:
        """A vehicle that nobody has taken over gets no call, so that it runs as in plain SUMO."""
        vehicle, assists = self.vehicle, self.assists[self.group_of(name)]
        before = 0 if before == NONE else before
        if mode & _HELD and not before & _HELD:
            self.on_takeover()
            # Between its decisions SUMO would apply no assist.
            if (seconds := vehicle.getActionStepLength(name)) > self.frame.dt:
                self.action_steps[name] = seconds
                vehicle.setActionStepLength(name, self.frame.dt, True)
        elif not mode & _HELD and name in self.action_steps:
            vehicle.setActionStepLength(name, self.action_steps.pop(name), True)
        if (mode ^ before) & _HELD_SPEED:
            vehicle.setSpeedMode(
                name, speed_mode(assists) if mode & _HELD_SPEED else SUMO_SPEED_MODE
            )
            if not mode & _HELD_SPEED:
                vehicle.setSpeed(name, -1.0)
        if (changes := self._lane_mode(mode, assists)) != self._lane_mode(before, assists):
            vehicle.setLaneChangeMode(name, changes)
        if mode // _DRIVER != before // _DRIVER:
            for key, original in self.originals.pop(name, {}).items():
                vehicle.setParameter(name, key, original)
            for setting, value in self._driver(mode).items():
                key = PARAMETERS[setting]
                self.originals.setdefault(name, {})[key] = vehicle.getParameter(name, key)
                vehicle.setParameter(name, key, str(value))

    def _driver(self, mode: int) -> dict[str, float]:
        index = mode // _DRIVER - 1
        settings = {} if index == NO_DRIVER else self.drivers[index]
        return {name: value for name, value in settings.items() if value is not None}

    def _lane_mode(self, mode: int, assists: Assists) -> int:
        if mode & _HELD_LANE:
            return lane_mode(assists)
        never = [_REASONS.get(reason, 0) for reason, keen in self._driver(mode).items() if not keen]
        return SUMO_LANE_MODE & ~sum(never)


@kernel("i8(f8[:, ::1], f8[:, ::1], i8[::1], i8[::1], i8[:, ::1], f8[::1], f8[:, ::1])")
def _plan(
    table: Floats, commands: Floats, drivers: Ints, rows: Ints, state: Ints, bounds: Floats,
    asked: Floats,
) -> int:  # fmt: skip
    """Fill `asked` and the next mode for each vehicle, and say which calls are due."""
    moving, by_row = np.zeros(len(drivers), np.bool_), np.empty((2, len(drivers)))
    for row in rows:
        moving[row] = True
    ask_speeds(table, commands, moving, bounds, by_row[ASKED_SPEED])
    ask_lanes(commands, drivers, by_row[ASKED_SPEED], by_row[ASKED_LANE])
    work = 0
    for i in range(len(rows)):
        row = rows[i]
        speed, change = by_row[ASKED_SPEED, row], by_row[ASKED_LANE, row]
        asked[i, ASKED_SPEED], asked[i, ASKED_LANE] = speed, change
        held = not math.isnan(speed)
        work |= _SOME_SPEEDS if held else _NOT_ALL_SPEEDS
        if abs(change) > 0:
            work |= _LANE_CHANGES
        state[i, NEXT_MODE] = (
            held * _HELD_SPEED
            + (not math.isnan(change)) * _HELD_LANE
            + (drivers[row] + 1) * _DRIVER
        )
        if state[i, NEXT_MODE] != state[i, MODE]:
            work |= _NEW_MODES
    return work
