"""The soccer world's speed and memory beside its peers in the same run, and how its players fare.

python benchmarks/soccer.py [hfo] [vmas] [released] [drawn] [runs] [cores] [memory] [players]

Real HFO is found through HFO_PATH, and release 0.1.0 through RELEASED_PYTHON.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
from parts import QUICK, ROUNDS, now_and_released, peak_megabytes, released_python, run
from private import offline

import madsim

SECONDS = 1.5
CORES = sorted(os.sched_getaffinity(0))
SPAWN = get_context("spawn")


@contextmanager
def on_cores(*cores):
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def rate(step):
    """Calls a second."""
    calls, begin = 0, time.perf_counter()
    while time.perf_counter() - begin < SECONDS:
        for _ in range(10):
            step()
        calls += 10
    return calls / (time.perf_counter() - begin)


def random_actions(rng, shape):
    return {"kind": rng.integers(0, 4, shape), "parameters": rng.uniform(-1, 1, (*shape, 6))}


def vector(scenario, copies, threads=1, control="all", overrides=None):
    """A step with random actions. Some copies' episodes end in every step."""
    env = madsim.vector_env(scenario, copies, control, threads=threads, overrides=overrides)
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    actions = cycle(
        [{g: random_actions(rng, (copies, env.slots[g])) for g in env.groups} for _ in range(16)]
    )
    for shard in env._shards:  # random players would all run out of time in the same step
        core = getattr(shard, "core", None) or shard.game  # its name in release 0.1.0
        untouched = core.simulation.world.matches[:, 1]
        untouched[:] = rng.integers(0, 100, len(untouched))
    return lambda: env.step(next(actions))


def single(world):
    env, rng = (
        madsim.parallel_env("soccer-1v0", overrides={"world.kind": world}),
        np.random.default_rng(0),
    )
    env.reset(seed=0)
    actions = cycle([{"offense_0": random_actions(rng, ())} for _ in range(1000)])
    return lambda: env.step(next(actions)) if env.agents else env.reset()


def hfo():
    """All on one core. The contenders take turns, and each ratio is the median over the rounds."""
    if not os.environ.get("HFO_PATH"):
        return print("no ratio to real HFO: HFO_PATH is not set")
    floor = Path(__file__).with_name("hfo_floor.py")
    with on_cores(CORES[0]):
        steps = {
            f"vector_env, {n:,} copies": (vector("soccer-1v0", n), n) for n in (256, 1024, 4096)
        }
        steps["parallel_env"] = single("soccer"), 1
        rounds = [
            [
                offline(sys.executable, floor),
                *(rate(step) * n for step, n in steps.values()),
                rate(single("hfo")),
            ]
            for _ in range(ROUNDS)
        ]
    print(f"{'1v0':32}{'steps/s':>12}{'of real HFO':>14}")
    for i, name in enumerate(["real HFO, bare", *steps, "parallel_env on hfo"]):
        print(
            f"{name:32}{median(r[i] for r in rounds):12,.0f}{median(r[i] / r[0] for r in rounds):14,.2f}"
        )
    return None


def football(copies):
    import torch
    import vmas

    torch.set_num_threads(1)
    teams = {"n_blue_agents": 3, "n_red_agents": 3, "ai_blue_agents": False, "ai_red_agents": False}
    env = vmas.make_env("football", copies, seed=0, **teams)
    actions = [torch.rand(copies, env.get_agent_action_size(agent)) * 2 - 1 for agent in env.agents]
    return lambda: env.step(actions)


def vmas():
    """All six players are controlled in both. VMAS is spared its resets."""
    print(f"{'3v3 agent-steps/s, one core':32}{'madsim':>12}{'VMAS':>12}{'ratio':>8}")
    with on_cores(CORES[0]):
        for copies in 64, 256, 1024, 4096:
            steps = vector("soccer-3v3", copies), football(copies)
            rounds = np.array([[rate(step) * 6 * copies for step in steps] for _ in range(ROUNDS)])
            ours, theirs = np.median(rounds, axis=0)
            print(
                f"{f'{copies:,} copies':32}{ours:12,.0f}{theirs:12,.0f}{np.median(rounds[:, 0] / rounds[:, 1]):8.1f}"
            )


def steps_a_second(scenario, copies):
    step = vector(scenario, copies) if copies else single("soccer")
    rate(step)
    return rate(step) * (copies or 1)


def print_ratio(name, rounds):
    """Two figures for each round."""
    first, second = np.median(rounds, axis=0)
    print(
        f"{name:40}{first:12,.0f}{second:12,.0f}{median(a / b for a, b in rounds):8.2f}", flush=True
    )


def released():
    print(f"{'1v0 steps/s, one core':40}{'now':>12}{'0.1.0':>12}{'ratio':>8}")
    with on_cores(CORES[0]):
        for name, copies in ("vector_env, 4,096 copies", 4096), ("parallel_env", None):
            rounds = [now_and_released(steps_a_second, "soccer-1v0", copies) for _ in range(ROUNDS)]
            print_ratio(name, rounds)


def drawn():
    """The offense is controlled. With nothing drawn, the defence is `defender`."""
    draws = {
        "groups.defense.behaviour": {"choice": ["defender", "expert-keeper", "naive-keeper"]},
        "groups.offense.delay": {"choice": [0, 1, 2]},
        "warmup": 10,
    }
    plain = {"world.ball_x": [0.3, 0.4], "world.ball_y": [-0.4, 0.4]}  # no warm-up kicks it out
    print(f"{'2v2 steps/s, one core':40}{'drawn':>12}{'none':>12}{'ratio':>8}")
    with on_cores(CORES[0]):
        steps = [vector("soccer-2v2", 256, 1, None, each) for each in (plain | draws, plain)]
        rounds = [[rate(step) * 256 for step in steps] for _ in range(ROUNDS)]
        print_ratio("opponents, delay and warm-up, 256 copies", rounds)


def command(python, folder, *arguments):
    """What madsim prints, and the seconds from the start of its process to the end."""
    begin = time.perf_counter()
    printed = subprocess.check_output([python, "-m", "madsim", *arguments], cwd=folder)
    return printed, time.perf_counter() - begin


def runs():
    """The speed that a run reports, and that with the start of Python and madsim counted in."""
    pythons = sys.executable, released_python()
    print(f"{'madsim run, steps/s, one core':40}{'now':>12}{'0.1.0':>12}{'ratio':>8}")
    with on_cores(CORES[0]), tempfile.TemporaryDirectory() as folder:
        training = "soccer-1v0", "--steps", "2e4" if QUICK else "1e6", "--out", "striker"
        command(pythons[1], folder, "train", *training)  # so that both can open it
        for name, given in [
            ("3v3", ["soccer-3v3"]),
            ("1v0 with a checkpoint", ["soccer-1v0", "--seat", "offense=striker"]),
        ]:
            for python in pythons:  # compiles
                command(python, folder, "run", *given)
            speeds = []
            for python in pythons * min(ROUNDS, 3):
                printed, seconds = command(
                    python, folder, "run", *given, "--episodes=200", "--json"
                )
                result = json.loads(printed)
                speeds.append([result["steps"] / result["seconds"], result["steps"] / seconds])
            reported, whole = np.reshape(speeds, (-1, 2, 2)).transpose(2, 0, 1)
            print_ratio(f"{name}, 200 episodes", reported)
            print_ratio("  the whole process", whole)


def cores():
    print(f"{'agent-steps/s':32}{'one core':>12}{'two':>12}{'ratio':>8}")
    for scenario, players, copies in [
        ("1v0", 1, 4096),
        ("1v0", 1, 32768),
        ("3v3", 6, 4096),
        ("3v3", 6, 16384),
    ]:
        steps, rounds = [vector(f"soccer-{scenario}", copies, threads) for threads in (1, 2)], []
        for _ in range(ROUNDS):
            rounds.append([rate(step) * copies * players for step in steps])
        one, two = np.median(rounds, axis=0)
        print(
            f"{f'{scenario}, {copies:,} copies':32}{one:12,.0f}{two:12,.0f}{median(b / a for a, b in rounds):8.2f}"
        )


def peak(scenario, copies):
    rate(vector(scenario, copies))
    return peak_megabytes()


def memory():
    print(f"{'peak MB of the process':32}{'1 copy':>12}{'4,096':>12}")
    for scenario in "soccer-1v0", "soccer-3v3":
        with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
            few, many = pool.map(peak, [scenario] * 2, (1, 4096))
        print(f"{scenario:32}{few:12.0f}{many:12.0f}")


def outcome(world, teams, offense, defense, episodes):
    if world == "hfo" and not os.environ.get("HFO_PATH"):
        return "no install"
    if world == "soccer" and "helios" in (offense, defense):
        return "-"
    seats = {"offense": offense} | ({"defense": defense} if defense else {})
    metrics = madsim.run(
        f"soccer-{teams}", 0, episodes, seats=seats, overrides={"world.kind": world}
    ).metrics
    return f"{metrics['goal_rate']:.3f} in {(metrics['frames_per_goal'] or np.nan) - 2:.1f}"


def players():
    """Seed 0."""
    matches = [("1v0", "chaser", "", 1000), ("1v0", "attacker", "", 300)]
    matches += [("1v1", "chaser", "naive-keeper", 300)]
    matches += [
        ("1v1", o, d, 300)
        for o in ("chaser", "attacker", "helios")
        for d in ("expert-keeper", "helios")
    ]
    matches += [("2v2", "attacker", "defender", 300)]
    print(f"{'goal rate, in so many steps':40}{'episodes':>9}{'soccer':>16}{'hfo':>16}")
    with ProcessPoolExecutor(len(CORES) + 1, SPAWN) as pool:
        jobs = [
            [pool.submit(outcome, world, *match) for world in ("soccer", "hfo")]
            for match in matches
        ]
        for match, (twin, real) in zip(matches, jobs):
            print(
                f"{' '.join(match[:3]):40}{match[3]:9}{twin.result():>16}{real.result():>16}",
                flush=True,
            )


if __name__ == "__main__":
    run(hfo, vmas, released, drawn, runs, cores, memory, players)
