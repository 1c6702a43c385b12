"""Where the entities lie in a vector, for networks that take them as sets."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor

from madsim.quantities import Entities


class Layout:
    """A vector as the agent's own numbers, and sets of entities such as team-mates.

    A learner's networks share one, so that they all follow a change of task with `adopt`.
    """

    def __init__(self, size: int, entities: Sequence[Entities] = ()) -> None:
        self.size, self.entities = size, tuple(entities)
        theirs = [c for each in entities for entity in each.columns() for c in entity]
        own = sorted(set(range(size)).difference(theirs))
        self._order = torch.tensor(own + theirs, dtype=torch.long)
        self.own = len(own)
        """How many of the numbers belong to no entity."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @property
    def sizes(self) -> dict[str, int]:
        """The own numbers, and those of one entity of each set: all that weights depend on."""
        return {"own": self.own} | {each.name: each.size for each in self.entities}

    def adopt(self, other: Layout) -> None:
        vars(self).update(vars(other))

    def sorted(self, vectors: Tensor) -> Tensor:
        """The vectors with the own numbers first, and then each set, entity by entity."""
        return vectors[..., self._order]

    def split(self, vectors: Tensor) -> tuple[Tensor, list[Tensor]]:
        """From `sorted` vectors, the own numbers, and each set as [..., entity, number]."""
        shapes = [(each.number, each.size) for each in self.entities]
        own, *sets = torch.split(vectors, [self.own, *(n * size for n, size in shapes)], -1)
        return own, [each.view(*own.shape[:-1], *shape) for each, shape in zip(sets, shapes)]
