"""Small boats cross a current, each to its own berth."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from madsim.quantities import Action, Metric, Signal, flag
from madsim.randomness import fraction, mix
from madsim.settings import Mistake
from madsim.worlds.frame import ALIVE, ENTERED, LEFT, RUNNING, SERIAL, TERMINATED, TIME, Frame
from madsim.worlds.interface import Members, Setup, World, WorldSpec
from madsim.worlds.scene import Body, Scene, Shape

BERTHS = 10.0 * np.arange(8)
QUAY, LENGTH = 60.0, 3.0


class Fleet(Members):
    top_speed: float = Field(2.0, gt=0)
    """Through the water, m/s."""


class Harbour(WorldSpec):
    """Boats that must each reach their own berth without colliding."""

    default_state: ClassVar = ["speed", "x", "y", "heading", "berth"]
    members: ClassVar = Fleet
    max_copies: ClassVar = 4096

    current: float = 0.3
    """Along the quay, m/s."""

    def own_signals(self) -> dict[str, Signal]:
        return {
            "x": Signal("m", "Along the quay."),
            "y": Signal("m", "Toward the quay."),
            "heading": Signal("rad", "Anticlockwise from x.", -np.pi, np.pi),
            "speed": Signal("m/s", "Through the water.", 0),
            "top_speed": Signal("m/s", "Through the water.", 0),
            "current": Signal("m/s", "Along x."),
            "berth": Signal("m", "From the boat to its berth, in x and y.", size=2),
            "nearest": Signal("m", "To the nearest boat, or zeros if it is alone.", size=2),
            "berthed": flag("It has reached its berth, and leaves."),
            "collided": flag("It has hit a boat or the quay, and leaves."),
        }

    def actions(self) -> dict[str, Action]:
        return {
            "throttle": Action("", "The share of its top speed to make for.", 0, 1),
            "turn": Action("rad/s", "Anticlockwise.", -0.6, 0.6),
        }

    def metrics(self) -> dict[str, Metric]:
        return {
            "berthings": Metric("", "Boats that berthed.", ("berthed",), lambda s: s.sum),
            "collisions": Metric("", "Boats that collided.", ("collided",), lambda s: s.sum),
        }

    def group_defaults(self, group: Any) -> dict[str, Any]:
        return {
            "count": 4,
            "behaviour": "harbour-pilot",
            "act": ["throttle", "turn"],
            "observe": ["heading", "speed", "current", "berth", "nearest"],
            "reward": {"berthed": 1, "collided": -1},
        }

    def implied_groups(self, groups: Mapping[str, Any]) -> dict[str, Any]:
        if sum(group.count for group in groups.values()) > len(BERTHS):
            raise Mistake(f"there are berths for only {len(BERTHS)} boats", "groups")
        return {} if groups else {"boat": {}}

    def open(self, frame: Frame) -> World:
        return HarbourWorld(frame)


class HarbourWorld(World):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        # Indexing with a slice gives a view, where a range would give a copy.
        self.at = {name: slice(span.start, span.stop) for name, span in frame.columns.items()}

    def reset(self, copies: Sequence[int], seeds: Sequence[int], setups: Sequence[Setup]) -> None:
        frame, at = self.frame, self.at
        frame.dt = 0.5
        for copy, seed, setup in zip(copies, seeds, setups, strict=True):
            frame.status[copy], frame.values[copy :: frame.copies] = RUNNING, frame.vacant
            places = zip(shuffled(mix(seed, 0)), shuffled(mix(seed, 1)), strict=True)
            for name, group in setup.groups.items():
                for serial in range(group.count):
                    boat = frame.values[frame.rows(name).start + serial * frame.copies + copy]
                    start, berth = next(places)
                    boat[[ALIVE, ENTERED, SERIAL]] = 1, 1, serial
                    boat[at["x"]], boat[at["heading"]] = start, np.pi / 2
                    boat[at["top_speed"]], boat[at["current"]] = group.top_speed, setup.spec.current
                    boat[at["berth"]] = berth - start, QUAY - LENGTH
        self.look(frame.values[:, ENTERED] > 0)

    def step(self, recycle: bool) -> None:
        frame, at = self.frame, self.at
        # Every group's rows cycle through the copies, so the whole table's do too.
        active = np.resize(frame.active, len(frame.values))
        frame.values[active, ENTERED] = frame.values[active, LEFT] = 0
        rows = active & (frame.values[:, ALIVE] > 0)
        boats, commands = frame.values[rows], np.nan_to_num(frame.commands[rows])
        throttle, turn = (commands[:, frame.command_columns[name]] for name in ("throttle", "turn"))
        speed, heading = boats[:, at["speed"]], boats[:, at["heading"]]
        speed += 0.5 * frame.dt * (throttle * boats[:, at["top_speed"]] - speed)
        heading[:] = (heading + turn * frame.dt + np.pi) % (2 * np.pi) - np.pi
        dx = frame.dt * (speed * np.cos(heading) + boats[:, at["current"]])
        dy = frame.dt * speed * np.sin(heading)
        boats[:, at["x"]] += dx
        boats[:, at["y"]] += dy
        boats[:, at["berth"]] -= np.hstack([dx, dy])
        boats[:, TIME] += frame.dt
        frame.values[rows] = boats

        collided = (self.look(rows) < LENGTH) | (boats[:, at["y"].start] > QUAY)
        berthed = ~collided & (np.linalg.norm(boats[:, at["berth"]], axis=1) < LENGTH / 2)
        frame.values[rows, at["collided"].start] = collided
        frame.values[rows, at["berthed"].start] = berthed
        self.remove(np.flatnonzero(rows)[collided | berthed])
        afloat = frame.values[:, ALIVE].reshape(-1, frame.copies).any(axis=0)
        frame.status[frame.active & ~afloat] = TERMINATED

    def look(self, rows: np.ndarray) -> np.ndarray:
        """Writes `nearest` in these rows, and returns its distance."""
        frame, at = self.frame, self.at
        boats = frame.values.reshape(-1, frame.copies, frame.values.shape[1])
        slot, copy = np.divmod(np.flatnonzero(rows), frame.copies)
        places = boats[..., [at["x"].start, at["y"].start]]
        offsets = places[:, copy] - places[slot, copy]
        others = (boats[:, copy, ALIVE] > 0) & (np.arange(len(boats))[:, None] != slot)
        gaps = np.where(others, np.linalg.norm(offsets, axis=-1), np.inf)
        nearest = offsets[gaps.argmin(axis=0), np.arange(len(slot))]
        frame.values[rows, at["nearest"]] = nearest * others.any(axis=0)[:, None]
        return gaps.min(axis=0)

    def remove(self, rows: np.ndarray) -> None:
        self.frame.values[rows, ALIVE], self.frame.values[rows, LEFT] = 0, 1

    def scene(self) -> Scene:
        water = [(-15, -8), (85, -8), (85, QUAY), (-15, QUAY)]
        shapes = [Shape(points=water, paint="water")]
        for x in BERTHS:
            berth = [(x - 3, QUAY), (x - 3, QUAY - 6), (x + 3, QUAY - 6), (x + 3, QUAY)]
            shapes.append(Shape(points=berth, paint="line", style="line"))
        boat = Body(x="x", y="y", heading="heading", length=LENGTH, width=LENGTH / 2)
        return Scene(ground="paper", shapes=shapes, agent=boat, events=["berthed", "collided"])


def shuffled(key: int) -> np.ndarray:
    return BERTHS[np.argsort([fraction(key, part) for part in range(len(BERTHS))])]
