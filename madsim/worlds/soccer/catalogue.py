"""The soccer world's signals, actions and metrics."""

import math
from dataclasses import replace
from functools import lru_cache

from madsim.quantities import Action, Entities, Metric, Signal, columns_of, flag
from madsim.worlds.frame import COMMON_SIGNALS
from madsim.worlds.soccer import rules as r

OFFENSE, DEFENSE = "offense", "defense"
KINDS = {
    OFFENSE: ("attacker", "A player of the group offense."),
    DEFENSE: ("defender", "A player of the group defense, which can also catch."),
}

OWN, MATES, FOES = "own", "teammates", "opponents"
LOW_LEVEL = (OWN, 58), (MATES, 8), (FOES, 8), (MATES, 1), (FOES, 1), (OWN, 1)
"""The vector's parts in order: whom each describes, and its numbers for each such player."""
HIGH_LEVEL = (OWN, 10), (MATES, 1), (MATES, 1), (MATES, 1), (MATES, 3), (FOES, 3), (OWN, 2)


def _options(side: str, attackers: int) -> dict[str, int]:
    """How many each choice has. Only the defence can catch."""
    if side == OFFENSE:
        return {"kind": r.KICK + 1, "skill": r.PASS_TO + attackers - 1}
    return {"kind": r.CATCH + 1, "skill": r.MARK + attackers}


@lru_cache(maxsize=64)
def signals(attackers: int, defenders: int) -> dict[str, Signal]:
    """The frame's signals, each as long as the side that has more of it needs.

    Only a side's own signals have the right entities.
    """
    attacking, defending = (side_signals(side, attackers, defenders) for side in KINDS)
    return {
        name: max(signal, defending[name], key=lambda each: each.size)
        for name, signal in attacking.items()
    }


@lru_cache(maxsize=64)
def side_signals(side: str, attackers: int, defenders: int) -> dict[str, Signal]:
    """Single numbers come first, so that their columns are the same for any teams."""
    own, foes = (attackers, defenders) if side == OFFENSE else (defenders, attackers)
    mates = max(own - 1, 0)

    def vector(parts: tuple[tuple[str, int], ...], description: str, *bounds: float) -> Signal:
        """`parts` are as in `LOW_LEVEL`."""
        counts, size = {OWN: 1, MATES: mates, FOES: foes}, 0
        blocks: dict[str, list[tuple[int, int]]] = {}
        for whose, width in parts:
            blocks.setdefault(whose, []).append((size, width))
            size += counts[whose] * width
        entities = tuple(
            Entities(name, counts[name], tuple(own)) for name, own in blocks.items() if name != OWN
        )
        low, high = bounds or (-math.inf, math.inf)
        return Signal("", description, low, high, size=size, entities=entities)

    shirts, options = max(11, attackers + 1, defenders), _options(side, attackers)
    return {
        "x": Signal("m", "Toward the goal, which is at 52.5."),
        "y": Signal("m", "Across the pitch, from −34 to 34."),
        "vx": Signal("m/s", "Own velocity, after the cycle's decay."),
        "vy": Signal("m/s", "Own velocity, after the cycle's decay."),
        "heading": Signal("rad", "The body's direction: 0 along x, π/2 along y.", -3.1416, 3.1416),
        "stamina": Signal("", "A full dash costs 100, and a cycle restores 45.", 0, 8000),
        "ball_x": Signal("m", "The ball's position."),
        "ball_y": Signal("m", "The ball's position."),
        "ball_vx": Signal("m/s", "The ball's velocity."),
        "ball_vy": Signal("m/s", "The ball's velocity."),
        "ball_distance": Signal("m", "From centre to centre.", 0, vacant=50),
        "kickable": flag("The ball is within 1.03 m."),
        "frozen": flag("The player is down after a tackle, and cannot act."),
        "keeper": flag("The player is the keeper."),
        "holder": flag("The player was the last within reach of the ball."),
        "frame": Signal("", "The referee's count of cycles, which is 2 at the start.", 0, type=int),
        "status": Signal(
            "", "0 in game, 1 goal, 2 captured, 3 out of bounds, 4 out of time.", 0, 4, int
        ),
        "goal": flag("The episode has ended in a goal."),
        "stop": flag("The episode has ended without one."),
        "move_to_ball": Signal(
            "43 m", "How much nearer the ball came, unless a team-mate is its holder."
        ),
        "first_touch": flag("The ball is kickable for this player for the first time."),
        "ball_to_goal": Signal("43 m", "How much nearer to the goal's centre the ball came."),
        "passed": flag(
            "An attacker has reached a ball that another kicked, and this is one of the two."
        ),
        "action_mask": Signal(
            "",
            "1 for each kind of action that can have an effect.",
            0,
            1,
            size=options["kind"],
        ),
        "low_level": vector(
            LOW_LEVEL, "HFO's low-level features; for defenders, corrected.", -1, 1
        ),
        "high_level": vector(
            HIGH_LEVEL, "HFO's high-level features; for defenders, corrected.", -2, shirts
        ),
        "hfo_low_level": vector(LOW_LEVEL, "HFO's low-level features as they are.", -1, 1),
        "hfo_high_level": vector(HIGH_LEVEL, "HFO's high-level features as they are.", -2, shirts),
        "teammates": vector(
            ((MATES, 4),), "x, y, vx and vy of each team-mate, by serial, in m and m/s."
        ),
        "opponents": vector(
            ((FOES, 4),), "x, y, vx and vy of each opponent, by serial, in m and m/s."
        ),
        "skill_mask": Signal(
            "", "1 for each skill that can have an effect.", 0, 1, size=options["skill"]
        ),
    }


COLUMN = {name: span.start for name, span in columns_of(COMMON_SIGNALS | signals(1, 0)).items()}
"""True up to `low_level`."""

ACTIONS = {
    "kind": Action(
        "",
        "0 dash, 1 turn, 2 tackle, 3 kick and, in the defence, 4 catch.",
        0,
        4,
        discrete=True,
        excludes=("skill",),
        needs=("parameters",),
        mask="action_mask",
    ),
    "parameters": Action(
        "",
        "Dash power and direction, turn, tackle, kick power and direction.",
        -1,
        1,
        size=6,
        excludes=("skill",),
        needs=("kind",),
        read_by=(0, 0, 1, 2, 3, 3),
        forward=(0,),
    ),
    "skill": Action(
        "",
        "0 stand, 1 move, 2 intercept. Offense: 3 dribble, 4 shoot, from 5 pass to a team-mate."
        " Defence: 3 tackle, 4 catch, 5 reduce the angle, 6 defend the goal, from 7 mark an"
        " opponent. Players are nearest first.",
        0,
        r.MARK,
        discrete=True,
        excludes=("kind", "parameters"),
        mask="skill_mask",
    ),
}


def side_choices(side: str, attackers: int) -> dict[str, Action]:
    """The discrete actions, with this side's options."""
    options = _options(side, attackers)
    return {name: replace(ACTIONS[name], high=options[name] - 1) for name in options}


def _rate(description: str, status: int) -> Metric:
    return Metric("", description, ("status",), lambda seen: seen.max == status)


METRICS = {
    "goal_rate": _rate("The share of episodes that end in a goal.", 1),
    "frames_per_goal": Metric(
        "", "Of those episodes.", ("frame",), lambda frame: frame.mean, "goal"
    ),
    "capture_rate": _rate("The share in which the defence captures the ball.", 2),
    "out_rate": _rate("The share in which the ball goes out.", 3),
    "timeout_rate": _rate("The share in which time runs out.", 4),
}
