"""What the soccer tests share."""

import gzip
import json
import os
from pathlib import Path

import pytest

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


def placed(env, ball, *players):
    state = {
        "ball": dict(zip(["x", "y", "vx", "vy"], ball)),
        "players": [dict(zip(["x", "y", "body"], player)) for player in players],
    }
    return env.reset(seed=0, options={"state": state})


def match(offense=1, defense=0, observe="low_level", **world):
    groups = {
        "offense": {"count": offense, "observe": observe},
        "defense": {"count": defense, "observe": observe},
    }
    return {"world": {"kind": "soccer", **world}, "groups": groups}
