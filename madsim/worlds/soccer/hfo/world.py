"""Real HFO's match, copied into the engine's arrays so that both worlds report alike."""

import math
from collections.abc import Sequence
from typing import Any

from madsim.arrays import Floats, Ints, counting, kernel
from madsim.errors import UsageError
from madsim.worlds.frame import NO_DRIVER, Frame
from madsim.worlds.interface import Setup
from madsim.worlds.soccer import rules as r
from madsim.worlds.soccer.batches import BODIES, MATCHES
from madsim.worlds.soccer.catalogue import DEFENSE, OFFENSE
from madsim.worlds.soccer.engine import REPORT
from madsim.worlds.soccer.hfo.observers import Shirt, Sighting
from madsim.worlds.soccer.hfo.server import Cycle, HfoServer, Terms
from madsim.worlds.soccer.referee import judge
from madsim.worlds.soccer.world import SoccerWorld

_FEATURE_SETS = "low_level", "high_level"
_CATCH, _NOOP = 12, 13
_KICKED, _TACKLED, _MISSED_TACKLE = 0x2, 0x1000, 0x2000
_HITS = {r.HIT_BALL: 0x400, r.HIT_PLAYER: 0x800, r.HIT_POST: 0x10000}


class HfoWorld(SoccerWorld):
    direct_signals = ()

    def __init__(self, frame: Frame, attackers: int, defenders: int) -> None:
        super().__init__(frame, attackers, defenders)
        self.server: HfoServer | None = None
        self.names = [f"{OFFENSE}_{n}" for n in range(attackers)]
        self.names += [f"{DEFENSE}_{n}" for n in range(defenders)]
        self.watched: set[str] = set()
        self.tackles, self.thaws = [0] * len(self.rows), [0] * len(self.rows)
        """How many each player has made, and the cycle from which it can act again."""
        self.features: Sequence[Floats] = []

    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        (setup,) = setups
        self.helios = [setup.driver_of(name) is not None for name in self.names]
        self.shirts = _shirts(self.helios, self.attackers)
        self.agents = [i for i, helios in enumerate(self.helios) if not helios]
        terms, server = self._terms(setup), self.server
        if not server or setup.first or terms != server.terms or server.has_given_up():
            self.close()
            server = self.server = HfoServer(terms, int(seeds[0]))
        start = server.next_episode()

        bodies, match = self.bodies[0], self.matches[0]
        bodies[:], match[:] = 0, 0
        bodies[:-1, r.NUMBER] = [number for _, number in self.shirts]
        bodies[:-1, r.KEEPER] = bodies[:-1, r.NUMBER] == 1
        bodies[-1, : r.PUSH_X] = start.scene.ball
        match[[r.FRAME, r.UNTOUCHED]] = start.frame - 1
        match[[r.HOLDER, r.KICKER]] = r.NOBODY
        match[[r.FRAME_LIMIT, r.UNTOUCHED_LIMIT]] = setup.ticks, setup.spec.untouched_time
        self._follow(start, fresh=True)

    def step(self, recycle: bool) -> None:
        assert self.server
        for name, row, helios in zip(self.names, self.rows, self.helios):
            if helios != (self.frame.drivers[row] != NO_DRIVER and self._is_idle(row)):
                raise UsageError(f"{name}: Helios cannot take or leave a seat in mid-episode")
        self._translate_skills(counting(1))
        self._follow(self.server.step([self._action(i) for i in self.agents]), fresh=False)

    def remove(self, rows: Ints) -> None:
        raise UsageError("real HFO cannot take a player off: end the episode, not one agent")

    def watch(self, signal: str) -> None:
        self.watched.add(signal)
        super().watch(signal)

    def state_arrays(self) -> None:
        """The match's state is in HFO's server."""

    def start_from(self, copy: int, state: Any) -> None:
        raise UsageError("real HFO cannot start from a state; the world `soccer` can")

    def close(self) -> None:
        if self.server:
            self.server.close()
        self.server, self.features = None, []

    def _terms(self, setup: Setup) -> Terms:
        spec, offense = setup.spec, self.shirts[: self.attackers]
        arguments = ["--headless", "--fullstate", "--no-logging"]
        arguments += [
            f"--frames-per-trial={setup.ticks}",
            f"--untouched-time={spec.untouched_time}",
        ]
        for side, seats in (OFFENSE, slice(self.attackers)), (DEFENSE, slice(self.attackers, None)):
            arguments.append(f"--{side}-agents={self.helios[seats].count(False)}")
            arguments.append(f"--{side}-npcs={self.helios[seats].count(True)}")
        for axis, (low, high) in ("x", spec.ball_x), ("y", spec.ball_y):
            arguments += [f"--ball-{axis}-min={low}", f"--ball-{axis}-max={high}"]
        if self.attackers in self.agents:
            arguments.append("--agent-play-goalie")
        if spec.on_ball is not None:
            rank = sorted(offense).index(offense[spec.on_ball]) + 1
            arguments.append(f"--offense-on-ball={rank}")
        if not spec.noise:
            arguments.append("--deterministic")
        low, high = (bool(self.watched & {name, f"hfo_{name}"}) for name in _FEATURE_SETS)
        agents = [self.shirts[i] for i in self.agents]
        return Terms(str(spec.folder()), arguments, agents, int(high and not low))

    def _is_idle(self, row: int) -> bool:
        return all(math.isnan(self.frame.commands[row, column]) for column in (0, r.SKILL))

    def _action(self, player: int) -> list[float]:
        """HFO's id of the action, and its parameters."""
        kind, *given = self._commands[: r.SKILL, self.rows[player]].tolist()
        body = self.bodies[0, player]
        if kind == r.CATCH and body[r.KEEPER]:
            if not body[r.TACKLE_CYCLES] and not body[r.CATCH_BAN]:
                body[r.CATCH_BAN] = 5
            return [_CATCH]
        if kind == r.CATCH or math.isnan(kind + given[0]):
            return [_NOOP]
        parameters = {
            r.DASH: (100 * given[r.DASH_POWER], 180 * given[r.DASH_ANGLE]),
            r.TURN: (180 * given[r.TURN_ANGLE],),
            r.TACKLE: (180 * given[r.TACKLE_ANGLE],),
            r.KICK: (50 * (given[r.KICK_POWER] + 1), 180 * given[r.KICK_ANGLE]),
        }
        return [int(kind), *parameters[kind]]

    def _follow(self, cycle: Cycle, fresh: bool) -> None:
        assert self.server
        ball, match = self.bodies[0, -1], self.matches[0]
        ball[r.OLD_X], ball[r.OLD_Y] = ball[r.X], ball[r.Y]
        ball[: r.PUSH_X] = cycle.scene.ball
        for i, shirt in enumerate(self.shirts):
            self._follow_player(i, cycle.scene.players[shirt], cycle.call.time)
        for i, features in zip(self.agents, cycle.features):
            self.bodies[0, i, r.ACCEPTED] = features[-1 - self.server.terms.feature_set] > 0
        # Our referee keeps the counts that HFO's does not tell, and HFO's has the last word.
        _judge(self.bodies, self.matches, self.attackers)
        match[r.STATUS] = cycle.call.status
        if cycle.call.holder:
            match[r.HOLDER] = self.shirts.index(cycle.call.holder)
        self.features = cycle.features
        self._advance(counting(1), REPORT, fresh)

    def _follow_player(self, i: int, seen: Sighting, time: int) -> None:
        body, angle = self.bodies[0, i], math.radians(seen.motion[4])
        body[: r.PUSH_X], body[r.BODY] = seen.motion[:4], seen.motion[4]
        body[r.FACE_X : r.TACKLE_CYCLES] = math.cos(angle), math.sin(angle), *seen.fitness
        for field, flag in _HITS.items():
            body[field] = bool(seen.flags & flag)
        if tackled := seen.tackles != self.tackles[i]:
            self.tackles[i], self.thaws[i] = seen.tackles, time + 9
        down = seen.flags & (_TACKLED | _MISSED_TACKLE)
        body[r.TACKLE_CYCLES] = max(0, self.thaws[i] - time) if down else 0
        body[r.CATCH_BAN] = max(0, body[r.CATCH_BAN] - 1)
        if seen.flags & _KICKED or (tackled and seen.flags & _TACKLED):
            self.matches[0, r.KICKER] = i

    def _write_vectors(self, copies: Ints) -> None:
        """The vector that HFO's client has made replaces ours."""
        super()._write_vectors(copies)
        for i, features in zip(self.agents, self.features) if self.features else ():
            assert self.server
            name = _FEATURE_SETS[self.server.terms.feature_set]
            for signal in [f"hfo_{name}"] + [name] * (i < self.attackers):
                start = self.frame.columns[signal].start
                self.frame.values[self.rows[i], start : start + len(features)] = features


@kernel(f"void({BODIES}, {MATCHES}, i8)")
def _judge(bodies: Floats, matches: Ints, attackers: int) -> None:
    judge(bodies, matches, range(1), attackers)


def _shirts(helios: list[bool], attackers: int) -> list[Shirt]:
    """Each seat's, as the launcher deals them between agents and Helios players."""
    offense, defense = helios[:attackers], helios[attackers:]
    left, right = r.ATTACKERS_SHIRTS[:attackers], sorted(r.DEFENDERS_SHIRTS[: len(defense)])
    agents, like_the_keeper = offense.count(False), defense.count(any(defense[:1]))
    piles = {
        ("l", False): sorted(left[:agents]),
        ("l", True): sorted(left[agents:]),
        ("r", any(defense[:1])): right[:like_the_keeper],
        ("r", not any(defense[:1])): right[like_the_keeper:],
    }
    sides = "l" * attackers + "r" * len(defense)
    return [(side, piles[side, driven].pop(0)) for side, driven in zip(sides, helios)]
