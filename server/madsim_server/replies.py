"""Replies that both the server and a room's worker make."""

from typing import Any

from madsim.errors import MadsimError


def error_reply(number: int | None, error: MadsimError) -> dict[str, Any]:
    return {"id": number, "error": type(error).__name__, "message": f"{error!s:.2000}"}
