"""Pictures of a simulation as it runs."""

import numpy as np

from madsim.arrays import Array
from madsim.drawing.painter import Painter, size_for
from madsim.simulation.loop import Simulation
from madsim.worlds.frame import ALIVE, LEFT


class Camera:
    """All of its pictures have the size of the first."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._painter: Painter | None = None

    def picture(self) -> Array:
        simulation, frame, scene = self.simulation, self.simulation.frame, self.simulation.scene()
        columns = {name: simulation.watch(name).start for name in scene.signals()}
        present = frame.values[:, ALIVE] + frame.values[:, LEFT] > 0
        signals = {name: frame.values[present, column] for name, column in columns.items()}
        if not self._painter or scene is not self._painter.scene:
            size = self._painter.size if self._painter else size_for(scene, signals)
            self._painter = Painter(scene, list(frame.slots), signals, size)
        groups = np.repeat(np.arange(len(frame.slots)), list(frame.slots.values()))
        return self._painter.draw(signals, groups[present], caption(simulation.ticks[0] * frame.dt))


def caption(seconds: float) -> str:
    return f"{seconds:.1f} s" + ", warm-up" * int(seconds < 0)
