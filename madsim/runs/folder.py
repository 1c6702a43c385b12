"""The folder that a run leaves."""

import io
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ruamel.yaml import YAML

from madsim.errors import UsageError
from madsim.runs.result import Result

VERSION = 1
SCENARIO, VERSIONS, SUMMARY = FILES = "scenario.yaml", "versions.json", "summary.json"


def keeping(out: str | Path | None, play: Callable[[], Result]) -> Result:
    """Play, and keep the result in `out` if that is given."""
    if out is None:
        return play()
    _prepare(Path(out))
    result = play()
    _save(result, Path(out))
    return result


def _prepare(folder: Path) -> None:
    """Make sure, before the run, that its result can be kept and will replace nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot write a run to {folder}: {reason}") from None
    for name in reversed(FILES):
        if (folder / name).exists():
            raise UsageError(f"{folder} already holds {name}; choose another folder")


def _save(result: Result, folder: Path) -> None:
    """The summary goes last, so a folder that has one is whole."""
    _prepare(folder)
    yaml, scenario = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(json.loads(json.dumps(result.about.resolved | {"seed": result.seed})), scenario)
    summary = {
        "version": VERSION,
        **result.summary(),
        "by_episode": [asdict(episode) for episode in result.by_episode],
        "warnings": result.warnings,
    }
    try:
        _write_whole(folder / SCENARIO, scenario.getvalue())
        _write_whole(folder / VERSIONS, json.dumps(result.versions, indent=2) + "\n")
        _write_whole(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"cannot write the run to {folder}: {error.strerror}") from None


def _write_whole(file: Path, text: str) -> None:
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
