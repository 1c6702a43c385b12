"""What the scripts share: their rounds, their parts, peak memory and release 0.1.0."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

QUICK = bool(os.environ.get("BENCH_QUICK"))
ROUNDS = 1 if QUICK else 7


def run(*parts):
    """Those that the arguments name, or else all."""
    named = {part.__name__.rstrip("_"): part for part in parts}
    for name in set(sys.argv[1:]) - named.keys():
        sys.exit(f"there is no part {name}; choose from {', '.join(named)}")
    for name in sys.argv[1:] or named:
        named[name]()


def peak_megabytes():
    """This process's peak memory. `getrusage` would give the parent's, if that is higher."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def released_python():
    """The interpreter that has release 0.1.0 (commit e537951). `make bench` builds it."""
    if not (python := os.environ.get("RELEASED_PYTHON")):
        sys.exit("set RELEASED_PYTHON to a Python that has commit e537951, as `make bench` does")
    return Path(python).absolute()


def call_in(python, function, *arguments):
    """Call a function of a benchmark script in a new process of `python`, passing values as JSON."""
    script = Path(function.__code__.co_filename).resolve()
    code = (
        f"import json, sys; sys.path.insert(0, {str(script.parent)!r}); import {script.stem} as m; "
        f"print(json.dumps(m.{function.__name__}(*json.loads(sys.argv[1]))))"
    )
    with tempfile.TemporaryDirectory() as folder:  # in the repository, it would import this madsim
        command = [python, "-c", code, json.dumps(arguments)]
        printed = subprocess.check_output(command, cwd=folder, text=True)
    return json.loads(printed.splitlines()[-1])


def now_and_released(function, *arguments):
    """What `call_in` gives with this madsim, and with release 0.1.0."""
    return [call_in(python, function, *arguments) for python in (sys.executable, released_python())]
