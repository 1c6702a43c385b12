"""Scenarios in which everything differs from copy to copy, and a way to step them."""

import numpy as np

TALK = {"delay": {"uniform": [0, 2]}, "loss": {"uniform": [0, 0.5]}, "inbox": 2}
BATCHED = {
    "traffic": {
        "world": {
            "kind": "traffic",
            "step": 1,
            "network": {
                "kind": "intersection",
                "arm": {"uniform": [50, 70]},
                "lanes": {"choice": [1, 2]},
                "inflow": {"uniform": [300, 900]},
            },
            "light_group": "light",
        },
        "warmup": {"uniform": [4, 12]},
        "steps": {"uniform": [9, 25]},
        "repeat": 2,
        "control": "av",
        "messages": {"word": {"carries": "speed"} | TALK},
        "groups": {
            "light": {"count": 1, "behaviour": "longest-queue"},
            "av": {
                "share": 0.4,
                "capacity": 40,
                "act": ["acceleration", "lane_change"],
                "assists": {"safe_speed": {"choice": [True, False]}},
                "delay": {"uniform": [0, 2], "each": True},
            },
            "human": {"behaviour": {"choice": ["aggressive", "idm"], "each": True}},
        },
    },
    "soccer": {
        "extends": "soccer-2v2",
        "world": {"untouched_time": {"choice": [30, 100]}},
        "warmup": {"uniform": [0, 8]},
        "steps": {"uniform": [8, 30]},
        "repeat": 2,
        "history": 1,
        "control": "offense",
        "messages": {
            "call": {"carries": ["x", "action_kind"], "range": {"normal": [30, 9]}} | TALK
        },
        "groups": {
            "offense": {
                "delay": {"uniform": [0, 3], "each": True},
                "observation_noise": {"low_level": {"uniform": [0, 0.01]}},
                "warmup_behaviour": {"choice": [None, "chaser"]},
            },
            "defense": {
                "behaviour": {"choice": ["defender", "random"], "weights": [3, 1], "each": True},
                "action_noise": {"parameters": 0.1},
            },
            "gust": {
                "perturbs": {"group": "defense", "signals": {"ball_x": 2}},
                "behaviour": "random",
            },
        },
        "seats": {"defense_0": {"kind": "expert-keeper", "depth": {"uniform": [1, 6]}}},
    },
    "dots": {
        "world": {"kind": "dots:Dots", "goal": {"uniform": [6, 9]}},
        "warmup": {"choice": [0, 2, 5]},
        "steps": {"uniform": [9, 15]},
        "repeat": 2,
        "control": "mine",
        "messages": {"word": {"size": 2, "limit": 1} | TALK},
        "groups": {
            "others": {
                "count": 2,
                "delay": {"choice": [0, 2]},
                "action_noise": {"choice": [{"pace": 0.1}, {"pace": 0.3}]},
                "behaviour": {"choice": ["random", {"kind": "constant", "value": 0.2}]},
            },
            "mine": {
                "count": {"uniform": [1, 3]},
                "observe": ["place", {"kind": "squared", "signal": "progress"}],
                "observation_noise": {"place": {"normal": [0.1, 0.1], "each": True}},
                "end": {"kind": "below", "signal": "progress", "value": -3},
            },
        },
        "state": ["progress", "place"],
    },
    "pond": {
        "world": {"kind": "pond:Pond", "goal": {"uniform": [5, 9]}},
        "warmup": {"uniform": [0, 6]},
        "steps": {"uniform": [9, 25]},
        "repeat": 3,
        "history": 1,
        "control": "mine",
        "messages": {"word": {"carries": "progress"} | TALK},
        "groups": {
            "others": {
                "behaviour": {"kind": "pond:Moody", "temper": {"uniform": [0, 1], "each": True}},
                "delay": {"uniform": [0, 2], "each": True},
                "capacity": 40,
            },
            "mine": {"capacity": 40, "observation_noise": {"progress": 0.1}},
        },
    },
}


def actions_for(env, generators):
    """Random ones for a vector env, with each copy's from its own generator."""

    def one(action, slots, rng):
        if action.discrete:
            return rng.integers(0, action.high + 1, slots)
        return rng.uniform(action.low, action.high, (slots, action.size))

    actions = {}
    for group, slots in env.slots.items():
        named = {
            name: np.array([one(action, slots, rng) for rng in generators])
            for name, action in env.actions(group).items()
        }
        actions[group] = named if len(named) > 1 else named.popitem()[1]
    return actions


def steps_of(env, steps, first_copy=0):
    """All that a vector env gives in some steps. Copy c acts alike among any number of copies."""
    generators = [np.random.default_rng(first_copy + copy) for copy in range(env.copies)]
    return tuple(
        (
            *env.step(actions_for(env, generators)),
            env.state(),
            [env.finished.get(copy) for copy in range(env.copies)],
        )
        for _ in range(steps)
    )


def first(value, start=0, count=1):
    """Some copies' part of what a vector env gives."""
    if isinstance(value, dict):
        return {key: first(item, start, count) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(first(item, start, count) for item in value)
    return value[start : start + count]
