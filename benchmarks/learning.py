"""Trains the tasks of docs/learning.md, scores them on fresh episodes, and draws their curves.

Arguments are patterns of runs, such as 'soccer-*'. Runs are kept in runs/learning, and those that
are finished are not made again. Without arguments it does all, two at a time, in about two hours.
With `--hfo` first, it plays the finished soccer runs on real HFO.
"""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from learning_tasks import BASELINES, CRASH_ENDS, TASKS

import madsim
from madsim.runs.playing import play
from madsim.scenario.loading import load

ROOT = Path(__file__).parent.parent
RUNS, FRESH_SEED, HFO_EPISODES = ROOT / "runs/learning", 2027, 300


def jobs():
    """Each name with its task, and its behaviour or the options that train one."""
    for title, task in TASKS.items():
        seats = [f"--seat={who}={what}" for who, what in (task.seats or {}).items()]
        for variant, (options, seeds) in task.variants.items():
            given = [f"--learner={variant.partition('+')[0]}", f"--control={task.group}", *seats]
            for seed in range(seeds):
                command = [*given, f"--seed={seed}", *shlex.split(options)]
                yield f"{title}.{variant}.{seed}", task, command
        for baseline in task.baselines:
            yield f"{title}.{baseline}", task, BASELINES.get(baseline, baseline)


def score(name, task, player):
    if isinstance(player, list):
        command = [sys.executable, "-m", "madsim", "train", task.scenario, *player]
        if not (RUNS / name / "summary.json").exists():
            subprocess.run([*command, "--out", RUNS / name, "--resume"], check=True)
        player = RUNS / name
    scenario = load(task.scenario, (task.seats or {}) | {task.group: player}, task.overrides)
    episodes = [each.metrics for each in play(scenario, FRESH_SEED, task.episodes)]
    taught = load(task.scenario, training=True)
    for lesson in taught.plan.training.tasks if (RUNS / name / "tasks").exists() else ():
        goal = taught.plan.training.tasks[lesson]
        played = play(load(RUNS / name / f"tasks/{lesson}.yaml"), FRESH_SEED, task.episodes)
        for episode, each in zip(episodes, played):
            episode[f"task:{lesson}"] = (
                each.metrics[goal.metric or f"{task.group}.return"] / goal.best
            )
    RUNS.mkdir(parents=True, exist_ok=True)
    (RUNS / f"{name}.json").write_text(json.dumps(episodes))


def on_hfo(name, task):
    """Where the run met our expert keeper, it meets Helios's too."""
    seats = (task.seats or {}) | {task.group: RUNS / name}
    for keeper in {}, *[{"defense": "helios"}] * ("2v1" in name):
        options = {"seats": seats | keeper, "overrides": {"world.kind": "hfo"}}
        metrics = madsim.run(task.scenario, FRESH_SEED, HFO_EPISODES, **options).metrics
        print(name, *keeper.values(), *(f"{key} {metrics[key]}" for key in task.metrics), sep="; ")


def report(name, task):
    episodes, told = json.loads((RUNS / f"{name}.json").read_text()), []
    shares = [key for key in episodes[0] if key.startswith("task:")]
    for metric in f"{task.group}.return", *task.metrics, *shares:
        values = np.array([each[metric] for each in episodes if each[metric] is not None])
        told += [f"{metric} {values.mean():.4g} ± {interval(values):.2g}"] if len(values) else []
    if task.overrides is CRASH_ENDS:
        told.append(f"{sum(each['collisions'] != 0 for each in episodes)} with a collision")
    if "laps" in task.metrics:
        told.append(f"all finish {np.mean([each['laps'] == 1 for each in episodes]):.0%}")
    if summary := summary_of(name):
        told.append(f"{summary['steps']:,} steps in {summary['seconds'] / 60:.1f} min")
        if tally := summary.get("training"):
            rates = (f"{metric} {tally['metrics'].get(metric, 0):.4g}" for metric in task.metrics)
            told.append(f"in all {tally['episodes']:,} training episodes {', '.join(rates)}")
    print(name, *told, sep="; ")


def summary_of(name):
    file = RUNS / name / "summary.json"
    return file.exists() and json.loads(file.read_text())


def interval(values):
    """Half the width of the mean's 95% interval."""
    from scipy.stats import sem, t

    return t.ppf(0.975, len(values) - 1) * sem(values) if len(values) > 1 else 0


def draw(title, task):
    import matplotlib.pyplot as plt

    figure, plot = plt.subplots(figsize=(3.6, 2.6), layout="constrained")
    metric = task.curve or f"{task.group}.return"
    for colour, (variant, (_, seeds)) in enumerate(task.variants.items()):
        summaries = filter(None, (summary_of(f"{title}.{variant}.{s}") for s in range(seeds)))
        for number, summary in enumerate(summaries):
            curve = [(e["seconds"] / 60, e["metrics"][metric]) for e in summary["evaluations"]]
            label = None if number else variant.rpartition("+")[2]
            plot.plot(*zip(*curve), color=f"C{colour}", label=label, linewidth=1.2)
    if plot.lines:
        plot.set(title=title, xlabel="minutes on one core", ylabel=metric)
        plot.spines[["top", "right"]].set_visible(False)
        plot.legend(frameon=False, fontsize=8)
        figure.savefig(ROOT / f"docs/pictures/learning/{title}.png", dpi=80)


if __name__ == "__main__":
    patterns = [each for each in sys.argv[1:] if each != "--hfo"] or ["*"]
    wanted = [job for job in jobs() if any(fnmatch(job[0], each) for each in patterns)]
    due = [job for job in wanted if not (RUNS / f"{job[0]}.json").exists()]
    if "--hfo" in sys.argv:
        for name, task, _ in wanted:
            if "goal_rate" in task.metrics and summary_of(name):
                on_hfo(name, task)
    elif len(due) == len(wanted) == 1:
        score(*due[0])
    else:  # each in a process of its own
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(subprocess.check_call, ([sys.executable, __file__, j[0]] for j in due)))
        for name, task, _ in jobs():
            if (RUNS / f"{name}.json").exists():
                report(name, task)
        for title, task in TASKS.items():
            draw(title, task)
