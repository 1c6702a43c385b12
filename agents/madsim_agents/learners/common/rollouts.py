"""What on-policy learners share: a policy's distribution, advantages, and minibatches."""

import math

import torch
from torch import Tensor

from madsim_agents.actors.roles import FORBIDDEN, Role
from madsim_agents.learners.common.arena import Transition


def gumbel(like: Tensor) -> Tensor:
    """Added to scores, it makes the highest of them a draw from their softmax."""
    return torch.rand_like(like).clamp_(min=1e-10).log_().neg_().log_().neg_()


class Chances:
    """A policy's action distribution: softmax choices among allowed options, Gaussian numbers."""

    def __init__(self, role: Role, outputs: Tensor, log_deviation: Tensor, allowed: Tensor) -> None:
        self.role, self.outputs, self.allowed = role, outputs, allowed
        self.log_deviation = log_deviation

    def sample(self) -> Tensor:
        """The numbers are not clipped, since their probability is that of the draw itself."""
        scores, means = self.role.halves(self.outputs)
        normals = torch.randn(means.shape, device=means.device)  # `randn_like` is slow for a view
        noise = torch.cat([gumbel(scores), normals * self.log_deviation.exp()], -1)
        return self.role.best(self.outputs + noise, self.allowed)

    def judge(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log probability of each action, and the entropy of the choices.

        A parameter of an option that was not taken had no effect, so it does not count.
        """
        role, shape = self.role, self.outputs.shape[:-1]
        scores, means = torch.split(_by_column(self.outputs), [role.options, role.numbers])
        taken, numbers = torch.split(
            _by_column(actions.expand_as(self.outputs)), [role.options, role.numbers]
        )
        log_probs = entropies = scores.new_zeros(scores.shape[1])
        if role.options:
            scores = scores.where(_by_column(self.allowed.expand(*shape, -1)), FORBIDDEN)
            logs = torch.cat([each.log_softmax(0) for each in torch.split(scores, role.counts)])
            log_probs, entropies = (logs * taken).sum(0), -(logs * logs.exp()).sum(0)
        if role.numbers:
            log_deviation = self.log_deviation[:, None]
            off = (numbers - means) * (-log_deviation).exp()
            logs = torch.addcmul(-0.5 * math.log(math.tau) - log_deviation, off, off, value=-0.5)
            log_probs = log_probs + (logs * role.in_use(taken.T).T if role.options else logs).sum(0)
        return log_probs.view(shape), entropies.view(shape)


def _by_column(table: Tensor) -> Tensor:
    """As [column, row], since torch is slow to reduce a short last axis."""
    return table.reshape(-1, table.shape[-1]).T.contiguous()


def advantages(
    steps: Transition, values: Tensor, next_values: Tensor, gamma: float, trace: float
) -> Tensor:
    """Generalised advantage estimates, which stop wherever an agent's episode does."""
    estimates = steps.rewards + gamma * next_values * steps.next_alive - values  # the TD errors
    carried = gamma * trace * steps.goes_on
    for time in reversed(range(len(estimates) - 1)):
        estimates[time] += carried[time] * estimates[time + 1]
    return estimates


def sequences(alive: Tensor, length: int) -> Tensor:
    """Cuts a rollout's [time, copy, slot] into runs of `length` steps in which somebody acts.

    Returns their rows in the flattened rollout, as [step, sequence]. The last runs of a rollout
    whose length is no multiple reach back into those before.
    """
    times, width, length = len(alive), alive[0].numel(), min(length, len(alive))
    rows = torch.arange(alive.numel(), device=alive.device).view(times, width)
    starts = torch.arange(0, times, length, device=alive.device).clamp(max=times - length)
    rows = rows[torch.arange(length, device=alive.device)[:, None] + starts].flatten(1)
    return rows if alive.all() else rows[:, alive.flatten()[rows].any(0)]


def rows_of(table: Tensor, chosen: Tensor) -> Tensor:
    """Of a rollout's [time, copy, slot, ...], by flags or by their numbers when flattened."""
    rows = table.flatten(0, 2)
    if chosen.dtype == torch.bool:
        return rows if chosen.all() else rows.index_select(0, chosen.flatten().nonzero()[:, 0])
    return rows.index_select(0, chosen.flatten()).view(*chosen.shape, *table.shape[3:])


def explained_variance(values: Tensor, returns: Tensor) -> Tensor:
    """1 for a critic that predicts the returns, and 0 for one no better than their mean."""
    return 1 - (returns - values).var() / (returns.var() + 1e-8)
