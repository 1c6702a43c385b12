"""Reads the attributes of SUMO's XML. Only a `Mistake` is blamed on the user's file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from madsim.errors import ScenarioError, unknown
from madsim.settings import Mistake

Item = TypeVar("Item")


@contextmanager
def blaming(place: object, tag: str, name: str) -> Iterator[None]:
    """Turn a `Mistake` into an error that names its file and its element."""
    try:
        yield
    except Mistake as mistake:
        raise ScenarioError(f"{place}: in the {f'{tag} {name}'.strip()}, {mistake}") from None


def required(attributes: Mapping[str, str], key: str) -> str:
    if key not in attributes:
        raise Mistake(f"the attribute {key!r} is missing")
    return attributes[key]


def looked_up(what: str, name: str, known: Mapping[str, Item]) -> Item:
    if name not in known:
        raise Mistake(unknown(what, name, known))
    return known[name]
