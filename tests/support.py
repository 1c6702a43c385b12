"""What several test files need."""

import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

import madsim
from madsim.scenario.loading import shipped
from madsim.worlds.racing.install import located
from madsim.worlds.traffic.programs import program

ROOT = Path(__file__).parent.parent


def _why_no_torcs():
    try:
        located()
    except madsim.SimulatorError as error:
        return str(error)
    return ""


needs_torcs = pytest.mark.skipif(bool(_why_no_torcs()), reason=_why_no_torcs())
SHIPPED = [pytest.param(name, marks=[needs_torcs] * name.startswith("race-")) for name in shipped()]

TOWN_ROUTES = """<routes>
  <vTypeDistribution id="cars">
    <vType id="small" length="4" probability="1"/>
    <vType id="large" length="5" probability="1"/>
  </vTypeDistribution>
  <vType id="lorry" vClass="truck" length="12"/>
  <flow id="east" type="cars" from="A1B1" to="C1C2" begin="0" end="200" period="4"/>
  <flow id="north" type="cars" from="B0B1" to="B2A2" begin="0" end="200" period="5"/>
  <flow id="freight" type="lorry" from="C1B1" to="B0A0" begin="0" end="200" period="20"/>
  <trip id="mayor" type="large" from="A0A1" to="B1C1" depart="3"/>
</routes>
"""


def write_town(folder):
    grid = "--grid --grid.number=3 --grid.length=150 --default.lanenumber=2 --tls.set=B1"
    net = folder / "town.net.xml"
    subprocess.run(
        [program("netgenerate"), *grid.split(), "-o", net], check=True, capture_output=True
    )
    (folder / "town.rou.xml").write_text(TOWN_ROUTES)
    config = folder / "town.sumocfg"
    config.write_text(
        '<configuration><net-file value="town.net.xml"/><route-files value="town.rou.xml"/>'
        "</configuration>"
    )
    return config


def plain_sumo(config, *options):
    """The figures of the `sumo` program itself, by madsim's names; None if it refuses the files."""
    statistics, trips = Path("plain-statistics.xml").resolve(), Path("plain-trips.xml").resolve()
    command = [program("sumo"), "-c", config, "--statistic-output", statistics, "--precision=6"]
    command += [
        "--tripinfo-output",
        trips,
        "--output-prefix=",
        "--human-readable-time=false",
        *map(str, options),
    ]
    if subprocess.run(command, capture_output=True).returncode:
        return None
    found = {element.tag: element.attrib for element in ElementTree.parse(statistics).getroot()}
    ended = [
        trip
        for trip in ElementTree.parse(trips).iter("tripinfo")
        if float(trip.get("arrival")) >= 0
    ]
    arrived = [trip for trip in ended if not trip.get("vaporized")]
    return {
        "departed": int(found["vehicles"]["inserted"]),
        "arrived": len(arrived),
        "removed": len(ended) - len(arrived),
        "backlog": int(found["vehicles"]["waiting"]),
        "collisions": int(found["safety"]["collisions"]),
        "teleports": int(found["teleports"]["total"]),
        "mean_trip_duration": np.mean([float(trip.get("duration")) for trip in arrived])
        if arrived
        else None,
    }


def snapshot(folder):
    """All that is in a folder, with each file's content and time."""
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
    }


def ring(steps=50, **groups):
    """A scenario of these groups on the ring."""
    return {"world": {"network": "ring"}, "steps": steps, "groups": groups}


def road(steps=200, **groups):
    """A scenario on a short highway, where cars soon come and go."""
    network = {"kind": "highway", "length": 150, "lanes": 2, "inflow": 900}
    return {"world": {"network": network, "step": 0.5}, "steps": steps, "groups": groups}


def spy(*signals, action=0.0):
    """A behaviour, and the list to which it adds these signals of each agent at each tick."""
    seen = []

    class Spy(madsim.Behaviour):
        def act(self, me):
            seen.append({name: getattr(me, name) for name in signals})
            return action(me) if callable(action) else action

    return Spy, seen


def play(env, seed=0, action=0.3, steps=10**9):
    """What `reset` and then each step return."""
    results = [env.reset(seed=seed)]
    while env.agents and len(results) <= steps:
        results.append(env.step({agent: np.array([action]) for agent in env.agents}))
    return results


def interruptible(*arguments):
    """A Python command that hears Ctrl-C even when the tests run as a background job."""
    return ["env", "--default-signal=INT", sys.executable, *map(str, arguments)]


def workers():
    """Not a server, which other tests may share."""
    children = psutil.Process().children()
    return [p for p in children if "from madsim" in " ".join(running_command(p))]


def running_command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
