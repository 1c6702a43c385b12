"""How a critic reads a choice with parameters, and the gradient that it then gives an actor."""

import torch
from torch import Tensor, nn

from madsim_agents.actors.roles import FORBIDDEN, Role
from madsim_agents.learners.common.networks import Varying


def played(role: Role, taken: Tensor, numbers: Tensor) -> Tensor:
    """The options taken, and the numbers that those use, each also as a sine and a cosine.

    So a critic need not learn what an argmax is, gives no false slope to an idle number, and can
    easily set a direction against a bearing.
    """
    used, angles = role.in_use(taken), torch.pi * numbers.contiguous()
    return torch.cat([taken, *(used * form for form in (numbers, angles.sin(), angles.cos()))], -1)


def played_size(role: Role) -> int:
    return role.options + 3 * role.numbers


def ascent_by_option(role: Role, values: Varying, vectors: Tensor, allowed: Tensor) -> Tensor:
    """∂Q/∂p for an actor's outputs, of [row, slot, ...], where p has scores and numbers.

    Each allowed option is tried, as by Bester et al. (2019), so that all their numbers improve.
    A score's ascent is what its option gains over the best of the others.
    """
    taken, numbers = role.halves(role.best(vectors, allowed))
    numbers.requires_grad_()
    if not role.options:
        return torch.autograd.grad(values(played(role, taken, numbers)).sum(), numbers)[0]
    open_to = allowed.permute(2, 0, 1)  # [option, row, slot]
    options, rows = open_to.any(-1).nonzero(as_tuple=True)
    rivals, own = role.rivals.to(vectors), torch.eye(role.options).to(vectors)
    tried = torch.addcmul(own[options, None], taken[rows], (1 - rivals - own)[options, None])
    found = values(played(role, tried, numbers.index_select(0, rows)), rows)
    total = (found * open_to[options, rows]).sum()
    (slopes,) = torch.autograd.grad(total, numbers, materialize_grads=True)
    offered = vectors.new_zeros(open_to.shape).index_put_((options, rows), found.detach())
    others = offered.where(open_to, FORBIDDEN) + FORBIDDEN * (1 - rivals[..., None, None])
    others = others.amax(1)
    gains = (offered - others) * (open_to & (others > FORBIDDEN / 2))
    return torch.cat([gains.permute(1, 2, 0), slopes], -1)


def inverted(ascent: Tensor, values: Tensor) -> Tensor:
    """Scales ∂Q/∂p by the share of −1 to 1 that is left in its direction. Past that, it turns."""
    return torch.addcmul(ascent, ascent.abs(), values, value=-1) / 2


def inverting_loss(outputs: Tensor, values: Tensor, ascent: Tensor, alive: Tensor) -> Tensor:
    """A loss whose gradient on an actor's `outputs` is the ascent at these `values`, inverted."""
    return -(
        outputs * (inverted(ascent, values) * alive[..., None] / alive.sum().clamp(min=1))
    ).sum()


def masked(role: Role, vectors: Tensor, allowed: Tensor) -> Tensor:
    """A forbidden option has the lowest score, so that a critic of scores sees what is played."""
    return vectors.where(nn.functional.pad(allowed, (0, role.numbers), value=True), -1)
