"""The user's files that a cell depends on: they are part of its key, and travel with it."""

import ast
import hashlib
import json
import os
import re
import site
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from madsim import plugins
from madsim.errors import UsageError
from madsim.runs.folder import SCENARIO
from madsim.scenario.loading import load
from madsim.scenario.scenario import Scenario
from madsim_agents.checkpoints import store

MAX_FILES, MAX_BYTES = 10_000, 2**30
_OURS = "madsim", "madsim_agents", "madsim_scenarios", "madsim_server"
_INSTALLED = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
_MODULE = re.compile(r"([^\W\d]\w*)[\w.]*:[\w.]+")


class Piece(NamedTuple):
    """Part of a job."""

    tree: Any
    digest: str
    """Of the tree and its files' contents, wherever they lie."""
    files: frozenset[Path]
    """With the folders that are named as a whole."""


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class Sources:
    def __init__(self) -> None:
        self.roots: list[str] = []
        """The folders from which the user's modules are imported."""
        self._stamps: dict[Path, object] = {}
        self._bytes = 0
        self._content, self._named = cache(self._read), cache(self._look_up)
        self._module, self._imports = cache(self._find_module), cache(self._scan)

    def piece(self, tree: Any, scenario: Scenario | None = None) -> Piece:
        """Of a resolved tree. Give the scenario if its world is in it."""
        files = self._of_world(scenario) if scenario else set()
        marked = self._marked(tree, files)
        return Piece(tree, digest_of(marked, self._listed(files)), frozenset(files))

    def changed(self, files: Iterable[Path]) -> Path | None:
        """One that is no longer as it was read."""
        stamps = self._stamps
        return next((f for f in files if f in stamps and stamps[f] != _stamp(f)), None)

    def _of_world(self, scenario: Scenario) -> set[Path]:
        return {file for plan in scenario.plans for file in plan.world.files()}

    def _marked(self, tree: Any, files: set[Path], folders: bool = True) -> Any:
        """With each path as its contents' digest. A world's folders are for its output."""
        if isinstance(tree, list):
            return [self._marked(item, files, folders) for item in tree]
        if isinstance(tree, dict) and tree.get("kind") == "checkpoint" and "folder" in tree:
            folder, which = Path(tree["folder"]), tree.get("which", "best")
            own = checkpoint_files(folder, which)
            files.update(own)
            policies = store.read(folder, which).model_dump(mode="json")["policies"]
            tree = tree | {"folder": [self._content(own[-1]), policies]}
            self._content(own[-2])
        if isinstance(tree, dict):
            return {
                key: self._marked(item, files, folders and key != "world")
                for key, item in tree.items()
                if key != "description"
            }
        if not isinstance(tree, str):
            return tree
        mark, found = self._named(str(tree), folders)
        files.update(found)
        return mark

    def _look_up(self, text: str, folders: bool) -> tuple[str, set[Path]]:
        source, _, name = text.rpartition(":")
        if text.startswith("/") and source.endswith(".py") and os.path.isfile(source):  # noqa: PTH113
            code = self._with_imports([Path(source)])
            return digest_of(self._content(Path(source)), name, self._listed(code)), code
        if text.startswith("/") and os.path.isfile(text):  # noqa: PTH113
            return self._content(Path(text)), {Path(text)}
        if text.startswith("/") and text.strip("/") and folders and os.path.isdir(text):  # noqa: PTH112
            inside = set(_within(Path(text), "*"))
            if Path(text, SCENARIO) in inside:  # a run, which is played again
                replayed = load(text)
                inside |= self._of_world(replayed)
                self._marked(replayed.resolved(), inside)
            return digest_of(self._listed(inside)), {Path(text), *inside}
        module = _MODULE.fullmatch(text)
        modules = [module[1]] if module else _registering().get(text, ())
        return text, self._with_imports(file for each in modules for file in self._module(each))

    def _with_imports(self, files: Iterable[Path]) -> set[Path]:
        found, waiting = set[Path](), list(files)
        while waiting:
            if (file := waiting.pop()) not in found:
                found.add(file)
                waiting += self._imports(file)
        return found

    def _scan(self, file: Path) -> list[Path]:
        """The user's own modules that a file imports, each package as a whole."""
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (SyntaxError, ValueError):  # it cannot be imported either
            return []
        names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
        names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
        imported = []
        for name in sorted({name.partition(".")[0] for name in names}):
            imported += (found := self._module(name))
            if (file.parent / "__init__.py").exists() or not found:
                continue
            for beside in file.parent / f"{name}.py", file.parent / name / "__init__.py":
                if beside.is_file() and beside.resolve() not in map(Path.resolve, found):
                    both = f"{beside} and {found[0]} are both imported as {name}"
                    raise UsageError(f"{both}, so one would stand in for the other; rename one")
        return imported

    def _find_module(self, name: str) -> list[Path]:
        """Nothing for one that is installed."""
        try:
            spec = None if name in _OURS else find_spec(name)
        except (ImportError, ValueError):
            return []
        alone = [spec.origin] if spec and spec.origin and spec.has_location else []
        places = list((spec and spec.submodule_search_locations) or alone)
        own = [Path(place).absolute() for place in places if not place.startswith(_INSTALLED)]
        self.roots += {str(place.parent) for place in own}.difference(self.roots)
        return [f for place in own for f in (_within(place, "*.py") if place.is_dir() else [place])]

    def _listed(self, files: Iterable[Path]) -> list[tuple[str, str]]:
        return sorted((file.name, self._content(file)) for file in files if file.is_file())

    def _read(self, file: Path) -> str:
        self._stamps[file] = _stamp(file)
        try:
            self._bytes += file.stat().st_size
            if self._bytes > MAX_BYTES or len(self._stamps) > MAX_FILES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 30} GiB"
                raise UsageError(f"with {file}, the study's files pass the limit of {limit}")
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from None


def checkpoint_files(run: Path, which: store.Which = "best") -> list[Path]:
    """Its folder, its JSON file, and its weights."""
    return [run, store.file_of(run, which), run / store.FOLDER / store.read(run, which).tensors]


def _within(folder: Path, pattern: str) -> Iterator[Path]:
    found = (f for f in folder.rglob(pattern) if f.is_file() and "__pycache__" not in f.parts)
    for count, file in enumerate(found):
        if count == MAX_FILES:
            raise UsageError(f"{folder} holds more than a study's limit of {MAX_FILES:,} files")
        yield file


def _stamp(file: Path) -> object:
    return file.exists() and (file.stat().st_mtime_ns, file.stat().st_size)


@cache
def _registering() -> dict[str, list[str]]:
    """The packages behind each registered name."""
    packages: dict[str, list[str]] = {}
    for what in "world", "behaviour", "term", "learner", "actor":
        for name, point in plugins.registered(what).items():
            packages.setdefault(name, []).append(point.module.partition(".")[0])
    return packages
