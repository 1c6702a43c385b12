"""TensorBoard's logs, and what a progress display is told."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from madsim.runs.result import means
from madsim_agents.checkpoints.store import Evaluation
from madsim_agents.learners.common.arena import Arena
from madsim_agents.learners.common.learner import Figures

_SECONDS = 1.0


class TrainingStatus(NamedTuple):
    """What a progress display shows."""

    spent: float
    """The share of the budget."""
    steps: int
    rate: float
    returns: dict[str, float | None]
    """Each group's mean return in recent training episodes."""
    evaluation: Evaluation
    """The latest evaluation."""
    task: str
    """The one that a curriculum trains, or ''."""
    confirming: str = ""
    """After a training on a twin, the real world on which its result is now played."""


class TrainingLogger:
    """Writes a training's figures, and reports its status, at most once a second."""

    def __init__(
        self, folder: Path, arena: Arena, show: Callable[[TrainingStatus], None] | None
    ) -> None:
        from torch.utils.tensorboard import SummaryWriter  # playing a checkpoint is spared this

        self.arena, self.show = arena, show
        # After a kill, the steps since the last checkpoint are logged again, in place of the old.
        self.writer: Any = SummaryWriter(
            folder / "tensorboard", purge_step=arena.steps + 1, flush_secs=5
        )
        self.time, self.steps, self.figures = time.monotonic(), arena.steps, dict[str, Any]()

    def log(self, figures: Figures, spent: float, evaluation: Evaluation) -> None:
        self.figures |= figures
        arena, now = self.arena, time.monotonic()
        if now - self.time < _SECONDS and spent < 1:
            return
        rate, recent = (arena.steps - self.steps) / (now - self.time), means(arena.episodes)
        self._write("learner", self.figures | {"steps_a_second": rate})
        self._write("training", recent)
        self.time, self.steps = now, arena.steps
        if self.show:
            returns = {group: recent.get(f"{group}.return") for group in arena.roles}
            self.show(
                TrainingStatus(
                    spent, arena.steps, rate, returns, evaluation, arena.tasks[arena.task]
                )
            )

    def log_evaluation(self, evaluation: Evaluation) -> None:
        self._write("evaluation", evaluation.metrics)

    def announce_confirmation(self, world: str, evaluation: Evaluation) -> None:
        if self.show:
            returns = dict.fromkeys(self.arena.roles)
            self.show(TrainingStatus(1, self.arena.steps, 0, returns, evaluation, "", world))

    def close(self) -> None:
        self.writer.close()

    def _write(self, heading: str, figures: Mapping[str, Any]) -> None:
        for name, value in figures.items():
            if value is not None:
                number = value.item() if hasattr(value, "item") else value
                self.writer.add_scalar(f"{heading}/{name}", number, self.arena.steps)
