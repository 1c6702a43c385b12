"""The traffic world's signals, actions and metrics."""

from dataclasses import replace
from functools import lru_cache

from madsim.quantities import Action, Metric, Signal, Summary, columns_of, flag
from madsim.specs.bodies import Body
from madsim.specs.kinds import AgentKind
from madsim.worlds.frame import COMMON_METRICS, COMMON_SIGNALS

METRES_PER_MILE, MILLILITRES_PER_GALLON = 1609.344, 3785.411784
LANES = ("", "left_", "right_")
STRAIGHT = 1
TURNS = {"l": 0, "L": 0, "t": 0, "r": 2, "R": 2, "T": 2}
"""The other places in `turn`, by SUMO's directions. T is the U-turn of traffic that keeps left."""


@lru_cache(maxsize=16)
def signals(sight: float) -> dict[str, Signal]:
    def within_sight(description: str, low: float = 0) -> Signal:
        return Signal("m", description, low, vacant=sight)

    neighbours = {}
    for lane in LANES:
        where = f"the lane to the {lane[:-1]}" if lane else "the own lane"
        for who, way in (("leader", "ahead"), ("follower", "behind")):
            gap = f"Bumper to bumper to the nearest vehicle {way} in {where}."
            neighbours[f"{lane}{who}_gap"] = within_sight(gap, low=float("-inf"))
            neighbours[f"{lane}{who}_speed"] = Signal("m/s", "That vehicle's speed.", 0)

    return {
        "speed": Signal("m/s", "Own speed.", 0),
        "acceleration": Signal("m/s²", "The acceleration applied in the last tick."),
        "mean_speed": Signal("m/s", "The mean speed of all vehicles on the road.", 0),
        "length": Signal("m", "The vehicle's length.", 0, vacant=5),
        "x": Signal("m", "The front bumper's position, eastward."),
        "y": Signal("m", "The front bumper's position, northward."),
        "heading": Signal("rad", "Anticlockwise from east, from −π to π.", -3.1416, 3.1416),
        "distance": Signal("m", "Driven since departure.", 0),
        "trip_time": Signal("s", "Time since departure.", 0),
        "fuel": Signal("ml/s", "Fuel use, by the model that `world.fuel` names.", 0),
        "lane": Signal("", "The lane's index, 0 at the kerb.", 0, type=int),
        "lane_count": Signal("", "The lanes of this edge.", 1, type=int, vacant=1),
        "lane_position": Signal("m", "From the start of this edge to the front bumper.", 0),
        "lane_end_distance": Signal("m", "From the front bumper to the end of this edge.", 0),
        "lane_drop_distance": within_sight("To where this lane stops serving the route."),
        "speed_limit": Signal("m/s", "The lane's speed limit.", 0, vacant=30),
        "lane_change": Signal("", "The change in the last tick: 1 left, −1 right.", -1, 1, int),
        "has_left_lane": flag("There is a lane to the left that this vehicle may use."),
        "has_right_lane": flag("There is a lane to the right that this vehicle may use."),
        "can_change_left": flag("That lane is there, and SUMO finds its gaps safe."),
        "can_change_right": flag("That lane is there, and SUMO finds its gaps safe."),
        **neighbours,
        "light_distance": within_sight("To the next traffic light on the route."),
        "light": Signal("", "That light: 0 green or none, 1 yellow, 2 red.", 0, 2, int),
        "on_road": flag("The vehicle is on the road: neither teleporting nor gone."),
        "departed": flag("The vehicle began its trip."),
        "arrived": flag("The vehicle reached the end of its route."),
        "collided": flag("The vehicle was in a new collision."),
        "at_fault": Signal("", "The new collisions that this vehicle drove into.", 0, type=int),
        "teleported": flag("SUMO began to teleport the vehicle."),
        "speed_overridden": flag("SUMO applied another speed than the one commanded."),
        "speed_shortfall": Signal("m/s", "How far below the commanded speed SUMO kept it.", 0),
        "lane_overridden": flag("SUMO refused a commanded lane change, or made one unasked."),
        "width": Signal("m", "The vehicle's width.", 0, vacant=1.8),
        "turn": Signal(
            "", "At the next junction, or the last: left, straight on, right.", 0, 1, size=3
        ),
        "plate": Signal("", "Counts all vehicles from 1, as they depart.", 0, type=int),
        "leader_plate": Signal("", "That of the car ahead, or −1.", -1, type=int, vacant=-1),
        "burns_fuel": flag("The vehicle is on the road, and has an engine that burns fuel."),
        "backlog": Signal("", "The vehicles that wait to enter, anywhere.", 0, type=int),
        "removed": flag("The vehicle was taken out before the end of its route."),
        "speed_clipped": flag("The commanded speed was out of reach within the world's bounds."),
        "jerk": Signal("m/s³", "The change of `acceleration` in the last tick."),
    }


GAPS = [f"{who}_{what}" for who in ("leader", "follower") for what in ("gap", "speed")]
OF_DRIVING = (
    "on_road", "burns_fuel", "speed_overridden", "speed_shortfall", "lane_overridden", "lane_change"
)  # fmt: skip
"""The signals that are 0 once a vehicle is off the road. It keeps the others."""
STANDING = 0.1
"""The speed in m/s up to which SUMO takes a vehicle to stand."""

SHORTEST_GREEN = 5.0
LIGHT_COUNTS = {
    "green_queue": Signal("", "Vehicles that stand on a light's lanes with green.", 0),
    "red_queue": Signal("", "And on its other lanes.", 0),
    "green_traffic": Signal("", "All vehicles on its lanes with green.", 0),
    "red_traffic": Signal("", "And on its other lanes.", 0),
}
LIGHT_SIGNALS = LIGHT_COUNTS | {
    "queue": Signal("", "Vehicles that stand on any of its lanes.", 0),
    "phase": Signal("", "The index in its programme.", 0, type=int),
    "phase_time": Signal("s", "Since that began.", 0),
    "green": flag("Some lanes have green, and none has yellow."),
}
LIGHT_ACTIONS = {
    "switch": Action("", "1 ends a light's green phase.", 0, 1, discrete=True, momentary=True)
}

_ALL_SIGNALS = COMMON_SIGNALS | signals(0) | LIGHT_SIGNALS
COLUMN = {name: span.start for name, span in columns_of(_ALL_SIGNALS).items()}
_SHARED = "speed", "mean_speed", "x", "y", "heading", "backlog"
"""The vehicles' signals that a light has too. Its `speed` is the `mean_speed`."""
LIGHT = AgentKind(
    "light",
    {name: _ALL_SIGNALS[name] for name in (*COMMON_SIGNALS, *_SHARED, *LIGHT_SIGNALS)},
    LIGHT_ACTIONS,
    COMMON_METRICS,
    settings=("count", "ids"),
    body=Body(heading="heading", length=6),
    description="A traffic light, in the group that `world.light_group` names.",
)
ACCELERATION_COMMAND, SPEED_COMMAND, LANE_COMMAND, SWITCH_COMMAND = range(4)


@lru_cache(maxsize=16)
def actions(acceleration: float, deceleration: float, speed: float) -> dict[str, Action]:
    return {
        "acceleration": Action(
            "m/s²",
            "Held for one tick. Speed stops at 0.",
            -deceleration,
            acceleration,
            excludes=("speed",),
            clipped_by="speed_clipped",
        ),
        "speed": Action(
            "m/s",
            "Approached within the bounds of acceleration.",
            0,
            speed,
            idle="speed",
            excludes=("acceleration",),
            clipped_by="speed_clipped",
        ),
        "lane_change": Action(
            "",
            "0 keeps the lane, 1 is left, −1 or 2 is right.",
            -1,
            2,
            discrete=True,
            momentary=True,
        ),
    }


def _total(unit: str, description: str, signal: str) -> Metric:
    return Metric(unit, description, (signal,), lambda summary: summary.sum, where=signal)


def _mpg(speed: Summary, fuel: Summary) -> float:
    return (speed.sum / METRES_PER_MILE) / (fuel.sum / MILLILITRES_PER_GALLON)


METRICS = {
    "mean_speed": Metric(
        "m/s", "Over all vehicles and ticks.", ("speed",), lambda speed: speed.mean, "on_road"
    ),
    "speed_std": Metric(
        "m/s", "Over all vehicles and ticks.", ("speed",), lambda speed: speed.std, "on_road"
    ),
    "mpg": Metric(
        "mi/gal", "Distance over fuel, in US gallons.", ("speed", "fuel"), _mpg, "burns_fuel"
    ),
    "fuel_per_km": Metric(
        "l/km",
        "Fuel over distance.",
        ("fuel", "speed"),
        lambda fuel, speed: fuel.sum / speed.sum,
        "burns_fuel",
    ),
    "departed": _total("", "Vehicles that began their trip.", "departed"),
    "arrived": _total("", "Vehicles that reached the end of their route.", "arrived"),
    "removed": _total("", "Vehicles that were taken out in mid-route.", "removed"),
    "backlog": Metric("", "Vehicles waiting to enter, at the window's end."),
    "mean_trip_duration": Metric(
        "s", "Of the vehicles that arrived.", ("trip_time",), lambda time: time.mean, "arrived"
    ),
    "collisions": _total("", "Each counted once, for the vehicle that drove into it.", "at_fault"),
    "episode_collisions": replace(
        _total("", "The same, also outside the window.", "at_fault"), windowed=False
    ),
    "teleports": _total("", "Times that SUMO moved a stuck or crashed vehicle on.", "teleported"),
    "speed_overrides": _total("", "Vehicle-ticks with `speed_overridden`.", "speed_overridden"),
    "lane_overrides": _total("", "Vehicle-ticks with `lane_overridden`.", "lane_overridden"),
}
