"""The base class of the networks that play."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from madsim_agents.actors.roles import Role


class Actor(nn.Module):
    """Turns observations into a role's vector. A checkpoint plays the best action in that.

    `options` are the further arguments that would make the same network again, as plain data.
    """

    tasks: Sequence[str] = ()
    """The actor's ways to play, between which `role.selector.task` chooses."""
    memory = 0
    """How many numbers each agent keeps from step to step. They start as zeros."""
    takes_sets = False
    """Its weights fit any numbers of the entities in `role.layout`, and so any team's size."""

    def __init__(self, role: Role, **options: Any) -> None:
        super().__init__()
        self.role, self.options = role, options

    def act(self, observations: Tensor, allowed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors, and the new state. Only an actor with `memory` needs its own."""
        return self(observations), state


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """On a busy machine, threads that wait for each other make small networks 50 times slower."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
