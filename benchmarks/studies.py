"""What `madsim bench` costs. Name `jobs` or `cells`; default both. Every time is a whole command's."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from parts import QUICK, run

SCRATCH = tempfile.TemporaryDirectory()
FOLDER, SIDE = Path(SCRATCH.name), 20 if QUICK else 100
TINY = {"scenarios": "soccer-1v0", "overrides": {"steps": 3}}
LARGE = {
    f"5 contenders, 200 conditions, {SIDE // 10} seeds": TINY | {
        "behaviours": ["random", "attacker", "chaser", "constant", {"kind": "constant", "value": 1}],
        "seeds": SIDE // 10,
        "test": {"grid": {"steps": list(range(1, 11)), "groups.offense.delay": list(range(20))}},
    },
    f"{SIDE**2:,} conditions": TINY | {
        "seeds": 1,
        "test": {"episodes": 1},
        "grid": {"repeat": list(range(1, SIDE + 1)), "groups.offense.delay": list(range(SIDE))},
    },
}  # fmt: skip


def timed(*arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "madsim", "bench", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def jobs(seeds=1 if QUICK else 3):
    study = "flow-smoothing", "--set", f"seeds={seeds}"
    one, two = (timed(*study, f"--jobs={n}", "--out", FOLDER / str(n)) for n in (1, 2))
    print(
        f"{24 * seeds} cells of flow-smoothing: one job {one:.0f} s, two {two:.0f} s, {one / two:.2f} times"
    )


def cells():
    """The second command finds every cell finished, and so only plans and reports."""
    for number, (name, study) in enumerate(LARGE.items()):
        file, out = FOLDER / f"{number}.yaml", FOLDER / f"large-{number}"
        file.write_text(json.dumps(study))
        first, again = (timed(file, "--out", out) for _ in range(2))
        began = time.perf_counter()
        count = len([json.loads(each.read_bytes()) for each in out.glob("cells/*/result.json")])
        floor = time.perf_counter() - began
        print(
            f"{name}: {count:,} cells in {first:.0f} s; planning and reporting {again:.1f} s,"
            f" {again / floor:.0f} times the reading of their results"
        )


if __name__ == "__main__":
    run(jobs, cells)
