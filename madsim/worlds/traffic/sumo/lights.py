"""Traffic lights as agents, each of which decides when its green phase ends."""

import math
from typing import Any

import numpy as np

from madsim.arrays import Floats
from madsim.worlds.frame import ALIVE, ENTERED, SERIAL, TIME, Frame
from madsim.worlds.traffic.catalogue import COLUMN, SHORTEST_GREEN, SWITCH_COMMAND
from madsim.worlds.traffic.groups import Vehicles, lights_of


class Lights:
    """Commands and reads the light group's lights. Without a command, one keeps its programme."""

    def __init__(self, frame: Frame, sumo: Any, group: str, members: Vehicles) -> None:
        self.frame, self.group, self.api, self.lane = frame, group, sumo.trafficlight, sumo.lane
        self.names = lights_of(group, members, sorted(self.api.getIDList()))
        self.lanes = [self.api.getControlledLanes(name) for name in self.names]
        """By light, the incoming lane for each letter of its state."""
        self.headings: dict[str, float] = {}
        frame.grow(group, len(self.names))
        for serial, (values, lanes) in enumerate(zip(self._values, self.lanes)):
            ends = np.array([self.lane.getShape(lane)[-2:] for lane in lanes]) @ [1, 1j]
            self.headings |= dict(zip(lanes, np.angle(ends[:, 1] - ends[:, 0])))
            values[[ALIVE, ENTERED, SERIAL]] = 1, 1, serial
            values[[COLUMN["x"], COLUMN["y"]]] = ends[:, 1].real.mean(), ends[:, 1].imag.mean()

    def apply(self) -> None:
        commands = self.frame.commands[self.frame.rows(self.group), SWITCH_COMMAND].tolist()
        for name, values, command in zip(self.names, self._values, commands):
            values[ENTERED] = 0
            if values[COLUMN["green"]] and not math.isnan(command):
                ends = command and values[COLUMN["phase_time"]] >= SHORTEST_GREEN - 1e-9
                self.api.setPhaseDuration(name, 0 if ends else 2 * self.frame.dt)

    def read(self, time: float, mean_speed: float) -> None:
        for name, values, lanes in zip(self.names, self._values, self.lanes):
            phase, state = self.api.getPhase(name), self.api.getRedYellowGreenState(name)
            served = dict.fromkeys(lane for lane, letter in zip(lanes, state) if letter in "Gg")
            began = values[TIME] - values[COLUMN["phase_time"]] * (phase == values[COLUMN["phase"]])
            readings = {
                "time": time,
                "mean_speed": mean_speed,
                "speed": mean_speed,
                "phase": phase,
                "phase_time": time - began,
                "green": bool(served) and "y" not in state.lower(),
            }
            for side, own in ("green", served), ("red", set(lanes).difference(served)):
                readings[f"{side}_queue"] = sum(map(self.lane.getLastStepHaltingNumber, own))
                readings[f"{side}_traffic"] = sum(map(self.lane.getLastStepVehicleNumber, own))
            readings["queue"] = readings["green_queue"] + readings["red_queue"]
            if served:
                readings["heading"] = self.headings[next(iter(served))]
            values[[COLUMN[signal] for signal in readings]] = list(readings.values())

    @property
    def _values(self) -> Floats:
        return self.frame.values[self.frame.rows(self.group)][: len(self.names)]
