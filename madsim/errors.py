"""What can go wrong, and the words for it."""

import difflib
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path


class MadsimError(Exception):
    """An error whose message is all that its reader needs."""

    def __init__(self, *args: object, override: str | None = None) -> None:
        """`override` is a KEY=VALUE that avoids the error. The message ends with its `--set`."""
        super().__init__(*args)
        self.override = override

    def __str__(self) -> str:
        return super().__str__() + (f" --set {self.override}" if self.override else "")


class ScenarioError(MadsimError, ValueError):
    """A mistake in a scenario, an override or a file that they name."""


class ActionError(MadsimError, ValueError):
    """A missing or malformed action."""


class UserCodeError(MadsimError):
    """A user's behaviour or term raised an exception, which is this one's cause."""


class SimulatorError(MadsimError, RuntimeError):
    """The simulator is missing, refused its input, stopped answering or died."""


class UsageError(MadsimError, RuntimeError):
    """A call that cannot be carried out now, such as a step before a reset."""


class ServerError(MadsimError, RuntimeError):
    """The server is silent or refused a request, or other players kept a client waiting."""


class RoomError(ServerError):
    """The room is gone: its worker died, the server closed it, or the client was given up."""


def close_after(error: BaseException | None, close: Callable[[], object]) -> None:
    """Call `close`. If that fails while `error` is on its way, `error` gets a note and goes on."""
    try:
        close()
    except MadsimError as later:
        if error is None:
            raise
        error.add_note(f"Closing then failed too: {later}")


def error_named(name: object) -> type[MadsimError]:
    """The class of an error that another process reported."""
    kinds = [*MadsimError.__subclasses__(), RoomError]
    return next((kind for kind in kinds if kind.__name__ == name), MadsimError)


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `what`, and offer the nearest name or else the choices."""
    names = sorted(known)
    text = str(name)[:100]
    message = f"unknown {what} {text!r}"
    if nearest := difflib.get_close_matches(text.lower(), names, n=1):
        return f"{message}; did you mean {nearest[0]!r}?"
    if not names:
        return f"{message}; there are none"
    return f"{message}; choose from {', '.join(names[:60])}{', ...' if names[60:] else ''}"


def describe(error: BaseException) -> str:
    """An exception in a line, followed by the last line of the user's own code that it passed."""
    ours = str(Path(__file__).parent)
    libraries = (ours, sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    own = own or [frame for frame in frames if not frame.filename.startswith(ours)]
    text = f"{type(error).__name__}: {error}"
    if not own:
        return text
    return f"{text}\n  {own[-1].filename}:{own[-1].lineno}: {own[-1].line}"
