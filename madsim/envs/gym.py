"""The Gymnasium face."""

from typing import Any, Literal

import gymnasium

from madsim.arrays import Array
from madsim.envs.control import controlled
from madsim.envs.parallel import LocalEnv, parallel_env
from madsim.envs.snapshots import Snapshot
from madsim.errors import UsageError, close_after
from madsim.scenario.loading import Changes, Source, load
from madsim.simulation.metrics import Metrics


def gym_env(
    scenario: Source,
    agent: str | None = None,
    render_mode: str | None = None,
    *,
    flat: bool = False,
    seats: Changes = None,
    overrides: Changes = None,
) -> SeatEnv:
    """A Gymnasium env for one agent: by default the first that the scenario's `control` names."""
    loaded = load(scenario, seats, overrides)
    group, share = next(iter(controlled(loaded, agent).items()))
    name = f"{group}_{share.serials(loaded.sizes[group])[0]}"
    return SeatEnv(parallel_env(loaded, [name], render_mode, flat=flat), name)


class SeatEnv(gymnasium.Env[Array, Any]):
    """An episode runs from the agent's entry until it leaves or the scenario ends."""

    def __init__(self, env: LocalEnv, agent: str) -> None:
        self.env, self.agent = env, agent
        self.observation_space = env.observation_space(agent)
        self.action_space = env.action_space(agent)
        self.metadata, self.render_mode = env.metadata, env.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observations, infos = self.env.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        if not observations:
            raise UsageError(f"{self.agent} is not in the world at any step of this episode")
        return observations[self.agent], infos[self.agent]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminations, truncations, infos = self.env.step(
            {self.agent: action}
        )
        me = self.agent
        return observations[me], rewards[me], terminations[me], truncations[me], infos[me]

    def render(self) -> Any:
        return self.env.render()

    def metrics(self) -> Metrics:
        """The metrics of the episode so far, as `madsim.run` gives them."""
        return self.env.metrics()

    def snapshot(self) -> Snapshot:
        """The whole episode at this step."""
        return self.env.snapshot()

    def restore(
        self, snapshot: Snapshot, seed: int | None = None
    ) -> tuple[Array | None, dict[str, Any]]:
        """Go on from a snapshot, and return what `reset` would, or None if its episode is over."""
        observations, infos = self.env.restore(snapshot, seed)
        return observations.get(self.agent), infos.get(self.agent, {})

    def world_state(self) -> Any:
        return self.env.world_state()

    def close(self) -> None:
        self.env.close()

    def __exit__(self, *details: Any) -> Literal[False]:
        close_after(details[1], self.close)
        return False
