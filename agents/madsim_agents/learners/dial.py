"""RIAL and DIAL (Foerster et al. 2016): recurrent Q-learners that learn what to say."""

from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from typing import Annotated, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from madsim.errors import UsageError
from madsim.scenario.messages import SEND
from madsim_agents.actors.actor import Actor
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition, stacked
from madsim_agents.learners.common.learner import Figures, Idle, Learner, about
from madsim_agents.learners.common.networks import Normaliser, mean_over
from madsim_agents.learners.common.optimizers import ClippedAdam, soft_update
from madsim_agents.learners.common.rollouts import advantages


class RIAL(Learner):
    """Each action and each message has its own Q-values. Every update is from fresh steps."""

    through_channels: ClassVar[bool] = False

    width: Annotated[int, about("Of the layers and the GRU.", 1, 4096)] = 32
    levels: Annotated[int, about("A number is a choice among so many.", 2, 100)] = 5
    lr: Annotated[float, about("Adam's rate at first. It falls to 0 with the budget.")] = 5e-3
    unroll: Annotated[int, about("Steps of each copy in an update.", 1, 10_000)] = 12
    gamma: Annotated[float, about("The discount for each step.", 0, 1)] = 0.97
    trace: Annotated[float, about("λ of the return; 0 is the paper's.", 0, 1)] = 0.8
    epsilon: Annotated[float, about("The chance of a random option.", 0, 1)] = 0.05
    first_epsilon: Annotated[float, about("From this it falls for half the budget.", 0, 1)] = 0.1
    tau: Annotated[float, about("How far the targets follow at each update.", 0, 1)] = 0.2

    def __init__(self, arena: Arena) -> None:
        channels = [SEND + name for name in arena.channels] * self.through_channels
        self.actors = self.speakers = {
            group: Speaker(role, self.width, self.levels, channels).to(arena.device)
            for group, role in arena.roles.items()
        }
        self.targets = {
            g: deepcopy(each).requires_grad_(False) for g, each in self.speakers.items()
        }
        self.scales = {group: Normaliser(1).to(arena.device) for group in arena.roles}
        self.optimizer = ClippedAdam(list(self.speakers.values()), self.lr, 10.0)
        self.update_targets = soft_update(self.targets.values(), self.speakers.values())

    def idle_settings(self, arena: Arena) -> Idle:
        if not any(speaker.numbers for speaker in self.speakers.values()):
            yield "levels", "no continuous action is chosen by its Q-values"
        if self.first_epsilon < self.epsilon:
            yield "first_epsilon", "it is below epsilon, to which it would fall"

    def learn(self, arena: Arena) -> Figures:
        unrolled = [self.step(arena)]
        while len(unrolled) < self.unroll and arena.steps < self.budget:
            unrolled.append(self.step(arena))
        errors = [self.error(group, [each[group] for each in unrolled]) for group in arena.roles]
        self.optimizer.step(error := torch.stack(errors).sum(), 1 - self.progress)
        self.update_targets(self.tau)
        for group, speaker in self.speakers.items():  # the next update's gradients stop here
            arena.remember(group, arena.memory(group, speaker.memory).detach())
            view = arena.views[group]
            arena.views[group] = view._replace(observations=view.observations.detach())
        return {"value_error": error.detach()}

    def step(self, arena: Arena) -> dict[str, RecurrentStep]:
        chance = max(self.epsilon, self.first_epsilon * (1 - 2 * self.progress))
        actions, taken, values, raw, states = {}, {}, {}, {}, {}
        for group, speaker in self.speakers.items():
            (seen, allowed, _), target = arena.views[group], self.targets[group]
            raw[group], hidden = speaker.think(seen, arena.memory(group, speaker.memory))
            heads = speaker.heads(raw[group], allowed)
            picks = [explored(head.detach(), chance) for head in heads]
            taken[group] = torch.cat([h.gather(-1, p[..., None]) for h, p in zip(heads, picks)], -1)
            actions[group] = speaker.vector(raw[group].detach(), picks)
            arena.remember(group, speaker.state(hidden, actions[group]))
            with torch.no_grad():
                outputs, hidden = target.think(seen, arena.memory(group, speaker.memory, "target"))
                values[group] = target.value(outputs, allowed)
                states[group] = speaker.state(hidden, actions[group])
                arena.remember(group, states[group], "target")
        steps, unrolled = arena.step(actions), {}
        for group, seen in self.heard(arena, raw).items():
            step = steps[group]
            after = seen.detach().where(step.goes_on[..., None], step.next_observations)
            step = step._replace(observations=step.observations.detach(), next_observations=after)
            unrolled[group] = RecurrentStep(step, taken[group], values[group], states[group])
            arena.views[group] = arena.views[group]._replace(observations=seen)
        return unrolled

    def heard(self, arena: Arena, raw: dict[str, Tensor]) -> dict[str, Tensor]:
        """The observations after a step, in which the speakers had these outputs."""
        return {group: view.observations for group, view in arena.views.items()}

    def error(self, group: str, unrolled: Sequence[RecurrentStep]) -> Tensor:
        """Every head has the same target, which looks ahead by the mean of their best values."""
        transitions, *others = zip(*unrolled)
        steps, (taken, values, states) = stacked(transitions), map(torch.stack, others)
        speaker, target, scale = self.speakers[group], self.targets[group], self.scales[group]
        with torch.no_grad():
            ahead = target.value(
                target.think(steps.next_observations, states)[0], steps.next_allowed
            )
            if self.progress < _SETTLING:
                scale.show(steps.rewards[steps.alive, None])
                for each in speaker, target:
                    each.normaliser.show(steps.observations[steps.alive])
            steps = steps._replace(rewards=steps.rewards / scale.magnitude.clamp(min=1e-6))
            wanted = values + advantages(steps, values, ahead, self.gamma, self.trace)
        return mean_over((taken - wanted[..., None]).square().mean(-1), steps.alive)


class DIAL(RIAL):
    """In training a message is soft and noisy, so that its hearer's error reaches its sender."""

    through_channels: ClassVar[bool] = True

    channel_noise: Annotated[float, about("σ, on a message's logit.")] = 2.0

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        scenario = arena.env.scenario
        if any(each.keys[-1] == "delay" for each in scenario.distributions):
            raise UsageError("dial must know when a message was sent, so no delay can be random")
        self.lags = {
            name: {
                group: (channel.delay + scenario.plan.groups[group].delay) // scenario.plan.repeat
                for group, role in arena.roles.items()
                if SEND + name in role.actions
            }
            for name, channel in arena.channels.items()
        }
        self.said = deque[dict[str, Tensor]](
            maxlen=1 + max((lag for each in self.lags.values() for lag in each.values()), default=0)
        )
        """The speakers' outputs in the last steps."""

    def idle_settings(self, arena: Arena) -> Idle:
        yield from super().idle_settings(arena)
        if not any(self.lags.values()):
            yield "channel_noise", "no group that learns sends a message"

    def learn(self, arena: Arena) -> Figures:
        figures = super().learn(arena)
        for raw in self.said:
            raw |= {group: outputs.detach() for group, outputs in raw.items()}
        return figures

    def heard(self, arena: Arena, raw: dict[str, Tensor]) -> dict[str, Tensor]:
        """The env says whose messages have arrived, and these take their place."""
        self.said.appendleft(raw)
        seen = {group: view.observations.clone() for group, view in arena.views.items()}
        for name, lags in self.lags.items():
            messages = self._messages(name, lags) if lags else None
            for group, senders in arena.senders(name).items() if lags else ():
                if messages is not None and (place := arena.env.place_of(group, name)):
                    copies = torch.arange(arena.copies, device=arena.device)[:, None, None]
                    soft = messages[copies, senders].flatten(2)
                    seen[group][..., place] = soft.where(~soft.isnan(), seen[group][..., place])
        return seen

    def _messages(self, channel: str, lags: dict[str, int]) -> Tensor:
        """Of all slots that learn, and then of nobody. NaN stands for none."""
        parts = {
            group: self.speakers[group].soft(SEND + channel, sent[group], self.channel_noise)
            for group, lag in lags.items()
            for sent in [self.said[min(lag, len(self.said) - 1)]]
        }
        copies, _, width = (like := next(iter(parts.values()))).shape
        table = [
            parts.get(group, like.new_full((copies, len(speaker.role.slots), width), torch.nan))
            for group, speaker in self.speakers.items()
        ]
        return pad(torch.cat(table, 1), (0, 0, 0, 1), value=torch.nan)


_SETTLING = 0.1
"""The share of the budget that sets the scales."""


class RecurrentStep(NamedTuple):
    """One step of a group, with what its networks made of it."""

    step: Transition
    taken: Tensor
    """Each head's value of the option that was played."""
    value: Tensor
    """The target network's value of the best options."""
    state: Tensor
    """The target network's hidden state, after the step."""


class Speaker(Actor):
    """A GRU over observations and the last action. The `free` actions are no Q-values."""

    def __init__(self, role: Role, width: int, levels: int, free: Sequence[str]) -> None:
        super().__init__(role, width=width, levels=levels, free=list(free))
        self.width, self.levels, self.memory = width, levels, width + role.width
        self.free = {name: place for name, place in role.places.items() if name in free}
        columns = [c for name, p in role.places.items() if name not in free for c in _span(p)]
        self.choices = [place for place in role.choices if place.start in columns]
        self.numbers = [column for column in columns if column >= role.options]
        if not columns:
            raise UsageError("a group whose only actions are messages has no values to learn")
        self.normaliser = Normaliser(role.observations)
        self.first = nn.Sequential(nn.Linear(role.observations + role.width, width), nn.ReLU())
        self.cell = nn.GRUCell(width, width)
        outputs = role.width + levels * len(self.numbers)
        self.last = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))

    def act(self, observations: Tensor, allowed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        outputs, hidden = self.think(observations, state)
        action = self.vector(outputs, [head.argmax(-1) for head in self.heads(outputs, allowed)])
        return action, self.state(hidden, action)

    def think(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        inputs = self.first(
            torch.cat([self.normaliser(observations), state[..., self.width :]], -1)
        )
        hidden = self.cell(inputs.flatten(0, -2), state[..., : self.width].flatten(0, -2))
        return self.last(hidden := hidden.view_as(inputs)), hidden

    def state(self, hidden: Tensor, action: Tensor) -> Tensor:
        """It does not recall a free action, which others hear otherwise in training."""
        recalled = action.clone()
        for place in self.free.values():
            recalled[..., place] = 0
        return torch.cat([hidden, recalled], -1)

    def heads(self, outputs: Tensor, allowed: Tensor) -> list[Tensor]:
        scores = outputs[..., : self.role.options].masked_fill(~allowed, -torch.inf)
        graded = (
            torch.split(outputs[..., self.role.width :], self.levels, -1) if self.numbers else ()
        )
        return [*(scores[..., place] for place in self.choices), *graded]

    def value(self, outputs: Tensor, allowed: Tensor) -> Tensor:
        best = torch.stack([head.amax(-1) for head in self.heads(outputs, allowed)]).mean(0)
        return best.nan_to_num(neginf=0)  # an empty slot has no option

    def vector(self, outputs: Tensor, picks: Sequence[Tensor]) -> Tensor:
        scores, numbers = self.role.halves(outputs[..., : self.role.width])
        action = torch.cat([scores, numbers.tanh()], -1)
        for place, pick in zip(self.choices, picks):
            action[..., place] = one_hot(pick, len(_span(place))).to(action)
        for column, pick in zip(self.numbers, picks[len(self.choices) :]):
            action[..., column] = 2 * pick / (self.levels - 1) - 1
        return action

    def soft(self, name: str, outputs: Tensor, noise: float) -> Tensor:
        """A message as it is heard in training. Two symbols have sigmoid(logit + σ ε)."""
        logits, action = outputs[..., self.free[name]], self.role.actions[name]
        if action.discrete:
            return (logits + noise / 2**0.5 * torch.randn_like(logits)).softmax(-1)
        return action.high * (logits + noise / 2 * torch.randn_like(logits)).tanh()


def explored(values: Tensor, chance: float) -> Tensor:
    """The best option or, by this chance, any that is allowed."""
    random = torch.rand_like(values[..., :1]) < chance
    return torch.where(random & values.isfinite(), torch.rand_like(values), values).argmax(-1)


def _span(place: slice) -> range:
    return range(place.start, place.stop)
