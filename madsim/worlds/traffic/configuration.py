"""All the options of a run on a user's files, resolved as SUMO resolves them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from madsim.errors import ScenarioError
from madsim.settings import Mistake
from madsim.worlds.traffic.files import Config, Files
from madsim.worlds.traffic.options import (
    NULL_DEVICES,
    Value,
    expanded,
    is_socket,
    known_options,
)
from madsim.worlds.traffic.values import milliseconds
from madsim.worlds.traffic.xmlfiles import elements


@dataclass
class Configuration:
    """Each option, by its main name, is in one of these maps."""

    values: dict[str, bool | str] = field(default_factory=dict)
    inputs: dict[str, list[Path]] = field(default_factory=dict)
    outputs: dict[str, list[Path]] = field(default_factory=dict)
    requested: set[Path] = field(default_factory=set)
    """The outputs that the scenario itself asks to have at their paths."""

    @classmethod
    def of(cls, network: object, options: Mapping[str, Value]) -> Self:
        """`options` are the scenario's, which outrank those of its network."""
        self = cls()
        if isinstance(network, Files):
            self.inputs["net-file"] = [network.net]
            self.inputs["route-files"] = network.routes
            self.inputs["additional-files"] = network.additional
        if isinstance(network, Config | Files) or options:
            folder = network.file.parent if isinstance(network, Config) else Path.cwd()
            written = network.options() if isinstance(network, Config) else {}
            defaults = {o.name: o.default for o in known_options().values() if o.names_files}
            for name, text in ({n: d for n, d in defaults.items() if d} | written).items():
                self._read(name, expanded(text), folder)
        pinned = network.pinned if isinstance(network, Config) else {}
        for key, value in [*pinned.items(), *options.items()]:
            self._override(known_options()[key].name, value)
        return self

    def seconds(self, option: str, default: float) -> float:
        return _seconds(self.values[option], option) if option in self.values else default

    def begin(self) -> float:
        """The time at which SUMO starts: `begin` or, where that is 0, a saved state's."""
        begin = self.seconds("begin", 0)
        for state in () if begin else self.inputs.get("load-state", ()):
            return _seconds(next(elements(state, "start")).get("time", ""), f"the time in {state}")
        return begin

    def _read(self, name: str, text: str, folder: Path) -> None:
        option = known_options()[name]
        if not option.names_files or text in NULL_DEVICES:
            self.values[name] = text
        else:
            files = self.outputs if option.is_output else self.inputs
            files[name] = option.paths(text, folder)

    def _override(self, name: str, value: Value) -> None:
        option = known_options()[name]
        for each in self.values, self.inputs, self.outputs:
            each.pop(name, None)
        if isinstance(value, bool):
            self.values[name] = value
        elif isinstance(value, str) and (
            not option.names_files or value in NULL_DEVICES or is_socket(value)
        ):
            self.values[name] = expanded(value)
        else:
            paths = [Path(item) for item in ([value] if isinstance(value, str) else value)]
            if option.is_output:
                self.requested |= set(filter(Path.is_absolute, paths)) - {Path(os.devnull)}
            (self.outputs if option.is_output else self.inputs)[name] = paths


def _seconds(text: object, what: str) -> float:
    try:
        return milliseconds(str(text)) / 1000
    except Mistake:
        raise ScenarioError(f"in SUMO's configuration, {what} is no time: {text}") from None
