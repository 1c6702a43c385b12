"""From commands to the speeds that they ask for, and from new speeds to the signals of motion.

These kernels go down whole columns of the frame, so that they compile to vector instructions. A
speed of NaN says that there is none for that row.
"""

import math

import numpy as np

from madsim.arrays import Flags, Floats, Ints, kernel
from madsim.worlds.frame import NO_DRIVER
from madsim.worlds.traffic.catalogue import (
    ACCELERATION_COMMAND,
    COLUMN,
    LANE_COMMAND,
    SPEED_COMMAND,
)

_SPEED, _ACCELERATION, _JERK = COLUMN["speed"], COLUMN["acceleration"], COLUMN["jerk"]
_CLIPPED, _OVERRIDDEN = COLUMN["speed_clipped"], COLUMN["speed_overridden"]
_SHORTFALL = COLUMN["speed_shortfall"]
_ROUNDING = 1e-5
"""In m/s: more than a float32 command is off by."""


@kernel(inline=False)
def ask_speeds(
    table: Floats, commands: Floats, moving: Flags, bounds: Floats, speeds: Floats
) -> None:
    """Fill `speeds` from the commands, and flag the `moving` rows where that has cut one.

    `bounds` are the world's on acceleration, deceleration and speed, and the tick's seconds.
    """
    dt, now, clipped = bounds[3], table[_SPEED], table[_CLIPPED]
    gain, loss, top = bounds[0] * dt, bounds[1] * dt, bounds[2]
    given, accelerations = commands[SPEED_COMMAND], commands[ACCELERATION_COMMAND]
    for row in range(len(speeds)):
        changed, direct, flagged = now[row] + accelerations[row] * dt, given[row], clipped[row]
        wanted = changed if math.isnan(direct) else direct
        speed = max(min(wanted, now[row] + gain, top), now[row] - loss, 0.0)
        cut = (abs(speed - max(wanted, 0.0)) > _ROUNDING) & (not math.isnan(wanted))
        speeds[row] = wanted if math.isnan(wanted) else speed
        clipped[row] = np.float64(cut) if moving[row] else flagged


@kernel(inline=False)
def ask_lanes(commands: Floats, drivers: Ints, speeds: Floats, changes: Floats) -> None:
    """Fill `changes` with 1 for left, −1 for right or 0; NaN where the world's driver decides."""
    given = commands[LANE_COMMAND]
    for row in range(len(changes)):
        keeps = math.isnan(given[row]) & (drivers[row] == NO_DRIVER) & (not math.isnan(speeds[row]))
        changes[row] = 0.0 if keeps else -1.0 if given[row] == 2 else given[row]


@kernel(inline=False)
def note_speeds(table: Floats, speeds: Floats, asked: Floats, dt: float) -> None:
    """Write the signals that follow for the rows that have driven through a tick."""
    now, accelerations, jerks = table[_SPEED], table[_ACCELERATION], table[_JERK]
    for row in range(len(speeds)):
        jerk, kept = ((speeds[row] - now[row]) / dt - accelerations[row]) / dt, jerks[row]
        jerks[row] = kept if math.isnan(jerk) else jerk
    for row in range(len(speeds)):
        speed, before, kept = speeds[row], now[row], accelerations[row]
        accelerations[row] = kept if math.isnan(speed) else (speed - before) / dt
        now[row] = before if math.isnan(speed) else speed
    overridden, shortfalls = table[_OVERRIDDEN], table[_SHORTFALL]
    for row in range(len(speeds)):
        short, drove = asked[row] - speeds[row], not math.isnan(speeds[row])
        flagged, kept = overridden[row], shortfalls[row]
        overridden[row] = np.float64(abs(short) > 1e-6) if drove else flagged
        shortfalls[row] = short if short > 1e-6 else 0.0 if drove else kept
