"""What every scripted driver knows: how fast a bend can be taken, and how to miss the others."""

from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Array, Floats
from madsim.worlds.racing.catalogue import LOOKOUT_SPACING, LOOKOUTS

GRAVITY = 9.81
PASSING_ROOM = 2.6
"""Metres between the centres of two cars abreast."""
_AHEAD = LOOKOUT_SPACING * np.arange(LOOKOUTS)


class Others(NamedTuple):
    """Each is [car, neighbour]."""

    gap: Floats
    to_left: Floats
    speed: Floats

    @classmethod
    def of(cls, signal: Floats) -> "Others":
        return cls(signal[:, 0::3], signal[:, 1::3], signal[:, 2::3])


def outermost(cars: Any, margin: float = 1.8) -> Floats:
    """The largest track position that keeps a car's centre `margin` metres from the edge."""
    return 1 - 2 * margin / cars.track_width


def cornering_speed(cars: Any, boldness: float) -> Floats:
    """The most from which each bend in sight can be taken, with this share of the road's grip."""
    grip, crests = boldness * cars.grip[:, None], np.maximum(cars.crests, 0)
    limit = GRAVITY / (np.abs(cars.curvatures) / grip + 0.8 * crests + 1e-4)
    room = np.maximum(_AHEAD - 0.25 * np.abs(cars.speed)[:, None], 0)
    return np.sqrt(np.min(limit + 2 * 0.62 * GRAVITY * grip * room, axis=1))


def following_speed(cars: Any, position: Floats, headway: float) -> Floats:
    """The most from which it can stop behind whoever is on its way to `position`."""
    ahead, shift = Others.of(cars.cars_ahead), _shift(cars, position)[:, None]
    in_the_way = np.abs(ahead.to_left - np.clip(ahead.to_left, np.minimum(shift, 0), np.maximum(shift, 0)))
    braking = 4.5 * cars.grip[:, None]
    room = ahead.gap - 4 - headway * np.abs(cars.speed)[:, None]
    safe = np.sqrt(np.maximum(np.maximum(ahead.speed, 0) ** 2 + 2 * braking * room, 0))
    return np.min(safe, axis=1, where=in_the_way < PASSING_ROOM - 0.3, initial=100)


def clear_of_others(cars: Any, position: Array, headway: float) -> Floats:
    """As near to `position` as it can go without cutting across a car alongside or closing in."""
    ahead, behind, speed = Others.of(cars.cars_ahead), Others.of(cars.cars_behind), cars.speed[:, None]
    gap, to_left = np.hstack([ahead.gap, behind.gap]), np.hstack([ahead.to_left, behind.to_left])
    follower = np.hstack([np.broadcast_to(speed, ahead.speed.shape), behind.speed])
    leader = np.hstack([ahead.speed, np.broadcast_to(speed, behind.speed.shape)])
    needed = 3 + headway * follower + np.maximum(follower**2 - leader**2, 0) / 9
    beside = (gap < needed) & (np.abs(to_left) > np.where(gap < 0, 0, PASSING_ROOM - 0.6))
    left = np.min(to_left - PASSING_ROOM, axis=1, where=beside & (to_left > 0), initial=99)
    right = np.max(to_left + PASSING_ROOM, axis=1, where=beside & (to_left < 0), initial=-99)
    shift = np.where(left < right, (left + right) / 2, np.clip(_shift(cars, position), right, left))
    edge = outermost(cars, 1.2)
    return np.clip(cars.track_position + 2 * shift / cars.track_width, -edge, edge)


def _shift(cars: Any, position: Array) -> Floats:
    return (position - cars.track_position) * cars.track_width / 2
