"""The one factory of networks, and the actor that it makes."""

from collections.abc import Sequence
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from madsim.errors import UsageError
from madsim_agents.actors.actor import Actor
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena
from madsim_agents.learners.common.encoders import HEADS, Encoder, normaliser_for
from madsim_agents.learners.common.learner import Hidden, Idle, Learner, about
from madsim_agents.learners.common.networks import Layers

Shunned = Annotated[
    tuple[NonNegativeInt, ...], Field(description="Options never to take, such as 2, a tackle.")
]


class Perceptron(Actor):
    """Layers on the features of an `Encoder`. The further options are those of the two.

    With `squashed`, the numbers pass through tanh. Unless `shared`, each slot has its own layers.
    """

    resting: Tensor

    def __init__(
        self, role: Role, hidden: Sequence[int], shared: bool = True, squashed: bool = False,
        **options: Any,
    ) -> None:  # fmt: skip
        super().__init__(role, hidden=list(hidden), shared=shared, squashed=squashed, **options)
        attention, gru = options.pop("attention", 0), options.pop("gru", 0)
        self.squashed, self.memory, self.takes_sets = squashed, gru, attention > 0
        self.normaliser = normaliser_for(role.layout, attention)
        self.encoder = Encoder(role.layout, attention, gru)
        sizes, members = (self.encoder.size, *hidden, role.width), 1 if shared else len(role.slots)
        self.layers = Layers(sizes, members, last_gain=0.01, selector=role.selector, **options)
        self.register_buffer("resting", role.resting().atanh() if squashed else role.resting())

    def forward(self, observations: Tensor) -> Tensor:
        return self.squash(self.raw(self.features(observations)))

    def act(self, observations: Tensor, allowed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(observations, state)
        return self.squash(self.raw(features)), self.encoder.memory_in(features)

    def features(self, observations: Tensor, memory: Tensor | None = None) -> Tensor:
        return self.encoder(self.normaliser(observations), memory)

    def shun(self, options: Sequence[int]) -> None:
        """Give these options a score that never wins, in its checkpoint too."""
        for option in options:
            if option >= (known := self.role.options):
                raise UsageError(f"learner.shunned: {option} is none of the {known} options")
            self.resting[option] = -100

    def raw(self, features: Tensor) -> Tensor:
        return self.layers(features) + self.resting

    def squash(self, raw: Tensor) -> Tensor:
        if not (self.squashed and self.role.numbers):
            return raw
        scores, numbers = self.role.halves(raw)
        return torch.cat([scores, numbers.tanh()], -1)


class NetworkFactory(Learner):
    """A base class that gives a learner the settings of its networks, and makes those."""

    hidden: Hidden = (64, 64)
    attention: Annotated[
        int,
        Field(
            description="The width of attention over entities; 0 for none.",
            ge=0,
            le=4096,
            multiple_of=HEADS,
        ),
    ] = 0
    gru: Annotated[
        int, about("The size of each agent's recurrent memory; 0 for none.", 0, 4096)
    ] = 0
    unroll: Annotated[int, about("The steps that a GRU's gradient reaches back.", 1, 10_000)] = 16

    @property
    def sequence_length(self) -> int:
        """How many steps in a row an update must learn from."""
        return self.unroll if self.gru else 1

    @property
    def encoding(self) -> dict[str, Any]:
        """A `Perceptron`'s options for its encoder."""
        return {name: size for name in ("attention", "gru") if (size := getattr(self, name))}

    def make_actor(self, role: Role, **options: Any) -> Perceptron:
        return Perceptron(role, self.hidden, **self.encoding | options)

    def make_critic(self, actor: Perceptron, further: int = 0, **options: Any) -> Layers:
        """A value from the actor's features and so many `further` inputs, with as many members."""
        sizes = actor.encoder.size + further, *self.hidden, 1
        return Layers(sizes, actor.layers.members, selector=actor.role.selector, **options)

    def reads_sets(self, arena: Arena) -> bool:
        """Whether attention has anything to attend to."""
        return any(role.layout.entities for role in arena.roles.values())

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        if not self.gru:
            yield "unroll", "gru is 0"
        if not self.reads_sets(arena):
            yield "attention", "no observed signal has entities"
