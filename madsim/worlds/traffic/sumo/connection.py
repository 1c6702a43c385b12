"""The two ways to reach SUMO, libsumo and TraCI, behind one interface."""

import contextlib
import socket
import subprocess
import sys
import time
import weakref
from types import SimpleNamespace
from typing import Any

from madsim.errors import SimulatorError
from madsim.worlds.traffic.programs import imported, program

GUI_CLOSING_SECONDS = 10
DOMAINS = ("calibrator", "junction", "lane", "rerouter", "simulation", "trafficlight", "vehicle")

_users: weakref.WeakSet[Libsumo] = weakref.WeakSet()


def libsumo_in_use() -> bool:
    """libsumo holds one simulation a process, and a second silently replaces the first."""
    libsumo = sys.modules.get("libsumo")
    return bool(_users or (libsumo and libsumo.isLoaded()))


class Connection:
    """A running SUMO, with an attribute for each of the `DOMAINS` of its API."""

    errors: tuple[type[Exception], ...]
    calibrator: Any
    junction: Any
    lane: Any
    rerouter: Any
    simulation: Any
    trafficlight: Any
    vehicle: Any

    def stop(self) -> None:
        """End the simulation, if there is one. SUMO then closes its output files."""
        raise NotImplementedError

    def close(self) -> None:
        self.stop()


class Libsumo(Connection):
    """SUMO inside this process."""

    def __init__(self) -> None:
        libsumo = imported("libsumo")
        self.errors = (libsumo.TraCIException, libsumo.FatalTraCIError)
        # The public functions only pass their arguments to these, at a tenth of a step's cost.
        compiled = vars(libsumo._libsumo)
        for domain in DOMAINS:
            own = {
                name.partition("_")[2]: f
                for name, f in compiled.items()
                if name.startswith(f"{domain}_")
            }
            setattr(self, domain, SimpleNamespace(**own))
        _users.add(self)

    def start(self, arguments: list[str]) -> None:
        self.simulation.start(["sumo", *arguments])

    def close(self) -> None:
        if self in _users:
            _users.discard(self)
            self.stop()

    def stop(self) -> None:
        if self.simulation.isLoaded():
            self.simulation.close()


class Traci(Connection):
    """SUMO in another program, reached through a port on this machine."""

    def __init__(self) -> None:
        self._traci = imported("traci")
        self.errors = (self._traci.TraCIException, self._traci.FatalTraCIError, OSError)
        self._link: Any = None
        self._process: subprocess.Popen[bytes] | None = None

    def start_gui(self, arguments: list[str], timeout: float) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [
            program("sumo-gui"),
            *arguments,
            "--remote-port",
            str(port),
            "--start",
            "--quit-on-end",
        ]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        self.attach(port, timeout)

    def stop(self) -> None:
        link, process, self._link, self._process = self._link, self._process, None, None
        if link:
            with contextlib.suppress(*self.errors):
                link.close(wait=False)
        if process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GUI_CLOSING_SECONDS)
            process.kill()
            process.wait()

    def attach(self, port: int, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._link:
            if self._process and self._process.poll() is not None:
                raise SimulatorError("sumo-gui did not start; it needs a display and OpenGL")
            if time.monotonic() > deadline:
                raise SimulatorError(
                    f"no SUMO answered on 127.0.0.1:{port} in {timeout:g} s;"
                    f" each episode needs one started with --remote-port {port}"
                )
            try:
                self._link = self._traci.connect(port, numRetries=0, host="127.0.0.1")
            except self.errors:
                time.sleep(0.05)
        for domain in DOMAINS:
            setattr(self, domain, getattr(self._link, domain))
