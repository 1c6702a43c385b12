"""A curriculum's tasks as one arena, of which one task steps at a time."""

from collections.abc import Iterator, Mapping

import torch
from gymnasium.spaces import Discrete
from torch import Tensor

from madsim.envs.vector import VectorEnv
from madsim.errors import ScenarioError, UsageError
from madsim.randomness import mix
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena

_OF_A_TASK = "env", "views", "episodes", "memories"


class TaskArena(Arena):
    """An arena with an env for each task; `switch` chooses the one that steps."""

    def __init__(self, envs: Mapping[str, VectorEnv], seed: int, device: torch.device) -> None:
        self._arenas = [Arena(env, mix(seed, n), device) for n, env in enumerate(envs.values())]
        super().__init__(self._arenas[0].env, seed, device)
        self.tasks, self._pools_states = list(envs), False

    def require_alike(self, any_entities: bool, any_slots: bool) -> None:
        """Refuse tasks that one network cannot play, if it takes any numbers of these or not."""
        self._pools_states = any_entities
        first, *others = (
            list(_spaces(each, self.roles, any_entities, any_slots)) for each in self._arenas
        )
        for name, spaces in zip(self.tasks[1:], others):
            for (key, ours), (_, theirs) in zip(first, spaces):
                if ours != theirs:
                    told = f"{key} is {ours} in {self.tasks[0]}, and {theirs} in {name}"
                    raise ScenarioError(
                        f"{self.env.scenario.name}: tasks need equal spaces: {told}"
                    )

    def switch(self, task: int) -> None:
        """The other tasks' episodes wait where they are. The roles take this task's sizes."""
        paused, going_on, self.task = self._arenas[self.task], self._arenas[task], task
        vars(paused).update({name: getattr(self, name) for name in _OF_A_TASK})
        vars(self).update({name: getattr(going_on, name) for name in _OF_A_TASK})
        self.state_layout.adopt(going_on.state_layout)
        for group, role in going_on.roles.items():
            self.roles[group].slots = role.slots
            self.roles[group].layout.adopt(role.layout)
            view = self.views[group]  # a task's first has all its own options
            self.views[group] = view._replace(
                allowed=view.allowed[..., : self.roles[group].options]
            )

    def states(self) -> tuple[Tensor, Tensor]:
        layouts = [each.state_layout for each in self._arenas]
        if len({str(each.sizes if self._pools_states else each.size) for each in layouts}) > 1:
            raise UsageError("this learner reads the global state, whose size differs among tasks")
        return super().states()


def _spaces(
    arena: Arena, learned: Mapping[str, Role], any_entities: bool, any_slots: bool
) -> Iterator[tuple[str, object]]:
    plan = arena.env.scenario.plan
    yield "control", list(arena.roles)
    yield "history", plan.history
    yield "the time between decisions", round(plan.repeat * arena.env.dt, 9)
    for group, role in arena.roles.items():
        for key, value in plan.groups[group].model_dump(include={"observe", "act"}).items():
            yield f"{group}'s {key}", value
        if any_entities:
            yield f"the layout of {group}'s observation", role.layout.sizes
        else:
            advice = " (learner.attention takes any number of entities)" * bool(
                role.layout.entities
            )
            yield f"the size of {group}'s observation{advice}", role.observations
        yield f"the list of {group}'s slots", any_slots or role.slots
        space = arena.env.action_space(group)
        if any_entities and isinstance(space, Discrete):  # further options go unused
            space = Discrete(min(int(space.n), learned[group].options))
        yield f"{group}'s action space", space
