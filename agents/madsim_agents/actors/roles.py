"""A group as a learner sees it. Any mix of actions is one vector: options first, then numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from madsim.arrays import Array
from madsim.quantities import Action, Entities
from madsim.specs.encoding import ActionEncoding
from madsim_agents.actors.embeddings import TaskSelector
from madsim_agents.actors.layouts import Layout

FORBIDDEN = -1e9
"""The score of an option that is not allowed."""


class Role:
    """In a vector, each choice has a score for each option, and numbers run from −1 to 1."""

    def __init__(
        self, observations: int, slots: Sequence[int], actions: Mapping[str, Action],
        entities: Sequence[Entities] = (),
    ) -> None:  # fmt: skip
        self.slots, self.actions = list(slots), dict(actions)
        self.layout = Layout(observations, entities)
        """Of an observation."""
        self.selector: TaskSelector | None = None
        """In a curriculum, for the networks that play this role."""
        counts = {name: int(action.high) + 1 for name, action in actions.items() if action.discrete}
        sizes = {name: action.size for name, action in actions.items() if not action.discrete}
        self.encoding = ActionEncoding(
            {name: actions[name] for name in counts | sizes}, scaled=True
        )
        self.places = self.encoding.places
        self.choices = [self.places[name] for name in counts]
        self.counts = list(counts.values())
        """Of each choice's options."""
        self.options, self.numbers = sum(counts.values()), sum(sizes.values())
        self.width = self.options + self.numbers
        self._masked = [
            i for name in counts if actions[name].mask for i in range(self.width)[self.places[name]]
        ]
        self._readers = torch.zeros(self.options, self.numbers)
        for name in sizes:
            for number, option in enumerate(actions[name].read_by, self.places[name].start):
                self._readers[
                    self.places[actions[name].needs[0]].start + option, number - self.options
                ] = 1
        self.parameterized = bool(self._readers.any())
        """Whether some numbers are the parameters of options."""
        self.rivals = torch.zeros(self.options, self.options)
        """For each two options, 1 if they are alternatives in one choice."""
        for choice in self.choices:
            self.rivals[choice, choice] = 1
        self.rivals.fill_diagonal_(0)

    @property
    def observations(self) -> int:
        return self.layout.size

    def resting(self) -> Tensor:
        """The vector that favours no option, and whose numbers are as near to 0 as they can be."""
        vector = torch.zeros(self.width)
        for name, action in self.actions.items():
            if not action.discrete and action.low < 0 < action.high:
                vector[self.places[name]] = (action.low + action.high) / (action.low - action.high)
                vector[self.places[name]][list(action.forward)] = 0
        return vector

    def allowed(self, given: Array | None, shape: Sequence[int]) -> Array:
        """A flag for every option, from the world's masks for those choices that have one.

        A larger team's further options, such as a pass to a third team-mate, are left out.
        """
        flags = np.ones((*shape, self.options), np.bool_)
        if given is not None:
            flags[..., self._masked] = given[..., : len(self._masked)]
        return flags

    def halves(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        return vectors[..., : self.options], vectors[..., self.options :]

    def split(self, outputs: Tensor, allowed: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each choice's scores, with forbidden options out of the running, and the numbers."""
        scores, numbers = self.halves(outputs)
        scores = scores.masked_fill(~allowed, FORBIDDEN)
        return [scores[..., choice] for choice in self.choices], numbers

    def best(self, outputs: Tensor, allowed: Tensor) -> Tensor:
        """The action that an actor's outputs favour, with a 1 for the option taken."""
        choices, numbers = self.split(outputs, allowed)
        taken = [one_hot(scores.argmax(-1), scores.shape[-1]) for scores in choices]
        return torch.cat([*taken, numbers], -1)

    def in_use(self, actions: Tensor) -> Tensor:
        """For each number, 1 unless it is a parameter of an option that was not taken."""
        readers = self._readers.to(actions)
        return actions[..., : self.options] @ readers + (1 - readers.sum(0))

    def commands(self, actions: Array) -> dict[str, Array]:
        """By name and in the world's units, with the numbers clipped."""
        return self.encoding.decode(actions)
