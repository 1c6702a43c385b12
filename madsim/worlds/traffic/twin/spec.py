"""The world `traffic` as scenarios name it."""

from collections.abc import Mapping
from typing import ClassVar, Self

from pydantic import model_validator

from madsim.settings import Mistake
from madsim.worlds.frame import Frame
from madsim.worlds.interface import World
from madsim.worlds.traffic.files import Running
from madsim.worlds.traffic.options import asks_for_output
from madsim.worlds.traffic.spec import RoadTraffic
from madsim.worlds.traffic.twin.support import MODELS, refusal


class Traffic(RoadTraffic):
    """Road traffic, on an engine that drives by SUMO's rules in thousands of copies at once."""

    max_copies: ClassVar[int] = 65_536
    unmodelled: ClassVar[Mapping[str, str]] = {
        "sublanes": "sublanes",
        "gui": "sumo-gui",
        "outputs": "SUMO's output files",
        "fuel": "SUMO's fuel model, but only `smooth`",
    }

    @model_validator(mode="after")
    def _check_modelled(self) -> Self:
        lacking: dict[tuple[str, ...], object] = {
            ("network",): isinstance(self.network, Running) and "a SUMO that is running",
        }
        for key in filter(asks_for_output, self.options):
            lacking["options", key] = self.unmodelled["outputs"]
        for name, each in self.all_types.items():
            keys: tuple[str, ...] = ("types", name) if name in self.types else ("vehicle",)
            lacking[*keys, "model"] = each.model not in MODELS and f"the model {each.model}"
            lacking[*keys, "emission_class"] = each.emission_class and "SUMO's emission classes"
        for key, feature in self.unmodelled.items():
            field = type(self).model_fields[key]
            default = field.get_default(call_default_factory=True, validated_data={})
            lacking[key,] = getattr(self, key) != default and feature
        for keys, what in lacking.items():
            if what:
                raise Mistake(refusal(str(what)), *keys)
        return self

    def open(self, frame: Frame) -> World:
        from madsim.worlds.traffic.twin.world import TrafficWorld  # its kernels take time to load

        return TrafficWorld(frame, self)
