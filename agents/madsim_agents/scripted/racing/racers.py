"""Drivers that race."""

from typing import Annotated, Any, ClassVar

import numpy as np

from madsim.arrays import Floats
from madsim.behaviour import GroupBehaviour
from madsim_agents.scripted.racing.craft import (
    among_others,
    cornering_speed,
    outermost,
    past_others,
)
from madsim_agents.scripted.settings import positive

_HEADWAY = 0.15


class Racer(GroupBehaviour):
    """Takes each bend as fast as its grip allows, and overtakes where there is room."""

    boldness: Annotated[float, positive("The share of the road's grip that it counts on.")] = 1.35
    top_speed: Annotated[float, positive("m/s.")] = 100.0

    ruthless: ClassVar[bool] = False

    def act(self, cars: Any) -> dict[str, Floats]:
        # Off the road or sideways, it slows until it has found its way back.
        astray = cars.off_track | (np.abs(cars.angle) > 0.6)
        speed = np.minimum(
            cornering_speed(cars, self.boldness), np.where(astray, 8, self.top_speed)
        )
        return among_others(
            cars,
            past_others(cars, self.wanted_position(cars), speed),
            speed,
            _HEADWAY,
            self.ruthless,
        )

    def wanted_position(self, cars: Any) -> Floats:
        """Toward the inside of the bend that it is coming to."""
        return 0.6 * outermost(cars) * np.tanh(10 * cars.curvatures[:, 1:7].sum(axis=1))


class Blocker(Racer):
    """Races, and moves across to stay in front of the car behind."""

    boldness = 0.85
    top_speed = 40.0
    ruthless = True
    mirror: Annotated[float, positive("It defends against a car this near, m.")] = 35.0

    def wanted_position(self, cars: Any) -> Floats:
        gap, to_left = cars.cars_behind[:, 0], cars.cars_behind[:, 1]
        edge = outermost(cars)
        theirs = np.clip(cars.track_position + 2 * to_left / cars.track_width, -edge, edge)
        return np.where(gap < self.mirror, theirs, super().wanted_position(cars))
