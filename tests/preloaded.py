"""The programs `madsim` and `python -c`, as forks of a process that has imported the libraries.

Each command still has a process of its own, and is spared one to five seconds of imports.
"""

import atexit
import fcntl
import gc
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

MODULES = (
    "libsumo",
    "madsim.cli",
    "madsim.envs.parallel",
    "madsim.runs.running",
    "madsim.worlds.soccer.world",
    "madsim.worlds.traffic.sumo.world",
    "madsim.worlds.worker",
    "madsim_agents.learners",
    "torch.utils.tensorboard",
)
# It hands its arguments, folder, environment and open files to the server, and ends as the command does.
PROGRAM = """#!/bin/sh
exec "{python}" -IS -c '
import _socket, array, marshal, os, sys
files = [int(n) for n in os.listdir("/proc/self/fd") if os.path.exists("/proc/self/fd/" + n)]
server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
server.connect(os.path.dirname(sys.argv[1]) + "/socket")
message = marshal.dumps([sys.argv[1:], os.getcwd(), dict(os.environ), files])
server.sendmsg([message], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", files))])
status = int(server.recv(8))
os.kill(os.getpid(), -status) if status < 0 else os._exit(status)
' "$0" "$@"
"""
SPARE_FILES = 900
"""File numbers from here on are free in any program."""


@contextmanager
def preloaded_programs():
    """A folder with the two programs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        listener.bind(f"{folder}/socket")
        listener.listen()
        for program in Path(folder, "madsim"), Path(folder, "python"):
            program.write_text(PROGRAM.format(python=sys.executable))
            program.chmod(0o700)
        command = [sys.executable, "-P", __file__, str(listener.fileno())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, pass_fds=[listener.fileno()], **pipes):
            listener.close()  # so that no program waits for a server that has died
            yield Path(folder)


def next_program(listener):
    """Returns a program's connection, each in a new process, until the tests close its input."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    os._exit(0)


def become_command(connection):
    """Returns in a further process. This one sends its exit status, or stops it with its program."""
    message, files, *_ = socket.recv_fds(connection, 1 << 20, 16)
    ended, running = os.pipe()  # the second closes when the command exits
    if command := os.fork():
        os.close(running)
        if ended not in select.select([ended, connection], [], [])[0]:
            os.kill(command, signal.SIGTERM)
        status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
        with suppress(OSError):
            connection.send(str(status).encode())
        os._exit(0)
    os.setsid()
    connection.close()
    sys.argv, folder, environment, numbers = marshal.loads(message)
    *spares, _ = (fcntl.fcntl(n, fcntl.F_DUPFD_CLOEXEC, SPARE_FILES) for n in (*files, running))
    for file in *files, ended, running:
        os.close(file)
    for spare, number in zip(spares, numbers):
        os.dup2(spare, number)
        os.close(spare)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


def run_command():
    tempfile.tempdir = None
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].seed()
    if Path(sys.argv[0]).name == "madsim":
        runpy.run_module("madsim", run_name="__main__")
    else:
        sys.path[:0] = [""] * ("-P" not in sys.argv)
        code, *arguments = sys.argv[sys.argv.index("-c") + 1 :]
        sys.argv, sys.modules["__main__"] = ["-c", *arguments], ModuleType("__main__")
        exec(code, vars(sys.modules["__main__"]))


def leave(status):
    """As Python would, without taking the libraries apart, which is slower than most commands."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    gc.disable()
    with redirect_stdout(None):
        for name in MODULES:
            import_module(name)
    gc.freeze()
    gc.enable()
    become_command(next_program(socket.socket(fileno=int(sys.argv[1]))))
    try:
        run_command()
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        leave(stop.code)
    leave(0)
