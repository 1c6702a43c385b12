"""What recording and replaying cost. Name any of `overhead`, `memory` and `page`; default all."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from parts import QUICK, ROUNDS, run

import madsim
from madsim.view.replay import write_replay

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
    for scenario, overrides in RUNS.items():
        timed(scenario, overrides | {"steps": 10, "episodes": 1}, True)
        pairs = [
            [timed(scenario, overrides, keep) for keep in (False, True)] for _ in range(ROUNDS)
        ]
        wall, cpu = (median(kept[i] / plain[i] for plain, kept in pairs) - 1 for i in (0, 1))
        print(f"{scenario}: recording adds {wall:.1%} of wall time, and {cpu:.1%} of CPU time")


def memory(steps=100_000 if QUICK else 1_000_000):
    seen = []

    def note(episode, episodes, ticks, length):
        seen.append(psutil.Process().memory_info().rss / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        madsim.run("ring-waves", out=folder, overrides={"steps": steps}, progress=note)
        disk = sum(file.stat().st_size for file in Path(folder).rglob("*.parquet"))
    tenth = len(seen) // 10
    peaks = [round(max(seen[i * tenth : (i + 1) * tenth])) for i in range(10)]
    print(f"peak MB in each tenth of {steps:,} steps: {peaks}; {disk / steps / 22:.0f} bytes a row")


def page(steps=1000 if QUICK else 6000):
    from playwright.sync_api import sync_playwright

    overrides = {"groups.human.count": 1000, "world.network.length": 11_800, "steps": steps}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        stepping = madsim.run("ring-waves", out=folder, overrides=overrides).seconds
        file, begin = Path(folder, "replay.html"), time.perf_counter()
        write_replay([madsim.load_run(folder)], file)
        writing, opening = time.perf_counter() - begin, []
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            tab, begin = browser.new_page(), time.perf_counter()
            tab.goto(file.as_uri())
            tab.wait_for_selector("body[data-ready]")
            opening.append(time.perf_counter() - begin)
            tab.close()
        size = file.stat().st_size / 1e6
    print(
        f"1,000 vehicles for {steps / 600:.0f} minutes took {stepping:.0f} s to run, and give {size:.1f} MB"
    )
    for what, seconds in ("written", writing), ("opened", median(opening)):
        print(f"the page is {what} in {seconds:.1f} s, {seconds / stepping:.2f} of the run's time")


if __name__ == "__main__":
    run(overhead, memory, page)
