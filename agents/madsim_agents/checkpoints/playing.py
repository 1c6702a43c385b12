"""A trained actor, ready to act for any number of slots."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from madsim import plugins
from madsim.arrays import Array, Ints
from madsim.errors import UsageError, describe
from madsim_agents.actors.actor import Actor, thread_limit
from madsim_agents.actors.embeddings import TaskSelector
from madsim_agents.actors.roles import FORBIDDEN, Role
from madsim_agents.checkpoints.store import Policy, tensors_in

import torch  # isort: skip  (`actors` says how to get it, where it is missing)


class TrainedPolicy:
    """One group's actor from a checkpoint, which takes and gives NumPy arrays."""

    def __init__(self, policy: Policy, file: Path, group: str, task: int) -> None:
        self.role = Role(policy.observations, policy.slots, policy.actions, policy.entities or ())
        deviations = policy.log_deviations
        self.deviations = np.exp(deviations[task % len(deviations)]) if deviations else None
        self.role.selector = TaskSelector(len(policy.tasks), *policy.embedding, task)
        kind, _ = plugins.find("actor", policy.actor)
        if not (isinstance(kind, type) and issubclass(kind, Actor)):
            raise UsageError(f"{file}: {policy.actor} is no subclass of Actor")
        weights = tensors_in(file, f"actors/{group}/")
        try:
            with torch.random.fork_rng([]):  # a learner may be at work in this process
                self.actor = kind(self.role, **policy.options)
            self.actor.load_state_dict(weights)
        except (RuntimeError, TypeError) as error:
            raise UsageError(f"{file} does not fit {policy.actor}: {describe(error)}") from None
        self.actor.double().eval()

    def act(
        self, observations: Array, allowed: Array, state: Array, slots: Ints, copies: Ints,
        noise: Array | float = 0.0,
    ) -> tuple[dict[str, Array], Array]:  # fmt: skip
        """For agents in these slots of these copies. Slots beyond the trained ones start over.

        The `noise` is added to the actor's outputs.
        """
        role, size = self.role, max(int(slots.max()), *self.role.slots) + 1
        order = role.slots + sorted(set(range(size)).difference(role.slots))
        rounds, members = np.divmod(np.argsort(order)[slots], len(role.slots))
        teams, places = np.unique(copies * size + rounds, return_inverse=True)

        def table(rows: Array, kind: type) -> torch.Tensor:
            spread: Array = np.zeros((len(teams), len(role.slots), rows.shape[1]), kind)
            spread[places, members] = rows
            return torch.from_numpy(spread)

        def rows(table: torch.Tensor) -> torch.Tensor:
            """The last bits depend on the batch's size, and rounding from doubles drops them."""
            return torch.from_numpy(table.float().numpy()[places, members])

        with torch.inference_mode(), thread_limit(1):
            given = table(observations, float), table(allowed, bool), table(state, float)
            outputs, kept = map(rows, self.actor.act(*given))
        vectors = outputs.numpy() + noise
        vectors[:, : role.options][~allowed] = FORBIDDEN
        return role.commands(vectors), kept.numpy()


@lru_cache(maxsize=32)
def trained(policy: str, file: Path, group: str, task: int) -> TrainedPolicy:
    """Kept from one episode to the next. A file's name changes whenever its weights do."""
    return TrainedPolicy(Policy.model_validate_json(policy), file, group, task)
