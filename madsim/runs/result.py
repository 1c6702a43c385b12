"""What a run gives."""

from dataclasses import dataclass
from typing import Any

from madsim.simulation.loop import Metrics


@dataclass(frozen=True)
class Sample:
    """The world's leading signal over all agents at one tick, which is negative in a warm-up."""

    tick: int
    mean: float
    spread: float


@dataclass(frozen=True)
class Episode:
    seed: int
    """Replays this episode alone."""
    steps: int
    metrics: Metrics


@dataclass(frozen=True)
class Result:
    scenario: str
    seed: int
    seconds: float
    """Of stepping, without start-up, resets and warm-ups."""
    by_episode: list[Episode]
    players: dict[str, str]
    """Who played each seat."""
    versions: dict[str, str]
    resolved: dict[str, Any]
    """The scenario that replays this run."""
    warnings: list[str]
    """The simulator's, in the first episode."""
    timeline: list[Sample]
    """Of the first episode."""

    @property
    def episodes(self) -> int:
        return len(self.by_episode)

    @property
    def steps(self) -> int:
        return sum(episode.steps for episode in self.by_episode)

    @property
    def metrics(self) -> Metrics:
        """Means over the episodes in which each is defined."""
        means: Metrics = {}
        for name in self.by_episode[0].metrics:
            values = [v for episode in self.by_episode if (v := episode.metrics[name]) is not None]
            means[name] = sum(values) / len(values) if values else None
        return means

    def summary(self) -> dict[str, Any]:
        """What `madsim run --json` prints."""
        keys = "scenario", "seed", "episodes", "steps", "seconds", "metrics", "players", "versions"
        return {key: getattr(self, key) for key in keys}

    def __repr__(self) -> str:
        return f"Result({self.summary()})"
