"""Layers and normalisers. Inputs have the shape [..., slot, feature]."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor, nn

from madsim_agents.actors.embeddings import Embedding, TaskSelector

_FURTHEST = 6.0
"""Deviations. A rare flag would otherwise swamp the other inputs."""


class Normaliser(nn.Module):
    """Scales by the mean and deviation of all that `show` has been given."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    @property
    def deviation(self) -> Tensor:
        return (self.variance + 1e-6).sqrt()

    @property
    def magnitude(self) -> Tensor:
        """The root mean square."""
        return (self.variance + self.mean.square()).sqrt()

    def show(self, rows: Tensor) -> None:
        """Give it only the rows of agents that are present."""
        if len(rows):
            self.count += len(rows)
            mean = rows.mean(0)
            share, shift = (len(rows) / self.count).float(), mean - self.mean
            self.variance.lerp_((rows - mean).square().mean(0), share)
            self.variance += share * (1 - share) * shift**2
            self.mean += share * shift

    def exempt(self, columns: Tensor) -> None:
        """Until the next `show`, leave the flagged columns as they are."""
        self.mean.masked_fill_(columns, 0)
        self.variance.masked_fill_(columns, 1)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean).mul_(1 / self.deviation).clamp_(-_FURTHEST, _FURTHEST)


class Varying(Protocol):
    """A network's one output as a function of a few of its inputs, for all rows or for some."""

    def __call__(self, inputs: Tensor, rows: Tensor | None = None) -> Tensor: ...


class Layers(nn.Module):
    """A perceptron for all slots or, with several `members`, one for each, run side by side.

    The members have their lowest `common` layers in common. `leak` is ReLU's slope below 0.
    """

    def __init__(
        self, sizes: Sequence[int], members: int = 1, last_gain: float = 1.0, *,
        common: int = 0, leak: float = 0.0, normed: bool = False,
        selector: TaskSelector | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.members, self.depth, self.leak, self.embedded_layer = members, len(sizes) - 1, leak, -1
        self.normed = normed
        for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
            weights = torch.empty(1 if layer < common else members, inputs, outputs)
            for member in weights:
                nn.init.orthogonal_(member, math.sqrt(2) if layer < self.depth - 1 else last_gain)
            biases = torch.zeros(len(weights), 1, outputs)
            self.register_parameter(f"weights{layer}", nn.Parameter(weights))
            self.register_parameter(f"biases{layer}", nn.Parameter(biases))
        if selector and selector.embedding != "none":
            self.embedded_layer = 0 if selector.embedding == "state" else max(self.depth - 2, 0)
            self.embedding = Embedding(selector, members, sizes[self.embedded_layer + 1])

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self._after_first(self._layer(0, self._by_member(inputs)))
        return outputs.permute(2, 0, 1).reshape(*inputs.shape[:-1], outputs.shape[1])

    def varying(self, fixed: Tensor, start: int) -> Varying:
        """For `fixed` inputs of [row, slot, ...], to which others are added from `start` on.

        The fixed ones go through the first layer only once. Its weights get no gradient.
        """
        weights, biases = (each.detach() for each in self._of(0))
        sums = torch.baddbmm(biases, self._by_member(fixed).mT, weights[:, : fixed.shape[-1]])
        sums = sums.view(self.members, len(fixed), -1, sums.shape[-1])

        def output(inputs: Tensor, rows: Tensor | None = None) -> Tensor:
            own = (sums if rows is None else sums.index_select(1, rows)).flatten(1, 2)
            some = weights[:, start : start + inputs.shape[-1]]
            outputs = self._after_first(torch.baddbmm(own.mT, some.mT, self._by_member(inputs)))
            return outputs[:, 0].T.reshape(inputs.shape[:-1])

        return output

    def _by_member(self, inputs: Tensor) -> Tensor:
        """As [member, feature, row]. With rows last, a narrow layer's products are far quicker."""
        rows = inputs.shape[:-1].numel() // self.members
        return inputs.reshape(rows, self.members, inputs.shape[-1]).permute(1, 2, 0)

    def _of(self, layer: int) -> tuple[Tensor, Tensor]:
        weights, biases = getattr(self, f"weights{layer}"), getattr(self, f"biases{layer}")
        if len(weights) < self.members:
            weights = weights.expand(self.members, -1, -1)
        return weights, biases

    def _layer(self, layer: int, values: Tensor) -> Tensor:
        weights, biases = self._of(layer)
        return torch.baddbmm(biases.mT, weights.mT, values)

    def _after_first(self, values: Tensor) -> Tensor:
        for layer in range(self.depth):
            if layer:
                values = (
                    nn.functional.leaky_relu_(values, self.leak) if self.leak else values.relu_()
                )
                values = self._layer(layer, values)
            if self.normed and layer < self.depth - 1:
                values = nn.functional.layer_norm(values.mT, values.shape[1:2]).mT
            if layer == self.embedded_layer:
                values = self.embedding(values.mT).mT
        return values


def mean_over(values: Tensor, present: Tensor) -> Tensor:
    """Absent agents count for nothing."""
    assert values.shape == present.shape  # or they would broadcast, in silence
    return (values * present).sum() / present.sum().clamp(min=1)
