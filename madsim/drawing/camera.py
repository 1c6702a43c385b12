"""Pictures of a simulation as it runs."""

import numpy as np

from madsim.arrays import Array
from madsim.drawing.painter import WIDTH, Painter, positions_in, size_for
from madsim.drawing.style import outlook
from madsim.simulation.loop import Simulation
from madsim.worlds.frame import ALIVE, LEFT

_LARGE = 300.0
"""Metres."""


class Camera:
    """All of its pictures have the size of the first."""

    def __init__(self, simulation: Simulation, width: int = WIDTH, group: str = "") -> None:
        """In a large scene, it keeps close to an agent of that group."""
        self.simulation, self.width, self.group = simulation, width, group
        self._painter: Painter | None = None

    def picture(self) -> Array:
        simulation, frame, scene = self.simulation, self.simulation.frame, self.simulation.scene()
        columns = {name: simulation.watch(name).start for name in scene.signals()}
        present = frame.values[:, ALIVE] + frame.values[:, LEFT] > 0
        signals = {name: frame.values[present, column] for name, column in columns.items()}
        names = list(frame.slots)
        groups = np.repeat(np.arange(len(names)), list(frame.slots.values()))[present]
        focus = None
        if self.group in names and outlook(scene, positions_in(scene, signals)).width > _LARGE:
            members = np.flatnonzero(groups == names.index(self.group)).tolist()
            focus = members[len(members) // 2] if members else None
        if not self._painter or scene is not self._painter.scene:
            size = size_for(scene, signals, self.width, focus is not None)
            self._painter = Painter(
                scene, names, signals, self._painter.size if self._painter else size
            )
        return self._painter.draw(signals, groups, caption(simulation.ticks[0] * frame.dt), focus)


def caption(seconds: float) -> str:
    return f"{seconds:.1f} s" + ", warm-up" * int(seconds < 0)
