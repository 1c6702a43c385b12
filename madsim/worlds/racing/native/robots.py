"""One of TORCS's own robots at the wheel of one car."""

import contextlib

import numpy as np

from madsim.worlds.racing.native import layouts, linker
from madsim.worlds.racing.native.library import Library

_SKILLS = ["rookie", "amateur", "semi-pro", "pro"]


class Robot:
    """It has its own copy of its module, so it starts each race knowing nothing of any other."""

    def __init__(self, library: Library, name: str, index: int) -> None:
        self.library, self.name, self.index = library, name, index
        install, section = library.install, f"Robots/index/{index}"
        self.file = library.read(install.data / f"drivers/{name}/{name}.xml")
        self.model = library.text(self.file, section, "car name")
        self.skill = _SKILLS.index(library.text(self.file, section, "skill level", "semi-pro"))
        self.car_file = library.read_car(self.model)
        self._racing = False

        self._module = linker.load(install, install.programs / f"drivers/{name}/{name}.so")
        entries = np.zeros(10, layouts.ROBOT_ENTRY)
        linker.function((name, self._module), "ip")(entries.ctypes.data)
        init = entries["init"][(entries["name"] != 0) & (entries["index"] == index)][0]
        functions = np.zeros(1, layouts.ROBOT)
        linker.function(int(init), "iip")(index, functions.ctypes.data)
        self._new_track, self._new_race, self.drive, self._shutdown = functions.item()

    def set_up(self, track: int, situation: int) -> None:
        """It may bring its own set-up for this track, and its own load of fuel."""
        setup = np.zeros(1, np.int64)
        with contextlib.chdir(self.library.install.data):  # it opens files by relative paths
            new_track = linker.function(self._new_track, "vipppp")
            new_track(self.index, track, self.car_file, setup.ctypes.data, situation)
        if setup[0]:
            self.car_file = self.library.merged(self.car_file, int(setup[0]))

    def start(self, car: int, situation: int) -> None:
        with contextlib.chdir(self.library.install.data):
            linker.function(self._new_race, "vipp")(self.index, car, situation)
        self._racing = True

    def close(self) -> None:
        if self._racing and self._shutdown:
            linker.function(self._shutdown, "vi")(self.index)
        self.library.release(self.car_file)
        self.library.release(self.file)
        linker.unload(self._module)
