"""Loads a private copy of one of TORCS's modules.

The modules do not name the libraries that they need, and those cannot be made global: one is an
old expat, whose names clash with the real one's. So we load a library of our own that holds no
code, only the list of everything that belongs together, and look symbols up through that.
"""

import ctypes
import os
import shutil
import struct
import tempfile
from pathlib import Path
from typing import Any

from madsim.errors import SimulatorError
from madsim.worlds.racing.install import Install

_SHARED = "libtgf.so", "libtxml.so", "librobottools.so"
_NEEDED, _HASH, _STRINGS, _SYMBOLS, _STRINGS_SIZE, _SYMBOL_SIZE, _SEARCH = 1, 4, 5, 6, 10, 11, 15
_LOAD, _DYNAMIC, _STACK = 1, 2, 0x6474E551
_HEADER, _PART = struct.Struct("<16s2HI3QI6H"), struct.Struct("<2I6Q")
_C_TYPES = {
    "v": None,
    "p": ctypes.c_int64,  # an address
    "s": ctypes.c_char_p,
    "i": ctypes.c_int,
    "f": ctypes.c_float,
    "d": ctypes.c_double,
}

libc = ctypes.CDLL(None)


def function(where: Any, signature: str) -> Any:
    """A C function, at an address or as (name, library). The result's type is the first letter."""
    result, *arguments = (_C_TYPES[letter] for letter in signature)
    return ctypes.CFUNCTYPE(result, *arguments)(where)  # type: ignore[arg-type]


def load(install: Install, module: Path | None = None) -> ctypes.CDLL:
    """Without a module, only the libraries that all share."""
    # A preloaded allocator must come before libc here too, or its blocks go to the wrong `free`.
    preloaded = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    with tempfile.TemporaryDirectory(prefix="madsim-") as folder:
        own = [shutil.copy(module, folder)] if module else []
        listing = Path(folder, "listing.so")
        search = f"{install.programs / 'lib'}:{install.programs.parent}"
        listing.write_bytes(_listing([*map(str, own), *preloaded, *_SHARED], search))
        try:
            return ctypes.CDLL(str(listing), os.RTLD_LOCAL | os.RTLD_DEEPBIND)
        except OSError as error:
            hint = "; set TMPDIR to a folder whose programs may run" * ("map segment" in str(error))
            raise SimulatorError(f"cannot load TORCS from {install.root}: {error}{hint}") from None


def unload(library: ctypes.CDLL) -> None:
    function(("dlclose", libc), "ip")(library._handle)


def _listing(libraries: list[str], search: str) -> bytes:
    """An ELF file: headers, one null symbol, an empty hash table, the list, and its strings."""
    strings, entries = b"\0", []
    for tag, text in [*((_NEEDED, name) for name in libraries), (_SEARCH, search)]:
        entries.append((tag, len(strings)))
        strings += os.fsencode(text) + b"\0"
    symbol, hashes = bytes(24), struct.pack("<4I", 1, 1, 0, 0)
    symbol_at = _HEADER.size + 3 * _PART.size
    list_at, list_size = symbol_at + len(symbol + hashes), 16 * (len(entries) + 6)
    entries += [
        (_SYMBOLS, symbol_at),
        (_SYMBOL_SIZE, len(symbol)),
        (_HASH, symbol_at + len(symbol)),
    ]
    entries += [(_STRINGS, list_at + list_size), (_STRINGS_SIZE, len(strings)), (0, 0)]

    def part(kind: int, start: int, size: int, alignment: int) -> bytes:
        return _PART.pack(kind, 6, start, start, start, size, size, alignment)  # 6: read and write

    shared_object_for_x86_64 = b"\x7fELF\2\1\1", 3, 62, 1
    sizes = _HEADER.size, _PART.size, 3
    return b"".join(
        [
            _HEADER.pack(*shared_object_for_x86_64, 0, _HEADER.size, 0, 0, *sizes, 0, 0, 0),
            part(_LOAD, 0, list_at + list_size + len(strings), 4096),
            part(_DYNAMIC, list_at, list_size, 8),
            part(_STACK, 0, 0, 16),
            symbol,
            hashes,
            *(struct.pack("<qQ", *entry) for entry in entries),
            strings,
        ]
    )
