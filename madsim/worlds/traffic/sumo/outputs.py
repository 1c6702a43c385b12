"""SUMO's output files. It writes them all into one private folder, from which they are moved."""

import os
import re
import shutil
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from madsim.errors import UsageError
from madsim.worlds.traffic.xmlfiles import opened

UNFINISHED = "unfinished"
"""Where a kept episode's outputs are until it is over."""
PRIVATE = "madsim~"
"""Begins the names of the outputs that only madsim reads."""

_STAGED = re.compile(r"(\d+)~[\w-]*~(.*)")
_END_OF_XML = re.compile(rb"\n(</[^<>]+>|<[^<>]+/>)\s*$")


class Outputs:
    """Collects one episode's output files, and moves them to their places when it is over.

    The `requested` go to their own paths, and replace files there from before the time `since`.
    The rest go to a new folder in `kept`, or nowhere.
    """

    def __init__(
        self, scratch: Path, kept: Path | None, requested: Collection[Path], seed: int, since: int
    ) -> None:
        self.folder = scratch / "outputs"
        self._requested, self._seed, self._since = requested, seed, since
        self._numbers: dict[Path, int] = {}
        try:
            for path in requested:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._kept = kept and _new_folder(kept, seed)
            if self._kept:  # on the disk that is to hold them, by a path that SUMO can take
                (self._kept / UNFINISHED).mkdir()
                self.folder.symlink_to(self._kept / UNFINISHED)
            else:
                self.folder.mkdir()
        except OSError as error:
            raise _failure(error.filename, error) from None

    @property
    def prefix(self) -> str:
        """An `output-prefix` that leads here from any folder, for outputs that were not staged."""
        return "../" * 64 + f"{str(self.folder).lstrip('/')}/"

    def staged(self, path: Path, needed: bool = False) -> Path:
        """What SUMO is given in place of `path`. Unless it is `needed`, it may never reach disk."""
        path = Path(os.path.normpath(path))
        new, number = path not in self._numbers, self._numbers.setdefault(path, len(self._numbers))
        stem, rest = (re.sub(r"[^\w.-]", "_", part) for part in _split(path.name))
        staged = self.folder / f"{number}~{stem[:100]}~{rest}"
        if new and not (needed or self._kept or path in self._requested):
            staged.symlink_to(os.devnull)
        return staged

    def deliver(self) -> None:
        """Once SUMO has closed them. One that cannot be had whole does not hold up the others."""
        failures = []
        for file, place in self._places().items():
            try:
                _check_whole(file)
                _move(file, self._vacant(place))
            except (OSError, EOFError, zlib.error) as error:
                failures.append(_failure(place, error))
        if self._kept:
            shutil.rmtree(self._kept / UNFINISHED)
        if failures:
            raise failures[0]

    def _places(self) -> dict[Path, Path]:
        """Kept files of one name keep as much of their folders as tells them apart."""
        places, namesakes, paths = {}, defaultdict(list), list(self._numbers)
        for file in sorted(self.folder.iterdir()):
            wanted = meant = Path(file.name)
            if staged := _STAGED.fullmatch(file.name):  # SUMO may have added a time or a suffix
                wanted = paths[int(staged[1])]
                meant = wanted.with_name(_split(wanted.name)[0] + staged[2])
            if wanted in self._requested:
                places[file] = meant
            elif self._kept and not file.name.startswith(PRIVATE):
                namesakes[meant.name].append((file, meant.absolute()))
        for files in namesakes.values():
            assert self._kept
            common = os.path.commonpath([meant.parent for _, meant in files])
            places |= {file: self._kept / meant.relative_to(common) for file, meant in files}
        return places

    def _vacant(self, place: Path) -> Path:
        """Another episode's file stays, and this one's then has its seed in its name."""
        stem, rest = _split(place.name)
        others = (place.with_name(f"{stem}-{name}{rest}") for name in _names(self._seed))
        while place.exists() and place.stat().st_mtime_ns >= self._since:
            place = next(others)
        return place


def _split(name: str) -> tuple[str, str]:
    stem, dot, rest = name.partition(".")
    return stem, dot + rest


def _names(seed: int) -> Iterator[str]:
    return (f"seed-{seed}" + f"-{number}" * (number > 1) for number in count(1))


def _new_folder(parent: Path, seed: int) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for name in _names(seed):
        with suppress(FileExistsError):
            (parent / name).mkdir()
            break
    return parent / name


def _check_whole(file: Path) -> None:
    """SUMO ignores a failed write. The disk is then still full, or an XML file lacks its end."""
    with file.open("ab", buffering=0) as stream:
        size = stream.tell()
        stream.write(b"\n")
        stream.truncate(size)
    with opened(file) as content:
        if content.read(5) == b"<?xml":
            content.seek(max(0, content.seek(0, os.SEEK_END) - 4096))
            if not _END_OF_XML.search(content.read()):
                raise EOFError


def _move(file: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    draft = place.with_name(f".{os.getpid()}.{place.name}")
    try:
        shutil.move(file, draft)
        draft.replace(place)
        place.touch()
    finally:
        draft.unlink(missing_ok=True)


def _failure(place: object, error: Exception) -> UsageError:
    reason = getattr(error, "strerror", None) or "it was cut off, as by a full disk"
    return UsageError(f"cannot write SUMO's output {place}: {reason}")
