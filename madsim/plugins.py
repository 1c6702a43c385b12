"""Finds worlds, behaviours and terms by registered name, `file.py:name` or `module:name`."""

import importlib
import sys
from functools import cache, lru_cache, reduce
from importlib.metadata import EntryPoint, entry_points
from inspect import ismethod
from pathlib import Path
from types import ModuleType
from typing import Any

from madsim.errors import describe, unknown
from madsim.settings import Mistake, Untrusted, existing_file

UNSAVED = "<unsaved>"


@cache
def registered(what: str) -> dict[str, EntryPoint]:
    """The entry points of `madsim.<what>s` by name; none is loaded yet."""
    points = entry_points(group=f"madsim.{what}s")
    return {point.name: point for point in sorted(points, key=lambda point: point.name)}


def find(what: str, text: str) -> tuple[Any, str]:
    """The object that `text` names, and a name that finds it from any folder."""
    if text in registered(what):
        return registered(what)[text].load(), str(text)
    source, _, name = text.rpartition(":")
    if isinstance(text, Untrusted):
        raise Mistake(unknown(what, text, registered(what)))
    if text.endswith(".py"):
        raise Mistake(f"say which {what} of the file is meant, as in {text}:name")
    if source == UNSAVED:
        raise Mistake(
            f"{name} was a Python object that no file holds; give it again as an override"
        )
    if not source:
        raise Mistake(unknown(what, text, registered(what)))
    file = existing_file(source, text) if source.endswith(".py") else None
    try:
        module = _run_file(file, file.read_bytes()) if file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise Mistake(f"cannot load {source}: {describe(error)}") from error
    try:
        return reduce(getattr, name.split("."), module), f"{file or source}:{name}"
    except AttributeError:
        own = [key for key, value in vars(module).items() if callable(value)]
        raise Mistake(f"in {source}, {unknown(what, name, own)}") from None


def name_of(target: Any, whole: bool = True) -> str:
    """A name that `find` takes back to a class or function, or refuses if none would do.

    An object is not `whole` if it holds more than its name and its settings say.
    """
    if whole and "<" not in getattr(target, "__qualname__", "<") and not ismethod(target):
        return f"{target.__module__}:{target.__qualname__}"
    named = getattr(target, "func", target)
    return f"{UNSAVED}:{getattr(named, '__name__', type(named).__name__)}"


@lru_cache(maxsize=256)
def _run_file(file: Path, source: bytes) -> ModuleType:
    """Cached by content, so that an edit between two runs in one notebook takes effect."""
    module = ModuleType(str(file))
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that no neighbour hides an installed package
    exec(compile(source, file, "exec"), vars(module))
    return module
