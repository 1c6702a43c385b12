"""Scores checkpoints on episodes that training never meets."""

from collections.abc import Mapping, Sequence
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
TASK, WORST_TASK = "task:", "worst_task"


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
    """A curriculum is scored on each task, as a share of its best. Its metrics are the last's."""

    def __init__(self, setup: Setup, folder: Path, metrics: Mapping[str, list[str]]) -> None:
        """Takes the names of the metrics by task, which is '' where there is none."""
        self.setup, self.folder, plan = setup, folder, setup.scenario.plan.training
        usual = BATCHED_EPISODES if can_batch(setup.scenario) else SEPARATE_EPISODES
        self.episodes, own = plan.episodes or usual, f"{setup.groups[0]}.return"
        self.goals = {t: (plan.tasks[t].metric or own, plan.tasks[t].best) for t in setup.tasks}
        for task, (metric, _) in self.goals.items():
            with setup.scenario.blaming("training", "tasks", task, "metric"):
                _require(metric, metrics[task])
        # Groups that learn together may be rivals, so that no one return says which time was best.
        alone = own if len(setup.groups) == 1 and not setup.learner.last_is_best else None
        self.score = plan.score or (WORST_TASK if setup.tasks else alone)
        with setup.scenario.blaming("training", "score"):
            shares = [WORST_TASK, *(TASK + task for task in setup.tasks)] if setup.tasks else []
            if self.score:
                _require(self.score.removeprefix("-"), [*list(metrics.values())[-1], *shares])

    def examine(self, steps: int, seconds: float, trained: str | None) -> Evaluation:
        seed, shares = mix(self.setup.resolved["seed"], stream("evaluation")), {}
        latest = {"kind": "checkpoint", "folder": self.folder, "which": "latest"}
        for task, scenario in (self.setup.tasks or {"": self.setup.scenario}).items():
            seats = dict.fromkeys(self.setup.seats, latest | {"task": task or None})
            metrics = means(play(load(scenario, seats), seed, self.episodes))
            if task:
                metric, best = self.goals[task]
                shares[TASK + task] = (metrics[metric] or 0) / best
        if shares:
            metrics |= shares | {WORST_TASK: min(shares.values())}
        score = metrics[self.score.removeprefix("-")] if self.score else None
        return Evaluation(steps=steps, seconds=seconds, score=score, metrics=metrics, task=trained)

    def best(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """The latest of equals."""
        sign = -1 if self.score and self.score.startswith("-") else 1
        return max(
            reversed(evaluations), key=lambda e: (e.score is not None, sign * (e.score or 0))
        )


def _require(metric: str, known: list[str]) -> None:
    if metric not in known:
        raise Mistake(unknown("metric", metric, known))
