"""How networks' weights are moved: by Adam, or toward other networks'."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class ClippedAdam:
    """Adam on some networks, with the gradient clipped to `max_norm`."""

    def __init__(
        self, networks: Sequence[nn.Module], lr: float, max_norm: float,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:  # fmt: skip
        self.parameters = [p for p in nn.ModuleList(networks).parameters() if p.requires_grad]
        self.lr, self.max_norm, self.betas = lr, max_norm, betas
        # The weights become views of one vector, since a call costs more than its arithmetic.
        self.vector = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.vector, self.parameters)
        self.moments = {name: torch.zeros_like(self.vector) for name in ("exp_avg", "exp_avg_sq")}
        self.moments["step"] = self.vector.new_zeros(())

    def state_dict(self) -> dict[str, Any]:
        return {"state": {0: self.moments}}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        for name, moment in stored["state"].get(0, {}).items():
            self.moments[name].copy_(moment)

    def step(self, loss: Tensor, lr_scale: float = 1.0) -> None:
        """Only these networks' gradients are worked out."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([each.flatten() for each in gradients])
        gradient.mul_((self.max_norm / (gradient.norm() + 1e-6)).clamp_(max=1))
        first, second, count = ([moment] for moment in self.moments.values())
        # The function behind `torch.optim.Adam`, which spends seconds importing torch's compiler.
        adam(
            [self.vector], [gradient], first, second, [], count, fused=True, lr=self.lr * lr_scale,
            beta1=self.betas[0], beta2=self.betas[1], weight_decay=0, eps=1e-8, amsgrad=False,
            maximize=False,
        )  # fmt: skip


def soft_update(slow: Iterable[nn.Module], fast: Iterable[nn.Module]) -> Callable[[float], None]:
    """A function that moves some networks' weights by a share of the way to others'."""
    pairs = list(zip(*(nn.ModuleList(side).parameters() for side in (slow, fast))))

    @torch.no_grad()
    def update(share: float) -> None:
        for ours, theirs in pairs:
            ours.lerp_(theirs, share)

    return update
