"""Learners: one algorithm a file, with what they share in `common`."""

from madsim_agents.actors.actor import Actor
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.factory import NetworkFactory, Perceptron
from madsim_agents.learners.common.learner import Learner
from madsim_agents.learners.common.training import train
from madsim_agents.learners.curriculum import Curriculum

__all__ = [
    "Actor",
    "Arena",
    "Curriculum",
    "Learner",
    "NetworkFactory",
    "Perceptron",
    "Role",
    "Transition",
    "train",
]
