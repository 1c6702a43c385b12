"""Starts SUMO on an episode's network, and sees to its outputs when the episode is over."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from madsim.worlds.interface import Setup
from madsim.worlds.traffic.building import generated_options
from madsim.worlds.traffic.configuration import Configuration
from madsim.worlds.traffic.files import Running
from madsim.worlds.traffic.inputs import redirected
from madsim.worlds.traffic.options import NULL_DEVICES, XML_INPUTS, as_text
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.sumo.connection import Connection, Libsumo, Traci
from madsim.worlds.traffic.sumo.outputs import PRIVATE, Outputs
from madsim.worlds.traffic.sumo.trips import Trips
from madsim.worlds.traffic.xmlfiles import check_network

ATTACH_SECONDS = 10
TRIPS = "tripinfo-output"
_OF_CONNECTION = "remote-port", "start", "quit-on-end"
"""The options that are given as SUMO starts. It refuses any that it gets twice."""


class Launcher:
    """Starts and stops SUMO for `SumoWorld`, once an episode.

    SUMO never gets a user's configuration, but only options that have passed through here.
    So every output that it knows of lies in the episode's scratch folder, or that of `Outputs`.
    """

    def __init__(self, spec: TrafficSettings) -> None:
        self.sumo: Connection = (
            Traci() if spec.gui or isinstance(spec.network, Running) else Libsumo()
        )
        self.trips: Trips | None = None
        """None for a user's running SUMO, and on a `plain` network, where SUMO removes nobody."""
        self._episode = ExitStack()
        self._since = 0
        """When the first episode began, by the clock that files have."""

    def start(self, setup: Setup, seed: int) -> None:
        spec: TrafficSettings = setup.spec
        self.stop()
        if isinstance(spec.network, Running):
            assert isinstance(self.sumo, Traci)
            self.sumo.attach(spec.network.port, min(ATTACH_SECONDS, spec.timeout / 2))
            return
        scratch = Path(self._episode.enter_context(tempfile.TemporaryDirectory(prefix="madsim-")))
        self._since = self._since or scratch.stat().st_mtime_ns
        options = generated_options(setup, seed, scratch) if spec.generated else {}
        if not spec.plain:
            configuration = spec.configuration()
            outputs = Outputs(scratch, spec.outputs, configuration.requested, seed, self._since)
            self._episode.callback(outputs.deliver)
            options |= _staged_options(configuration, scratch, outputs)
            if setup.ticks and not spec.generated:  # flows without an end of their own stop here
                options["end"] = f"{configuration.begin() + setup.ticks * spec.tick_seconds():.3f}"
        fixed = {"seed": seed % 2**31, "random": False, "no-step-log": True}
        arguments = as_arguments(options | spec.own_options | fixed)
        if isinstance(self.sumo, Traci):
            self.sumo.start_gui(arguments, spec.timeout / 2)
        elif isinstance(self.sumo, Libsumo):
            self.sumo.start([*arguments, "--remote-port=0"])
        self.sumo.simulation.getTime()
        if spec.plain:  # SUMO has read the files whole, so nothing need stay on disk
            self._episode.close()
        elif isinstance(trips := options[TRIPS], Path):
            written = trips.parent.glob(trips.name.partition(".")[0] + "*")  # with any suffix
            if file := next(written, None):
                self.trips = Trips(self._episode.enter_context(file.open("rb", buffering=0)))

    def stop(self) -> None:
        self.trips = None
        with self._episode:
            self.sumo.stop()

    def close(self) -> None:
        with self._episode:
            self.sumo.close()


def as_arguments(options: Mapping[str, Any]) -> list[str]:
    return [f"--{name}={as_text(value)}" for name, value in options.items()]


def _staged_options(
    configuration: Configuration, scratch: Path, outputs: Outputs
) -> dict[str, Any]:
    options: dict[str, Any] = configuration.values | {"output-prefix": outputs.prefix}
    if options.get(TRIPS, NULL_DEVICES[0]) in NULL_DEVICES:
        options[TRIPS] = outputs.folder / f"{PRIVATE}trips.xml"
    for path in configuration.outputs.get(TRIPS, ()):
        options[TRIPS] = outputs.staged(path, needed=True)
    for name, paths in configuration.outputs.items():
        if name != TRIPS:
            options[name] = ",".join(str(outputs.staged(path)) for path in paths)
    for net in configuration.inputs.get("net-file", ()):
        check_network(net)
    for name, files in configuration.inputs.items():
        if name in XML_INPUTS:
            files = [redirected(file, scratch, outputs.staged) for file in files]
        options[name] = ",".join(str(_loadable(file, scratch)) for file in files)
    return {n: value for n, value in options.items() if value != "" and n not in _OF_CONNECTION}


def _loadable(file: Path, scratch: Path) -> Path:
    """SUMO splits paths at commas and expands `${NAME}`, so reach such a folder through a link."""
    if not {",", "$"} & set(str(file.parent)):
        return file
    link = Path(tempfile.mkdtemp(dir=scratch), "folder")
    link.symlink_to(file.parent)
    return link / file.name
