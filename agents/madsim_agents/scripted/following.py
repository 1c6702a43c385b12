"""Car-following models of human drivers."""

import math
from typing import Annotated, Any

import numpy as np

from madsim.arrays import Floats, kernel
from madsim.behaviour import GroupBehaviour
from madsim_agents.scripted.settings import non_negative, positive


class Follower(GroupBehaviour):
    noise: Annotated[float, non_negative("Deviation of Gaussian noise on each tick, m/s².")] = 0.0

    def act(self, agents: Any) -> dict[str, Floats]:
        acceleration = self.follow(agents)
        if self.noise:
            acceleration += self.noise * self.normal()
        return {"acceleration": acceleration}

    def follow(self, cars: Any) -> Floats:
        raise NotImplementedError


class IDMSettings(GroupBehaviour):
    speed: Annotated[float, positive("Desired speed, where the limit allows it, m/s.")] = 30.0
    headway: Annotated[float, non_negative("Desired time gap, s.")] = 1.0
    acceleration: Annotated[float, positive("Greatest acceleration, m/s².")] = 1.0
    deceleration: Annotated[float, positive("Comfortable deceleration, m/s².")] = 1.5
    min_gap: Annotated[float, non_negative("Gap at a standstill, m.")] = 2.0

    def idm(self, speed: Floats, gap: Floats, leader_speed: Floats, limit: Floats) -> Floats:
        own = self.speed, self.headway, self.acceleration, self.deceleration, self.min_gap
        return _idm(speed, gap, leader_speed, limit, *own)


class IDM(IDMSettings, Follower):
    """The Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000)."""

    def follow(self, cars: Any) -> Floats:
        return self.idm(cars.speed, cars.leader_gap, cars.leader_speed, cars.speed_limit)


class OVM(Follower):
    """The optimal velocity model, with a term for the leader's relative speed."""

    alpha: Annotated[float, non_negative("Gain toward the optimal speed, 1/s.")] = 1.0
    beta: Annotated[float, non_negative("Gain toward the leader's speed, 1/s.")] = 1.0
    speed: Annotated[float, positive("The optimal speed on a free road, m/s.")] = 30.0
    stop_gap: Annotated[float, non_negative("The gap at which it is zero, m.")] = 2.0
    gap_range: Annotated[float, positive("How much more gap makes the road free, m.")] = 13.0

    def follow(self, cars: Any) -> Floats:
        speed = cars.speed
        freedom = np.clip((cars.leader_gap - self.stop_gap) / self.gap_range, 0, 1)
        optimal = self.speed / 2 * (1 - np.cos(np.pi * freedom))
        acceleration: Floats = self.alpha * (optimal - speed) + self.beta * (
            cars.leader_speed - speed
        )
        return acceleration


class Bilateral(Follower):
    """Keeps midway between its leader and its follower (Horn, 2013)."""

    gap_gain: Annotated[float, non_negative("On the difference of the two gaps, 1/s².")] = 1.0
    speed_gain: Annotated[float, non_negative("On the neighbours' relative speeds, 1/s.")] = 1.0
    cruise_gain: Annotated[float, non_negative("Toward the desired speed, 1/s.")] = 1.0
    speed: Annotated[float, non_negative("Desired speed, m/s.")] = 8.0

    def follow(self, cars: Any) -> Floats:
        speed = cars.speed
        acceleration: Floats = (
            self.gap_gain * (cars.leader_gap - cars.follower_gap)
            + self.speed_gain * (cars.leader_speed - 2 * speed + cars.follower_speed)
            + self.cruise_gain * (self.speed - speed)
        )
        return acceleration


@kernel("f8[::1](f8[::1], f8[::1], f8[::1], f8[::1], f8, f8, f8, f8, f8)")
def _idm(
    speed: Floats, gap: Floats, leader_speed: Floats, limit: Floats,
    desired: float, headway: float, acceleration: float, deceleration: float, min_gap: float,
) -> Floats:  # fmt: skip
    result = np.empty(len(speed))
    braking = 2 * math.sqrt(acceleration * deceleration)
    for i in range(len(speed)):
        v = speed[i]
        wanted_gap = min_gap + max(0.0, v * (headway + (v - leader_speed[i]) / braking))
        free = (v / max(min(desired, limit[i]), 0.01)) ** 4
        result[i] = acceleration * (1 - free - (wanted_gap / max(gap[i], 0.01)) ** 2)
    return result
