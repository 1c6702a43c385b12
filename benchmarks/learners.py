"""`maddpg`'s frames a CPU second against BenchMARL's, on the same env with the same settings.

BENCHMARL_PYTHON names a Python that has benchmarl and mpe2.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from parts import ROUNDS, run

from madsim_agents.learners import train
from madsim_agents.learners.maddpg import MADDPG

COPIES = 10
SETTINGS = {
    "BenchMARL's defaults": {"hidden": [256, 256], "batch": 128, "update_every": 6, "frames": 3000},
    "our defaults": {"hidden": [64, 64], "batch": 256, "update_every": 16, "frames": 8000},
}


class Timed(MADDPG):
    times = {}  # noqa: RUF012

    def learn(self, arena):
        figures = super().learn(arena)
        Timed.times[arena.steps] = time.process_time()
        return figures


def ours(frames, **settings):
    """Over the second half, as for the peer."""
    overrides = {
        "world.settings": {"continuous_actions": True},
        "training": {"copies": COPIES, "evaluations": 1, "episodes": 1, "device": "cpu"},
    }
    learner = {"kind": Timed, "warmup": 500, "lookahead": 1, **settings}
    with tempfile.TemporaryDirectory() as folder:
        train("simple-spread", folder, learner, steps=frames, overrides=overrides)
    return frames / 2 / (Timed.times[frames] - Timed.times[frames // 2])


def theirs(**settings):
    peer = Path(__file__).with_name("benchmarl_peer.py")
    command = [os.environ["BENCHMARL_PYTHON"], peer, json.dumps(settings | {"copies": COPIES})]
    return float(subprocess.check_output(command, text=True).split()[-1])


def benchmarl():
    if not os.environ.get("BENCHMARL_PYTHON"):
        return print("no ratio to BenchMARL: BENCHMARL_PYTHON is not set")
    for name, settings in SETTINGS.items():
        pairs = [(ours(**settings), theirs(**settings)) for _ in range(min(ROUNDS, 3))]
        rates, ratio = list(map(median, zip(*pairs))), median(a / b for a, b in pairs)
        print(f"{name}: {rates[0]:,.0f} frames a second against {rates[1]:,.0f}, {ratio:.1f} times")
    return None


if __name__ == "__main__":
    run(benchmarl)
