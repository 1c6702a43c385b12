"""The smooth fuel model, and which vehicles burn fuel at all.

The coefficients are those of the CIRCLES consortium's simplified models, version 3.1 (copyright
2025 CIRCLES consortium, BSD 3-clause). Their cut of fuel under braking and their special case for
idling are left out. The rate is then at least C(v) + p(v) a, with C convex and p rising, so no
cycle of speeds burns less than its mean speed held steady.
"""

import re

import numpy as np

from madsim.arrays import Floats, Ints, kernel
from madsim.worlds.traffic.catalogue import COLUMN

NO_ENGINE = -1
MILLILITRES_PER_GRAM = 4 / 3
"""Of petrol, as which all fuel is counted."""

# A model is C0, C1, C3, p0, p1, p2, q0 and q1, then its least rate h0 + h1 v up to the speed vc.
# fmt: off
_COMPACT = (0.15918, 0.013463, 3.1889e-5, 0.047828, 0.086975, 6.825e-8, 0.0025557, 0.019099,
            0.0972, 0, 5.04)
_SUV = (0.22498, 0.021292, 3.7654e-5, 0.17419, 0.094617, 7.1347e-4, 0, 0.02884, 0.1637, 0, 9.16)
_PICKUP = (0.26318, 0.023432, 5.5207e-5, 0.23805, 0.10287, 1.2594e-3, 0, 0.030277, 0.1999, 0, 11)
_LORRY = (0.24292, 0.03827, 1.8703e-4, 0.65006, 0.33381, 2.5519e-3, 0.36738, 0.042944,
          0, 0.031719, np.inf)
_TRACTOR = (0.59448, 0.082609, 2.7278e-4, 0.20476, 1.1962, 0.019119, 0, 0.14424,
            0.49109, 0.025152, np.inf)
# fmt: on
_BY_CLASS = {  # SUMO's vehicle classes, with a model and the share of its rate
    "passenger private hov taxi vip authority army custom1 custom2 ignoring": (_SUV, 1),
    "delivery emergency": (_PICKUP, 1),
    "truck": (_LORRY, 1),
    "trailer bus coach": (_TRACTOR, 1),
    "motorcycle": (_COMPACT, 1 / 2),
    "moped": (_COMPACT, 1 / 4),
}
_ENGINES = {name: engine for engine, names in enumerate(_BY_CLASS) for name in names.split()}
MODELS = np.array([(*model, share) for model, share in _BY_CLASS.values()], float)

_WITHOUT_FUEL = re.compile(r"^(Zero|Energy|MMPEVEM)/|BEV|Electric|/eBike|/eScooter")
_SPEED, _ACCELERATION, _FUEL = COLUMN["speed"], COLUMN["acceleration"], COLUMN["fuel"]
_BURNS_FUEL = COLUMN["burns_fuel"]


def engine_of(vehicle_class: str, emission_class: str, smooth: bool) -> int:
    """The row of `MODELS`. Under SUMO's own model, any but NO_ENGINE says that it burns fuel."""
    if _WITHOUT_FUEL.search(emission_class):
        return NO_ENGINE
    return _ENGINES.get(vehicle_class, NO_ENGINE) if smooth else 0


@kernel(inline=False)
def note_fuel(table: Floats, engines: Ints, models: int) -> None:
    """Write the rate on the flat, in ml/s, of the frame's rows that burn fuel.

    `models` has a bit for each row of `MODELS` that any of their `engines` is.
    """
    speeds, accelerations, burns, rates = (
        table[_SPEED],
        table[_ACCELERATION],
        table[_BURNS_FUEL],
        table[_FUEL],
    )
    for engine in range(len(MODELS)):
        c0, c1, c3, p0, p1, p2, q0, q1, h0, h1, vc, share = MODELS[engine]
        for row in range(len(engines) if models >> engine & 1 else 0):
            v, a, kept = speeds[row], accelerations[row], rates[row]
            p, q = p0 + (p1 + p2 * v) * v, q0 + q1 * max(v, 1e-12)
            rate = c0 + (c1 + c3 * v * v) * v + p * a + q * max(a, -p / (2 * q)) ** 2
            rate = max(rate, h0 + h1 * v if v <= vc else 0.0) * share * MILLILITRES_PER_GRAM
            rates[row] = rate if (burns[row] != 0) & (engines[row] == engine) else kept
