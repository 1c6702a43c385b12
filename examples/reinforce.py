"""A learner of your own, with a network of your own: REINFORCE.

madsim train soccer-1v0 --learner examples/reinforce.py:Reinforce
"""

import torch
from torch import nn

from madsim_agents.learners import Actor, Learner
from madsim_agents.learners.common.arena import stacked
from madsim_agents.learners.common.networks import Normaliser, mean_over
from madsim_agents.learners.common.rollouts import Chances, advantages


class Network(Actor):
    def __init__(self, role, width):
        super().__init__(role, width=width)
        self.normaliser = Normaliser(role.observations)
        self.layers = nn.Sequential(
            nn.Linear(role.observations, width), nn.Tanh(), nn.Linear(width, role.width)
        )
        self.log_deviation = nn.Parameter(torch.full((role.numbers,), -1.0))

    def forward(self, observations):
        return self.layers(self.normaliser(observations))

    def chances(self, seen):
        return Chances(self.role, self(seen.observations), self.log_deviation, seen.allowed)


class Reinforce(Learner):
    """Makes an action likelier if more reward than usual followed it."""

    lr: float = 0.003
    gamma: float = 0.9
    rollout: int = 32
    width: int = 64

    def __init__(self, arena):
        roles = arena.roles.items()
        self.actors = {group: Network(role, self.width).to(arena.device) for group, role in roles}
        self.adam = torch.optim.Adam(nn.ModuleList(self.actors.values()).parameters(), self.lr)

    def learn(self, arena):
        played = []
        for _ in range(self.rollout):
            with torch.no_grad():
                actions = {g: a.chances(arena.views[g]).sample() for g, a in self.actors.items()}
            played.append(arena.step(actions))

        loss = 0
        for group, actor in self.actors.items():
            steps = stacked(step[group] for step in played)
            actor.normaliser.show(steps.observations[steps.alive])
            no_values = torch.zeros_like(steps.rewards)
            returns = advantages(steps, no_values, no_values, self.gamma, trace=1)
            log_chances, _ = actor.chances(steps).judge(steps.actions)
            surplus = returns - mean_over(returns, steps.alive)
            loss -= mean_over(log_chances * surplus, steps.alive)

        self.adam.param_groups[0]["lr"] = self.lr * (1 - self.progress)
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()
        return {"loss": loss}
