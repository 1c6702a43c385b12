"""Imports the user's own Python files, with each folder's modules apart from any other folder's.

A run's copy of `limits.py` and the edited original can then be loaded in one process. A folder
becomes a package with a private name, and `import limits` in one of its files finds that
package's module.
"""

import builtins
import hashlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import distributions, entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

OURS = "madsim", "madsim_agents", "madsim_scenarios", "madsim_server"
_PREFIX = "_madsim_folder_"


class _Package:
    """The modules that have been loaded from one folder."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.files: dict[str, Path] = {}
        """By module's name."""
        self.sources: dict[Path, bytes] = {}
        self.builtins = vars(builtins) | {"__import__": self._import}
        self.is_private = cache(self._is_private)
        self.forget()

    def forget(self) -> None:
        """Has its modules loaded afresh. Objects from the earlier ones keep working."""
        for module in [each for each in list(sys.modules) if each.startswith(f"{self.name}.")]:
            del sys.modules[module]
        self.sources.clear()
        self.is_private.cache_clear()
        importlib.invalidate_caches()
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [str(self.folder)]
        sys.modules[self.name] = module_from_spec(spec)

    def _is_private(self, name: str) -> bool:
        """A module that the user's program has imported itself stays shared with that program."""
        place = neighbour(self.folder, name)
        return bool(place) and not (name in sys.modules and place in places_of(name))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self.is_private(top):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{top}"]


_packages: dict[str, _Package] = {}


class _Loader(SourceFileLoader):
    """Uses no bytecode cache, which would be written into the user's folder and can be stale."""

    def get_code(self, fullname: str) -> CodeType:
        package, file = _packages[fullname.partition(".")[0]], Path(self.path)
        package.files[fullname] = file
        package.sources[file] = source = file.read_bytes()
        return self.source_to_code(source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _packages[self.name.partition(".")[0]].builtins
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


@contextmanager
def _importing(folder: Path) -> Iterator[_Package]:
    """The folder's package. It is loaded afresh after an edit of any of its files, or an error."""
    name = _PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:12]  # Numba's cache stores it
    if name not in _packages:
        _packages[name] = _Package(folder, name)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # for importlib and pickle, which import by plain names
    package = _packages[name]
    if any(not f.is_file() or f.read_bytes() != old for f, old in package.sources.items()):
        package.forget()
    try:
        yield package
    except BaseException:
        package.forget()
        raise


def import_file(file: Path) -> ModuleType:
    with _importing(file.parent) as package:
        name = f"{package.name}.{file.stem.replace('.', '-')}"
        if name not in sys.modules or package.files.get(name) != file:
            loader = _Loader(name, str(file))
            spec = spec_from_file_location(name, file, loader=loader)
            assert spec
            sys.modules[name] = module_from_spec(spec)
            loader.exec_module(sys.modules[name])
        return sys.modules[name]


def import_from(folder: Path, name: str) -> ModuleType:
    """The module `name`, as a file in `folder` would import it."""
    with _importing(folder) as package:
        private = package.is_private(name.partition(".")[0])
        return importlib.import_module(f"{package.name}.{name}" if private else name)


def address_of(module: str) -> str:
    """What finds a loaded module from any process: its file, `folder:module`, or its name."""
    top, _, rest = module.partition(".")
    if top in _packages:
        file, folder = _packages[top].files.get(module), _packages[top].folder
        return str(file) if file and file.parent == folder else f"{folder}:{rest}"
    places = [] if is_installed(top) else places_of(top)
    return f"{places[0].parent}:{module}" if [each.stem for each in places] == [top] else module


def neighbour(folder: Path, name: str) -> Path | None:
    """The module or package `name` in this folder. None hides one that is installed."""
    spec = PathFinder.find_spec(name, [str(folder)])
    if not spec or is_installed(name):
        return None
    if not spec.origin and not any((folder / name).rglob("*.py")):
        return None  # a folder of data, which Python would take for a namespace package
    return Path(spec.origin) if spec.origin and spec.parent != name else folder / name


def places_of(name: str) -> list[Path]:
    """The file or the folders from which Python imports a top-level name."""
    try:
        spec = find_spec(name)
    except ImportError, ValueError:
        return []
    alone = [spec.origin] if spec and spec.origin and spec.has_location else []
    return [Path(each).resolve() for each in (spec and spec.submodule_search_locations) or alone]


def is_installed(name: str) -> bool:
    """Whether a top-level name is Python's, a plug-in's or a library's, and not the user's own.

    A library may be on any path. An editable install counts as the user's, unless it is a plug-in.
    """
    if name in (*OURS, "__main__") or name in sys.stdlib_module_names or name in plugin_packages():
        return True
    return any(
        place.parent.name in ("site-packages", "dist-packages")
        or not place.exists()  # in an archive
        or place.name in _recorded(place.parent)
        for place in places_of(name)
    )


@cache
def plugin_packages() -> set[str]:
    """The top-level names behind the entry points of `madsim.*`."""
    points = entry_points()
    groups = (group for group in points.groups if group.startswith("madsim."))
    return {each.module.partition(".")[0] for g in groups for each in points.select(group=g)}


@cache
def _recorded(folder: Path) -> set[str]:
    """The files and folders that an installer has put into this folder."""
    records = (each.read_text("RECORD") or "" for each in distributions(path=[str(folder)]))
    return {line.split(",")[0].split("/")[0] for each in records for line in each.splitlines()}
