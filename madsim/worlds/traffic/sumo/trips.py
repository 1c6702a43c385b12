"""SUMO's trip infos, read as it writes them. Nothing else tells a removal from an arrival."""

import gzip
import re
from typing import BinaryIO

from madsim.worlds.traffic.xmlfiles import GZIP_MAGIC

_TRIP = re.compile(r'<tripinfo id="([^"]*)"[^>]* vaporized="(\w*)"')


class Trips:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def endings(self) -> dict[str, str]:
        """The vehicles gone since the last call, with SUMO's reason: none if they arrived."""
        new = self._stream.read()
        if new.startswith(GZIP_MAGIC):  # SUMO ends a member each time that it flushes
            new = gzip.decompress(new)
        return dict(_TRIP.findall(new.decode(errors="replace")))
