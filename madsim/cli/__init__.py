"""The command line. Each command imports the library only when it runs, to keep --help quick."""

import gc
import io
import signal
import sys
from typing import Any

import typer

from madsim.cli import (
    bench,
    check,
    compare,
    doctor,
    gallery,
    install,
    join,
    keys,
    listing,
    new,
    run,
    serve,
    status,
    train,
    view,
)
from madsim.errors import MadsimError

app = typer.Typer(
    help="Multi-agent simulation in which anyone can take any seat.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run.command)
app.command("compare")(compare.command)
app.command("view")(view.command)
app.command("train")(train.command)
app.command("bench")(bench.command)
app.command("list")(listing.command)
app.command("gallery")(gallery.command)
app.command("check")(check.command)
app.command("new")(new.command)
app.command("doctor")(doctor.command)
app.command("install")(install.command)
app.command("serve")(serve.command)
app.command("join")(join.command)
app.command("status")(status.command)
app.command("keys")(keys.command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"madsim {version('madsim')}")
        raise typer.Exit


@app.callback()
def _options(
    _: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    pass


class _Messages(io.FileIO):
    """Standard error. A terminal or a pipe that has gone loses the messages, and not the work."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _stop(number: int, _: object) -> None:
    """A closing terminal sends SIGHUP twice, and the second must not cut the saving short."""
    if not isinstance(sys.exception(), SystemExit):
        sys.exit(128 + number)


def main() -> None:
    gc.set_threshold(100_000)  # which loads Numba and torch a tenth sooner
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _stop)
    sys.stderr = io.TextIOWrapper(
        _Messages(2, "w", closefd=False), sys.stderr.encoding, sys.stderr.errors, write_through=True
    )
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="madsim")
    except MadsimError as error:
        print(f"error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would spend 0.2 s at its exit collecting Numba's objects
