"""What stands before a network's layers: attention over entities, and a GRU."""

import torch
from torch import Tensor, nn

from madsim_agents.actors.layouts import Layout
from madsim_agents.learners.common.networks import Layers, Normaliser

HEADS = 4


class EntityNormaliser(Normaliser):
    """Scales all the entities of a set alike. It returns vectors in the layout's `sorted` order."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.own)
        self.layout = layout
        self.sets = nn.ModuleList(Normaliser(each.size) for each in layout.entities)

    def show(self, rows: Tensor) -> None:
        own, sets = self.layout.split(self.layout.sorted(rows))
        super().show(own)
        for normaliser, entities in zip(self._of_sets(), sets):
            normaliser.show(entities.flatten(0, 1))

    def exempt(self, columns: Tensor) -> None:
        own, sets = self.layout.split(self.layout.sorted(columns))
        super().exempt(own)
        for normaliser, entities in zip(self._of_sets(), sets):
            normaliser.exempt(entities.all(0) & entities.any(0))

    def forward(self, values: Tensor) -> Tensor:
        own, sets = self.layout.split(self.layout.sorted(values))
        scaled = (each(entities).flatten(-2) for each, entities in zip(self.sets, sets))
        return torch.cat([super().forward(own), *scaled], -1)

    def _of_sets(self) -> list[Normaliser]:
        return [each for each in self.sets if isinstance(each, Normaliser)]


def normaliser_for(layout: Layout, attention: int) -> Normaliser:
    """The one whose output an `Encoder` with this `attention` reads."""
    return EntityNormaliser(layout) if attention else Normaliser(layout.size)


class Attention(nn.Module):
    """Multi-head attention, which pools a set of any size into `width` numbers for each query."""

    def __init__(self, query_size: int, entity_size: int, width: int) -> None:
        super().__init__()
        self.query, self.embedding = (
            Layers([query_size, width], last_gain=0.1),
            nn.Linear(entity_size, width),
        )
        self.keys_and_values = nn.Linear(width, 2 * width)

    def forward(self, queries: Tensor, entities: Tensor, visible: Tensor | None = None) -> Tensor:
        """From [row, query, ...], [row, entity, ...] and [row, query, entity]."""
        keys, values = self.keys_and_values(self.embedding(entities).relu()).chunk(2, -1)
        q, k, v = (
            x.unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for x in (self.query(queries), keys, values)
        )
        mask = None if visible is None else visible[:, None]
        return nn.functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


class Encoder(nn.Module):
    """Turns normalised observations into `size` features, which an actor and its critic both read.

    With `attention`, each set of entities is pooled into so many numbers. With `gru`, so many more
    follow, which are the agent's memory. With neither, the features are the observations.
    """

    def __init__(self, layout: Layout, attention: int = 0, gru: int = 0) -> None:
        super().__init__()
        self.layout, self.attention, self.gru = layout, attention, gru
        sets = layout.entities if attention else ()
        self.pools = nn.ModuleList(Attention(layout.own, each.size, attention) for each in sets)
        pooled = layout.own + attention * len(sets) if attention else layout.size
        self.cell = nn.GRUCell(pooled, gru) if gru else None
        self.size = pooled + gru

    def forward(self, seen: Tensor, memory: Tensor | None = None) -> Tensor:
        """One step. Without a `memory`, it is an agent's first."""
        return self._remembering(self._pooled(seen), memory)

    def unroll(self, seen: Tensor, memory: Tensor, goes_on: Tensor) -> Tensor:
        """Steps along the first axis. An agent's memory is cleared unless it `goes_on`."""
        pooled, features = self._pooled(seen), []
        if not self.gru:
            return pooled
        for now, kept in zip(pooled, goes_on):
            features.append(self._remembering(now, memory))
            memory = self.memory_in(features[-1]) * kept[..., None]
        return torch.stack(features)

    def memory_in(self, features: Tensor) -> Tensor:
        """The memory after the step that gave these features."""
        return features[..., self.size - self.gru :]

    def _pooled(self, seen: Tensor) -> Tensor:
        if not self.pools:
            return seen
        own, sets = self.layout.split(seen.reshape(-1, seen.shape[-1]))
        pooled = (pool(own[:, None], entities)[:, 0] for pool, entities in zip(self.pools, sets))
        return torch.cat([own, *pooled], -1).view(*seen.shape[:-1], self.size - self.gru)

    def _remembering(self, pooled: Tensor, memory: Tensor | None) -> Tensor:
        if self.cell is None:
            return pooled
        rows = pooled.reshape(-1, pooled.shape[-1])
        memory = self.cell(rows, None if memory is None else memory.reshape(-1, self.gru))
        return torch.cat([rows, memory], -1).view(*pooled.shape[:-1], self.size)
