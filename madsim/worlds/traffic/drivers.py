"""SUMO's own driver, as behaviours."""

from typing import Annotated, ClassVar

from pydantic import Field

from madsim.behaviour import Driver

PARAMETERS = {
    "strategic": "laneChangeModel.lcStrategic",
    "cooperative": "laneChangeModel.lcCooperative",
    "speed_gain": "laneChangeModel.lcSpeedGain",
    "keep_right": "laneChangeModel.lcKeepRight",
    "assertive": "laneChangeModel.lcAssertive",
}


class SumoDriver(Driver):
    """SUMO's own driver. Listed with another behaviour, it does what that one leaves."""

    world: ClassVar[str] = "sumo"

    strategic: Annotated[
        float | None, Field(ge=0, description="How early it changes for its route.")
    ] = None
    cooperative: Annotated[
        float | None, Field(ge=0, le=1, description="Readiness to make room.")
    ] = None
    speed_gain: Annotated[float | None, Field(ge=0, description="Eagerness to overtake.")] = None
    keep_right: Annotated[float | None, Field(ge=0, description="Eagerness to keep right.")] = None
    assertive: Annotated[
        float | None, Field(gt=0, description="Divides the gaps that it needs.")
    ] = None


class Aggressive(SumoDriver):
    """SUMO's driver, changing lanes for the least gain and into the smallest gaps."""

    strategic = 40.0
    speed_gain = 100.0
    keep_right = 0.0
    assertive = 100.0
