"""The speed and memory of SUMO's twin, each beside its floor or peer in the same run.

python benchmarks/twin.py [speed] [single] [cores] [scale] [memory] [training]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from parts import QUICK, ROUNDS, call_in, peak_megabytes, released_python, run

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation

TWIN = {"world.kind": "traffic"}


def follow(observations):
    """A plain car-following rule on speed, gap and the leader's speed."""
    speed, gap, ahead = np.moveaxis(observations, -1, 0)
    return np.clip(0.3 * (gap - 2 - speed) + ahead - speed, -4.5, 1)


def switch(observations):
    return observations[..., 1] > 20  # a green's seconds


# The scenario, its overrides, the policy and the copies. Each repeats actions as in its training.
TASKS = {
    "ring": ("ring-smoothing", {"repeat": 10}, follow, 256),
    "highway": ("highway-smoothing", {"repeat": 2, "groups.av.capacity": 64}, follow, 32),
    "4×4 grid": (
        "signal-grid",
        {"world.network.rows": 4, "world.network.columns": 4, "groups.light.count": 16},
        switch,
        32,
    ),
}


def sumo_alone(scenario, overrides):
    """Vehicle-ticks a CPU second in libsumo, with its own drivers, and nothing read or commanded."""
    import libsumo

    from madsim.scenario.draws import SetupDraw
    from madsim.worlds.traffic.building import generated_options
    from madsim.worlds.traffic.sumo.launch import as_arguments

    loaded = load(scenario, None, overrides)
    ticks, world = loaded.plan.steps + loaded.plan.warmup, loaded.plan.world
    (setup,) = SetupDraw(loaded).setups(np.array([0]), [ticks], (), True)
    with tempfile.TemporaryDirectory() as folder:
        options = generated_options(setup, 0, Path(folder))
        options |= {"step-method.ballistic": bool(world.ballistic), "no-step-log": True}
        libsumo.start(["sumo", *as_arguments(options)])
    count, begin = 0, time.process_time()
    for _ in range(ticks):
        libsumo.simulation.step()
        count += libsumo.vehicle.getIDCount()
    seconds = time.process_time() - begin
    libsumo.close()
    return count / seconds


def play(env, policy, steps):
    """From a reset, so that warm-ups and the next episodes' resets are part of it."""
    (group,) = env.groups
    observations, _ = env.reset(seed=0)
    for _ in range(steps):
        observations = env.step({group: policy(observations[group])})[0]


def vehicle_ticks(env, policy, steps):
    """Counted in a play of its own, which is the same as each timed one."""
    counts = []

    def counting(world, step):
        def counted(recycle):
            step(recycle)
            counts.append(world.memory.state["run"]["living"][world.frame.active].sum())

        return counted

    worlds = [core.simulation.world for core in env._cores]
    for world in worlds:
        world.step = counting(world, world.step)
    play(env, policy, steps)
    for world in worlds:
        del world.step
    return sum(counts)


def timer(task, copies=None, threads=1):
    """A function that plays an episode and a half, and returns the vehicle-ticks a second."""
    scenario, overrides, policy, usual = TASKS[task]
    env = madsim.vector_env(scenario, copies or usual, threads=threads, overrides=overrides | TWIN)
    steps = 3 * env.scenario.plan.steps // env.scenario.plan.repeat // 2
    count, clock = vehicle_ticks(env, policy, steps), time.perf_counter

    def rate():
        begin = clock()
        play(env, policy, steps)
        return count / (clock() - begin)

    return rate


def show(title, columns, rows):
    """Each row has pairs from the rounds, and is shown with their medians and median ratio."""
    print(f"{title:36}{columns[0]:>12}{columns[1]:>12}{'ratio':>10}")
    for name, pairs in rows:
        first, second, ratio = map(median, zip(*((a, b, a / b) for a, b in pairs)))
        print(f"{name:36}{first:12,.2f}{second:12,.2f}{ratio:10.2f}", flush=True)


def speed():
    def rounds(task):
        rate = timer(task)
        return [(rate() / 1e6, sumo_alone(*TASKS[task][:2]) / 1e6) for _ in range(ROUNDS)]

    rows = ((f"{task}, {TASKS[task][3]} copies", rounds(task)) for task in TASKS)
    show("M vehicle-ticks/s, one core", ("twin", "SUMO alone"), rows)


def single():
    def rate(kind):
        result = madsim.run("ring-waves", overrides={"world.kind": kind})
        return result.steps / result.seconds

    def env_rate(kind):
        with madsim.vector_env(
            "ring-smoothing", overrides={"world.kind": kind, "repeat": 10}
        ) as env:
            play(env, follow, 1)
            begin = time.perf_counter()
            play(env, follow, 600)
            return 12_000 / (time.perf_counter() - begin)  # with two warm-ups

    rate("traffic")
    ways = {"madsim run ring-waves": rate, "vector_env, ring-smoothing": env_rate}
    rows = ((n, [(f("traffic"), f("sumo")) for _ in range(ROUNDS)]) for n, f in ways.items())
    show("ticks/s, one copy", ("traffic", "sumo"), rows)


def cores():
    def rounds(task):
        copies = 4 * TASKS[task][3]
        two, one = timer(task, copies, 2), timer(task, copies, 1)
        return [(two() / 1e6, one() / 1e6) for _ in range(min(ROUNDS, 3))]

    rows = ((f"{task}, {4 * TASKS[task][3]:,} copies", rounds(task)) for task in TASKS)
    show("M vehicle-ticks/s", ("two cores", "one"), rows)


def cost(vehicles, behaviour):
    """Nanoseconds a vehicle and tick on one ring of five lanes, with 25 m for each vehicle."""
    network = {"kind": "ring", "lanes": 5, "length": vehicles * 5}
    scenario = {
        "world": {"kind": "traffic", "network": network, "assists": {"safe_speed": True}},
        "steps": 10**6,
        "groups": {"cars": {"count": vehicles, "behaviour": behaviour}},
    }
    with Simulation(load(scenario)) as simulation:
        simulation.reset(0)
        for _ in range(100):
            simulation.tick()
        ticks, begin = 3_000_000 // vehicles, time.process_time()
        for _ in range(ticks):
            simulation.tick()
        return 1e9 * (time.process_time() - begin) / ticks / vehicles


def scale():
    drivers = {"the world's own drivers": "sumo", "idm": {"kind": "idm", "noise": 0.2}}
    rounds = range(min(ROUNDS, 3))
    rows = ((n, [(cost(30_000, b), cost(300, b)) for _ in rounds]) for n, b in drivers.items())
    show("ns a vehicle and tick", ("30,000", "300"), rows)


def peak(copies):
    with madsim.vector_env("ring-smoothing", copies, overrides=TWIN | {"repeat": 10}) as env:
        play(env, follow, 10)
    return peak_megabytes()


def memory():
    peaks = [tuple(call_in(sys.executable, peak, copies) for copies in (4096, 2))]
    show("the whole process's peak, MB", ("4,096 rings", "2"), [("ring-smoothing", peaks)])


def trained(python, *options):
    """Env steps a second, with learning, warm-ups and evaluations in the seconds.

    The start-up is not in them, nor is the confirmation on SUMO that follows a twin's training.
    """
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", "madsim", "train", "ring-smoothing", "--json", "--out", "run"]
        summary = json.loads(
            subprocess.check_output([*command, *options], cwd=folder, stderr=subprocess.DEVNULL)
        )
    return summary["steps"] / summary["seconds"]


def training():
    """The whole training, against a fifth of 0.1.0's with only a ninth of its evaluations."""
    brief = "--set=training.evaluations=1", "--set=training.episodes=1"
    now = trained(sys.executable, *("--steps=2e5", *brief) * QUICK)
    pairs = [(now, trained(released_python(), "--steps=12000", *brief))]
    show("env steps/s", ("now", "0.1.0"), [("madsim train ring-smoothing", pairs)])


if __name__ == "__main__":
    run(speed, single, cores, scale, memory, training)
