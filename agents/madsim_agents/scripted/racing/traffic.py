"""Five kinds of traffic. Each slows for bends and for the car in front, and overtakes nobody."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from madsim.arrays import Floats
from madsim.behaviour import GroupBehaviour
from madsim_agents.scripted.racing.craft import among_others, cornering_speed
from madsim_agents.scripted.settings import non_negative, positive


class ConstantSpeed(GroupBehaviour):
    """Holds a speed and a lane."""

    speed: Annotated[float, non_negative("m/s.")] = 15.0
    position: Annotated[
        float | None, Field(ge=-1, le=1, description="Its lane; by default where it starts.")
    ] = None
    headway: Annotated[float, non_negative("Seconds that it keeps behind another car.")] = 0.8

    def act(self, cars: Any) -> dict[str, Floats]:
        lane, known = self.memory("lane"), self.memory("known")
        if np.count_nonzero(known) < len(known):
            new = known == 0
            lane[new] = cars.track_position[new] if self.position is None else self.position
            self.memory("chance")[new], known[:] = self.uniform()[new], 1
        speed = np.minimum(self.wanted_speed(cars), cornering_speed(cars, 0.7))
        return among_others(cars, self.wanted_position(cars), speed, self.headway)

    def wanted_speed(self, cars: Any) -> Any:
        return self.speed

    def wanted_position(self, cars: Any) -> Any:
        return self.memory("lane")


class SinusoidalSpeed(ConstantSpeed):
    """Swings its speed about a mean, each car in its own phase."""

    amplitude: Annotated[float, non_negative("m/s.")] = 5.0
    period: Annotated[float, positive("Seconds.")] = 10.0

    def wanted_speed(self, cars: Any) -> Any:
        turns = cars.time / self.period + self.memory("chance")
        return self.speed + self.amplitude * np.sin(2 * np.pi * turns)


class LaneSwitching(ConstantSpeed):
    """Picks another lane at random moments, and moves over when there is room."""

    every: Annotated[float, positive("Mean seconds between changes.")] = 6.0
    reach: Annotated[float, Field(ge=0, le=1, description="Lanes lie within ± this.")] = 0.75

    def wanted_position(self, cars: Any) -> Any:
        lane, due = self.memory("lane"), self.uniform() < self.dt / self.every
        lane[due] = self.reach * (2 * self.uniform()[due] - 1)
        return lane


class RandomStopping(ConstantSpeed):
    """Stops at random moments, and drives on."""

    every: Annotated[float, positive("Mean seconds of driving between stops.")] = 20.0
    pause: Annotated[float, positive("Seconds from braking to driving on.")] = 6.0

    def wanted_speed(self, cars: Any) -> Any:
        until, time = self.memory("until"), cars.time
        due = (self.uniform() < self.dt / self.every) & (time >= until)
        until[due] = time[due] + self.pause
        return np.where(time < until, 0, self.speed)


class Parked(ConstantSpeed):
    """Stands where it starts, or drives on and parks."""

    after: Annotated[float, non_negative("Metres that it drives first.")] = 0.0
    spread: Annotated[float, non_negative("Each car drives up to so much further.")] = 0.0

    def wanted_speed(self, cars: Any) -> Any:
        remaining = self.after + self.spread * self.memory("chance") - cars.distance
        return np.where(remaining < 0.5, 0, np.minimum(np.sqrt(4 * np.abs(remaining)), self.speed))
