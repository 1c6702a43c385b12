"""The process in which SCR clients race, each on its own UDP port of loopback."""

import contextlib
import socket
from dataclasses import dataclass, field
from typing import Any

import zmq

from madsim.envs.control import controlled
from madsim.envs.core import EnvCore
from madsim.errors import MadsimError, UsageError
from madsim.ipc.child import meet_parent
from madsim.ipc.framing import pack, unpack
from madsim.scenario.loading import load
from madsim_server.members import SignalDicts
from madsim_server.scr import messages
from madsim_server.scr.messages import ControlMessage, Greeting

MAX_SEATS = 100


@dataclass(eq=False)
class ScrSeat:
    agent: str
    degrees: list[float]
    client: tuple[socket.socket, Any] | None = None
    racing: bool = False
    has_driven: bool = False
    actions: dict[str, float] = field(default_factory=dict)
    has_acted: bool = False

    def send(self, data: bytes) -> None:
        if self.client:
            with contextlib.suppress(OSError):
                self.client[0].sendto(data, self.client[1])

    def dismiss(self, message: bytes) -> None:
        """The client closes its socket on either farewell, and may come back on another."""
        self.send(message)
        self.client, self.racing = None, False


class Race:
    """It starts when every seat has a client, and each tick waits for them all."""

    def __init__(self, source: str, parent: zmq.Socket[bytes]) -> None:
        self.scenario, self.parent = load(source), parent
        if (kind := self.scenario.plan.world.kind) != "torcs":
            raise UsageError(f"SCR clients drive in the world torcs, and {source} is in {kind}")
        self.shares = controlled(self.scenario, None)
        self.seats: list[ScrSeat] = []
        for group, share in self.shares.items():
            if any(
                plan.groups[group].count != self.scenario.sizes[group]
                for plan in self.scenario.plans
            ):
                raise UsageError(
                    f"{source}: the count of {group}, whose seats are SCR's, cannot be random"
                )
            serials = share.serials(self.scenario.sizes[group])
            self.seats += [ScrSeat(f"{group}_{n}", self._degrees(group, n)) for n in serials]
        if len(self.seats) > MAX_SEATS:
            raise UsageError(f"{source} has over {MAX_SEATS} seats in `control`")
        self._complained: set[ScrSeat] = set()
        self._open()
        self.core.reset(self._seed)  # so that a mistake shows now

    def hear(self, seat: ScrSeat, port: socket.socket) -> None:
        data, address = port.recvfrom(messages.MAX_BYTES + 1)
        seated = seat.client == (port, address)
        try:
            message = messages.parse(data)
        except ValueError as error:
            if seat not in self._complained:
                self._complained.add(seat)
                self._tell(f"{seat.agent} ignored a message, and kept its last controls: {error}")
            message = ControlMessage(seat.actions, False)
        try:
            if isinstance(message, Greeting):
                self._greet(seat, (port, address), message.degrees)
            elif seated and message.restart:
                self.dismiss(messages.RESTART)
            elif seated and seat.racing:
                seat.actions, seat.has_acted, seat.has_driven = message.actions, True, True
                self._step()
        except MadsimError as error:
            self._tell(str(error))
            self.dismiss(messages.SHUTDOWN)

    def dismiss(self, message: bytes) -> None:
        for seat in self.seats:
            seat.dismiss(message)

    def _degrees(self, group: str, serial: int) -> list[float]:
        listed: list[list[float]] = self.scenario.plan.groups[group].range_degrees  # type: ignore[attr-defined]
        return listed[min(serial, len(listed) - 1)]

    def _open(self) -> None:
        """With the clients' own range finders."""
        self._opened_with = [seat.degrees for seat in self.seats]
        own = {seat.agent: seat.degrees for seat in self.seats}
        changes = {
            f"groups.{group}.range_degrees": [
                own.get(f"{group}_{n}") or self._degrees(group, n)
                for n in range(self.scenario.sizes[group])
            ]
            for group in self.shares
        }
        self.core = EnvCore(load(self.scenario, overrides=changes | {"repeat": 1}))
        self.dicts = SignalDicts(self.core, self.shares, False)
        self._seed: int | None = self.scenario.plan.seed or 0

    def _greet(
        self, seat: ScrSeat, client: tuple[socket.socket, Any], degrees: list[float]
    ) -> None:
        if seat.client == client and seat.racing and not seat.has_driven:
            return  # it asked twice before it heard the answer
        if seat.racing:  # its driver has come back, or another has come
            seat.client = None
            self.dismiss(messages.RESTART)
        seat.client, seat.degrees = client, degrees
        seat.send(messages.IDENTIFIED)
        self._start()

    def _start(self) -> None:
        if not all(seat.client and not seat.racing for seat in self.seats):
            return
        if self._opened_with != [seat.degrees for seat in self.seats]:
            self.core.simulation.close()
            self._open()
        self.core.reset(self._seed)
        self._seed = None
        self._complained.clear()
        for seat in self.seats:
            seat.racing, seat.has_driven, seat.actions = True, False, {}
        self._report(stepped=False)

    def _step(self) -> None:
        if all(seat.has_acted for seat in self.seats if seat.racing):
            self.dicts.give({seat.agent: seat.actions for seat in self.seats if seat.racing})
            self.core.step(1)
            self._report(stepped=True)

    def _report(self, stepped: bool) -> None:
        seen, columns = self.dicts.collect(stepped).observations, self.core.simulation.frame.columns
        for seat in self.seats:
            seat.has_acted = False
            if seat.agent in self.dicts.agents:
                seat.send(messages.sensors(seen[seat.agent], columns))
            elif seat.racing:
                seat.dismiss(messages.SHUTDOWN)

    def _tell(self, text: str) -> None:
        self.parent.send(pack({"warning": text}))


def _listen(race: Race, first_ports: list[int]) -> dict[socket.socket, ScrSeat]:
    ports = {}
    for first in first_ports:
        for number, seat in enumerate(race.seats, first):
            port = socket.socket(type=socket.SOCK_DGRAM)
            try:
                port.bind(("127.0.0.1", number))
            except (OSError, OverflowError) as error:
                raise UsageError(
                    f"cannot listen on UDP port {number} ({error}); see --scr-port"
                ) from None
            ports[port] = seat
    return ports


def main() -> None:
    parent = meet_parent()
    order = unpack(parent.recv())
    try:
        race = Race(order["scenario"], parent)
        ports = _listen(race, order["ports"])
    except MadsimError as error:
        parent.send(pack({"error": type(error).__name__, "message": str(error)}))
    else:
        parent.send(pack({"seats": [seat.agent for seat in race.seats]}))
        poller, by_number = zmq.Poller(), {port.fileno(): port for port in ports}
        for each in parent, *by_number:
            poller.register(each, zmq.POLLIN)
        while parent not in (ready := dict(poller.poll())):
            for number in ready:
                race.hear(ports[by_number[number]], by_number[number])
        race.dismiss(messages.SHUTDOWN)
        parent.send(pack({"stopped": True}))
    while True:  # until the parent, having read that, ends this process
        parent.recv()
