"""Learners: one algorithm a file, with what they share in `common`."""

from importlib.util import find_spec

from madsim.errors import UsageError

for _needed in "torch", "safetensors", "tensorboard":
    if not find_spec(_needed):
        raise UsageError(
            f"training and checkpoints need {_needed}: install madsim with its extra `learn`,"
            " as by `pip install '.[learn]'` in its clone"
        )

from madsim_agents.learners.common.arena import Arena, Transition  # noqa: E402
from madsim_agents.learners.common.learner import Learner  # noqa: E402
from madsim_agents.learners.common.networks import Actor, Perceptron  # noqa: E402
from madsim_agents.learners.common.roles import Role  # noqa: E402
from madsim_agents.learners.common.training import train  # noqa: E402
from madsim_agents.learners.curriculum import Curriculum  # noqa: E402

__all__ = ["Actor", "Arena", "Curriculum", "Learner", "Perceptron", "Role", "Transition", "train"]
