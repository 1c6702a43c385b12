"""One player's agents by name: the edge at which arrays become PettingZoo's dicts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from madsim.arrays import Array, Ints, counting
from madsim.envs import spaces
from madsim.envs.control import Share
from madsim.envs.controller import ExternalController, TimeStep
from madsim.envs.core import EnvCore
from madsim.envs.slots import Slots
from madsim.errors import ActionError, unknown
from madsim.worlds.frame import RUNNING, TERMINATED, TRUNCATED


class DictStep(NamedTuple):
    """A time step by agent."""

    observations: dict[str, Array]
    rewards: dict[str, float]
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    masks: dict[str, Array]
    """Empty where no action has a mask."""

    def extended(self, later: DictStep) -> DictStep:
        """Add another step to this one, in place. An agent that is in both earns both rewards."""
        self.observations.update(later.observations)
        self.rewards.update({a: self.rewards.get(a, 0.0) + r for a, r in later.rewards.items()})
        self.terminations.update(later.terminations)
        self.truncations.update(later.truncations)
        self.masks.update(later.masks)
        return self


class AgentDicts(ABC):
    """Turns one player's dicts of actions into arrays, and its time steps into dicts."""

    fixed: bool
    possible_agents: list[str]
    bounds: dict[str, spaces.Bounds]
    """Of each group's observation."""

    def __init__(self, core: EnvCore, shares: Mapping[str, Share], flat: bool) -> None:
        self.simulation = core.simulation
        self.controllers = core.seat(shares, self.fixed, flat)
        self.agents: list[str] = []
        """Those that must act. The list is replaced, never changed."""

    @abstractmethod
    def collect(self, stepped: bool) -> DictStep:
        """What has happened since the last call. Without agents, it has not `stepped`."""

    def is_playing(self) -> bool:
        """Whether it has an agent in this episode, or may yet get one."""
        controllers = self.controllers.values()
        return bool(self.agents) or (
            not self.simulation.finished and any(c.expects_more() for c in controllers)
        )

    def give(self, actions: Mapping[str, Any]) -> None:
        """Check and keep the actions. Nothing else changes, so a mistake does no harm."""
        given = 0
        for controller in self.controllers.values():
            names = self._acting(controller)
            try:
                listed = list(map(actions.__getitem__, names))
            except KeyError as missing:
                self._check_names(actions)
                moment = controller.group.moment()
                raise ActionError(f"{missing.args[0]}, {moment}: no action") from None
            self._hand(controller, listed)
            given += len(names)
        if len(actions) != given:
            self._check_names(actions)

    def _hand(self, controller: ExternalController, actions: list[Any]) -> None:
        controller.give(actions)

    def _check_names(self, actions: Mapping[str, Any]) -> None:
        """Actions for one's own absent agents are ignored, since some libraries send them."""
        for name in actions.keys() - self._possible:
            raise ActionError(f"among your seats, {unknown('agent', name, self.agents)}")

    @cached_property
    def _possible(self) -> frozenset[str]:
        return frozenset(self.possible_agents)

    @abstractmethod
    def _acting(self, controller: ExternalController) -> list[str]:
        """The names of the controller's rows."""


class DynamicDicts(AgentDicts):
    """Agents enter and leave as they do in the world."""

    fixed = False

    def __init__(self, core: EnvCore, shares: Mapping[str, Share], flat: bool) -> None:
        super().__init__(core, shares, flat)
        self.bounds = {name: controller.bounds for name, controller in self.controllers.items()}
        self.possible_agents = [
            f"{name}_{serial}"
            for name, share in shares.items()
            for serial in share.serials(core.scenario.sizes[name])
        ]
        self._names: dict[ExternalController, list[str]] = {
            controller: [] for controller in self.controllers.values()
        }
        self._all_false: dict[ExternalController, dict[str, bool]] = {}

    def collect(self, stepped: bool) -> DictStep:
        whole = None
        for controller, names in self._names.items():
            rows, acted = controller.update(stepped)
            if rows is controller.rows and stepped and not self.simulation.finished:  # as usual
                seen, earned, masks = controller.pipeline.blank(acted)
                controller.pipeline.observe(rows, acted, counting(acted), seen, earned, masks)
                terminated = self._all_false[controller].copy()
                truncated = terminated.copy()
            else:
                names, found = self._follow(controller, rows, acted)
                seen, earned, masks = found[:3]
                terminated, truncated = (dict(zip(names, each.tolist())) for each in found[5:])
            step = DictStep(
                dict(zip(names, seen)), dict(zip(names, earned.tolist())), terminated, truncated,
                dict(zip(names, masks)) if masks.size else {},
            )  # fmt: skip
            whole = whole.extended(step) if whole else step
        return whole or DictStep({}, {}, {}, {}, {})

    def _follow(
        self, controller: ExternalController, rows: Ints, acted: int
    ) -> tuple[list[str], TimeStep]:
        """The names and the time step of these rows, where agents may have come or gone."""
        simulation, group, step = self.simulation, controller.group, controller.blank(len(rows))
        outcomes = (
            simulation.outcomes_of(group) if simulation.finished else simulation.episodes.outcomes
        )
        controller.read(rows, acted, counting(len(rows)), outcomes, step)
        newcomers = [] if simulation.finished else rows[acted:].tolist()
        names = self._names[controller][:acted] + [group.agent_name(row) for row in newcomers]
        living = self._names[controller] = list(compress(names, step.alive.tolist()))
        self._all_false[controller] = dict.fromkeys(living, False)
        self.agents = [] if simulation.finished else list(chain(*self._names.values()))
        return names, step

    def _acting(self, controller: ExternalController) -> list[str]:
        return self._names[controller]


class FixedDicts(AgentDicts):
    """Each agent is a slot, which is there from the reset to the episode's end."""

    fixed = True

    def __init__(self, core: EnvCore, shares: Mapping[str, Share], flat: bool) -> None:
        super().__init__(core, shares, flat)
        self._slots = {
            controller: Slots(core, controller) for controller in self.controllers.values()
        }
        self._names = {
            controller: [f"{controller.group.name}_{number}" for number in slots.numbers]
            for controller, slots in self._slots.items()
        }
        self.bounds = {
            c.group.name: [*slots.bounds, spaces.FLAG] for c, slots in self._slots.items()
        }
        self.possible_agents = [name for names in self._names.values() for name in names]

    def collect(self, stepped: bool) -> DictStep:
        simulation, step = self.simulation, DictStep({}, {}, {}, {}, {})
        for controller, slots in self._slots.items():
            names = self._names[controller]
            slots.read(stepped, found := controller.blank(len(names)))
            step.observations.update(zip(names, np.column_stack([found.observations, found.alive])))
            step.rewards.update(zip(names, found.rewards.tolist()))
            if found.masks.size:
                step.masks.update(zip(names, found.masks))
            outcome = (
                simulation.outcomes_of(controller.group)[0] if simulation.finished else RUNNING
            )
            step.terminations.update(dict.fromkeys(names, bool(outcome == TERMINATED)))
            step.truncations.update(dict.fromkeys(names, bool(outcome == TRUNCATED)))
        self.agents = [] if simulation.finished else self.possible_agents
        return step

    def _acting(self, controller: ExternalController) -> list[str]:
        names = self._names[controller]
        return [names[place] for place in self._slots[controller].acting().tolist()]
