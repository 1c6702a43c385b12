"""The traffic world's speed and memory, each beside its floor in the same run.

python benchmarks/traffic.py [ring] [scale] [resets] [help] [messages] [city]
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import floors
import numpy as np
import psutil
from parts import ROUNDS, peak_megabytes, run
from private import offline

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from madsim.worlds.traffic.programs import program

STEPS = 9000
BOLOGNA = "traffic/networks/bologna_acosta/bologna_acosta.sumocfg"
MADSIM = str(Path(sys.executable).with_name("madsim"))


def command_line_rate():
    summary = json.loads(subprocess.check_output([MADSIM, "run", "ring-waves", "--json"]))
    return summary["steps"] / summary["seconds"]


def pettingzoo_rate():
    """All 22 cars, with the floor's own IDM between the dicts."""
    rng = np.random.default_rng(0)
    with madsim.parallel_env("ring-waves", control="all") as env:
        observations, _ = env.reset(seed=0)
        begin = time.process_time()
        while env.agents:
            seen = np.concatenate(list(observations.values()), dtype=float).reshape(-1, 3)
            accelerations = floors.idm(seen[:, 0], seen[:, 1], seen[:, 2], rng)
            actions = dict(zip(observations, accelerations.reshape(-1, 1)))
            observations, *_ = env.step(actions)
        seconds = time.process_time() - begin
        assert env.metrics()["speed_std"] > 2.5
    return STEPS / seconds


def ring():
    """The contenders take turns, and each ratio is the median over the rounds."""
    rounds = []
    for _ in range(ROUNDS):
        bare, traci = floors.libsumo_rate(STEPS), offline(sys.executable, floors.__file__)
        rounds.append((bare, traci, command_line_rate(), pettingzoo_rate()))
    print(f"{'22-car ring':32}{'steps/s':>10}{'of libsumo':>12}{'of TraCI':>10}")
    for i, name in enumerate(["bare libsumo", "TraCI", "madsim run", "PettingZoo, 22 cars"]):
        rate, of_bare, of_traci = map(
            median, zip(*((r[i], r[i] / r[0], r[i] / r[1]) for r in rounds))
        )
        print(f"{name:32}{rate:10,.0f}{of_bare:12.2f}{of_traci:10.1f}")


@cache
def crowded(kind, vehicles):
    """Five lanes with about this many vehicles, all on noisy IDM."""
    cars = {"behaviour": {"kind": "idm", "noise": 0.2}}
    if kind == "ring":
        world, warmup = {"network": {"kind": kind, "lanes": 5, "length": 5 * vehicles}}, 100
        cars["count"] = vehicles
    else:
        network = {"kind": kind, "lanes": 5, "length": 10 * vehicles, "inflow": 1800}
        world, warmup = {"network": network, "step": 0.5}, vehicles
    simulation = Simulation(
        load({"world": world, "warmup": warmup, "steps": 10_000, "groups": {"cars": cars}})
    )
    simulation.reset(seed=0)
    return simulation


def vehicle_cost(kind, vehicles):
    """The vehicles, microseconds for one's step in all and inside SUMO, and the peak megabytes."""
    simulation, inside = crowded(kind, vehicles), []
    sumo, steps, present = simulation.world.simulation, 150_000 // vehicles, 0
    untimed = sumo.step

    def timed():
        begin = time.process_time()
        untimed()
        inside.append(time.process_time() - begin)

    sumo.step, begin = timed, time.process_time()
    for _ in range(steps):
        simulation.tick()
        present += len(simulation.world.fleet.names)
    seconds, sumo.step = time.process_time() - begin, untimed
    return present / steps, seconds / present * 1e6, sum(inside) / present * 1e6, peak_megabytes()


def scale():
    """Each size has a process of its own. They take turns, and each figure is a median."""
    for kind in "highway", "ring":
        with ExitStack() as stack:
            pools = {
                n: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
                for n in (300, 3000)
            }
            rounds = np.array(
                [
                    [pool.submit(vehicle_cost, kind, n).result() for n, pool in pools.items()]
                    for _ in range(2 * ROUNDS)
                ]
            )
        print(f"{f'5-lane {kind}':32}{'µs/vehicle':>10}{'in SUMO':>12}{'MB':>10}")
        for vehicles, ours, inside, megabytes in np.median(rounds, axis=0):
            print(f"{f'{vehicles:,.0f} vehicles':32}{ours:10.2f}{inside:12.2f}{megabytes:10.0f}")
        _, ours, inside, _ = np.median(rounds[:, 1] / rounds[:, 0], axis=0)
        print(f"{'ratio':32}{ours:10.2f}{inside:12.2f}")


def resets():
    print(f"{'episodes of 20 steps':32}{'ms each':>10}{'of first':>12}{'MB':>10}")
    with madsim.parallel_env("ring-waves", overrides={"steps": 20}) as env:
        env.reset(seed=0)
        times = []
        for block in range(4):
            begin = time.process_time()
            for _ in range(250):
                env.reset()
                while env.agents:
                    env.step(dict.fromkeys(env.agents, 0.5))
            times.append((time.process_time() - begin) * 4)
            name, megabytes = (
                f"up to {250 * (block + 1):,}",
                psutil.Process().memory_info().rss / 2**20,
            )
            print(f"{name:32}{times[-1]:10.2f}{times[-1] / times[0]:12.2f}{megabytes:10.1f}")


def help_():
    def seconds(*command):
        begin = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - begin

    ours = median(seconds(MADSIM, "--help") for _ in range(ROUNDS))
    bare = median(seconds(sys.executable, "-c", "import typer") for _ in range(ROUNDS))
    print(f"madsim --help: {ours:.2f} s, {ours / bare:.1f} times Python's start with typer")


def messages():
    """Every car of a crowded ring hears its four nearest, against the same ring with no channel."""
    channel = {"news": {"carries": "speed", "range": 100, "inbox": 4, "loss": 0.1}}
    for cars, steps in (22, 2000), (2200, 40):
        ring = {"groups.human.count": cars, "world.network.length": cars * 260 / 22}
        ring |= {"steps": steps, "window": None}
        rounds = [
            [
                madsim.run("ring-waves", overrides=ring | {"messages": each}).seconds
                for each in ({}, channel)
            ]
            for _ in range(ROUNDS)
        ]
        print(
            f"{cars:,} cars: a tick with messages takes {median(b / a for a, b in rounds):.2f} of one without"
        )


def city():
    """Bologna's first 1,200 steps with nobody taken over, in CPU seconds of all processes."""
    config = Path(os.environ.get("MADSIM_REFERENCE", ""), BOLOGNA)
    if not config.is_file():
        print(f"not measured: set MADSIM_REFERENCE to a folder that has {BOLOGNA}")
        return

    def seconds(*command):
        begin = sum(os.times()[2:4])
        subprocess.run(command, check=True, capture_output=True)
        return sum(os.times()[2:4]) - begin

    rounds = []
    for _ in range(ROUNDS):
        plain = seconds(program("sumo"), "-c", config, "--end=1200")
        whole, start = (seconds(MADSIM, "run", config, f"--steps={n}") for n in (1200, 1))
        rounds.append((plain, whole, whole - start))
    print(f"{'Bologna, 1,200 steps':32}{'seconds':>10}{'of SUMO':>12}")
    for i, name in enumerate(["plain SUMO", "madsim run", "madsim run, less its start"]):
        taken, ratio = map(median, zip(*((r[i], r[i] / r[0]) for r in rounds)))
        print(f"{name:32}{taken:10.2f}{ratio:12.2f}")


if __name__ == "__main__":
    run(ring, scale, resets, help_, messages, city)
