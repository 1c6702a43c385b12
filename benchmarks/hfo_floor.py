"""Real HFO's 1v0 with nothing but its launcher and one idle client. Prints cycles a second.

HFO listens on every interface, so soccer.py runs this in a private network.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CYCLES = 10_000


def rate(install, folder):
    options = "--headless --fullstate --no-logging --offense-agents=1 --frames-per-trial=500"
    launcher = subprocess.Popen(
        [sys.executable, "-u", install / "bin/HFO", *options.split()],
        stdout=subprocess.PIPE,
        cwd=folder,
        env=os.environ | {"RCSS_CONF_DIR": folder},
        text=True,
    )
    try:
        next(line for line in launcher.stdout if line.startswith("Waiting for player"))
        sys.path.insert(0, str(install))
        import hfo

        game = hfo.HFOEnvironment()
        game.connectToServer(0, str(install / "bin/teams/base/config/formations-dt"))
        cycles, begin = 0, time.perf_counter()
        while cycles < CYCLES:
            game.getState()
            game.act(hfo.TURN, 10)
            status = game.step()
            assert status != hfo.SERVER_DOWN
            cycles += 1 if status == hfo.IN_GAME else 4  # it skips three between episodes
        return cycles / (time.perf_counter() - begin)
    finally:
        launcher.terminate()
        launcher.communicate()


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as result, tempfile.TemporaryDirectory() as scratch:
        os.dup2(2, 1)  # the client prints freely
        print(rate(Path(os.environ["HFO_PATH"]), scratch), file=result)
