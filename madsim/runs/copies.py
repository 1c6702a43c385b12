"""Copies a scenario's inputs into the `files` of a run, a training or a study, and checks them.

Each input gets a folder that is named by its contents, so nothing is ever replaced. A file that
is too large becomes a link. `NAME.json`, beside the folder, has the checksums of such files, and
of a world's inputs, since its configuration may name those by absolute path.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from madsim import plugins
from madsim.errors import MadsimError, UsageError
from madsim.runs.code import Code
from madsim.runs.folder import FILES, SCENARIO, SERVERS, read_json, write_json, write_yaml
from madsim.runs.inputs import (
    MAX_BYTES,
    Document,
    Input,
    Inputs,
    Mention,
    checksum,
    digest_of,
    leaves,
    listed_files,
    named_files,
)
from madsim.scenario.reading import locate
from madsim.scenario.scenario import Scenario
from madsim.scenario.trees import Keys, replaced, value_at
from madsim.settings import COPY, Located, anchored
from madsim.worlds.interface import WorldSpec

Contents = Mapping[Path, Path | bytes | dict[str, Any]]


class Copies:
    def __init__(self, folder: Path) -> None:
        self.home = folder.resolve()
        self.inputs = Inputs(output=self.home)
        self._made: list[Path] = []
        self._places: dict[Input, tuple[Path, Path]] = {}
        """For each input, the folder that holds its files, and that folder's copy."""
        self._originals: dict[str, str] = {}
        """For both names of any copied code, the original's."""

    def stored(self, tree: Any, worlds: Sequence[WorldSpec] = (), depth: int = 0) -> Any:
        """Copies a resolved tree's inputs. Returns the tree for a file `depth` folders down."""
        document = Document(tree, worlds)
        texts = {str(each) for each in leaves(tree) if isinstance(each, str)}
        # Files from one folder may share a module's state, and so they share a copy.
        together: dict[Path, dict[Input, None]] = {}
        for found, _, _ in self.inputs.mentions(document):
            if found.kind == "code" and found not in self._places:
                together.setdefault(found.folder, {})[found] = None

        def rename(mention: Mention) -> str:
            found, path, suffix = mention
            if not self._is_copy(path):
                if found not in self._places:
                    group = list(together[found.folder]) if found.kind == "code" else [found]
                    self._places |= dict.fromkeys(group, self._copy(group, texts))
                root, copy = self._places[found]
                path = copy / path.relative_to(root)
            if suffix:
                original = f"{mention.path}{suffix}"
                self._originals |= {original: original, f"{path}{suffix}": original}
            return f"{'../' * depth}{path.relative_to(self.home)}{suffix}"

        return self.inputs.renamed(document, rename)

    def pinned(self) -> AbstractContextManager[None]:
        """Within this, copied code is loaded once, from its original, under either name.

        So an edit during a long run changes nothing, and no module's top level runs twice.
        """
        return plugins.pinned(self._originals)

    def seated(self, scenario: Scenario, stored: Any) -> Scenario:
        """With its checkpoints read from their copies, as a training may go on with the others."""
        tree = scenario.tree
        for keys in _seats(stored):
            texts = [str(each) for each in leaves(value_at(stored, keys))]
            if "checkpoint" in texts and not any(t.startswith(plugins.UNSAVED) for t in texts):
                copy = locate(anchored(value_at(stored, keys), self.home), scenario.name)
                tree = replaced(tree, keys, copy)
        return scenario if tree is scenario.tree else Scenario(scenario.name, tree)

    def discard(self) -> None:
        """Removes what this object has made, and nothing else."""
        for copy in self._made:
            shutil.rmtree(copy, ignore_errors=True)
            _checksums_of(copy).unlink(missing_ok=True)
        with suppress(OSError):
            if self._made:
                (self.home / FILES).rmdir()

    def _is_copy(self, path: Path) -> bool:
        return path.is_relative_to(self.home) and bool(COPY.match(str(path.relative_to(self.home))))

    def _copy(self, found: list[Input], texts: Iterable[str]) -> tuple[Path, Path]:
        first, files = found[0], {k: v for each in found for k, v in each.files.items()}
        if first.kind == "code":
            code = Code({k: v for each in found for k, v in each.code.files.items()})
            files = self.inputs.data(code, texts) | files
        root = Path(os.path.commonpath([first.folder, *(path.parent for path in files)]))
        contents = {
            path.relative_to(root): self.stored(*each, 2) if isinstance(each, Document) else each
            for path, each in sorted(files.items())
        }
        hashes = {
            str(name): digest_of(each) if isinstance(each, dict) else self.inputs.content(each)
            for name, each in contents.items()
        }
        copy = self.home / FILES / f"{first.kind}-{digest_of(hashes)[:12]}"
        if not copy.exists():
            try:
                copy.parent.mkdir(parents=True, exist_ok=True)
                self._made.append(copy)
                with tempfile.TemporaryDirectory(prefix=".", dir=copy.parent) as scratch:
                    draft = Path(scratch, "draft")
                    links = _write(draft, contents, first.worlds, root)
                    if links or first.worlds:
                        checked = hashes if first.worlds else {n: hashes[n] for n in links}
                        write_json(_checksums_of(copy), {"checksums": checked})
                    draft.rename(copy)
            except OSError as error:
                reason = "it is a file" if copy.parent.is_file() else error.strerror
                raise UsageError(f"cannot copy inputs to {copy.parent}: {reason}") from None
        return root, copy


@contextmanager
def copying(folder: Path) -> Iterator[Copies]:
    """For work that writes a `scenario.yaml`. If it leaves none, it leaves no copies either."""
    copies = Copies(folder)
    try:
        with copies.pinned():
            yield copies
    finally:
        if not (folder / SCENARIO).exists():
            copies.discard()


def verify(tree: Any, worlds: Sequence[WorldSpec] = ()) -> None:
    """Refuses a stored tree if an input that could not be copied is missing or has changed."""
    texts = [each for each in leaves(tree) if isinstance(each, str) and each.startswith("/")]
    for text in texts:
        if isinstance(text, Located) and (text.folder / SERVERS).is_file():
            for name, expected in read_json(text.folder / SERVERS).get(text, {}).items():
                _require(Path(name), [expected], text.folder)
    ends = ((text, list(COPY.finditer(text))) for text in texts)
    for copy in sorted({Path(text[: found[-1].end()]) for text, found in ends if found}):
        if not _checksums_of(copy).is_file():
            continue
        known: dict[str, str] = read_json(_checksums_of(copy)).get("checksums", {})
        checks = {
            copy / name: {known[name]}
            for name in known
            if (copy / name).is_symlink() or not (copy / name).exists()
        }
        if copy.name.startswith("world-"):
            for file in listed_files(worlds):
                same_name = {known[name] for name in known if Path(name).name == file.name}
                if same_name and not file.is_relative_to(copy):
                    checks[file] = same_name
        for file, expected in checks.items():
            _require(file.resolve(), expected, copy.parent.parent)


def _require(file: Path, checksums: Iterable[str], run: Path) -> None:
    if not file.is_file():
        raise UsageError(f"{run} needs {file}, which is missing")
    status = file.stat()
    if _cached_checksum(file, status.st_ctime_ns, status.st_size) not in checksums:
        raise UsageError(f"{run} needs {file} as it was then, and that file has changed")


@lru_cache(maxsize=1024)
def _cached_checksum(file: Path, *stamp: int) -> str:
    return checksum(file)


def _checksums_of(copy: Path) -> Path:
    return copy.with_suffix(".json")


def _seats(tree: Any) -> Iterator[Keys]:
    yield from (("seats", who) for who in tree["seats"])
    for name in tree["groups"]:
        yield from (("groups", name, key) for key in ("behaviour", "warmup_behaviour"))


def _write(draft: Path, contents: Contents, worlds: Iterable[WorldSpec], root: Path) -> list[str]:
    """Returns the names of the files that are links."""
    files = {name: each for name, each in contents.items() if isinstance(each, Path)}
    room, links = MAX_BYTES, []
    for name, each in contents.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(each, bytes):
            (draft / name).write_bytes(each)
        elif isinstance(each, dict) and name.suffix == ".json":
            (draft / name).write_text(json.dumps(each))
        elif isinstance(each, dict):
            write_yaml(draft / name, each)
    for name, file in sorted(files.items(), key=lambda item: item[1].stat().st_size):
        if (room := room - file.stat().st_size) >= 0:
            shutil.copyfile(file, draft / name)
        else:
            (draft / name).symlink_to(file.resolve())
            links.append(str(name))
    for world in worlds:
        if not _finds_its_files(world, root, draft):  # the original configuration is read instead
            for file in named_files(world):
                (link := draft / file.relative_to(root)).unlink()
                link.symlink_to(file)
    return links


def _finds_its_files(world: WorldSpec, root: Path, copy: Path) -> bool:
    """A copy of a configuration does not if, say, a path in it passes through an empty folder."""
    moved = {str(file): str(copy / file.relative_to(root)) for file in named_files(world)}

    def walk(tree: Any) -> Any:
        if isinstance(tree, dict):
            return {key: walk(item) for key, item in tree.items()}
        return list(map(walk, tree)) if isinstance(tree, list) else moved.get(tree, tree)

    try:
        files = type(world).model_validate(walk(world.model_dump(mode="json"))).files()
        return sum(file.is_file() for file in files) == sum(f.is_file() for f in world.files())
    except MadsimError, ValueError:
        return False
