"""`madsim.connect`: the PettingZoo face of a world on a server."""

import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from madsim.arrays import Array
from madsim.envs import spaces
from madsim.envs.control import Control
from madsim.envs.parallel import ScenarioEnv, Step, after_the_end, infos_of
from madsim.errors import ActionError, ScenarioError, UsageError, unknown
from madsim.ipc.client import DEFAULT_TIMEOUT, Link, Message
from madsim.ipc.framing import pack_plain
from madsim.ipc.kinds import read_actions
from madsim.scenario.loading import Changes
from madsim.simulation.metrics import Metrics
from madsim.simulation.seeding import checked_seed


def connect(
    address: str,
    scenario: str,
    control: Control = None,
    room: str | None = None,
    *,
    remote: Control = None,
    deadline: float | None = None,
    share_state: bool | None = None,
    name: str = "remote",
    key: str | Path | None = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    fixed: bool = False,
    flat: bool = False,
    masks: bool = True,
    seats: Changes = None,
    overrides: Changes = None,
) -> RemoteEnv:
    """The env that `parallel_env` gives, for a scenario that the server at `address` offers.

    Clients that name one `room` share a world. The first of them sets its seed and its terms:
    `remote`, `deadline`, `share_state`, `seats` and `overrides`. A client that comes with the
    `token` of an earlier one returns to its seats.
    """
    opening = {
        "scenario": str(scenario),
        "control": as_list(control),
        "room": room,
        "remote": as_list(remote),
        "deadline": deadline,
        "share_state": share_state,
        "name": name,
        "view": "fixed" if fixed else "dynamic",
        "flat": flat,
        "seats": dict(seats or {}),
        "overrides": dict(overrides or {}),
    }
    return RemoteEnv(Link(address, key, timeout, token), opening, masks)


def as_list(seats: Control) -> list[str] | None:
    return None if seats is None else [seats] if isinstance(seats, str) else list(seats)


def take_seats(link: Link, opening: Message) -> Message:
    try:
        return link.open(**opening)
    except (TypeError, OverflowError, ValueError) as error:
        if isinstance(error, ScenarioError):
            raise
        raise ScenarioError(
            f"a server takes names and numbers, and runs no code of yours: {error}"
        ) from None


class RemoteEnv(ScenarioEnv):
    def __init__(self, link: Link, opening: Message, masks: bool) -> None:
        self._link, self._opening, self._masks = link, opening, masks
        self._finalizer = weakref.finalize(self, link.close)
        try:
            welcome = take_seats(link, opening)
        except BaseException:
            self._finalizer()
            raise
        groups = welcome["groups"]
        actions = {name: read_actions(welcome["actions"], name) for name in groups}
        super().__init__(
            opening["scenario"],
            welcome["agents"],
            {name: group["observation"] for name, group in groups.items()},
            {
                name: spaces.action_space(
                    {act: actions[name][act] for act in group["act"]}, welcome["flat"]
                )
                for name, group in groups.items()
            },
        )
        self.state_space = spaces.box(welcome["state"])
        self.room: str = welcome["room"]
        self.token = link.token
        """Whoever has it can return to these seats."""
        self._started = False

    def state(self) -> Array:
        return np.array(self._link.request("state")["state"], np.float32)

    def snapshot(self) -> NoReturn:
        raise UsageError("an env on a server cannot be saved or copied; use parallel_env for that")

    __getstate__ = snapshot

    def world_state(self) -> Any:
        return self._link.request("state", world=True)["state"]

    def metrics(self) -> Metrics:
        """Of the episode so far. Among other players, they wait for its end."""
        return self.result()["metrics"]

    def result(self) -> Message:
        """`metrics`, with the episode's `seed`, `steps`, `players` and what was `taken_over`."""
        reply = self._link.request("result")
        return {key: reply[key] for key in ("seed", "steps", "metrics", "players", "taken_over")}

    def close(self) -> None:
        self.agents = []
        self._finalizer()

    def _reset(self, seed: int | None, state: Any) -> Step:
        seed = None if seed is None else checked_seed(seed)
        if not self._link.seated and self._finalizer.alive:  # the room is gone, so open it anew
            self.room = take_seats(self._link, self._opening)["room"]
        reply = self._link.request("reset", seed=seed, state=state, resume=not self._started)
        self._started = True
        return self._outcome(reply)

    def _step(self, actions: Mapping[str, Any]) -> Step:
        if not self._started:
            raise UsageError("no episode is under way: call reset()")
        if not self.agents:
            return after_the_end(actions)
        for name in actions.keys() - self._groups.keys():
            raise ActionError(f"among your seats, {unknown('agent', name, self.agents)}")
        try:
            return self._outcome(self._link.request("step", actions=actions))
        except TypeError, OverflowError:
            _blame(actions)
            raise

    def _outcome(self, reply: Message) -> Step:
        observations = {
            agent: np.array(seen, np.float32) for agent, seen in reply["observations"].items()
        }
        terminations = dict.fromkeys(observations, False)
        truncations = terminations.copy()
        self.agents = list(observations)
        if reply["terminated"] or reply["truncated"]:
            terminations |= dict.fromkeys(reply["terminated"], True)
            truncations |= dict.fromkeys(reply["truncated"], True)
            self.agents = [a for a in observations if not (terminations[a] or truncations[a])]
        masks = {agent: np.array(mask, np.int8) for agent, mask in reply["action_masks"].items()}
        infos = infos_of(observations, masks if self._masks else {})
        for info in infos.values() if reply["taken_over"] else ():
            info["taken_over"] = reply["taken_over"]
        return observations, reply["rewards"], terminations, truncations, infos


def _blame(actions: Mapping[str, Any]) -> None:
    for agent, action in actions.items():
        try:
            pack_plain({agent: action})
        except (TypeError, OverflowError) as error:
            raise ActionError(f"{agent}: {error}") from None
