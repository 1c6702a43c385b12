"""A vector env as learners use it: tensors of [copy, slot, ...], by group."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from madsim.arrays import Array
from madsim.envs.vector import VectorEnv
from madsim.errors import UsageError
from madsim.simulation.metrics import Metrics
from madsim_agents.actors.layouts import Layout
from madsim_agents.actors.roles import Role
from madsim_agents.checkpoints.store import Tally

_REMEMBERED_EPISODES = 100


class View(NamedTuple):
    """What a group sees before a step, as [copy, slot, ...]."""

    observations: Tensor
    allowed: Tensor
    """A flag for each option of each choice."""
    alive: Tensor


class Transition(NamedTuple):
    """One step of a group, as [copy, slot, ...]."""

    observations: Tensor
    allowed: Tensor
    alive: Tensor
    """The slots in which an agent acted. Learn from no others."""
    actions: Tensor
    rewards: Tensor
    next_observations: Tensor
    """The true ones, even where the copy has since been reset."""
    next_allowed: Tensor
    next_alive: Tensor
    """Whose future is worth something: true after a time limit, and false after an ending."""
    goes_on: Tensor
    """The same agent acts in the next step."""


def stacked(steps: Iterable[Transition]) -> Transition:
    """The steps as one, with time as a new first axis."""
    return Transition(*map(torch.stack, zip(*steps)))


class Arena:
    """The vector env that a learner steps, with tensors in and out."""

    def __init__(self, env: VectorEnv, seed: int, device: torch.device) -> None:
        self.tasks, self.task = [""], 0
        """A curriculum's names, and the number of the one that steps."""
        self.tally: Tally | None = None
        self.env, self.device, self.copies = env, device, env.copies
        self.roles = {
            g: Role(
                env.observation_space(g).shape[0], env.numbers(g), env.actions(g), env.entities(g)
            )
            for g in env.groups
        }
        self.channels = env.scenario.plan.messages
        self.state_layout = Layout(env.state_space.shape[0], env.state_entities)
        self.memories: dict[tuple[str, str], Tensor] = {}
        self.steps = 0
        """Summed over the copies."""
        self.ended = self._tensor(np.zeros(env.copies, np.bool_))
        """The copies whose episode the last step ended."""
        self.episodes: deque[Metrics] = deque(maxlen=_REMEMBERED_EPISODES)
        """The metrics of some recent episodes."""
        self._look(*env.reset(seed))

    def step(self, actions: Mapping[str, Tensor]) -> dict[str, Transition]:
        """Takes each group's vectors: the highest score of each choice wins."""
        commands = {group: self._commands(group, actions[group]) for group in self.roles}
        before = self.views
        observations, rewards, terminations, truncations, infos = self.env.step(commands)
        self._look(observations, infos)
        self.steps += self.copies
        ended, finished = np.zeros(self.copies, np.bool_), self.env.finished
        if copies := list(finished):
            ended[copies] = True
            episodes = [finished[copy] for copy in (copies if self.tally else copies[:1])]
            self.episodes.extend(episodes)  # to work all of them out is slow
            if self.tally:
                self.tally.add(episodes)
        self.ended = self._tensor(ended)

        transitions = {}
        for group, role in self.roles.items():
            info, over = infos[group], terminations[group] | truncations[group]
            transitions[group] = Transition(
                *before[group],
                actions[group].detach(),
                self._tensor(rewards[group].astype(np.float32)),
                self._tensor(info["final_observation"]),
                self._tensor(role.allowed(info.get("final_action_mask"), over.shape)),
                self._tensor(np.where(ended[:, None], truncations[group], info["alive"])),
                before[group].alive & self._tensor(~over),
            )
        for (group, name), memory in self.memories.items():
            self.remember(group, memory * transitions[group].goes_on[..., None], name)
        return transitions

    def memory(self, group: str, size: int, name: str = "") -> Tensor:
        """What was last given to `remember`, as [copy, slot, size], and zeros for newcomers."""
        kept, shape = self.memories.get((group, name)), self.views[group].alive.shape
        return torch.zeros(*shape, size, device=self.device) if kept is None else kept

    def remember(self, group: str, memory: Tensor, name: str = "") -> None:
        """Keep something for each agent over the next step, such as a GRU's state."""
        if memory.shape[-1]:
            self.memories[group, name] = memory

    def returns(self, group: str) -> Tensor:
        """For each copy, any group's return so far in the episode that the last step was in."""
        return self._tensor(self.env.returns(group).astype(np.float32))

    def senders(self, channel: str) -> dict[str, Tensor]:
        return {group: self._tensor(table) for group, table in self.env.senders(channel).items()}

    def states(self) -> tuple[Tensor, Tensor]:
        """The global state that the last step led to, and the one from which the next starts."""
        now = self.env.state()
        reached = now.copy()
        for copy, state in self.env.final_states.items():
            reached[copy] = state
        return self._tensor(reached), self._tensor(now)

    def _look(
        self, observations: Mapping[str, Array], infos: Mapping[str, dict[str, Array]]
    ) -> None:
        self.views: dict[str, View] = {}
        for group, info in infos.items():
            allowed = self.roles[group].allowed(info.get("action_mask"), info["alive"].shape)
            self.views[group] = View(
                *map(self._tensor, (observations[group], allowed, info["alive"]))
            )

    def _commands(self, group: str, actions: Tensor) -> Array | dict[str, Array]:
        role, vectors = self.roles[group], actions.detach().cpu().numpy()
        if vectors.shape != (shape := (self.copies, len(role.slots), role.width)):
            raise UsageError(f"{group}: expected actions of shape {shape}, not {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise UsageError(
                f"{group}: the learner's actions are not finite; lower its learning rate"
            )
        commands = role.commands(vectors)
        return commands if len(commands) > 1 else commands.popitem()[1]

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)
