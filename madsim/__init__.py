"""Multi-agent simulation in which anyone can take any seat."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from madsim.errors import (
    ActionError,
    MadsimError,
    RoomError,
    ScenarioError,
    ServerError,
    SimulatorError,
    UsageError,
    UserCodeError,
)

if TYPE_CHECKING:
    from madsim.behaviour import Behaviour, GroupBehaviour, batched
    from madsim.envs.gym import gym_env
    from madsim.envs.parallel import parallel_env
    from madsim.envs.remote import connect
    from madsim.envs.vector import vector_env
    from madsim.runs.comparing import compare
    from madsim.runs.loading import load_run
    from madsim.runs.result import Result
    from madsim.runs.running import run

# Loaded on first use, so that `madsim --help` waits for neither NumPy nor Numba.
_HOMES = {
    "Behaviour": "madsim.behaviour",
    "GroupBehaviour": "madsim.behaviour",
    "Result": "madsim.runs.result",
    "batched": "madsim.behaviour",
    "compare": "madsim.runs.comparing",
    "connect": "madsim.envs.remote",
    "gym_env": "madsim.envs.gym",
    "load_run": "madsim.runs.loading",
    "parallel_env": "madsim.envs.parallel",
    "run": "madsim.runs.running",
    "vector_env": "madsim.envs.vector",
}

__all__ = [
    "ActionError",
    "Behaviour",
    "GroupBehaviour",
    "MadsimError",
    "Result",
    "RoomError",
    "ScenarioError",
    "ServerError",
    "SimulatorError",
    "UsageError",
    "UserCodeError",
    "batched",
    "compare",
    "connect",
    "gym_env",
    "load_run",
    "parallel_env",
    "run",
    "vector_env",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("madsim")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'madsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
