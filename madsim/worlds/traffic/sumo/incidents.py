"""Flags the vehicles that have collided or been teleported in a tick, as SUMO counts them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from madsim.worlds.roster import Roster
from madsim.worlds.traffic.catalogue import COLUMN

_WITH_PERSONS = "crossing", "junctionPedestrian", "sharedLane", "walkingarea"
"""SUMO's types of collision whose victim is a person."""


class Incidents:
    def __init__(self, simulation: Any, roster: Roster) -> None:
        self._simulation, self._roster = simulation, roster
        self._touching: set[frozenset[str]] = set()
        self._teleports = self._teleports_so_far()
        self._most_teleports = int(simulation.getOption("max-num-teleports"))

    @property
    def too_many(self) -> bool:
        """Whether plain SUMO would stop now, by its option `max-num-teleports`."""
        return 0 <= self._most_teleports < self._teleports

    def note_collisions(self) -> Sequence[str]:
        """Returns who crashed. SUMO lists a collision while it lasts, but only its start counts."""
        if not (self._touching or self._simulation.getCollidingVehiclesNumber()):
            return ()
        pairs = [  # a person may have the id of a vehicle, but no id has a space
            (crash.collider, "person " * (crash.type in _WITH_PERSONS) + crash.victim)
            for crash in self._simulation.getCollisions()
        ]
        new = [pair for pair in pairs if frozenset(pair) not in self._touching]
        self._touching = set(map(frozenset, pairs))
        crashed = list(dict.fromkeys(name for pair in new for name in pair))
        self._flag("collided", crashed)
        self._flag("at_fault", [pair[pair[0] not in self._roster.row_of] for pair in new])
        return crashed

    def note_teleports(
        self, crashed: Sequence[str], gone: Sequence[str], endings: Mapping[str, str]
    ) -> bool:
        """Returns whether there were any. `endings` has SUMO's reasons for some of those `gone`.

        SUMO's list lacks a crashed vehicle that it moves only later, and a stuck one that it
        removes instead. Without a reason, the latter is the slowest of those gone.
        """
        if not (crashed or gone or self._simulation.getStartingTeleportNumber()):
            return False
        before, self._teleports = self._teleports, self._teleports_so_far()
        if self._teleports == before:
            return False
        speeds, row_of = self._roster.frame.values[:, COLUMN["speed"]], self._roster.row_of
        stuck = sorted(gone, key=lambda n: (endings.get(n) != "teleport", speeds[row_of[n]]))
        listed = self._simulation.getStartingTeleportIDList()
        unlisted = (name for name in dict.fromkeys([*crashed, *stuck]) if name not in listed)
        self._flag("teleported", [*listed, *unlisted][: self._teleports - before])
        return True

    def _teleports_so_far(self) -> int:
        return int(self._simulation.getParameter("", "stats.teleports.total"))

    def _flag(self, signal: str, names: Iterable[str]) -> None:
        for name in names:
            if name in self._roster.row_of:
                self._roster.frame.values[self._roster.row_of[name], COLUMN[signal]] += 1
