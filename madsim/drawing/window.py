"""A live window, which holds a simulation to the pace of a clock."""

import os
import time

import pygame

from madsim.drawing.camera import Camera
from madsim.errors import UsageError
from madsim.simulation.loop import Simulation

_FRAME_SECONDS, _FASTEST = 1 / 40, 1024.0
_KEYS = "space pauses, ↑ and ↓ change the speed"


class Window:
    """Once it is closed, the simulation goes on at full speed."""

    def __init__(self, simulation: Simulation) -> None:
        try:
            pygame.display.init()
            blind = pygame.display.get_driver() in ("offscreen", "dummy")
        except pygame.error:
            blind = True
        if blind and not (pygame.display.get_init() and os.environ.get("SDL_VIDEODRIVER")):
            raise UsageError(
                "a live window needs a display, and there is none; keep the run with --out and"
                " use `madsim view`, or ask an env for rgb_array"
            )
        self.simulation, self.camera = simulation, Camera(simulation)
        self.speed, self.paused, self.closed = 1.0, False, False
        self._window: pygame.Window | None = None
        self._tick, self._due, self._drawn = 0, 0.0, 0.0

    def begin(self) -> None:
        self._tick, self._due, self._drawn = int(self.simulation.ticks[0]), time.monotonic(), 0.0
        self.note()

    def note(self) -> None:
        """Show the simulation as it is now, when its time has come."""
        if self.closed:
            return
        before, self._tick = self._tick, int(self.simulation.ticks[0])
        passed = max(self._tick - before, 0) * self.simulation.frame.dt / self.speed
        self._due = max(self._due + passed, time.monotonic() - _FRAME_SECONDS)
        while not self.closed and (self.paused or self._due - time.monotonic() > _FRAME_SECONDS):
            time.sleep(_FRAME_SECONDS)
            self._listen()
        if not self.closed and time.monotonic() - self._drawn > _FRAME_SECONDS:
            self._draw()
            self._listen()

    def close(self) -> None:
        if self._window:
            self._window.destroy()
        self._window, self.closed = None, True

    def _draw(self) -> None:
        picture = pygame.surfarray.make_surface(self.camera.picture().swapaxes(0, 1))
        self._window = self._window or pygame.Window(size=picture.size)
        self._window.title = f"{self.simulation.scenario.name}, {self.speed:g}×: {_KEYS}"
        self._window.get_surface().blit(picture)
        self._window.flip()
        self._drawn = time.monotonic()

    def _listen(self) -> None:
        for event in pygame.event.get():
            key = event.key if event.type == pygame.KEYDOWN else None
            if event.type in (pygame.WINDOWCLOSE, pygame.QUIT) or key == pygame.K_ESCAPE:
                self.close()
            self.paused ^= key == pygame.K_SPACE
            self.speed *= 2 ** ((key == pygame.K_UP) - (key == pygame.K_DOWN))
            self.speed = min(max(self.speed, 1 / 16), _FASTEST)
