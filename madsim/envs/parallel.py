"""The PettingZoo face."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from madsim.arrays import Array
from madsim.envs import snapshots, spaces
from madsim.envs.control import Control, controlled
from madsim.envs.controller import MAPS
from madsim.envs.core import EnvCore
from madsim.envs.dicts import DictStep, DynamicDicts, FixedDicts
from madsim.envs.snapshots import Snapshot
from madsim.errors import ActionError, UsageError, close_after, unknown
from madsim.randomness import mix, stream
from madsim.scenario.loading import Changes, Source, load
from madsim.scenario.scenario import Scenario
from madsim.simulation.memory import require_memory
from madsim.simulation.metrics import Metrics

if TYPE_CHECKING:
    from madsim.drawing.camera import Camera
    from madsim.drawing.window import Window

RENDER_MODES = ["human", "rgb_array"]

Infos = dict[str, dict[str, Any]]
Step = tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]


def parallel_env(
    scenario: Source,
    control: Control = None,
    render_mode: str | None = None,
    *,
    fixed: bool = False,
    flat: bool = False,
    masks: bool = True,
    seats: Changes = None,
    overrides: Changes = None,
) -> LocalEnv:
    """A PettingZoo `ParallelEnv` for the seats in `control`; behaviours play the rest.

    With `fixed`, the agents are a constant roster of slots, each with a presence flag at the end
    of its observation. With `flat`, an action is one Box. Without `masks`, the infos have no
    `action_mask`.
    """
    if render_mode not in (None, *RENDER_MODES):
        raise UsageError(unknown("render_mode", render_mode, RENDER_MODES))
    return LocalEnv(load(scenario, seats, overrides), control, fixed, flat, masks, render_mode)


class ScenarioEnv(ParallelEnv):  # type: ignore[misc]
    """What is the same whether the world is here or on a server."""

    def __init__(
        self,
        name: str,
        possible_agents: list[str],
        bounds: Mapping[str, spaces.Bounds],
        action_spaces: Mapping[str, Space[Any]],
    ) -> None:
        self.metadata: dict[str, Any] = {
            "name": name,
            "render_modes": [],
            "is_parallelizable": True,
        }
        self.render_mode: str | None = None
        self.possible_agents = list(possible_agents)
        self.agents: list[str] = []
        self._groups = {agent: agent.rpartition("_")[0] for agent in possible_agents}
        self._observation_spaces = {group: spaces.box(each) for group, each in bounds.items()}
        self._action_spaces = action_spaces

    def observation_space(self, agent: str) -> Box:
        return self._observation_spaces[self._group_of(agent)]

    def action_space(self, agent: str) -> Space[Any]:
        return self._action_spaces[self._group_of(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        # PettingZoo wants unknown options ignored, but a misspelt state would be a wrong episode.
        for key in (key for key in options or () if key != "state"):
            if difflib.get_close_matches(str(key).lower(), ["state"], cutoff=0.75):
                raise UsageError(unknown("option", key, ["state"]))
        self.agents = []
        observations, _, _, _, infos = self._reset(seed, (options or {}).get("state"))
        if seed is not None:
            # A caller can seed the spaces of those who start, but not of those still to come.
            for group in self._action_spaces.keys() - map(self._group_of, self.agents):
                self._action_spaces[group].seed(mix(seed, stream(group)))
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> Step:
        if not isinstance(actions, MAPS):
            raise ActionError(f"expected a dict of actions by agent, not {actions!r:.80}")
        return self._step(actions)

    def render(self) -> Array | None:
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        close_after(error, self.close)

    def _group_of(self, agent: str) -> str:
        if agent not in self._groups:
            raise KeyError(unknown("agent", agent, self.possible_agents[:60]))
        return self._groups[agent]

    def _reset(self, seed: int | None, state: Any) -> Step:
        raise NotImplementedError

    def _step(self, actions: Mapping[str, Any]) -> Step:
        raise NotImplementedError


class LocalEnv(ScenarioEnv):
    """One copy of a scenario in this process. `deepcopy` and `pickle` go through a snapshot."""

    def __init__(
        self,
        scenario: Scenario,
        control: Control,
        fixed: bool,
        flat: bool,
        masks: bool,
        render_mode: str | None = None,
    ) -> None:
        self.scenario, self._shares = scenario, controlled(scenario, control)
        self._fixed, self._flat, self._masks = fixed, flat, masks
        self._repeat = scenario.plan.repeat
        self._open(render_mode)
        dicts = self.dicts
        action_spaces = {name: each.action_space for name, each in dicts.controllers.items()}
        super().__init__(scenario.name, dicts.possible_agents, dicts.bounds, action_spaces)
        self.state_space, self.render_mode = self.core.state_space, render_mode
        tick = scenario.plan.world.tick_seconds() * scenario.plan.repeat
        self.metadata |= {"render_modes": RENDER_MODES, "render_fps": 1 / tick}

    def snapshot(self) -> Snapshot:
        """The whole episode at this step."""
        return snapshots.take([self.core])

    def restore(
        self, snapshot: Snapshot, seed: int | None = None
    ) -> tuple[dict[str, Array], Infos]:
        """Go on from a snapshot, and return what `reset` would. A `seed` changes its future."""
        snapshots.restore([self.core], snapshot, seed)
        observations, _, _, _, infos = self._first_step()
        return observations, infos

    def __getstate__(self) -> dict[str, Any]:
        running = "core", "dicts", "_camera", "_window"
        state = {name: value for name, value in vars(self).items() if name not in running}
        return state | {"snapshot": self.snapshot() if self.core.is_under_way else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot = state.pop("snapshot")
        self.__dict__.update(state)
        self._open(self.render_mode)
        if snapshot:
            self.restore(snapshot)

    def render(self) -> Array | None:
        """Under `rgb_array`, a picture from above. The window of `human` draws itself."""
        self.core.require_episode()
        return self._camera.picture() if self._camera else None

    def state(self) -> Array:
        return self.core.state()[0]

    def world_state(self) -> Any:
        """All of the world, in the form that `reset(options={"state": ...})` takes."""
        return self.core.world_state()

    def metrics(self) -> Metrics:
        """The metrics of the episode so far, as `madsim.run` gives them."""
        return self.core.metrics()

    def close(self) -> None:
        self.agents = []
        if self._window:
            self._window.close()
        self.core.simulation.close()

    def _open(self, render_mode: str | None) -> None:
        require_memory(self.scenario, 1, self._shares)
        self.core = EnvCore(self.scenario)
        try:
            self.dicts = (FixedDicts if self._fixed else DynamicDicts)(
                self.core, self._shares, self._flat
            )
            self.core.keep_log()
            self._camera, self._window = self._viewers(render_mode)
        except BaseException as error:
            close_after(error, self.core.simulation.close)
            raise

    def _viewers(self, mode: str | None) -> tuple[Camera | None, Window | None]:
        if mode is None:
            return None, None
        from madsim.drawing import camera, window  # pygame takes time to load

        if mode == "human":
            return None, window.Window(self.core.simulation)
        return camera.Camera(self.core.simulation), None

    def _reset(self, seed: int | None, state: Any) -> Step:
        self.core.reset(seed, state)
        return self._first_step()

    def _first_step(self) -> Step:
        if self._window:
            self._window.begin()
        return self._completed(self.dicts.collect(stepped=False))

    def _step(self, actions: Mapping[str, Any]) -> Step:
        self.core.require_episode()
        if not self.dicts.agents:
            return after_the_end(actions)
        self.dicts.give(actions)
        self.core.step(self._repeat)
        return self._completed(self.dicts.collect(stepped=True))

    def _completed(self, found: DictStep) -> Step:
        # PettingZoo takes an empty roster for the end, so run on until somebody comes.
        while not self.dicts.agents and self.dicts.is_playing():
            self.core.step(1)
            found = found.extended(self.dicts.collect(stepped=False))
        if self._window:
            self._window.note()
        self.agents = self.dicts.agents.copy()
        observations, rewards, terminations, truncations, masks = found
        return (
            observations,
            rewards,
            terminations,
            truncations,
            infos_of(rewards, masks if self._masks else {}),
        )


def infos_of(agents: Iterable[str], masks: Mapping[str, Array]) -> Infos:
    if not masks:
        return {agent: {} for agent in agents}
    return {agent: {"action_mask": masks[agent]} if agent in masks else {} for agent in agents}


def after_the_end(actions: Mapping[str, Any]) -> Step:
    """SuperSuit steps once more, with no actions."""
    if actions:
        raise UsageError("the episode is over: call reset()")
    return {}, {}, {}, {}, {}
