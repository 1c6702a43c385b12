"""Scores checkpoints on episodes that training never meets."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from madsim.errors import unknown
from madsim.randomness import mix, stream
from madsim.runs.result import means
from madsim.scenario.loading import load
from madsim.scenario.scenario import Scenario
from madsim.settings import Mistake
from madsim.simulation.ledger import Metrics
from madsim.simulation.loop import Simulation, can_batch
from madsim_agents.checkpoints.store import Evaluation
from madsim_agents.learners.common.setup import Setup

BATCHED_EPISODES, SEPARATE_EPISODES = 32, 2


def play(scenario: Scenario, seed: int, episodes: int) -> list[Metrics]:
    """Each episode's metrics. They run side by side where the world can."""
    copies = min(episodes, scenario.plan.world.max_copies) if can_batch(scenario) else 1
    played: list[Metrics] = []
    with Simulation(scenario, range(copies)) as simulation:
        while len(played) < episodes:
            simulation.reset(None if played else seed)
            while not simulation.finished:
                simulation.tick()
            played.extend(simulation.books(simulation.all_copies).values())
    return played[:episodes]


class Examiner:
    def __init__(self, setup: Setup, folder: Path, metrics: Iterable[str]) -> None:
        self.setup, plan = setup, setup.scenario.plan.training
        latest = {"kind": "checkpoint", "folder": folder, "which": "latest"}
        self.seats = dict.fromkeys(setup.seats, latest)
        usual = BATCHED_EPISODES if can_batch(setup.scenario) else SEPARATE_EPISODES
        self.episodes = plan.episodes or usual
        # Groups that learn together may be rivals, so that no one return says which time was best.
        alone = f"{setup.groups[0]}.return" if len(setup.groups) == 1 else None
        self.score = plan.score or alone
        with setup.scenario.blaming("training", "score"):
            if self.score and self.score.removeprefix("-") not in metrics:
                raise Mistake(unknown("metric", self.score, metrics))

    def examine(self, steps: int, seconds: float) -> Evaluation:
        seed = mix(self.setup.resolved["seed"], stream("evaluation"))
        metrics = means(play(load(self.setup.scenario, self.seats), seed, self.episodes))
        score = metrics[self.score.removeprefix("-")] if self.score else None
        return Evaluation(steps=steps, seconds=seconds, score=score, metrics=metrics)

    def best(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """The latest of equals."""
        sign = -1 if self.score and self.score.startswith("-") else 1
        return max(
            reversed(evaluations), key=lambda e: (e.score is not None, sign * (e.score or 0))
        )
