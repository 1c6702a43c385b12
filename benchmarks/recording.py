"""What recording and replaying cost. Name any of `overhead`, `memory` and `page`; default all."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

import madsim
from madsim.view.replay import write_replay

ROUNDS = 7
RUNS = {
    "ring-waves": {},
    "highway-smoothing": {},
    "merge": {},
    "soccer-1v0": {"episodes": 100},
    "soccer-3v3": {"episodes": 10},
    "race-solo": {},
    "race-traffic": {},
}


def timed(scenario, overrides, keep):
    """Wall and CPU seconds of the whole call, with the last write."""
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        madsim.run(scenario, out=folder if keep else None, overrides=overrides)
        return time.perf_counter() - wall, time.process_time() - cpu


def overhead():
    cities = {name: {"steps": 600} for name in sys.argv[1:] if name.endswith(".sumocfg")}
    for scenario, overrides in (cities or RUNS).items():
        timed(scenario, overrides | {"steps": 10, "episodes": 1}, True)
        pairs = [
            [timed(scenario, overrides, keep) for keep in (False, True)] for _ in range(ROUNDS)
        ]
        wall, cpu = (median(kept[i] / plain[i] for plain, kept in pairs) - 1 for i in (0, 1))
        print(f"{scenario}: recording adds {wall:.1%} of wall time, and {cpu:.1%} of CPU time")


def memory(steps=1_000_000):
    seen = []

    def note(episode, episodes, ticks, length):
        seen.append(psutil.Process().memory_info().rss / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        madsim.run("ring-waves", out=folder, overrides={"steps": steps}, progress=note)
        disk = sum(file.stat().st_size for file in Path(folder).rglob("*.parquet"))
    tenth = len(seen) // 10
    peaks = [round(max(seen[i * tenth : (i + 1) * tenth])) for i in range(10)]
    print(f"peak MB in each tenth of {steps:,} steps: {peaks}; {disk / steps / 22:.0f} bytes a row")


def page():
    from playwright.sync_api import sync_playwright

    overrides = {"groups.human.count": 1000, "world.network.length": 11_800, "steps": 6000}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        madsim.run("ring-waves", out=folder, overrides=overrides)
        file, begin = Path(folder, "replay.html"), time.perf_counter()
        write_replay([madsim.load_run(folder)], file)
        writing, opening = time.perf_counter() - begin, []
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            tab, begin = browser.new_page(), time.perf_counter()
            tab.goto(file.as_uri())
            tab.wait_for_selector("body[data-ready]")
            opening.append(time.perf_counter() - begin)
            tab.close()
        size = file.stat().st_size / 1e6
    print(f"1,000 vehicles for 10 minutes: {size:.1f} MB, written in {writing:.1f} s")
    print(f"it opens in {median(opening):.2f} s, and at worst {max(opening):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, memory, page)}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name]()
