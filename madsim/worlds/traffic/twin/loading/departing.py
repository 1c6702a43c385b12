"""The attributes of SUMO's <vehicle>, <trip> and <flow> that say when and how they depart."""

import math
import re
from collections.abc import Mapping
from typing import Any

from madsim.settings import Mistake
from madsim.worlds.traffic.twin import records as r
from madsim.worlds.traffic.twin.support import refused
from madsim.worlds.traffic.values import integer, milliseconds, real, required

_RATES = "vehsPerHour", "perHour", "period", "probability"
ATTRIBUTES = {
    *_RATES, "id", "type", "route", "from", "to", "via", "depart", "begin", "end", "number",
    "departLane", "departPos", "departSpeed", "departEdge", "arrivalPos", "speedFactor",
    "arrivalLane", "arrivalSpeed", "color", "line", "departPosLat", "arrivalPosLat",
}  # fmt: skip
_RULES = {
    ("lane", "departLane"): {
        "random": r.RANDOM, "first": r.FIRST, "free": r.FREE, "allowed": r.ALLOWED, "best": r.BEST,
        "best_prob": r.PROBABLE,
    },
    ("position", "departPos"): {
        "base": r.BASE, "random": r.RANDOM, "free": r.FREE, "random_free": r.RANDOM_FREE,
        "last": r.LAST,
    },
    ("speed", "departSpeed"): {
        "random": r.RANDOM, "max": r.MAXIMUM, "desired": r.DESIRED, "speedLimit": r.LIMIT,
        "last": r.LAST, "avg": r.AVERAGE,
    },
}  # fmt: skip
_ARRIVALS = {"max": math.inf, "random": math.nan}
_WORD = re.compile(r"[a-zA-Z_]+")
_POISSON = re.compile(r"exp\((.*)\)")


def departing(
    keys: Mapping[str, str], is_flow: bool, options: Mapping[str, str], begin: int, place: str
) -> dict[str, Any]:
    """The fields of a `Flow`, in a simulation from `begin`. Raises a Mistake for a bad value."""
    usual = {
        "departLane": options.get("default.departlane", "best_prob"),
        "departSpeed": options.get("default.departspeed", "avg"),
        "departPos": "base",
    }
    flow: dict[str, Any] = {"factor": real(keys.get("speedFactor", "nan"))}
    words = {key: keys.get(key, "") for key in ("arrivalLane", "arrivalSpeed")}
    unmodelled = [key for key, text in words.items() if text not in ("", "current")]
    for (field, key), rules in _RULES.items():
        text = keys.get(key, usual[key])
        if text in rules:
            flow[f"{field}_rule"] = rules[text]
        elif _WORD.fullmatch(text):
            unmodelled.append(key)
        else:
            flow[field] = integer(text) if field == "lane" else real(text)
            if not math.isfinite(flow[field]) or (flow[field] < 0 and field != "position"):
                raise Mistake(f"{key} cannot be {text}")
    arrival = keys.get("arrivalPos", "max")
    start = "begin" if is_flow else "depart"
    unmodelled += ["arrivalPos"] * bool(_WORD.fullmatch(arrival) and arrival not in _ARRIVALS)
    unmodelled += [start] * bool(_WORD.fullmatch(keys.get(start, "0")) and keys[start] != "begin")
    for key in unmodelled:
        raise refused(f'{key}="{keys.get(key) or usual[key]}", which {keys["id"]} has', place)
    flow["arrival"] = _ARRIVALS[arrival] if arrival in _ARRIVALS else real(arrival)
    written = keys.get(start, "begin") if is_flow else required(keys, start)
    flow["begin"] = begin if written == "begin" else milliseconds(written)
    if flow["begin"] < 0:
        raise Mistake(f"{start} cannot be {written}")
    if "speedFactor" in keys and not 0 < flow["factor"] < 100:
        raise Mistake(f"speedFactor cannot be {keys['speedFactor']}")
    return flow | (_repetition(keys, flow["begin"]) if is_flow else {"count": 1})


def _repetition(keys: Mapping[str, str], begin: int) -> dict[str, Any]:
    flow: dict[str, Any] = {}
    if "end" in keys:
        flow["end"] = milliseconds(keys["end"])
        if flow["end"] < begin:
            raise Mistake("it ends before it begins")
    if "number" in keys:
        flow["count"] = integer(keys["number"])
        if flow["count"] < 0:
            raise Mistake(f"number cannot be {keys['number']}")
    if not (rates := [key for key in _RATES if key in keys]):
        if "count" not in flow:
            raise Mistake(f"it needs a number, or one of {', '.join(_RATES)}")
        period = (flow["end"] - begin) // max(flow["count"], 1) if "end" in flow else math.nan
        return flow | {"period": period}
    key, text = rates[0], keys[rates[0]]
    if poisson := _POISSON.fullmatch(text):
        flow["spacing"], text = r.POISSON, poisson[1]
    elif key == "probability":
        flow["spacing"] = r.BERNOULLI
    value = milliseconds(text) if key == "period" and not poisson else real(text)
    if len(rates) > 1 or not 1e-9 < value < 1e15:
        raise Mistake(f"it needs one rate, above 0, of {', '.join(_RATES)}")
    if "spacing" in flow:
        return flow | {"period": max(1000 / value, 1)}
    return flow | {"period": max(value if key == "period" else round(3.6e6 / value), 1)}
