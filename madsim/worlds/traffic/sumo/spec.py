"""The world `sumo` as scenarios name it."""

from madsim.worlds.frame import Frame
from madsim.worlds.interface import World
from madsim.worlds.traffic.spec import RoadTraffic
from madsim.worlds.traffic.sumo.connection import libsumo_in_use
from madsim.worlds.traffic.types import CAR_EMISSIONS


class Sumo(RoadTraffic):
    """Road traffic, on SUMO."""

    def fragile(self) -> bool:
        unusual = {t.emission_class for t in self.all_types.values()} - {None, CAR_EMISSIONS}
        return bool(not self.plain or self.gui or unusual)

    def busy(self) -> bool:
        return libsumo_in_use()

    def open(self, frame: Frame) -> World:
        from madsim.worlds.traffic.sumo.world import SumoWorld  # its kernels take time to load

        return SumoWorld(frame, self)
