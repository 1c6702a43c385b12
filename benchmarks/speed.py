"""Every speed figure of the docs, each beside its peer or floor in the same run.

python benchmarks/speed.py [--quick] [PATTERN ...]
"""

import argparse
import os
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

PARTS = {
    "traffic": "ring scale resets help messages city",
    "twin": "speed single cores scale memory training",
    "step_loop": "ring compile",
    "server": "step soak",
    "soccer": "hfo vmas released drawn runs cores memory",
    "soccer_skills": "speed",
    "racing": "speed resets",
    "recording": "overhead memory page",
    "studies": "jobs cells",
    "learners": "sb3 benchmarl threads gpu",
}

if __name__ == "__main__":
    names = [f"{script}.{part}" for script, parts in PARTS.items() for part in parts.split()]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The parts: {', '.join(names)}.")
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'soccer.*'")
    parser.add_argument("--quick", action="store_true", help="one round, and smaller sizes")
    given = parser.parse_args()
    chosen = [name for name in names if any(fnmatch(name, each) for each in given.patterns)]
    if not chosen:
        parser.error(f"no part is called so; choose from {', '.join(names)}")
    environment, failed = os.environ | ({"BENCH_QUICK": "1"} if given.quick else {}), []
    for name in chosen:  # each in a process of its own, so that none inherits another's memory
        script, part = name.split(".")
        print(f"== {name}", flush=True)
        command, began = (
            [sys.executable, Path(__file__).with_name(f"{script}.py"), part],
            time.time(),
        )
        failed += [name] * bool(subprocess.call(command, env=environment))
        print(f"({time.time() - began:.0f} s)\n", flush=True)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
