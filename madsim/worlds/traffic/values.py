"""Values as SUMO's files and options write them. Any other text raises a `Mistake`."""

from collections.abc import Mapping

from madsim.errors import unknown
from madsim.settings import Mistake

_TRUE, _FALSE = ("true", "1", "yes", "on", "x", "t"), ("false", "0", "no", "off", "-", "f")


def required(attributes: Mapping[str, str], key: str) -> str:
    if key not in attributes:
        raise Mistake(f"the attribute {key!r} is missing")
    return attributes[key]


def looked_up[Item](what: str, name: str, known: Mapping[str, Item]) -> Item:
    if name not in known:
        raise Mistake(unknown(what, name, known))
    return known[name]


def boolean(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise Mistake(f"{text!r} is neither true nor false")
    return text.lower() in _TRUE


def integer(text: str) -> int:
    """SUMO's have 32 bits."""
    try:
        value = int(text)
    except ValueError:
        raise Mistake(f"{text!r} is no whole number") from None
    if not -(2**31) <= value < 2**31:
        raise Mistake(f"{text} is too large")
    return value


def real(text: str | float) -> float:
    try:
        return float(text)
    except ValueError:
        raise Mistake(f"{text!r} is no number") from None


def milliseconds(text: str) -> int:
    """A time, which is written in seconds or as [days:]hours:minutes:seconds."""
    from sumolib.miscutils import parseTime

    try:
        seconds = parseTime(text)
    except ValueError:
        seconds = None
    if seconds is None or not abs(seconds) < 1e15:
        raise Mistake(f"{text!r} is no time")
    return round(1000 * float(seconds))
