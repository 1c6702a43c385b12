"""The PettingZoo face."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from madsim.arrays import Array
from madsim.envs import spaces
from madsim.envs.caller import Caller
from madsim.envs.game import Control, Game, controlled, step
from madsim.envs.slots import Slots
from madsim.errors import ActionError, UsageError, unknown
from madsim.randomness import mix, stream
from madsim.scenario.loading import Changes, Source, load
from madsim.scenario.scenario import Scenario
from madsim.simulation.loop import Metrics
from madsim.worlds.frame import TERMINATED

Step = tuple[
    dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], dict[str, dict[str, Any]]
]


def parallel_env(
    scenario: Source,
    control: Control = None,
    render_mode: str | None = None,
    *,
    fixed: bool = False,
    flat: bool = False,
    seats: Changes = None,
    overrides: Changes = None,
) -> "ScenarioEnv":
    """A PettingZoo `ParallelEnv` for the seats in `control`; behaviours play the rest.

    With `fixed`, the agents are a constant roster of slots, each with a presence flag at the end
    of its observation. With `flat`, an action is one Box.
    """
    if render_mode is not None:
        raise UsageError(f"render_mode must be None, not {render_mode!r}")
    return (FixedEnv if fixed else DynamicEnv)(load(scenario, seats, overrides), control, flat)


class ScenarioEnv(ParallelEnv):  # type: ignore[misc]
    fixed: bool
    possible_agents: list[str]
    _observation_spaces: dict[str, Box]

    def __init__(self, scenario: Scenario, control: Control, flat: bool) -> None:
        self.metadata = {"name": scenario.name, "render_modes": [], "is_parallelizable": True}
        self.render_mode = None
        self.scenario = scenario
        self.game = Game(scenario, controlled(scenario, control), self.fixed, flat)
        self.state_space = self.game.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Box:
        return self._observation_spaces[self._group_of(agent)]

    def action_space(self, agent: str) -> Space[Any]:
        return self.game.callers[self._group_of(agent)].action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        self.agents = []
        self.game.reset(seed)
        observations, _, _, _, infos = self._outcome(stepped=False)
        if seed is not None:
            # A caller can seed the spaces of those who start, but not of those still to come.
            for name, caller in self.game.callers.items():
                if not len(caller.rows) and not self.fixed:
                    caller.action_space.seed(mix(seed, stream(name)))
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> Step:
        self.game.require_episode()
        if not isinstance(actions, Mapping):
            raise ActionError(f"expected a dict of actions by agent, not {actions!r:.80}")
        if not self.agents:
            if actions:
                raise UsageError("the episode is over: call reset()")
            return {}, {}, {}, {}, {}
        self._give(actions)
        step([self.game])
        return self._outcome(stepped=True)

    def state(self) -> Array:
        state: Array = self.game.state()[0]
        return state

    def metrics(self) -> Metrics:
        """The metrics of the episode so far, as `madsim.run` gives them."""
        return self.game.metrics()

    def render(self) -> None:
        return None

    def close(self) -> None:
        self.agents = []
        self.game.simulation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _give(self, actions: Mapping[str, Any]) -> None:
        """Check and keep the actions. Nothing else changes, so a mistake leaves the env usable."""
        given = 0
        for caller in self.game.callers.values():
            names = self._acting(caller)
            try:
                listed = list(map(actions.__getitem__, names))
            except KeyError as missing:
                self._check_names(actions)
                row = caller.rows[names.index(missing.args[0])]
                raise ActionError(
                    f"{missing.args[0]}, {caller.group.moment(row)}: no action"
                ) from None
            caller.give(listed, caller.rows)
            given += len(names)
        if len(actions) != given:
            self._check_names(actions)

    def _check_names(self, actions: Mapping[str, Any]) -> None:
        """Actions for agents that are absent are ignored, since some libraries send them."""
        for name in actions.keys() - self._possible:
            raise ActionError(unknown("agent", name, self.agents))

    def _group_of(self, agent: str) -> str:
        if agent not in self._possible:
            raise KeyError(unknown("agent", agent, self.possible_agents[:60]))
        return agent.rpartition("_")[0]

    @cached_property
    def _possible(self) -> frozenset[str]:
        return frozenset(self.possible_agents)

    def _acting(self, caller: Caller) -> list[str]:
        """The names of the caller's rows."""
        raise NotImplementedError

    def _outcome(self, stepped: bool) -> Step:
        raise NotImplementedError


class DynamicEnv(ScenarioEnv):
    """Agents enter and leave as they do in the world."""

    fixed = False

    def __init__(self, scenario: Scenario, control: Control, flat: bool) -> None:
        super().__init__(scenario, control, flat)
        callers = self.game.callers
        self._observation_spaces = {name: spaces.box(c.bounds) for name, c in callers.items()}
        self._names: dict[Caller, list[str]] = {caller: [] for caller in callers.values()}
        self.possible_agents = [
            f"{name}_{serial}"
            for name, caller in callers.items()
            for serial in caller.share.only or range(scenario.sizes[name])
            if serial not in caller.share.without
        ]

    def _acting(self, caller: Caller) -> list[str]:
        return self._names[caller]

    def _outcome(self, stepped: bool) -> Step:
        outcome = self._collect(stepped)
        # PettingZoo takes an empty roster for the end, so run on until somebody comes.
        simulation, callers = self.game.simulation, self.game.callers.values()
        while not (self.agents or simulation.finished) and any(c.expects_more() for c in callers):
            simulation.tick()
            for so_far, more in zip(outcome, self._collect(stepped=False)):
                so_far.update(more)  # type: ignore[attr-defined]
        return outcome

    def _collect(self, stepped: bool) -> Step:
        simulation = self.game.simulation
        observations: dict[str, Array] = {}
        rewards: dict[str, float] = {}
        leavers: dict[str, bool] | None = None
        for caller, names in self._names.items():
            acted = len(caller.rows)
            report = caller.collect(stepped)
            if report.left is not None:
                newcomers = [] if simulation.finished else report.rows[acted:].tolist()
                names = names[:acted] + [caller.group.agent_name(row) for row in newcomers]
                gone = {name: True for name, left in zip(names, report.left.tolist()) if left}
                self._names[caller] = [name for name in names if name not in gone]
                leavers = (leavers or {}) | gone
            observations.update(zip(names, report.observations))
            rewards.update(zip(names, report.rewards.tolist()))
        terminations = dict.fromkeys(rewards, False)
        truncations = terminations.copy()
        if leavers is not None:
            terminations |= leavers
            self.agents = [name for names in self._names.values() for name in names]
        if simulation.finished:
            ended = terminations if simulation.outcomes[0] == TERMINATED else truncations
            ended.update(dict.fromkeys(self.agents, True))
            self.agents = []
        return observations, rewards, terminations, truncations, {name: {} for name in rewards}


class FixedEnv(ScenarioEnv):
    """Each agent is a slot, which is there from the reset to the episode's end."""

    fixed = True

    def __init__(self, scenario: Scenario, control: Control, flat: bool) -> None:
        super().__init__(scenario, control, flat)
        self._slots = {caller: Slots(caller) for caller in self.game.callers.values()}
        self._names = {
            caller: [f"{caller.group.name}_{number}" for number in slots.numbers]
            for caller, slots in self._slots.items()
        }
        self._observation_spaces = {
            caller.group.name: spaces.box([*slots.bounds, spaces.FLAG])
            for caller, slots in self._slots.items()
        }
        self.possible_agents = [name for names in self._names.values() for name in names]

    def _acting(self, caller: Caller) -> list[str]:
        names = self._names[caller]
        return [names[place] for place in self._slots[caller].places(caller.rows).tolist()]

    def _outcome(self, stepped: bool) -> Step:
        simulation, everyone = self.game.simulation, self.possible_agents
        observations: dict[str, Array] = {}
        rewards: dict[str, float] = {}
        for caller, slots in self._slots.items():
            report = slots.collect(stepped)
            flagged = np.column_stack([report.observations[0], report.alive[0]])
            observations.update(zip(self._names[caller], flagged))
            rewards.update(zip(self._names[caller], report.rewards[0].tolist()))
        terminated = bool(simulation.outcomes[0] == TERMINATED)
        self.agents = [] if simulation.finished else list(everyone)
        return (
            observations,
            rewards,
            dict.fromkeys(everyone, terminated),
            dict.fromkeys(everyone, simulation.finished and not terminated),
            {name: {} for name in everyone},
        )
