"""YAML as plain maps and lists, whose keys and texts know where they were written."""

import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from madsim.errors import ScenarioError
from madsim.settings import Located

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000
"""With every alias expanded."""

TAG = "tag:yaml.org,2002:"


def read_file(file: Path, shown_as: str) -> Any:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ScenarioError(f"{shown_as}: {error.strerror}") from None
    return _Reader(shown_as, file.resolve().parent, numbered=True).read(data)


def read_value(text: str, place: str) -> Any:
    """A value typed on the command line."""
    return _Reader(place, Path.cwd(), numbered=False).read(text.encode(errors="surrogateescape"))


def locate(value: Any, place: str, depth: int = 0) -> Any:
    """A copy of a value given in Python, whose texts know that they came from `place`."""
    if depth > MAX_DEPTH:
        raise ScenarioError(f"{place}: nested deeper than {MAX_DEPTH} levels")
    if isinstance(value, dict):
        return {locate(k, place): locate(v, place, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [locate(item, place, depth + 1) for item in value]
    if isinstance(value, str | Path) and not isinstance(value, Located):
        return Located.at(str(value), place, Path.cwd())
    return value


class _Reader:
    def __init__(self, source: str, folder: Path, numbered: bool) -> None:
        self.source, self.folder, self.numbered = source, folder, numbered
        self.yaml = YAML(typ="safe", pure=True)
        self.yaml.max_depth = MAX_DEPTH
        self.values = 0

    def read(self, data: bytes) -> Any:
        if len(data) > MAX_BYTES:
            raise ScenarioError(f"{self.source}: larger than the limit of {MAX_BYTES // 1024} KiB")
        try:
            with warnings.catch_warnings(action="ignore"):
                root = self.yaml.compose(data)
                return None if root is None else self.value(root, 0)
        except MaxDepthExceededError as error:
            raise self.error(error.problem_mark, f"nested deeper than {MAX_DEPTH} levels") from None
        except MarkedYAMLError as error:
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            problem = problem.replace("character '\\t'", "a tab (indent with spaces)")
            raise self.error(error.problem_mark, f"not valid YAML: {problem}") from None
        except ReaderError as error:
            problem = f"not UTF-8 or UTF-16 text at position {error.position}; save it as UTF-8"
            raise ScenarioError(f"{self.source}: {problem}") from None
        except ScenarioError:
            raise
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise ScenarioError(f"{self.source}: not valid YAML: {error}") from None

    def place(self, mark: Any) -> str:
        return f"{self.source}:{mark.line + 1}" if self.numbered and mark else self.source

    def error(self, mark: Any, message: str) -> ScenarioError:
        return ScenarioError(f"{self.place(mark)}: {message}")

    def text(self, node: Node) -> Located:
        return Located.at(node.value, self.place(node.start_mark), self.folder)

    def value(self, node: Node, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise self.error(node.start_mark, f"over {MAX_VALUES} values, with aliases expanded")
        if depth > MAX_DEPTH:
            raise self.error(node.start_mark, f"aliases nest deeper than {MAX_DEPTH} levels")
        kind = str(node.tag).removeprefix(TAG)
        if isinstance(node, MappingNode) and kind == "map":
            return self.mapping(node, depth)
        if isinstance(node, SequenceNode) and kind == "seq":
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node.value, str) and kind in ("str", "timestamp", "value", "merge"):
            return self.text(node)
        if kind == "int" and re.fullmatch(r"0\d+", str(node.value)):
            return self.text(node)  # an id such as 007, or still 7 where a number is wanted
        if isinstance(node.value, str) and kind in ("null", "bool", "int", "float"):
            try:
                return self.yaml.constructor.construct_object(node)
            except ValueError, LookupError:
                raise self.error(node.start_mark, f"{node.value[:40]!r} is no {kind}") from None
        raise self.error(node.start_mark, f"the tag {kind} is not allowed")

    def mapping(self, node: MappingNode, depth: int) -> dict[Located, Any]:
        own: dict[Located, Any] = {}
        merged: dict[Located, Any] = {}
        lines: dict[str, int] = {}
        for key, item in node.value:
            if not isinstance(key.value, str):
                raise self.error(key.start_mark, "a key must be a name")
            if key.value in lines:
                first = f", first given on line {lines[key.value]}" if self.numbered else ""
                raise self.error(key.start_mark, f"repeated key {key.value!r}{first}")
            lines[key.value] = key.start_mark.line + 1
            value = self.value(item, depth + 1)
            if key.tag != f"{TAG}merge":
                own[self.text(key)] = value
                continue
            for base in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self.error(key.start_mark, "<< takes a map or a list of maps")
                merged |= base
        return {key: value for key, value in merged.items() if key not in own} | own
