"""The `hfo` world's settings, and where its simulator is."""

import hashlib
import os
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from madsim.behaviour import Driver
from madsim.errors import SimulatorError
from madsim.settings import Mistake
from madsim.worlds.frame import Frame
from madsim.worlds.interface import Members, World
from madsim.worlds.soccer.catalogue import DEFENSE, OFFENSE
from madsim.worlds.soccer.spec import Soccer

VARIABLE = "HFO_PATH"
_PARTS = "bin/HFO", "bin/rcssserver", "bin/teams/base/sample_player"
_LIMITS = {OFFENSE: 10, DEFENSE: 11}
_PRIVATE_NETWORK = "unshare", "--map-root-user", "--net"
_MEANWHILE = "The world `soccer` has the same rules and signals, and works now."


class Helios(Driver):
    """HFO's built-in Helios-base player. In the keeper's seat, its keeper."""

    world: ClassVar[str] = "hfo"


class Hfo(Soccer):
    """Half Field Offense on the real server, from your own install."""

    max_copies: ClassVar[int] = 1
    caveats: ClassVar[Mapping[str, str]] = {
        "replay": "HFO cannot replay its noise: a seed fixes only where its run's episodes start.",
        "last_observation": "HFO gives no last observation: madsim works it out from the last"
        " positions that the server shows its monitor.",
    }

    def folder(self) -> Path:
        given = self.path or os.environ.get(VARIABLE)
        if not given:
            raise SimulatorError(
                "real HFO is needed: build https://github.com/LARG/HFO, and name its folder in"
                f" {VARIABLE} or world.path. {_MEANWHILE}"
            )
        folder = Path(given).expanduser().resolve()
        for part in _PARTS:
            if not (folder / part).is_file():
                raise SimulatorError(
                    f"{folder} ({'world.path' if self.path else VARIABLE}) has no {part}: name"
                    f" the folder in which HFO was built and installed. {_MEANWHILE}"
                )
        if " " in str(folder):
            raise SimulatorError(f"HFO cannot start from a path with a space: move {folder}")
        return folder

    def versions(self) -> dict[str, str]:
        """HFO has no releases, so its server's checksum stands for one."""
        server = (self.folder() / "bin/rcssserver").read_bytes()
        return {"hfo": hashlib.sha256(server).hexdigest()[:12]}

    def implied_groups(self, groups: Mapping[str, Members]) -> dict[str, dict[str, Any]]:
        for side, most in _LIMITS.items():
            if side in groups and (groups[side].count or 0) > most:
                raise Mistake(f"real HFO takes up to {most} players", "groups", side, "count")
        return super().implied_groups(groups)

    def fragile(self) -> bool:
        return True

    def reach(self) -> object:
        return super().reach(), self.path, self.exposed

    def confinement(self) -> tuple[str, ...]:
        self.folder()
        if self.exposed:
            return ()
        if refusal := _why_no_private_network():
            raise SimulatorError(
                "HFO listens on every network interface, and this system gives it no private"
                f" network ({refusal}). To start it all the same, set world.exposed to true."
                f" {_MEANWHILE}"
            )
        return _PRIVATE_NETWORK

    def open(self, frame: Frame) -> World:
        from madsim.worlds.soccer.hfo.world import HfoWorld

        return HfoWorld(frame, *self.sides)


@cache
def _why_no_private_network() -> str | None:
    try:
        done = subprocess.run([*_PRIVATE_NETWORK, "true"], capture_output=True, text=True)
    except OSError as error:
        return f"unshare: {error.strerror}"
    return (done.stderr.strip() or "unshare failed") if done.returncode else None
