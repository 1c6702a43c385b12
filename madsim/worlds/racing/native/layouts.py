"""TORCS 1.3.7's structures on x86-64: the fields that we use, at their byte offsets."""

import ctypes
from typing import Any

import numpy as np

from madsim.arrays import Array


def _layout(size: int, **fields: tuple[int, Any]) -> np.dtype[Any]:
    offsets, formats = zip(*fields.values())
    return np.dtype(
        {"names": list(fields), "offsets": offsets, "formats": formats, "itemsize": size}
    )


def at(address: int, layout: np.dtype[Any], count: int = 1) -> Array:
    """TORCS's own memory, as an array. It is valid only until TORCS frees it."""
    memory = (ctypes.c_char * (layout.itemsize * count)).from_address(address)
    return np.frombuffer(memoryview(memory), layout)


def offset(layout: np.dtype[Any], field: str) -> int:
    assert layout.fields
    return layout.fields[field][1]


# fmt: off
CAR = _layout(
    4096,  # TORCS's has 2672 bytes; the rest keeps a build with a larger one inside our buffer
    index=(0, "i4"), team=(36, "S32"), model=(68, "S32"), skill=(144, "i4"),
    length=(160, "f4"), width=(164, "f4"), tank=(196, "f4"), steer_lock=(200, "f4"),
    x=(328, "f4"), y=(332, "f4"), z=(336, "f4"), yaw=(348, "f4"),
    speed=(352, "f4"), lateral_speed=(356, "f4"), vertical_speed=(360, "f4"), yaw_rate=(372, "f4"),
    matrix=(476, "f4"),
    # Where it is on the track. `along` is in metres on a straight, and in radians in a turn.
    segment=(544, "i8"), along=(556, "f4"), to_right=(560, "f4"), to_middle=(564, "f4"),
    state=(576, "i4"), lap_time=(704, "f8"), lap=(736, "i4"), laps_left=(744, "i4"),
    rank=(748, "i4"), raced=(784, "f4"), from_start=(788, "f4"),
    robot_file=(840, "i8"), car_file=(848, "i8"), robot_index=(856, "i4"), robot=(860, "S32"),
    front_right_spin=(920, "f4"), front_left_spin=(1008, "f4"),
    rear_right_spin=(1096, "f4"), rear_left_spin=(1184, "f4"),
    gear=(1344, "i4"), fuel=(1348, "f4"), engine_speed=(1352, "f4"), red_line=(1356, "f4"),
    ratios=(1380, "10f4"), gears=(1420, "i4"), contacts=(1460, "i4"), damage=(1496, "i4"),
    steer=(1536, "f4"), throttle=(1540, "f4"), brake=(1544, "f4"), clutch=(1548, "f4"),
    next_gear=(1552, "i4"), pit_setup=(1720, "f4"),
)
"""We own these. `ratios[gear + 1]` is a gear's, and `gears` is one more than the top one."""

SITUATION = _layout(
    128, count=(0, "i4"), laps=(4, "i4"), state=(8, "i4"), kind=(12, "i4"),
    since_driven=(32, "f8"), time=(40, "f8"), cars=(56, "i8"),
)
RACE_INFO = _layout(1024, track=(16, "i8"))

TRACK = _layout(248, file=(24, "i8"), count=(48, "i4"), length=(56, "f4"), width=(60, "f4"),
                last=(144, "i8"))
SEGMENT = _layout(
    264, number=(8, "i4"), kind=(12, "i4"), length=(24, "f4"), width=(28, "f4"), start=(40, "f4"),
    radius=(44, "f4"), arc=(56, "f4"), centre=(60, "3f4"), corners=(72, "(4,3)f4"),
    heading=(120, "f4"), surface=(200, "i8"), next=(232, "i8"),
)
"""The corners are: start left, start right, end left, end right."""
SURFACE = _layout(20, friction=(16, "f4"))

_WHEEL = _layout(384, spin=(156, "2f4"), radius=(280, "f4"), axle=(340, "f4"), back=(356, "f4"))
BODY = _layout(
    3472, controls=(0, "i8"), car=(16, "i8"), wheels=(392, (_WHEEL, 4)), engine_speed=(2616, "f4"),
    velocity=(2724, "2f4"), x=(2772, "f4"), y=(2776, "f4"), yaw=(2792, "f4"),
    world_velocity=(2796, "2f4"), yaw_rate=(2816, "f4"), facing=(2980, "2f4"), damage=(3388, "i4"),
)
"""The physics' own state of a car. A wheel's spin is kept four times over."""

ROBOT_ENTRY = _layout(40, name=(0, "i8"), init=(16, "i8"), index=(28, "i4"))
ROBOT = _layout(128, new_track=(0, "i8"), new_race=(8, "i8"), drive=(24, "i8"), shutdown=(40, "i8"))
# fmt: on

RIGHT_TURN, LEFT_TURN, STRAIGHT = 1, 2, 3
RUNNING, COUNTDOWN = 1, 16
"""A situation's states."""
RACE = 2
OUT_OF_THE_RACE, RETIRED = 0xFF, 2
"""Bits of a car's state."""
HIT_SOMETHING = 2 | 4
"""In `contacts`: a barrier, or a car or pit wall."""
