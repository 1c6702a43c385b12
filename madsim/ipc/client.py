"""A client's link to a server: each request is sent again until it is answered."""

import contextlib
import logging
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zmq

from madsim.errors import MadsimError, RoomError, ServerError, UsageError, error_named
from madsim.ipc.framing import pack_plain, unpack
from madsim.ipc.keys import ClientKey
from madsim.ipc.protocol import MAX_REQUEST_BYTES, VERSION

RESEND_SECONDS = 0.5
RECONNECT_SECONDS = 2.0
SILENCE_SECONDS = 5.0
DEFAULT_TIMEOUT = 300.0
OPENING_SECONDS = 120.0
"""A new room may have to compile its world first."""

log = logging.getLogger("madsim")

Message = dict[str, Any]


class Link:
    """A client's connection to a server."""

    def __init__(
        self,
        address: str,
        key: str | Path | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        token: str | None = None,
    ) -> None:
        self.address = address if "://" in address else f"tcp://{address}"
        self.timeout = timeout
        self.token, self.may_return = token or secrets.token_hex(16), bool(token)
        self.seated = False
        self.on_wait: Callable[[int], None] | None = None
        """Told the room's step while a request waits."""
        self._key = None if key is None else ClientKey.read(key)
        self._last_id = 0
        self._unanswered: tuple[str, bytes] | None = None
        self._socket = self._connect()

    def status(self) -> Message:
        return self._exchange(0, self._packed("status", 0, {}), SILENCE_SECONDS)

    def open(self, **fields: Any) -> Message:
        welcome = self._exchange(0, self._packed("open", 0, fields), SILENCE_SECONDS)
        self._last_id, self._unanswered, self.seated = welcome["last_id"], None, True
        return welcome

    def request(self, kind: str, silence: float = SILENCE_SECONDS, **fields: Any) -> Message:
        """After a time-out or an interrupt, the same call waits on for that request's answer."""
        if self._socket.closed:
            raise UsageError("this env is closed")
        if self._unanswered and self._unanswered[0] == "step" and kind not in ("reset", "leave"):
            if kind != "step":
                raise UsageError("a step has no answer yet: call step() again to wait for it")
        elif not self._unanswered or self._unanswered[1] != self._packed(
            kind, self._last_id, fields
        ):
            self._unanswered = kind, self._packed(kind, self._last_id + 1, fields)
            self._last_id += 1
        assert self._unanswered
        return self._exchange(self._last_id, self._unanswered[1], silence)

    def close(self) -> None:
        if self.seated and not self._socket.closed:
            with contextlib.suppress(MadsimError):
                self.request("leave", silence=1.0)
        self._socket.close()

    def _packed(self, kind: str, number: int, fields: Message) -> bytes:
        envelope = {"protocol": VERSION, "type": kind, "id": number, "token": self.token}
        data = pack_plain(envelope | fields)
        if len(data) > MAX_REQUEST_BYTES:
            raise ServerError(f"this {kind} request is over the limit of {MAX_REQUEST_BYTES} bytes")
        return data

    def _connect(self) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        socket.set(zmq.LINGER, 0)
        socket.set(zmq.RCVTIMEO, int(RESEND_SECONDS * 1000))
        socket.set(zmq.IPV6, "[" in self.address)
        try:
            if self._key:
                socket.set(zmq.CURVE_SERVERKEY, self._key.server.encode())
                socket.set(zmq.CURVE_PUBLICKEY, self._key.public.encode())
                socket.set(zmq.CURVE_SECRETKEY, self._key.secret.encode())
            socket.connect(self.address)
        except zmq.ZMQError as error:
            socket.close()
            wanted = "tcp://HOST:PORT or ipc://PATH"
            raise UsageError(
                f"cannot connect to {self.address!r} ({error}); expected {wanted}"
            ) from None
        return socket

    def _exchange(self, number: int, data: bytes, silence: float) -> Message:
        heard = connected = progressed = time.monotonic()
        waiting: Message = {"waiting": [], "step": None}
        self._send(data)
        while True:
            reply = self._receive()
            if reply is not None and reply.get("id") in (number, None) and "waiting" not in reply:
                return self._answer(reply)
            now = time.monotonic()
            if reply is None:
                if now - heard > silence:
                    raise ServerError(self._silence(silence))
                if now - max(heard, connected) > RECONNECT_SECONDS:  # the old one may be half open
                    self._socket.close()
                    self._socket, connected = self._connect(), now
                self._send(data)
            elif reply.get("id") == number:
                heard = now
                if reply["step"] != waiting["step"]:
                    progressed = now
                elif reply["waiting"] and reply["waiting"] != waiting.get("told"):
                    log.warning("waiting for %s", ", ".join(reply["waiting"]))
                    waiting["told"] = reply["waiting"]
                waiting |= reply
                if self.on_wait:
                    self.on_wait(reply["step"])
                patience = self.timeout if self.seated else max(self.timeout, OPENING_SECONDS)
                if now - progressed > patience:
                    awaited = ", ".join(reply["waiting"]) or "the room's worker"
                    raise ServerError(f"waited {patience:g} s for {awaited}")

    def _answer(self, reply: Message) -> Message:
        self._unanswered = None
        if "error" not in reply:
            return reply
        error = error_named(reply["error"])(reply["message"])
        self.seated = self.seated and not isinstance(error, RoomError)
        raise error

    def _send(self, data: bytes) -> None:
        with contextlib.suppress(zmq.Again):  # it will be sent again
            self._socket.send(data, zmq.NOBLOCK)

    def _receive(self) -> Message | None:
        try:
            return unpack(self._socket.recv())
        except zmq.Again:
            return None
        except ValueError as error:
            raise ServerError(f"{self.address} is no madsim server: {error}") from None

    def _silence(self, seconds: float) -> str:
        problem = f"no answer from {self.address} in {seconds:g} s"
        if self.seated:
            return f"{problem}: the server or the connection is down"
        whom = "this key" if self._key else "clients without a key"
        return f"{problem}: is `madsim serve` running there, and does it take {whom}?"
