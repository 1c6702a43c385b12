"""What benchmarks/learning.py trains and scores."""

from typing import NamedTuple


class Task(NamedTuple):
    scenario: str
    group: str
    variants: dict[str, tuple[str, int]]
    """Options of `madsim train`, and how many seeds. A name's first part is its learner's."""
    episodes: int
    metrics: list[str]
    baselines: tuple[str, ...] = ("random",)
    seats: dict[str, str] | None = None
    overrides: dict | None = None
    """For the fresh episodes."""
    curve: str | None = None
    """By default the group's return."""


def learner(seeds=1, options="", **settings):
    sets = (f"--set learner.{key}={value}" for key, value in settings.items())
    return " ".join([options, *sets]), seeds


def soccer(scenario, variants, baselines=(), group="offense", **seats):
    metrics = ["goal_rate", "frames_per_goal"]
    published = {"groups.offense.reward": None}
    return Task(scenario, group, variants, 2000, metrics, baselines, seats, published, "goal_rate")


UNEVEN_GRID = {
    "groups.racer.start": {"spread": 2, "position_spread": 0.15},
    "groups.racer.reward": None,  # the world's: metres, less damage
}
CRASH_ENDS = {
    "end": "collided",  # so that one before the window leaves the metrics undefined
    "groups.av.reward": "mean_speed",
}
BASELINES = {"no-control": {"kind": "idm", "noise": 0.2}}  # as the ring's human drivers
"""Those that are not a behaviour's name."""
RING = ["mean_speed", "speed_std"]
BOTH = {"maddpg": learner(), "mappo": learner()}
TALLY = "--set training.tally=true"

TASKS = {
    "soccer-1v0": soccer(
        "soccer-1v0",
        {"ppo": learner(6), "pddpg": learner(3)},
        ("attacker",),
    ),
    "tallied-1v0": soccer("soccer-1v0", {"pddpg": learner(3, f"--steps 3e6 {TALLY}")}),
    "simple-spread": Task(
        "simple-spread",
        "agent",
        {
            "maddpg": learner(3, "--steps 2.4e5"),
            "ps-maddpg": learner(3, "--steps 1.5e5"),
            "mappo": learner(3, "--steps 8e5"),
        },
        400,
        [],
    ),
    "ring-smoothing": Task(
        "ring-smoothing",
        "av",
        {"ppo": learner(3)},
        20,
        RING,
        ("follower-stopper", "no-control"),
        overrides=CRASH_ENDS,
    ),
    "ring-multi": Task("ring-multi", "av", BOTH, 10, RING, overrides=CRASH_ENDS),
    "highway-smoothing": Task(
        "highway-smoothing", "av", BOTH, 4, ["mean_speed", "mpg", "backlog", "collisions"]
    ),
    "race-solo": Task(
        "race-solo",
        "racer",
        {"ppo": learner()},
        1,
        ["best_lap", "time_off_track", "damage"],
        ("racer",),
    ),
    "race-multi": Task(
        "race-multi", "racer", BOTH, 50, ["laps", "best_lap"], overrides=UNEVEN_GRID
    ),
    "soccer-2v1": soccer(
        "soccer-2v1",
        {"mappo": learner(3), "qmix": learner(3), "ps-maddpg": learner()},
        ("random", "attacker"),
    ),
    "two-attackers": soccer("soccer-2v0", {"maddpg": learner(3), "ps-maddpg": learner(3)}),
    "keeper": soccer(
        "soccer-1v1",
        {"ppo": learner(1, "--steps 3e6"), "pddpg": learner(1, "--steps 1e6")},
        ("naive-keeper",),
        "defense",
        offense="chaser",
    ),
    "soccer-2v0": soccer(
        "soccer-2v0",
        {
            f"pddpg+{how}": learner(1, f"--steps 1.5e6 {TALLY}", sharing=how)
            for how in ("none", "layers", "replay")
        },
    ),
    "soccer-1v1": soccer(
        "soccer-1v1", {"pddpg": learner(1, f"--steps 6e6 {TALLY}")}, defense="naive-keeper"
    ),
    "race-curriculum": Task(
        "race-curriculum",
        "racer",
        {"curriculum": learner()},
        30,
        ["distance", "collisions"],
        (),
        curve="worst_task",
    ),
}
