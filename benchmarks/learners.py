"""The learners' speeds: against SB3 and BenchMARL at equal settings, on two threads, and on a GPU.

BENCHMARL_PYTHON names a Python that has benchmarl and mpe2.
"""

import json
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import torch
from parts import ROUNDS, run

from madsim_agents.learners import train
from madsim_agents.learners.common.setup import TrainingSetup

TRAINING = {"evaluations": 1, "episodes": 1, "device": "cpu"}
EQUAL_TO_BENCHMARL = {
    "BenchMARL's defaults": (3000, {"hidden": [256, 256], "batch": 128, "update_every": 6}),
    "our defaults": (8000, {"hidden": [64, 64], "batch": 256, "update_every": 16}),
}
WIDE = {"hidden": [512, 512], "batch": 8192}
SIZES = {
    "ppo as shipped": ("soccer-1v0", {"kind": "ppo"}, 1e6),
    "ppo with layers of 512": ("soccer-1v0", {"kind": "ppo", **WIDE}, 5e5),
    "mappo with attention and a GRU": ("soccer-3v3", {"kind": "mappo", "attention": 64, "gru": 64, "batch": 8192}, 3e5),
    "maddpg as shipped": ("soccer-2v1", {"kind": "maddpg", "warmup": 1000}, 8e4),
    "pddpg-published": ("soccer-1v0", {"kind": "pddpg-published"}, 4e3),
}  # fmt: skip


def ours(scenario, learner, steps, clock=time.process_time, overrides=None, **training):
    """Steps a second in the second half of a training, without its evaluations."""
    overrides = {f"training.{k}": v for k, v in (TRAINING | training).items()} | (overrides or {})
    setup, times = TrainingSetup.of(scenario, None, {"learner": learner} | overrides), {}

    class Timed(setup.learner):
        def learn(self, arena):
            figures = super().learn(arena)
            times[arena.steps] = clock()
            return figures

    with tempfile.TemporaryDirectory() as folder:
        train(setup.scenario, folder, setup.settings | {"kind": Timed}, steps=steps)
    half, last = sorted(times)[len(times) // 2 - 1], max(times)
    return (last - half) / (times[last] - times[half])


def compare(name, first, second):
    """Takes turns, and gives the medians."""
    pairs = [(first(), second()) for _ in range(min(ROUNDS, 3))]
    rates, ratio = list(map(median, zip(*pairs))), median(a / b for a, b in pairs)
    print(
        f"{name}: {rates[0]:,.0f} steps a second against {rates[1]:,.0f}, {ratio:.2f} times",
        flush=True,
    )


def sb3():
    import sb3_peer

    for epochs in 1, 4:
        learner = {"kind": "ppo", "hidden": [64, 64], "rollout": 16 * 1024, "batch": 4096}
        steps = 48 * learner["rollout"] // epochs
        compare(
            f"{epochs} epochs",
            partial(ours, "soccer-1v0", learner | {"epochs": epochs}, steps, copies=1024),
            partial(sb3_peer.rate, "soccer-1v0", 1024, 16, 4096, epochs, steps),
        )


def benchmarl():
    if not os.environ.get("BENCHMARL_PYTHON"):
        return print("no ratio to BenchMARL: BENCHMARL_PYTHON is not set")

    def theirs(**settings):
        peer = Path(__file__).with_name("benchmarl_peer.py")
        command = [os.environ["BENCHMARL_PYTHON"], peer, json.dumps(settings)]
        return float(subprocess.check_output(command, text=True).split()[-1])

    world = {"world.settings": {"continuous_actions": True}}
    for name, (frames, settings) in EQUAL_TO_BENCHMARL.items():
        learner = {"kind": "maddpg", "warmup": 500, "lookahead": 1, **settings}
        compare(
            name,
            partial(ours, "simple-spread", learner, frames, overrides=world, copies=10),
            partial(theirs, frames=frames, copies=10, **settings),
        )
    return None


def threads():
    for name, task in SIZES.items():
        two, one = (partial(ours, *task, time.perf_counter, threads=n) for n in (2, 1))
        compare(f"{name}, two threads against one", two, one)


def gpu():
    if not torch.cuda.is_available():
        return print("not measured: torch finds no GPU")
    for name, task in SIZES.items():
        cuda, cpu = (partial(ours, *task, time.perf_counter, device=d) for d in ("cuda", "cpu"))
        compare(f"{name}, {torch.cuda.get_device_name()} against one core", cuda, cpu)
    return None


if __name__ == "__main__":
    run(sb3, benchmarl, threads, gpu)
