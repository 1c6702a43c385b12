"""A running HFO: its launcher, a process for each agent, and the lockstep between them."""

import fcntl
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from madsim.arrays import Array
from madsim.errors import SimulatorError, UsageError
from madsim.ipc.child import Child
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.hfo.launcher import LAST_LINE
from madsim.worlds.soccer.hfo.observers import Coach, Monitor, Positions, RefereeCall, Shirt

PATIENCE_SECONDS = 120
"""A little later, the server goes on without its players."""
_SKIPPED_CYCLES = 3
"""HFO's client runs through them by itself when an episode ends."""
_TEAMS = {"l": "base_left", "r": "base_right"}
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1


class Terms(NamedTuple):
    """All that a server is started with, apart from its seed."""

    install: str
    arguments: list[str]
    agents: list[Shirt]
    """In the order in which the launcher asks for them."""
    feature_set: int


class Cycle(NamedTuple):
    call: RefereeCall
    frame: int
    scene: Positions
    features: list[Array]
    """Of each agent. There are none at an episode's end."""


class HfoServer:
    def __init__(self, terms: Terms, seed: int) -> None:
        self.terms, self._opened = terms, ExitStack()
        self._children: dict[str, Child] = {}
        self._launcher = self._start("HFO's launcher", "launcher")
        self._agents = [self._start(f"HFO's client {s}{n}", "player") for s, n in terms.agents]
        try:
            self._launch(seed, _free_ports())
            self._start_cycle: Cycle | None = self._play_out()
            """The next episode's, once the last has ended."""
        except BaseException:
            self.close()
            raise

    def has_given_up(self) -> bool:
        return time.monotonic() - self._waiting_since > PATIENCE_SECONDS

    def next_episode(self) -> Cycle:
        """HFO has no reset, so an episode that is under way is played out."""
        if not self._start_cycle:
            self._order([None] * len(self._agents))
        start, self._start_cycle = self._start_cycle or self._play_out(), None
        return start

    def step(self, actions: Sequence[list[float]]) -> Cycle:
        if self.has_given_up():
            raise SimulatorError(f"HFO waits only {PATIENCE_SECONDS} s for a step; call reset()")
        self._order(actions)
        call = self._run_cycle()
        if call.status == r.IN_GAME:
            return self._cycle(call, self._features())
        last = self._cycle(call, [])
        self._start_cycle = self._restart(call)
        return last

    def close(self) -> None:
        self._opened.close()

    def _start(self, title: str, module: str) -> Child:
        child = self._children[title] = Child(f"{__package__}.{module}")
        self._opened.callback(child.close)
        return child

    def _launch(self, seed: int, port: int) -> None:
        """Shirts go by order of arrival, so each agent connects only when it is called."""
        terms, waiting = self.terms, zip(self._agents, self.terms.agents)
        arguments = [*terms.arguments, f"--port={port}", f"--seed={seed % 2**31}"]
        self._launcher.send({"install": terms.install, "arguments": arguments})
        while (line := self._receive(self._launcher)["line"]) != LAST_LINE:
            if line.startswith("Waiting for player-controlled agent"):
                agent, (side, number) = next(waiting)
                shared = {"install": terms.install, "feature_set": terms.feature_set, "port": port}
                agent.send(shared | {"team": _TEAMS[side], "keeper": number == 1})
            elif line == "Checking all players connected":
                self._monitor, self._coach = Monitor(port, self._check), Coach(port, self._check)
                self._opened.enter_context(self._monitor.socket)
                self._opened.enter_context(self._coach.socket)
            self._launcher.send({})
        # A client that has heard the line-up acts once more, and hangs unless play is on by then.
        self._run_cycle()
        self._launcher.send({})
        self._coach.await_kick_off()

    def _play_out(self) -> Cycle:
        while (call := self._run_cycle()).status == r.IN_GAME:
            pass
        return self._restart(call)

    def _restart(self, call: RefereeCall) -> Cycle:
        """Follow the clients through the cycles that they skip, in which an episode may end too."""
        skipped, self._ended = _SKIPPED_CYCLES, call.time
        for _ in range(100 * _SKIPPED_CYCLES):
            call, skipped = self._run_cycle(), skipped - 1
            if call.status != r.IN_GAME:
                skipped, self._ended = skipped + _SKIPPED_CYCLES, call.time
            if not skipped:
                return self._cycle(call, self._features())
        raise UsageError("with these settings, HFO ends each episode before its first step")

    def _order(self, actions: Sequence[list[float] | None]) -> None:
        for agent, action in zip(self._agents, actions):
            agent.send({"action": action})

    def _run_cycle(self) -> RefereeCall:
        self._monitor.look_away()
        call = self._coach.run_cycle()
        self._waiting_since = time.monotonic()
        return call

    def _cycle(self, call: RefereeCall, features: list[Array]) -> Cycle:
        return Cycle(call, call.time - self._ended - 1, self._monitor.scene(call.time), features)

    def _features(self) -> list[Array]:
        return [self._receive(agent)["features"] for agent in self._agents]

    def _receive(self, child: Child) -> dict[str, Any]:
        while True:
            try:
                return child.receive(0)
            except TimeoutError, ChildProcessError:
                self._check()

    def _check(self) -> None:
        for title, child in self._children.items():
            if child.process.poll() is not None:
                raise SimulatorError("\n  ".join([f"{title} {child.fate()}", *child.output()[-3:]]))


def _free_ports() -> int:
    """The first of three in a row. In a private network, this first brings loopback up."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        request = struct.Struct("16sH22x")
        _, flags = request.unpack(fcntl.ioctl(probe, _GET_FLAGS, request.pack(b"lo", 0)))
        if not flags & _UP:
            fcntl.ioctl(probe, _SET_FLAGS, request.pack(b"lo", flags | _UP))
    while True:
        with ExitStack() as stack:
            probes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3)]
            probes[0].bind(("127.0.0.1", 0))
            port: int = probes[0].getsockname()[1]
            try:
                probes[1].bind(("127.0.0.1", port + 1))
                probes[2].bind(("127.0.0.1", port + 2))
            except OSError:
                continue
            return port
