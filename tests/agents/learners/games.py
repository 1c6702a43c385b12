"""Tiny PettingZoo envs whose best play is known."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Echo(ParallelEnv):
    """Each agent is shown a number and a side. It earns 1 for naming the side, less its error in
    repeating the number. Option 2 would earn 3, and the mask forbids it. `late_0` comes and goes.
    """

    possible_agents = ("early_0", "early_1", "late_0")

    def __init__(self, masked=False, contrary=False):
        self.masked, self.contrary = masked, contrary

    def observation_space(self, agent):
        return spaces.Box(-100, 100, (2,))

    def action_space(self, agent):
        if self.masked:
            return spaces.Discrete(3)
        return spaces.Dict(side=spaces.Discrete(2), number=spaces.Box(0, 4, (1,)))

    def reset(self, seed=None, options=None):
        self.rng, self.time, self.agents = np.random.default_rng(seed), 0, ["early_0", "early_1"]
        return self.show(self.agents)

    def show(self, agents):
        self.shown = {
            a: np.float32([self.rng.uniform(1, 3), 50 * self.rng.integers(2)]) for a in agents
        }
        mask = {"action_mask": np.int8([1, 1, 0])} if self.masked else {}
        return self.shown, dict.fromkeys(agents, mask)

    def reward(self, shown, action):
        if self.masked:
            return 3 if action == 2 else int((action == shown[1] / 50) != self.contrary)
        return (action["side"] == shown[1] / 50) - abs(action["number"][0] - shown[0])

    def step(self, actions):
        self.time += 1
        present = self.agents + ["late_0"] * (self.time == 1)
        rewards = {
            a: self.reward(self.shown[a], actions[a]) if a in actions else 0 for a in present
        }
        terminations = {a: a == "late_0" and self.time == 3 for a in present}
        truncations = dict.fromkeys(present, self.time == 4)
        self.agents = [a for a in present if not (terminations[a] or truncations[a])]
        observations, infos = self.show(present)
        return observations, rewards, terminations, truncations, infos


class Recall(ParallelEnv):
    """Two agents each see a side at first, then only the time. Naming it at the third step earns 1."""

    possible_agents = ("player_0", "player_1")

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, list(self.possible_agents)
        self.sides = dict(zip(self.agents, np.random.default_rng(seed).integers(2, size=2)))
        return self.show()

    def show(self):
        seen = {
            a: [(2 * side - 1) * (self.time == 0), self.time / 3] for a, side in self.sides.items()
        }
        return {a: np.float32(each) for a, each in seen.items()}, {a: {} for a in seen}

    def step(self, actions):
        self.time += 1
        over = self.time == 3
        rewards = {a: int(over and actions[a] == side) for a, side in self.sides.items()}
        self.agents = [] if over else self.agents
        observations, infos = self.show()
        return (
            observations,
            rewards,
            dict.fromkeys(rewards, over),
            dict.fromkeys(rewards, False),
            infos,
        )


def recall():
    world = {"kind": "pettingzoo", "env": "games:Recall"}
    return {"world": world, "training": {"evaluations": 1, "episodes": 16, "copies": 8}}


def echo(masked=False):
    world = {"kind": "pettingzoo", "env": "games:Echo", "settings": {"masked": masked}}
    return {"world": world, "training": {"evaluations": 1, "episodes": 16, "copies": 8}}


def lessons(**training):
    """Two tasks that look the same. One pays for the echo, and the other for the opposite side."""
    scenario = echo(masked=True) | {"control": "early"}
    tasks = {
        "same": {"best": 4},
        "other": {"best": 4, "overrides": {"world.settings.contrary": True}},
    }
    return scenario | {"training": scenario["training"] | {"tasks": tasks} | training}
