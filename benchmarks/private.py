"""Runs a floor in a network of its own, since SUMO and HFO listen on every interface."""

import json
import shlex
import subprocess
import sys


def offline(*command):
    """What the command prints, as JSON."""
    script = f"ip link set lo up && exec {shlex.join(map(str, command))}"
    done = subprocess.run(["unshare", "-rn", "sh", "-c", script], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"a floor failed; it needs `unshare -rn` and `ip`: {done.stderr}")
    return json.loads(done.stdout)
