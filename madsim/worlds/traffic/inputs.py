"""The further files that SUMO's XML inputs name, and copies of those inputs that name others."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from madsim.errors import ScenarioError
from madsim.worlds.traffic.configuration import Configuration
from madsim.worlds.traffic.options import DEVICE_OUTPUTS, NULL_DEVICES, XML_INPUTS, expanded
from madsim.worlds.traffic.xmlfiles import elements, reading, root_of, stamp

Use = Enum("Use", "INCLUDE DATA OUTPUT")
"""What SUMO does with a named file: reads it as XML that can name more, reads it, or writes it."""

_ATTRIBUTES = {
    "href": Use.INCLUDE,
    "edgesFile": Use.DATA,
    "imgFile": Use.DATA,
    "osgFile": Use.DATA,
    "file": Use.OUTPUT,
    "dest": Use.OUTPUT,
    "output": Use.OUTPUT,
}
_READ_THEIR_FILE = {"calibrator", "rerouter", "variableSpeedSign", "decal"}
_OUTPUT_PARAMETERS = "file", *DEVICE_OUTPUTS
_HINTS = [  # apart, since `re` seeks one word many times faster than a choice of words
    re.compile(word + rb"""\s*[="']""") for word in (b"file", b"File", b"dest", b"output", b"href")
]
_CHUNK = 1 << 22


def files_read(configuration: Configuration) -> list[Path]:
    """Every file that SUMO will read."""
    named = {name: list(files) for name, files in configuration.inputs.items()}
    xml = with_includes(file for name in XML_INPUTS for file in named.pop(name, ()))
    tables = [file for folder in named.pop("phemlight-path", ()) for file in folder.glob("*")]
    data = [path for file in xml for use, path in _named_in(stamp(file)) if use is Use.DATA]
    others = [file for files in named.values() for file in files]
    return list(filter(Path.is_file, dict.fromkeys([*xml, *others, *data, *tables])))


def with_includes(files: Iterable[Path]) -> list[Path]:
    """These XML files and all that they include."""
    found: dict[Path, Path] = {}
    waiting = list(files)
    for file in waiting:
        if (real := file.resolve()) not in found:
            found[real] = file
            waiting += [path for use, path in _named_in(stamp(file)) if use is Use.INCLUDE]
    return list(found.values())


def redirected(
    file: Path, scratch: Path, staged: Callable[[Path], Path], within: tuple[Path, ...] = ()
) -> Path:
    """`file` if it leads to no output, or else a copy in `scratch` whose outputs are `staged`."""
    if file.resolve() in within:
        raise ScenarioError(f"{file} includes itself")
    named = _named_in(stamp(file))
    moved = {
        path: redirected(path, scratch, staged, (*within, file.resolve()))
        for use, path in named
        if use is Use.INCLUDE
    }
    if all(use is not Use.OUTPUT and moved.get(path, path) == path for use, path in named):
        return file
    tree = ElementTree.ElementTree(root_of(file))
    for element in tree.iter():
        for attribute, use, path in _references(element, file):
            if use is not Use.DATA or path.exists():  # SUMO seeks some pictures elsewhere
                target = staged(path) if use is Use.OUTPUT else moved.get(path, path)
                element.set(attribute, str(target))
    copy = Path(tempfile.mkdtemp(dir=scratch), file.name.removesuffix(".gz"))
    tree.write(copy, encoding="utf-8")
    return copy


@lru_cache(maxsize=256)
def _named_in(stamped: tuple[Path, object]) -> list[tuple[Use, Path]]:
    file, named = stamped[0], []
    with suppress(ScenarioError):  # SUMO says what is wrong with a file, if it gets that far
        if _may_name_a_file(file):
            for element in elements(file):
                named += [(use, path) for _, use, path in _references(element, file)]
                element.clear()
            return named
    return []


def _may_name_a_file(file: Path) -> bool:
    """Far quicker than parsing, which a city's network and routes seldom need."""
    with reading(file) as stream:
        while chunk := stream.read(_CHUNK) + stream.readline():
            if b"\0" in chunk or any(hint.search(chunk) for hint in _HINTS):  # \0 is UTF-16's
                return True
    return False


def _references(element: ElementTree.Element, file: Path) -> Iterator[tuple[str, Use, Path]]:
    """Each attribute that names a file, with its use and the file's path."""
    uses = {name: _ATTRIBUTES[name] for name in element.attrib if name in _ATTRIBUTES}
    if "file" in uses and element.tag in _READ_THEIR_FILE:
        uses["file"] = Use.DATA if element.tag == "decal" else Use.INCLUDE
    if element.tag == "param" and element.get("key") in _OUTPUT_PARAMETERS:
        uses["value"] = Use.OUTPUT
    for attribute, use in uses.items():
        if (text := element.get(attribute)) and text not in NULL_DEVICES:
            yield attribute, use, file.parent / (expanded(text) if use is Use.OUTPUT else text)
