"""What every scripted driver knows: how fast a bend can be taken, and how to miss the others.

A `shift` is a move to the left, in metres.
"""

import math
from typing import Any

import numpy as np

from madsim.arrays import Floats, clipped, kernel
from madsim.worlds.racing.catalogue import LOOKOUT_SPACING

GRAVITY = 9.81
PASSING_ROOM = 2.6
"""Metres between the centres of two cars abreast."""
_GAP, _TO_LEFT, _SPEED = range(3)
_BRAKING = 4.5
"""What it counts on behind another car, in m/s² for each unit of grip."""
_LANES = 13


def outermost(cars: Any, margin: float = 1.8) -> Floats:
    """The largest track position that keeps a car's centre `margin` metres from the edge."""
    return 1 - 2 * margin / cars.track_width


def cornering_speed(cars: Any, boldness: float) -> Floats:
    """The most from which each bend in sight can be taken, with this share of the road's grip."""
    return _cornering_speed(cars.curvatures, cars.crests, cars.speed, boldness * cars.grip)


def among_others(
    cars: Any, position: Floats, speed: Floats, headway: float, ruthless: bool = False
) -> dict[str, Floats]:
    """The targets nearest to these that cut across nobody, and leave room to stop.

    A `ruthless` driver cuts across a car behind that has just the room to brake.
    """
    motion = cars.track_position, cars.track_width, cars.speed, cars.grip
    position, speed = position.copy(), speed.copy()
    _give_way(position, speed, cars.cars_ahead, cars.cars_behind, *motion, headway, ruthless)
    return {"target_position": position, "target_speed": speed}


def past_others(cars: Any, position: Floats, speed: Floats) -> Floats:
    """The lane in which a car that wants this speed is held up least; if none is, `position`."""
    motion = cars.track_position, cars.track_width, cars.speed
    return _freest_lane(position, speed, cars.cars_ahead, *motion, outermost(cars))


@kernel("f8[::1](f8[:, ::1], f8[:, ::1], f8[::1], f8[::1])")
def _cornering_speed(curvatures: Floats, crests: Floats, speeds: Floats, grips: Floats) -> Floats:
    least = np.full(len(speeds), math.inf)
    for car, grip in enumerate(grips):
        for k in range(curvatures.shape[1]):
            there = GRAVITY / (abs(curvatures[car, k]) / grip + 0.8 * max(crests[car, k], 0) + 1e-4)
            room = max(k * LOOKOUT_SPACING - 0.25 * abs(speeds[car]), 0)
            least[car] = min(least[car], there + 2 * 0.62 * GRAVITY * grip * room)
    return np.sqrt(least)


@kernel()
def _clear_shift(
    shift: float, ahead: Floats, behind: Floats, speed: float, headway: float, ruthless: bool
) -> float:
    left, right = math.inf, -math.inf
    for k in range(2 * len(ahead)):
        other = ahead[k] if k < len(ahead) else behind[k - len(ahead)]
        leader, follower = (other[_SPEED], speed) if k < len(ahead) else (speed, other[_SPEED])
        needed = 3 + headway * follower + max(follower**2 - leader**2, 0) / (2 * _BRAKING)
        if ruthless and k >= len(ahead):
            needed = 1.5 + max(follower - leader, 0) ** 2 / (2 * _BRAKING)
        in_line = other[_GAP] > 0 and abs(other[_TO_LEFT]) < PASSING_ROOM - 0.6
        if other[_GAP] < needed and not in_line:
            if other[_TO_LEFT] > 0:
                left = min(left, other[_TO_LEFT] - PASSING_ROOM)
            else:
                right = max(right, other[_TO_LEFT] + PASSING_ROOM)
    return (left + right) / 2 if left < right else clipped(shift, right, left)


@kernel()
def _following_speed(
    shift: float, ahead: Floats, speed: float, grip: float, headway: float
) -> float:
    least = math.inf
    for k in range(len(ahead)):
        gap, to_left, theirs = ahead[k, _GAP], ahead[k, _TO_LEFT], max(ahead[k, _SPEED], 0)
        # The narrower the miss, the more slowly it passes.
        miss = abs(to_left - clipped(to_left, min(shift, 0), max(shift, 0)))
        passing = theirs + 25 * max(miss - PASSING_ROOM + 0.3, 0)
        # With room to swerve it may creep closer, or it could never pull out.
        swerves = abs(to_left - shift) >= PASSING_ROOM - 0.1
        room = gap - (1.5 if swerves else 8) - headway * abs(speed)
        room = max(room, 0) if passing > theirs else room
        least = min(least, max(passing**2 + 2 * _BRAKING * grip * room, 0))
    return math.sqrt(least)


@kernel(
    "void(f8[::1], f8[::1], f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8, b1)"
)
def _give_way(
    wanted: Floats, wanted_speeds: Floats, all_ahead: Floats, all_behind: Floats,
    positions: Floats, widths: Floats, speeds: Floats, grips: Floats, headway: float,
    ruthless: bool,
) -> None:  # fmt: skip
    for car, position in enumerate(positions):
        ahead, behind = all_ahead[car].reshape(-1, 3), all_behind[car].reshape(-1, 3)
        half, speed = widths[car] / 2, speeds[car]
        shift = _clear_shift(
            (wanted[car] - position) * half, ahead, behind, speed, headway, ruthless
        )
        wanted[car] = clipped(position + shift / half, 1.2 / half - 1, 1 - 1.2 / half)
        safe = _following_speed((wanted[car] - position) * half, ahead, speed, grips[car], headway)
        wanted_speeds[car] = min(wanted_speeds[car], safe)


@kernel("f8[::1](f8[::1], f8[::1], f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _freest_lane(
    wanted: Floats, wanted_speeds: Floats, all_ahead: Floats, positions: Floats, widths: Floats,
    speeds: Floats, edges: Floats,
) -> Floats:  # fmt: skip
    best = wanted.copy()
    for car, position in enumerate(positions):
        ahead, pace = all_ahead[car].reshape(-1, 3), max(speeds[car], min(wanted_speeds[car], 20))
        urgencies = np.exp(-ahead[:, _GAP] / (12 + 3 * np.maximum(pace - ahead[:, _SPEED], 0)))
        urgencies *= wanted_speeds[car] > ahead[:, _SPEED]
        least = math.inf
        for n in range(_LANES if urgencies.max() > 0.03 else 0):
            lane = edges[car] * (2 * n / (_LANES - 1) - 1)
            shift = (lane - position) * widths[car] / 2
            cost = 0.04 * abs(lane - wanted[car]) + 0.004 * abs(shift)
            for k, urgency in enumerate(urgencies):
                cost += urgency * clipped(2.2 - abs(shift - ahead[k, _TO_LEFT]) / 2, 0, 1)
            if cost < least:
                best[car], least = lane, cost
    return best
