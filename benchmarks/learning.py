"""Trains the tasks of docs/training.md, scores them on fresh episodes, and draws their curves.

Arguments are patterns of runs, such as 'soccer-*'. Runs are kept in runs/learning, and those that
are finished are not made again. Without arguments it does all, two at a time, in about an hour.
"""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from madsim.scenario.loading import load

ROOT = Path(__file__).parent.parent
RUNS, FRESH_SEED = ROOT / "runs/learning", 2027
UNEVEN_GRID = {"groups.racer.start": {"spread": 2, "position_spread": 0.15}}


class Task(NamedTuple):
    scenario: str
    group: str
    learners: dict[str, str]
    """Each with further options of `madsim train`."""
    episodes: int
    metrics: list[str]
    seeds: int = 1
    baselines: tuple[str, ...] = ("random",)
    seats: dict[str, str] | None = None
    overrides: dict | None = None


BOTH = {"maddpg": "", "mappo": ""}
TASKS = {
    "soccer-1v0": Task("soccer-1v0", "offense", {"ppo": ""}, 2000, ["goal_rate"], 3, ("attacker",)),
    "simple-spread": Task(
        "simple-spread",
        "agent",
        {"maddpg": "", "ps-maddpg": "--steps 2e5", "mappo": "--steps 8e5"},
        400,
        [],
        3,
    ),
    "ring-smoothing": Task(
        "ring-smoothing",
        "av",
        {"ppo": ""},
        10,
        ["mean_speed", "speed_std", "collisions"],
        1,
        ("follower-stopper",),
    ),
    "race-solo": Task(
        "race-solo",
        "racer",
        {"ppo": ""},
        1,
        ["best_lap", "time_off_track", "damage"],
        1,
        ("racer",),
    ),
    "ring-multi": Task("ring-multi", "av", BOTH, 10, ["mean_speed", "speed_std", "collisions"]),
    "race-multi": Task(
        "race-multi", "racer", BOTH, 50, ["laps", "best_lap"], overrides=UNEVEN_GRID
    ),
    "soccer-2v1": Task(
        "soccer-2v1", "offense", {"maddpg": "--steps 3e6", "mappo": ""}, 1000, ["goal_rate"]
    ),
    "keeper": Task(
        "soccer-1v1",
        "defense",
        {"ppo": "--steps 3e6"},
        2000,
        ["goal_rate"],
        1,
        ("naive-keeper",),
        {"offense": "chaser"},
    ),
    "highway-smoothing": Task(
        "highway-smoothing", "av", BOTH, 4, ["mean_speed", "mpg", "collisions"]
    ),
}


def jobs():
    """Each name with its task, and its behaviour or the options that train one."""
    for title, task in TASKS.items():
        seats = [f"--seat={who}={what}" for who, what in (task.seats or {}).items()]
        for learner, options in task.learners.items():
            for seed in range(task.seeds):
                given = [f"--learner={learner}", f"--seed={seed}", f"--control={task.group}"]
                yield f"{title}.{learner}.{seed}", task, [*given, *seats, *shlex.split(options)]
        for baseline in task.baselines:
            yield f"{title}.{baseline}", task, baseline


def score(name, task, player):
    from madsim_agents.learners.common.evaluation import play

    if isinstance(player, list):
        command = [sys.executable, "-m", "madsim", "train", task.scenario, *player]
        if not (RUNS / name / "summary.json").exists():
            subprocess.run([*command, "--out", RUNS / name, "--resume"], check=True)
        player = RUNS / name
    scenario = load(task.scenario, (task.seats or {}) | {task.group: player}, task.overrides)
    RUNS.mkdir(parents=True, exist_ok=True)
    (RUNS / f"{name}.json").write_text(json.dumps(play(scenario, FRESH_SEED, task.episodes)))


def report():
    import matplotlib.pyplot as plt

    figure, plots = plt.subplots(3, 3, figsize=(10, 7), layout="constrained")
    plots = dict(zip(TASKS, plots.flat))
    for name, task, player in jobs():
        if not (file := RUNS / f"{name}.json").exists():
            continue
        episodes, told = json.loads(file.read_text()), []
        for metric in f"{task.group}.return", *task.metrics:
            values = np.array(
                [each[metric] for each in episodes if each[metric] is not None] or [np.nan]
            )
            told.append(f"{metric} {values.mean():.4g} ± {interval(values):.2g}")
        if "laps" in task.metrics:
            told.append(f"all finish {np.mean([each['laps'] == 1 for each in episodes]):.0%}")
        if isinstance(player, list):
            summary = json.loads((RUNS / name / "summary.json").read_text())
            told.append(f"{summary['steps']:,} steps in {summary['seconds'] / 60:.1f} min")
            draw(plots[name.partition(".")[0]], name, task, summary["evaluations"])
        print(name, *told, sep="; ")
    figure.supxlabel("minutes of training on one core")
    figure.supylabel("return in evaluation")
    figure.savefig(ROOT / "docs/pictures/learning.png", dpi=90)


def interval(values):
    """Half the width of the mean's 95% interval."""
    from scipy.stats import t

    return (
        t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
        if values[1:].size
        else 0
    )


def draw(plot, name, task, evaluations):
    title, learner, seed = name.split(".")
    curve = [
        (each["seconds"] / 60, each["metrics"][f"{task.group}.return"]) for each in evaluations
    ]
    colour = f"C{['ppo', 'mappo', 'maddpg', 'ps-maddpg'].index(learner)}"
    plot.plot(*zip(*curve), color=colour, label=learner if seed == "0" else None)
    plot.set_title(title, fontsize=11)
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(frameon=False)


if __name__ == "__main__":
    wanted = [job for job in jobs() if any(fnmatch(job[0], each) for each in sys.argv[1:] or ["*"])]
    due = [job for job in wanted if not (RUNS / f"{job[0]}.json").exists()]
    if len(due) == len(wanted) == 1:
        score(*due[0])
    else:  # each in a process of its own
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(lambda job: subprocess.check_call([sys.executable, __file__, job[0]]), due)
            )
        report()
