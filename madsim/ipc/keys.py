"""CURVE key files: one for the server, which lists its clients, and one for each client."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import zmq
from pydantic import BaseModel, Field, ValidationError

from madsim.errors import UsageError

SERVER_FILE = "server.key"

Z85 = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class KeyFile(BaseModel):
    public: Z85
    secret: Z85

    @classmethod
    def read(cls, file: str | Path) -> Self:
        try:
            return cls.model_validate_json(Path(file).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"cannot read the key file {file}: {error.strerror}") from None
        except ValidationError, UnicodeError:  # its message would show the secret
            whose = "server" if cls is ServerKey else "client"
            raise UsageError(f"{file} is not a {whose}'s key file from `madsim keys`") from None

    def write(self, file: Path) -> None:
        """Readable by its owner alone, and whole or not at all."""
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        draft.touch(0o600, exist_ok=False)
        draft.write_text(self.model_dump_json(indent=2) + "\n")
        draft.replace(file)


class ServerKey(KeyFile):
    clients: dict[str, Z85]
    """The public keys that may connect, by name."""


class ClientKey(KeyFile):
    server: Z85


def add_clients(folder: Path, names: Sequence[str]) -> None:
    """Make the server's key unless it is there, and a key for each name. Nothing is replaced."""
    server_file = folder / SERVER_FILE
    server = (
        ServerKey.read(server_file) if server_file.exists() else ServerKey(**_pair(), clients={})
    )
    for name in names:
        if not re.fullmatch(r"\w[\w-]{0,63}", name) or f"{name.lower()}.key" == SERVER_FILE:
            raise UsageError(
                f"a client's name has letters, digits, _ and -, and is not 'server': {name!r}"
            )
        if name in server.clients or names.count(name) > 1 or (folder / f"{name}.key").exists():
            raise UsageError(f"{name} has a key in {folder} already")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for name in names:
            client = ClientKey(**_pair(), server=server.public)
            client.write(folder / f"{name}.key")
            server.clients[name] = client.public
        server.write(server_file)
    except OSError as error:
        raise UsageError(f"cannot write keys to {folder}: {error.strerror}") from None


def _pair() -> dict[str, str]:
    public, secret = zmq.curve_keypair()
    return {"public": public.decode(), "secret": secret.decode()}
