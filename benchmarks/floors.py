"""What the 22-car ring costs without madsim: noisy IDM in NumPy, every car commanded each step.

`libsumo_rate` is the least that Python can do. `traci_rate` does it as Flow does, through
subscriptions and one `slowDown` a car. Run alone, this prints the TraCI rate.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from madsim.scenario.draws import SetupDraw
from madsim.scenario.loading import load
from madsim.worlds.traffic import building, programs
from madsim.worlds.traffic.sumo import connection, launch

CARS, RING, LENGTH, DT = 22, 260.0, 5.0, 0.1
NAMES = [f"human_{i}" for i in range(CARS)]
AHEAD = np.roll(np.arange(CARS), -1)


def idm(speed, gap, leader_speed, rng):
    wanted = 2 + np.maximum(0, speed * (1 + (speed - leader_speed) / (2 * 1.5**0.5)))
    return 1 - (speed / 30) ** 4 - (wanted / gap) ** 2 + rng.normal(0, 0.2, len(speed))


def ring_arguments(folder):
    scenario = load("ring-waves")
    (setup,) = SetupDraw(scenario).setups(np.array([0]), [scenario.plan.steps], (), True)
    options = building.generated_options(setup, 0, Path(folder))
    return launch.as_arguments(options | {"no-step-log": True})


def libsumo_rate(steps):
    """Steps a CPU second."""
    import libsumo

    with tempfile.TemporaryDirectory() as folder:
        libsumo.start(["sumo", *ring_arguments(folder)])
    cars, rng = libsumo.vehicle, np.random.default_rng(0)
    libsumo.simulationStep()
    start = np.arange(CARS) * RING / CARS
    for name in NAMES:
        cars.setSpeedMode(name, 0)
    begin = time.process_time()
    for _ in range(steps):
        speed = np.fromiter(map(cars.getSpeed, NAMES), float, CARS)
        along = start + np.fromiter(map(cars.getDistance, NAMES), float, CARS)
        gap = (along[AHEAD] - along) % RING - LENGTH
        following = np.maximum(0, speed + DT * idm(speed, gap, speed[AHEAD], rng))
        for name, value in zip(NAMES, following.tolist()):
            cars.setSpeed(name, value)
        libsumo.simulationStep()
    seconds = time.process_time() - begin
    assert cars.getIDCount() == CARS
    assert gap.min() > 0
    libsumo.close()
    return steps / seconds


def traci_rate(steps):
    """Steps a CPU second of both processes. SUMO's port listens on every interface."""
    from traci.constants import VAR_LANEPOSITION, VAR_LEADER, VAR_SPEED

    with tempfile.TemporaryDirectory() as folder:
        command = [programs.program("sumo"), *ring_arguments(folder), "--remote-port=8813"]
        sumo = psutil.Popen(command, stdout=subprocess.DEVNULL)
        link = connection.Traci()
        link.attach(8813, timeout=10)
        link.simulation.step()
    cars, rng = link.vehicle, np.random.default_rng(0)
    for name in NAMES:
        cars.setSpeedMode(name, 0)
        cars.setMinGap(name, 0)
        cars.subscribe(
            name, [VAR_SPEED, VAR_LANEPOSITION, VAR_LEADER], parameters={VAR_LEADER: ("d", RING)}
        )
    begin = time.process_time() + sum(sumo.cpu_times()[:2])
    for _ in range(steps):
        seen = cars.getAllSubscriptionResults()
        leaders, gaps = zip(*(seen[name][VAR_LEADER] for name in NAMES))
        speed, leader_speed = (
            np.array([seen[n][VAR_SPEED] for n in names]) for names in (NAMES, leaders)
        )
        following = np.maximum(0, speed + DT * idm(speed, np.array(gaps), leader_speed, rng))
        for name, value in zip(NAMES, following.tolist()):
            cars.slowDown(name, value, 0.001)
        link.simulation.step()
    seconds = time.process_time() + sum(sumo.cpu_times()[:2]) - begin
    link.close()
    sumo.wait()
    return steps / seconds


if __name__ == "__main__":
    print(traci_rate(3000))
