"""What the server adds to a step, and how it bears many clients. All traffic is on loopback.

python benchmarks/server.py [step] [soak]
"""

import logging
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from statistics import median

import msgpack
import numpy as np
import psutil
import zmq
from parts import QUICK, ROUNDS, run

import madsim

STEPS = 600
ROOMS, CLIENTS = 20, 10
SPAWN = get_context("spawn")


@contextmanager
def serve():
    command = [sys.executable, "-m", "madsim", "serve", "--bind=tcp://127.0.0.1:*"]
    with psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def echo(pipe, reply):
    """The floor's server: reads each request, and answers with the same reply."""
    socket = zmq.Context().socket(zmq.REP)
    pipe.send(socket.bind_to_random_port("tcp://127.0.0.1"))
    while True:
        msgpack.unpackb(socket.recv())
        socket.send(msgpack.packb(reply))


def microseconds(step):
    begin = time.perf_counter()
    for _ in range(STEPS):
        step()
    return (time.perf_counter() - begin) / STEPS * 1e6


def step():
    """All 22 cars of the ring; the three take turns, and each figure is a median."""
    with (
        serve() as (_, address),
        madsim.parallel_env("ring-waves") as local,
        madsim.connect(address, "ring-waves") as remote,
    ):
        remote.reset(seed=0)
        actions = {agent: np.array([0.01]) for agent in remote.agents}
        request = {
            "protocol": 1,
            "type": "step",
            "id": 1000,
            "token": remote.token,
            "actions": {agent: [0.01] for agent in actions},
        }
        ours, theirs = SPAWN.Pipe()
        floor = SPAWN.Process(
            target=echo, args=(theirs, remote._link.request("step", actions=actions)), daemon=True
        )
        floor.start()
        socket = zmq.Context.instance().socket(zmq.REQ)
        socket.connect(f"tcp://127.0.0.1:{ours.recv()}")

        def round_trip():
            socket.send(msgpack.packb(request))
            msgpack.unpackb(socket.recv())

        rounds = []
        for _ in range(ROUNDS):
            local.reset(seed=0)
            remote.reset(seed=0)
            rounds.append(
                [
                    microseconds(f)
                    for f in (round_trip, lambda: local.step(actions), lambda: remote.step(actions))
                ]
            )
        floor.terminate()
        socket.close()
    for name, times in zip(["bare round trip", "local step", "remote step"], zip(*rounds)):
        print(f"{name:20}{median(times):8.0f} µs")
    print(
        f"a remote step adds {median((far - near) / bare for bare, near, far in rounds):.2f} bare round trips"
    )


def client(address, room, seat, seconds):
    """Steps one car, and checks that the world's own clock moves by one tick a step."""
    terms = {
        "remote": [f"human_{i}" for i in range(CLIENTS)],
        "overrides": {"steps": 500, "groups.human.observe": ["time", "speed"]},
    }
    agent, steps, faults = f"human_{seat}", 0, 0
    with madsim.connect(address, "ring-waves", agent, f"room-{room}", **terms) as env:
        end = time.monotonic() + seconds
        try:
            while True:
                seen = env.reset()[0][agent]
                while env.agents:
                    if time.monotonic() > end:
                        return steps, faults
                    before, seen = seen, env.step({agent: 1.0 - 2 * seen[1]})[0][agent]
                    steps, faults = (
                        steps + 1,
                        faults + (round(float(seen[0] - before[0]) / 0.1) != 1),
                    )
        except madsim.ServerError as error:
            if "left the room" not in str(error) or time.monotonic() < end - 60:
                raise
            return steps, faults  # a room-mate's time was up first


def clients(address, rooms, seconds):
    logging.disable()  # while the rooms fill, each client would say whom it waits for
    with ThreadPoolExecutor(len(rooms) * CLIENTS) as pool:
        jobs = [
            pool.submit(client, address, room, seat, seconds)
            for room in rooms
            for seat in range(CLIENTS)
        ]
        return [job.result() for job in jobs]


def soak(minutes=1 if QUICK else 10):
    with serve() as (server, address), ProcessPoolExecutor(4, SPAWN) as pool:
        jobs = [pool.submit(clients, address, range(i, ROOMS, 4), minutes * 60) for i in range(4)]
        print(f"{'minute':>6}{'rooms':>7}{'server MB':>11}{'workers MB':>12}")
        for minute in range(1, minutes + 1):
            time.sleep(60)
            workers = server.children()
            megabytes = [process.memory_info().rss / 2**20 for process in (server, *workers)]
            print(
                f"{minute:6}{len(workers):7}{megabytes[0]:11.1f}{sum(megabytes[1:]):12.0f}",
                flush=True,
            )
        steps, faults = np.array([each for job in jobs for each in job.result()]).T
    print(
        f"{len(steps)} clients made {steps.sum():,} steps ({steps.min():,} to {steps.max():,} each); {faults.sum()} lost or doubled"
    )


if __name__ == "__main__":
    run(step, soak)
