"""SUMO's options as SUMO itself lists them, and the check of those that a scenario gives."""

import os
import re
import subprocess
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from madsim.errors import SimulatorError, unknown
from madsim.settings import Located, Mistake, Untrusted, absolute, under
from madsim.worlds.traffic.programs import program, with_advice

XML_INPUTS = "net-file", "additional-files", "route-files", "load-state", "gui-settings-file"
"""The inputs that can name further files."""
INPUTS = {
    *XML_INPUTS,
    "alternative-net-file",
    "astar.all-distances",
    "astar.landmark-distances",
    "device.fcd-replay.files",
    "device.ssm.filter-edges.input-file",
    "edgedata-files",
    "fcd-output.filter-edges.input-file",
    "phemlight-path",
    "selection-file",
    "weight-files",
}
"""Every other option that names a file counts as an output, which is the safe mistake."""
DEVICE_OUTPUTS = "device.ssm.file", "device.toc.file"
"""Options and parameters that name an output, though SUMO lists them as text."""
NULL_DEVICES = "/dev/null", "nul", "NUL"

SET_BY_MADSIM = {"remote-port", "seed", "random", "output-prefix", "end"}
_NO_SIMULATION = re.compile(r"configuration-file|save-(configuration|template|schema)|help|version")
_SAVING_STATES = {"save-state.times", "save-state.period"}
_NAMING_STATES = {"save-state.files", "save-state.prefix"}
_SOCKET = re.compile(r"[^/]+:\d+")

Value = bool | str | list[str]


class Option(NamedTuple):
    name: str
    default: str
    type: str
    """SUMO's word, such as BOOL, TIME or FILE."""
    topic: str

    @property
    def names_files(self) -> bool:
        return self.type == "FILE" or self.name in DEVICE_OUTPUTS

    @property
    def is_output(self) -> bool:
        return self.names_files and self.name not in INPUTS

    @property
    def takes_several(self) -> bool:
        return self.name in INPUTS or self.name == "save-state.files"

    def items(self, text: str) -> list[str]:
        """The files in a value."""
        items = text.split(",") if self.takes_several else [text]
        return [item.strip() for item in items if item.strip()]

    def paths(self, text: str, folder: Path) -> list[Path]:
        """Those of a value in a configuration file, which lies in `folder`."""
        return [folder / unquote(item) for item in self.items(text)]


@cache
def known_options() -> dict[str, Option]:
    """By name and by synonym."""
    options: dict[str, Option] = {}
    for topic in ask_sumo("--save-template=stdout"):
        for each in topic:
            option = Option(each.tag, each.get("value", ""), each.get("type", ""), topic.tag)
            options |= dict.fromkeys([each.tag, *each.get("synonymes", "").split()], option)
    return options


def ask_sumo(*arguments: str, folder: Path | None = None) -> ElementTree.Element:
    """The configuration that the `sumo` program prints. Raises a Mistake with its complaint."""
    try:
        done = subprocess.run(
            [program("sumo"), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            encoding="utf-8",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SimulatorError(with_advice(f"cannot run sumo: {error}")) from None
    if done.returncode == 127:  # the loader's, for a missing library
        raise SimulatorError(with_advice(f"cannot run sumo: {done.stderr.strip()}"))
    printed = re.search(r"<sumoConfiguration\b.*</sumoConfiguration>", done.stdout, re.S)
    if done.returncode or not printed:
        complaint = done.stderr.replace("Quitting (on error).", "").split()
        raise Mistake(" ".join(complaint) or "it asks for no simulation")
    return ElementTree.fromstring(printed[0])


def expanded(text: str) -> str:
    """With `~` and each `${NAME}` replaced as SUMO does. An unset variable gives nothing."""
    stamp = "%Y-%m-%d-%H-%M-%S"
    own = {"LOCALTIME": time.strftime(stamp), "UTC": time.strftime(stamp, time.gmtime())}
    variables = {**os.environ, **own, "PID": str(os.getpid())}
    text = re.sub(r"(^|,)~", r"\1${HOME}", text)
    return re.sub(r"\$\{(.+?)\}", lambda found: variables.get(found[1], ""), text)


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_socket(output: str) -> bool:
    return bool(_SOCKET.fullmatch(output))


def checked_options(given: Any, keeps_outputs: bool) -> dict[str, Value]:
    """A scenario's options, with paths made absolute. In a folder of outputs they stay relative."""
    if not isinstance(given, dict):
        raise Mistake("expected a map of SUMO's options")
    checked: dict[str, Value] = {}
    written: dict[str, str] = {}
    for key, value in given.items():
        with under(key):
            if isinstance(key, Untrusted):
                raise Mistake("a client cannot change SUMO's options on the server")
            if not (option := known_options().get(key)):
                raise Mistake(unknown("option of SUMO", str(key).lstrip("-"), known_options()))
            if option.name in SET_BY_MADSIM or _NO_SIMULATION.fullmatch(option.name):
                raise Mistake("madsim sets this option itself")
            if written.setdefault(option.name, key) != key:
                raise Mistake(f"this is the same option as {written[option.name]}")
            checked[str(key)] = (
                _paths(option, value, keeps_outputs) if option.names_files else _plain(value)
            )
    if written.keys() & _SAVING_STATES and not written.keys() & _NAMING_STATES:
        prefix = known_options()["save-state.prefix"]
        checked[prefix.name] = _output(prefix.default, next(iter(given)), keeps_outputs)
    return checked


def asks_for_output(key: str) -> bool:
    option = known_options().get(key)
    return bool(option and (option.is_output or option.name in _SAVING_STATES))


def of_version_1(options: dict[str, Any], world: dict[str, Any]) -> dict[str, Any]:
    """Paths began at the working folder. A stored run's outputs went to `outputs`, or nowhere."""
    current = {key: str(v) if type(v) is Located else v for key, v in options.items()}
    for key in filter(asks_for_output, options) if "outputs" in world else ():
        if not world["outputs"]:
            del current[key]
        elif (option := known_options()[key]).is_output and options[key] not in NULL_DEVICES:
            current[key] = ",".join(Path(item).name for item in option.items(str(options[key])))
    return current


def _plain(value: Any) -> bool | str:
    if isinstance(value, list):
        return ",".join(as_text(_plain(item)) for item in value)
    if isinstance(value, float) and value.is_integer():  # YAML reads 1e3 as a float
        return str(int(value))
    if not isinstance(value, str | int | float):
        raise Mistake(f"expected a number, a text, true or false, not {value!r:.60}")
    return value if isinstance(value, bool) else str(value)


def _paths(option: Option, value: Any, keeps_outputs: bool) -> str | list[str]:
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in listed):
        raise Mistake(f"expected the path of a file, not {value!r:.60}")
    if isinstance(value, list):
        items = [(expanded(item), item) for item in value]
    else:
        items = [(item, value) for item in option.items(expanded(value))]
    paths = [
        _output(text, source, keeps_outputs) if option.is_output else str(absolute(text, source))
        for text, source in items
    ]
    return paths[0] if len(paths) == 1 and not option.takes_several else paths


def _output(text: str, written_as: str, keeps_outputs: bool) -> str:
    if text in NULL_DEVICES or is_socket(text):
        return text
    path = absolute(text, written_as)
    if text in ("stdout", "stderr", "-") or (path.exists() and not path.is_file()):
        raise Mistake(f"expected the path of a file to write, and {text} is none")
    return text if keeps_outputs and not Path(text).is_absolute() else str(path)
