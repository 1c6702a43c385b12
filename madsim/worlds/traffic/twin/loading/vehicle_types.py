"""SUMO's <vType>, with its defaults by class of vehicle, as the engine's `Type`."""

import math
import re
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from madsim.settings import Mistake
from madsim.worlds.traffic.drivers import PARAMETERS
from madsim.worlds.traffic.fuel import engine_of
from madsim.worlds.traffic.twin.loading.network import CLASS_BITS
from madsim.worlds.traffic.twin.support import MODELS, check_element, refused
from madsim.worlds.traffic.values import real

_DEFAULTED = "length", "width", "minGap", "maxSpeed", "accel", "decel", "emergencyDecel", "speedDev"
_CAR = 5, 1.8, 2.5, 200 / 3.6, 2.6, 4.5, 9
_VAN = 6.5, 2.16, *_CAR[2:]
CLASSES = {
    **dict.fromkeys(("passenger", "private", "hov", "vip", "evehicle"), (*_CAR, 0.1)),
    **dict.fromkeys(("custom1", "custom2"), (*_CAR, 0.1)),
    **dict.fromkeys(("army", "authority", "ignoring"), (*_CAR, 0)),
    "taxi": (*_CAR, 0.05),
    "delivery": (*_VAN, 0.05),
    "emergency": (*_VAN, 0),
    "truck": (7.1, 2.4, 2.5, 130 / 3.6, 1.3, 4, 7, 0.05),
    "trailer": (16.5, 2.55, 2.5, 130 / 3.6, 1.1, 4, 7, 0.05),
    "bus": (12, 2.5, 2.5, 100 / 3.6, 1.2, 4, 7, 0),
    "coach": (14, 2.6, 2.5, 100 / 3.6, 2, 4, 7, 0.05),
    "motorcycle": (2.2, 0.9, 2.5, 200 / 3.6, 6, 10, 10, 0.1),
    "moped": (2.1, 0.78, 2.5, 60 / 3.6, 1.1, 7, 10, 0.1),
    "bicycle": (1.6, 0.65, 0.5, 50 / 3.6, 1.2, 3, 7, 0.1),
    "scooter": (1.2, 0.5, 0.5, 25 / 3.6, 1.2, 3, 7, 0.1),
}
"""SUMO's defaults for the attributes in `_DEFAULTED`."""

_MOST_SUBSTEPS = 1000
_LEAST, _UNBOUNDED = 1e-3, 1e4
_CYCLING_SPEED = 20 / 3.6
_LANE_CHANGING = {name: key.rpartition(".")[2] for name, key in PARAMETERS.items()}
_FIXED = {"delta": "4", "laneChangeModel": "LC2013", "startupDelay": "0", "scale": "1"}
"""Attributes that are modelled only at SUMO's defaults."""
_ATTRIBUTES = {
    *_DEFAULTED, *_LANE_CHANGING.values(), *_FIXED, "id", "vClass", "probability", "carFollowModel",
    "tau", "sigma", "apparentDecel", "desiredMaxSpeed", "speedFactor", "impatience", "stepping",
    "collisionMinGapFactor", "emissionClass", "actionStepLength",
    # These only show, or matter only with persons or sublanes.
    "color", "guiShape", "osgFile", "imgFile", "height", "mass", "personCapacity",
    "containerCapacity", "boardingDuration", "loadingDuration", "latAlignment", "minGapLat",
    "maxSpeedLat", "lcSublane", "lcPushy",
}  # fmt: skip
_NORMAL = re.compile(r"normc?\((.*)\)")


def vehicle_type(
    element: Element, options: Mapping[str, str], dt: float, place: object
) -> dict[str, Any]:
    """The fields of a `Type`. Raises a Mistake for a value that SUMO would not take either."""
    check_element(element, _ATTRIBUTES, (), place)
    name, kind = element.get("id"), element.get("vClass", "passenger")
    model = element.get("carFollowModel", options.get("default.carfollowmodel", "Krauss"))
    if kind not in CLASSES:
        raise refused(f"the vehicle class {kind} of the type {name}", place)
    if model not in MODELS:
        raise refused(f"the car-following model {model} of the type {name}", place)
    for key, usual in _FIXED.items():
        if re.sub(r"\.0*$", "", element.get(key, usual)) not in (usual, "default"):
            raise refused(f"the attribute {key} of the type {name}", place)
    usual_values = dict(zip(_DEFAULTED, CLASSES[kind]))
    if (deviation := real(options.get("default.speeddev", -1))) >= 0:
        usual_values["speedDev"] = deviation

    def number(key: str, usual: float = 0, positive: bool = False) -> float:
        value = real(element.get(key, usual_values.get(key, usual)))
        if not (_LEAST if positive else 0) <= value <= _UNBOUNDED:
            raise Mistake(f"{key} cannot be {value:g}")
        return value

    if number("actionStepLength") > dt:
        raise refused(f"the actionStepLength of the type {name}", place)
    idm, braking, top = model == "IDM", number("decel", positive=True), number("maxSpeed", 0, True)
    desired = _UNBOUNDED
    if kind in ("bicycle", "scooter"):  # for these, SUMO reads a lone maxSpeed as the desired one
        desired = top if "maxSpeed" in element.attrib else _CYCLING_SPEED
        top = top if "desiredMaxSpeed" in element.attrib else max(top, usual_values["maxSpeed"])
    contact = real(options.get("collision.mingap-factor", -1))
    contact = contact if contact >= 0 else number("collisionMinGapFactor", 0.1 if idm else 1)
    emissions = element.get("emissionClass", "Zero/" * (kind == "evehicle"))
    substeps = max(1, int(dt / number("stepping", 0.25, positive=True) + 0.5))
    if substeps > _MOST_SUBSTEPS:
        raise Mistake(f"stepping makes over {_MOST_SUBSTEPS} steps of a tick")
    impatience = element.get("impatience", "0")
    return {
        **{field: _finite(key, element.get(key, "1")) for field, key in _LANE_CHANGING.items()},
        **_speed_factor(element, number("speedDev")),
        "length": number("length", positive=True),
        "width": number("width", positive=True),
        "min_gap": number("minGap"),
        "top_speed": top,
        "desired_speed": number("desiredMaxSpeed", desired, positive=True),
        "acceleration": number("accel", positive=True),
        "deceleration": braking,
        "emergency": max(number("emergencyDecel"), braking),
        "apparent": number("apparentDecel", braking, positive=True),
        "headway": number("tau", 1, positive=True),
        "sigma": 0 if idm else number("sigma", 0.5),
        "idm": idm,
        "substeps": substeps,
        "substep": dt / substeps,
        "closing": 0.5 / math.sqrt(number("accel", positive=True) * braking),
        "impatience": -math.inf if impatience == "off" else _finite("impatience", impatience),
        "contact": contact * number("minGap"),
        "class_bit": 0 if kind == "ignoring" else CLASS_BITS[kind],
        "engine": engine_of(kind, emissions, smooth=True),
        "rounded": element.get("guiShape", kind).startswith("passenger"),
    }


def _finite(key: str, text: str) -> float:
    if not math.isfinite(value := real(text)):
        raise Mistake(f"{key} cannot be {text}")
    return value


def _speed_factor(element: Element, deviation: float) -> dict[str, float]:
    written = element.get("speedFactor", "1").strip()
    values = [1, deviation, 0.2, 2]
    if found := _NORMAL.fullmatch(written):
        values = list(map(real, found[1].split(",")))
        if not 2 <= len(values) <= 4:
            raise Mistake(f"speedFactor cannot be {written}")
        values += [_LEAST, 100][len(values) - 2 :]  # the bounds that it leaves out
        values[1] = deviation if "speedDev" in element.attrib else values[1]
    else:
        values[0] = real(written)
        values[2:] = min(values[2], values[0]), max(values[3], values[0])
    if not (0 < values[0] < 100 and 0 <= values[1] < 100 and values[3] > 0):
        raise Mistake(f"speedFactor cannot be {written}")
    return dict(zip(("factor", "factor_deviation", "least_factor", "most_factor"), values))
