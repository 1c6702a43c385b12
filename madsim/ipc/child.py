"""A Python process of our own, spoken to over a private ZMQ socket."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import zmq

from madsim import compile_notice
from madsim.errors import SimulatorError
from madsim.ipc.framing import pack, unpack

POLL_MILLISECONDS = 100
GRACE_SECONDS = 5
# Collecting at Python's usual pace takes a tenth of the time that Numba needs to load.
_START = (
    "import gc; gc.set_threshold(100_000); import madsim.compile_notice as notice;"
    " notice.inherit{}; from {} import main; main()"
)


class Child:
    """Runs a module's `main`, which calls `meet_parent`.

    The child gets a scratch folder for its socket, its output and its temporary files. Whichever
    side outlives the other removes that folder.
    """

    def __init__(self, module: str, under: Sequence[str] = ()) -> None:
        folder = Path(tempfile.mkdtemp(prefix="madsim-"))
        self.log = folder / "log"
        with self.log.open("ab") as log, compile_notice.shared() as notice:
            self.process = subprocess.Popen(
                [*under, sys.executable, "-P", "-c", _START.format(notice, module), str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=notice,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "TMPDIR": str(folder)},
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PAIR)
        self.socket.set(zmq.LINGER, 0)
        self.socket.set(zmq.SNDHWM, 0)  # senders bound their own queues, and none may be dropped
        self.socket.set(zmq.RECONNECT_IVL, 10)
        self.socket.set(zmq.RCVTIMEO, POLL_MILLISECONDS)
        self.close = weakref.finalize(self, _end, self.process, self.socket, folder, os.getpid())
        try:
            self.socket.connect(_address(folder))
        except zmq.ZMQError as error:
            self.close()
            raise SimulatorError(f"set TMPDIR to a shorter path: {error}") from None

    def send(self, message: dict[str, Any]) -> None:
        # A dead child cannot take the message; `receive` then says how it died.
        with contextlib.suppress(zmq.Again):
            self.socket.send(pack(message), zmq.NOBLOCK)

    def receive(self, timeout: float) -> dict[str, Any]:
        """Raises ChildProcessError if the child has died, and TimeoutError if it is silent."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                return unpack(self.socket.recv())
            except zmq.Again:
                if self.process.poll() is not None:
                    raise ChildProcessError(self.fate()) from None
                if time.monotonic() > deadline:
                    raise TimeoutError from None

    def fate(self) -> str:
        code = self.process.returncode
        return f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"

    def output(self, limit: int = 8192) -> list[str]:
        """The last lines that the child printed."""
        with contextlib.suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - limit))
            return log.read().decode(errors="replace").splitlines()
        return []


def meet_parent() -> zmq.Socket[bytes]:
    """The child's end of the socket. From now on the child ends when its parent does."""
    folder = Path(sys.argv[1])

    def follow_parent() -> None:
        os.read(0, 1)  # returns when the parent's end of the pipe closes
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)  # this process leads its own group

    threading.Thread(target=follow_parent, daemon=True).start()
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PAIR)
    socket.bind(_address(folder))
    return socket


def _address(folder: Path) -> str:
    return f"ipc://{folder}/s"


def _end(process: subprocess.Popen[bytes], socket: Any, folder: Path, owner: int) -> None:
    if os.getpid() != owner:  # a forked copy of the parent must leave the child alone
        return
    socket.close()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait(GRACE_SECONDS)
    if process.stdin:
        process.stdin.close()
    shutil.rmtree(folder, ignore_errors=True)
