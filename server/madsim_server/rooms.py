"""The server's side of a room: its worker process and its clients."""

import time
from dataclasses import dataclass
from typing import Any

from madsim.ipc.child import Child
from madsim.ipc.framing import pack_plain
from madsim_server.connections import TcpConnection

CLOSE_SECONDS = 2.0


@dataclass
class Client:
    """What the server keeps of a client between its requests."""

    number: int
    token: str
    room: Room
    peer: bytes
    connection: TcpConnection | None
    heard: float
    """When it was last known to be connected."""
    welcome: dict[str, Any] | None = None
    last_id: int = 0
    reply: bytes | None = None
    """To the request `last_id`, kept in case that is sent again."""
    unanswered: int = 0


class Room:
    """One simulation's worker process, and the clients that share it."""

    def __init__(self, name: str, scenario: str, source: str, max_agents: int) -> None:
        self.name, self.scenario = name, scenario
        self.clients: dict[int, Client] = {}
        self.report: dict[str, Any] = {"scenario": scenario, "seats": {}, "waiting": []}
        self.report |= {"episodes": 0, "step": 0, "rate": 0.0}
        self._child = Child("madsim_server.worker")
        self.socket = self._child.socket
        self._child.send(
            {"room": name, "scenario": scenario, "source": source, "max_agents": max_agents}
        )
        self._give_up_at = 0.0

    def forward(self, client: Client, request: bytes) -> None:
        client.reply = None
        client.unanswered += 1
        self._child.send({"client": client.number, "request": request})

    def evict(self, client: Client) -> None:
        self._child.send({"client": client.number, "request": None})

    def waiting_reply(self, number: int) -> bytes:
        return pack_plain(
            {"id": number, "waiting": self.report["waiting"], "step": self.report["step"]}
        )

    def fate(self) -> str | None:
        """How the worker ended, if it has."""
        return None if self._child.process.poll() is None else self._child.fate()

    def output(self) -> list[str]:
        return self._child.output()[-20:]

    def close(self) -> None:
        """Ask the worker to end, so that its simulator can finish its files."""
        self._child.send({"client": None})
        self._give_up_at = time.monotonic() + CLOSE_SECONDS

    def reap(self) -> bool:
        """After `close`: returns whether the worker is gone, by its own will or by force."""
        if self.fate() is None and time.monotonic() < self._give_up_at:
            return False
        self._child.close()
        return True
