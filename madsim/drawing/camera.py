"""Pictures of a simulation as it runs."""

import numpy as np

from madsim.arrays import Array
from madsim.drawing.painter import WIDTH, Painter, positions_in, size_for
from madsim.drawing.style import outlook
from madsim.simulation.loop import Simulation
from madsim.worlds.frame import ALIVE, LEFT

_LARGE, _NEAR = 300.0, 40.0
"""Metres."""


class Camera:
    """All of its pictures have the size of the first."""

    def __init__(self, simulation: Simulation, width: int = WIDTH, group: str = "") -> None:
        """In a large scene, it keeps close to the agent of that group that has the most company."""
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
            places, members = (
                positions_in(scene, signals) @ [1, 1j],
                groups == names.index(self.group),
            )
            company = [(abs(places - place) < _NEAR).sum() for place in places[members]]
            focus = int(members.nonzero()[0][np.argmax(company)]) if company else None
        if not self._painter or scene is not self._painter.scene:
            size = size_for(scene, signals, self.width, focus is not None)
            self._painter = Painter(
                scene, names, signals, self._painter.size if self._painter else size
            )
        return self._painter.draw(signals, groups, caption(simulation.ticks[0] * frame.dt), focus)


def caption(seconds: float) -> str:
    return f"{seconds:.1f} s" + ", warm-up" * int(seconds < 0)
