"""What the soccer tests share."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest

import madsim
from support import ROOT

SAMPLE = Path(__file__).with_name("sample.jsonl.gz")
TRACES = Path(os.environ.get("MADSIM_REFERENCE", ROOT.parent / "shared"), "soccer/traces")
DASH, TURN, TACKLE, KICK, CATCH = range(5)

needs_hfo = pytest.mark.skipif(
    not os.environ.get("HFO_PATH"), reason="needs a real install of HFO in HFO_PATH"
)
WORLDS = ["soccer", pytest.param("hfo", marks=needs_hfo)]


def episodes(name):
    file = SAMPLE if name == "sample" else TRACES / f"{name}.jsonl.gz"
    if not file.exists():
        pytest.skip(f"the recorded traces are not in {TRACES}; set MADSIM_REFERENCE")
    with gzip.open(file, "rt") as lines:
        return [json.loads(line) for line in lines]


def action(kind, power=1.0, degrees=0.0):
    return {"kind": kind, "parameters": [power, *[degrees / 180] * 3, power, degrees / 180]}


def match(offense=1, defense=0, observe="low_level", **world):
    groups = {
        "offense": {"count": offense, "observe": observe},
        "defense": {"count": defense, "observe": observe},
    }
    return {"world": {"kind": "soccer", **world}, "groups": groups}


class Chaser(madsim.GroupBehaviour):
    """The plainest attacker, on low-level features alone, whose figures on real HFO are known."""

    def act(self, agents):
        f = agents.low_level
        to_ball, to_goal = np.arctan2(f[:, 51], f[:, 52]), np.arctan2(f[:, 13], f[:, 14])
        parameters = np.zeros((len(f), 6))
        parameters[:, 0], parameters[:, 2], parameters[:, 5] = 1, to_ball / np.pi, to_goal / np.pi
        parameters[:, 4] = np.where(f[:, 15] > 0.5, 1, -0.2)
        running = np.where(np.abs(to_ball) > np.radians(10), TURN, DASH)
        return {"kind": np.where(f[:, 12] > 0, KICK, running), "parameters": parameters}
