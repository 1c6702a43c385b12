"""Drivers that race."""

from typing import Annotated, Any

import numpy as np

from madsim.arrays import Floats
from madsim.behaviour import GroupBehaviour
from madsim_agents.scripted.racing.craft import (
    PASSING_ROOM,
    Others,
    clear_of_others,
    cornering_speed,
    following_speed,
    outermost,
)
from madsim_agents.scripted.settings import positive

_LANES = np.linspace(-1, 1, 13)
_HEADWAY = 0.15


class Racer(GroupBehaviour):
    """Takes each bend as fast as its grip allows, and overtakes where there is room."""

    boldness: Annotated[float, positive("The share of the road's grip that it counts on.")] = 1.1
    top_speed: Annotated[float, positive("m/s.")] = 100.0

    def act(self, cars: Any) -> dict[str, Floats]:
        speed = np.minimum(cornering_speed(cars, self.boldness), self.top_speed)
        position = self.wanted_position(cars)
        if (cars.cars_ahead[:, 0] < 150).any() or (cars.cars_behind[:, 0] < 50).any():
            position = clear_of_others(cars, self._past_others(cars, position, speed), _HEADWAY)
            speed = np.minimum(speed, following_speed(cars, position, _HEADWAY))
        # Off the road or sideways, it slows until it has found its way back.
        astray = (np.abs(cars.track_position) > 1) | (np.abs(cars.angle) > 0.6)
        return {"target_position": position, "target_speed": np.minimum(speed, np.where(astray, 8, 100))}

    def wanted_position(self, cars: Any) -> Floats:
        """Toward the inside of the bend that it is coming to."""
        return 0.6 * outermost(cars) * np.tanh(60 * cars.curvatures[:, 1:7].mean(axis=1))

    def _past_others(self, cars: Any, position: Floats, speed: Floats) -> Floats:
        """The lane in which it is held up least, and otherwise the nearest to its own."""
        ahead, lanes = Others.of(cars.cars_ahead), outermost(cars)[:, None] * _LANES
        shifts = (lanes - cars.track_position[:, None]) * cars.track_width[:, None] / 2
        closing = np.maximum(np.maximum(cars.speed, np.minimum(speed, 20))[:, None] - ahead.speed, 0)
        urgency = np.exp(-np.maximum(ahead.gap, 0) / (12 + 3 * closing)) * (speed[:, None] > ahead.speed)
        overlap = np.clip(PASSING_ROOM + 0.9 - np.abs(shifts[..., None] - ahead.to_left[:, None]), 0, 1)
        held_up = (overlap * urgency[:, None]).sum(axis=-1)
        cost = held_up + 0.04 * np.abs(lanes - position[:, None]) + 0.004 * np.abs(shifts)
        best = np.take_along_axis(lanes, cost.argmin(axis=1)[:, None], axis=1)[:, 0]
        return np.where(held_up.max(axis=1) > 0.03, best, position)


class Blocker(Racer):
    """Races, and moves across to stay in front of the car behind."""

    boldness = 0.85
    top_speed = 40.0
    mirror: Annotated[float, positive("It defends against a car this near, m.")] = 35.0

    def wanted_position(self, cars: Any) -> Floats:
        gap, to_left = cars.cars_behind[:, 0], cars.cars_behind[:, 1]
        edge = outermost(cars)
        theirs = np.clip(cars.track_position + 2 * to_left / cars.track_width, -edge, edge)
        return np.where(gap < self.mirror, theirs, super().wanted_position(cars))
