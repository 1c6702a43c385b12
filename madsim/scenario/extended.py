"""A world as a group has it, where the step loop adds signals or actions of its own."""

from typing import Any

from madsim.quantities import Action, Signal


class Extended:
    """In all else it is the world's settings, to `isinstance` too."""

    def __init__(self, world: Any, signals: dict[str, Signal], actions: dict[str, Action]) -> None:
        self._world, self._signals, self._actions = world, signals, actions

    def signals(self) -> dict[str, Signal]:
        return dict(self._signals)

    def actions(self) -> dict[str, Action]:
        return dict(self._actions)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._world.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)
