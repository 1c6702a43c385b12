"""Reading SUMO's XML files, which may be compressed."""

import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, cast
from xml.etree import ElementTree

from madsim.errors import ScenarioError

GZIP_MAGIC = b"\x1f\x8b"
_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


def stamp(file: Path) -> tuple[Path, object]:
    """A key for caches, which changes when the file does."""
    status = file.stat() if file.exists() else None
    return file, status and (status.st_ctime_ns, status.st_size)


def opened(file: Path) -> IO[bytes]:
    """Like SUMO, this knows a compressed file by its content and not by its name."""
    with file.open("rb") as stream:
        packed = stream.read(2) == GZIP_MAGIC
    return cast(IO[bytes], gzip.open(file)) if packed else file.open("rb")


@contextmanager
def reading(file: Path) -> Iterator[IO[bytes]]:
    """An XML file's bytes. Whatever goes wrong with them is a ScenarioError that names it."""
    try:
        with opened(file) as stream:
            yield stream
    except (ElementTree.ParseError, EOFError, zlib.error, LookupError, ValueError) as error:
        raise ScenarioError(f"{file} is not well-formed XML: {error}") from None
    except OSError as error:
        raise ScenarioError(f"cannot read {file}: {error.strerror or error}") from None


def elements(file: Path, event: Any = "end") -> Iterator[ElementTree.Element]:
    """Each element at its "start" or its "end", without the namespace, which SUMO ignores."""
    with reading(file) as stream:
        declared = _ENCODING.match(stream.read(200))
        stream.seek(0)
        # Python's XML parser cannot itself decode multi-byte encodings, such as GB2312.
        with TextIOWrapper(stream, declared[1].decode()) if declared else stream as source:
            for _, element in ElementTree.iterparse(source, [event]):
                element.tag = element.tag.rpartition("}")[2]
                yield element


def root_of(file: Path) -> ElementTree.Element:
    return deque(elements(file), maxlen=1)[0]


def check_network(file: Path) -> None:
    """SUMO crashes without a word on a network that does not state its version."""
    root = next(elements(file, "start"))
    if root.tag != "net" or not root.get("version"):
        raise ScenarioError(f"{file} is no SUMO network: it must begin with <net version=...>")
