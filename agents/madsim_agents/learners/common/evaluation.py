"""Scores checkpoints on episodes that training never meets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from madsim.envs.control import scored
from madsim.errors import unknown
from madsim.randomness import mix, stream
from madsim.runs.playing import play, usual_episodes
from madsim.runs.result import means
from madsim.scenario.loading import load
from madsim.scenario.scenario import Scenario
from madsim.scenario.schema import group_of
from madsim.settings import Mistake
from madsim.simulation.metrics import Metrics
from madsim_agents.checkpoints.store import TASK, WORST_TASK, Evaluation
from madsim_agents.learners.common.setup import TrainingSetup

CONFIRMING_EPISODES = 8
"""Unless `training.episodes` is set. A real simulator would be slow to play all of a twin's."""

Player = Literal["latest", "best", "scripted", "no_control"]
"""Who is in the seats that learn: a checkpoint, the scenario's behaviour, or the warm-up's."""


class ValidationEpisodes(NamedTuple):
    """Episodes on which to evaluate, in place of some of the training scenario's."""

    scenario: Scenario
    seats: Sequence[str]
    seed: int
    episodes: int
    score: str | None
    """The metric to score by, in place of the seats' return."""


class Evaluator:
    """Plays and scores a training's latest checkpoint.

    A curriculum is scored on each task, as a share of its best, and has its last task's metrics.
    """

    def __init__(
        self, setup: TrainingSetup, folder: Path, validation: ValidationEpisodes | None
    ) -> None:
        self.setup, self.folder, self.validation = setup, folder, validation
        plan, (self.scenario, own) = setup.scenario.plan.training, scored(setup.scenario)
        self.episodes = plan.episodes or usual_episodes(setup.scenario)
        self.tasks: dict[str, Scenario] = {}
        self.goals: dict[str, tuple[str, float]] = {}
        for task, variant in setup.tasks.items():
            self.tasks[task], own_in_task = scored(variant)
            self.goals[task] = plan.tasks[task].metric or own_in_task, plan.tasks[task].best
            with setup.scenario.blaming("training", "tasks", task, "metric"):
                _require(self.goals[task][0], self.tasks[task].plan.metric_names())
        # Groups that learn together may be rivals, so that no one return says which time was best.
        alone = len(setup.groups) == 1 and not setup.learner.last_is_best
        usual = (validation.score or scored(validation.scenario)[1]) if validation else own
        self.score = plan.score or (WORST_TASK if setup.tasks else usual if alone else None)
        judged = validation.scenario if validation else [self.scenario, *self.tasks.values()][-1]
        with setup.scenario.blaming("training", "score"):
            shares = [WORST_TASK, *(TASK + task for task in setup.tasks)] if setup.tasks else []
            if self.score:
                _require(self.score.removeprefix("-"), [*judged.plan.metric_names(), *shares])

    def evaluate(self, steps: int, seconds: float, trained: str | None) -> Evaluation:
        metrics = self.metrics("latest", self.episodes)
        score = metrics[self.score.removeprefix("-")] if self.score else None
        return Evaluation(steps=steps, seconds=seconds, score=score, metrics=metrics, task=trained)

    def metrics(self, player: Player, episodes: int) -> Metrics:
        """The means over the first so many of the evaluation's episodes."""
        seed, shares = mix(self.setup.resolved["seed"], stream("evaluation")), {}
        seats = self.setup.seats
        for task, (metric, best) in self.goals.items():
            metrics = self._played(player, self.tasks[task], seats, seed, episodes, task)
            shares[TASK + task] = (metrics[metric] or 0) / best
        if given := self.validation:
            metrics = self._played(player, given.scenario, given.seats, given.seed, given.episodes)
        elif not shares:
            metrics = self._played(player, self.scenario, seats, seed, episodes)
        return metrics | shares | {WORST_TASK: min(shares.values())} if shares else metrics

    def _played(
        self, player: Player, scenario: Scenario, seats: Sequence[str], seed: int, episodes: int,
        task: str | None = None,
    ) -> Metrics:  # fmt: skip
        if player == "scripted":
            seated = {}
        elif player == "no_control":
            seated = _warmup_behaviours(scenario, seats)
        else:
            trained = {"kind": "checkpoint", "folder": self.folder, "which": player, "task": task}
            seated = dict.fromkeys(seats, trained)
        return means([each.metrics for each in play(load(scenario, seated), seed, episodes)])

    def best(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """The evaluation with the best score, and the latest of equals."""
        sign = -1 if self.score and self.score.startswith("-") else 1
        return max(
            reversed(evaluations), key=lambda e: (e.score is not None, sign * (e.score or 0))
        )


def confirmation(setup: TrainingSetup, folder: Path) -> dict[str, Any]:
    """The best checkpoint of a training on a twin, on the same episodes of both worlds.

    Beside it are the real world's figures without a checkpoint, which it is meant to beat.
    """
    twin, real = Evaluator(setup, folder, None), Evaluator(setup.own, folder, None)
    episodes = setup.scenario.plan.training.episodes or CONFIRMING_EPISODES
    baselines: list[Player] = ["scripted"]
    if _warmup_behaviours(real.scenario, setup.seats):
        baselines.append("no_control")
    return {
        "worlds": {"twin": twin.scenario.plan.world.kind, "real": real.scenario.plan.world.kind},
        "episodes": episodes,
        "twin": twin.metrics("best", episodes),
        "real": real.metrics("best", episodes),
        "baselines": {player: real.metrics(player, episodes) for player in baselines},
    }


def _warmup_behaviours(scenario: Scenario, seats: Sequence[str]) -> dict[str, Any]:
    """For those of the seats that have one, what plays there before control starts."""
    groups = {who: (scenario.tree.get("groups") or {}).get(group_of(who)) or {} for who in seats}
    return {who: own for who, group in groups.items() if (own := group.get("warmup_behaviour"))}


def _require(metric: str, known: list[str]) -> None:
    if metric not in known:
        raise Mistake(unknown("metric", metric, known))
