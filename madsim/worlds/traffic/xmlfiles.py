"""Reading SUMO's XML files, which may be compressed."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from madsim.errors import ScenarioError

GZIP_MAGIC = b"\x1f\x8b"


def stamp(file: Path) -> tuple[Path, object]:
    """A key for caches, which changes when the file does."""
    status = file.stat() if file.exists() else None
    return file, status and (status.st_ctime_ns, status.st_size)


def opened(file: Path) -> BufferedIOBase:
    """Like SUMO, this knows a compressed file by its content and not by its name."""
    with file.open("rb") as stream:
        packed = stream.read(2) == GZIP_MAGIC
    return gzip.open(file) if packed else file.open("rb")


@contextmanager
def reading(file: Path) -> Iterator[BufferedIOBase]:
    """An XML file's bytes. Whatever goes wrong with them is a ScenarioError that names it."""
    try:
        with opened(file) as stream:
            yield stream
    except (ElementTree.ParseError, EOFError, zlib.error, LookupError, ValueError) as error:
        raise ScenarioError(f"{file} is not well-formed XML: {error}") from None
    except OSError as error:
        raise ScenarioError(f"cannot read {file}: {error.strerror or error}") from None


def elements(file: Path, event: Any = "end") -> Iterator[ElementTree.Element]:
    with reading(file) as stream:
        yield from (element for _, element in ElementTree.iterparse(stream, [event]))


def root_of(file: Path) -> ElementTree.Element:
    with reading(file) as stream:
        root = ElementTree.parse(stream).getroot()
    for element in root.iter() if "}" in root.tag else ():  # SUMO ignores a default namespace
        element.tag = element.tag.rpartition("}")[2]
    return root
