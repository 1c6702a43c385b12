"""On random networks, the twin loses, doubles and drives through no vehicle without saying so."""

import random
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import sumolib
from hypothesis import given, settings
from hypothesis import strategies as st

from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from madsim.worlds.traffic.programs import program
from madsim.worlds.traffic.twin.records import DRIVING

TICKS, FLOWS, PERIOD = 150, 8, 5
TYPES = {
    "car": "",
    "idm": 'carFollowModel="IDM"',
    "lorry": 'vClass="trailer" maxSpeed="6"',
    "bike": 'vClass="bicycle"',
}


def write_town(folder, seed):
    rng = random.Random(seed)
    junctions = rng.choice(["priority", "right_before_left", "allway_stop", "traffic_light"])
    kind = rng.random()
    options = [
        *("--rand", "--rand.iterations=12", "--rand.min-distance=25", "--rand.max-distance=150"),
        *(
            f"--seed={seed}",
            f"--default.lanenumber={rng.randint(1, 3)}",
            "--random-lanenumber",
        ),
        *(f"--default-junction-type={junctions}", f"--turn-lanes={rng.randint(0, 1)}"),
        *(f"--no-internal-links={kind < 0.2}", f"--lefthand={rng.random() < 0.3}"),
        *["--sidewalks.guess", "--crossings.guess"] * (kind > 0.7),
    ]
    net, routes = folder / "net.xml", folder / "routes.xml"
    subprocess.run([program("netgenerate"), *options, "-o", net], check=True, capture_output=True)
    graph, flows = sumolib.net.readNet(net), []
    while len(flows) < FLOWS:
        path, _ = graph.getShortestPath(*rng.sample(graph.getEdges(), 2), vClass="trailer")
        flows += [
            f'<flow id="f{len(flows)}" type="{rng.choice(list(TYPES))}" end="50" period="{PERIOD}"'
            f' departLane="{rng.choice(["best", "random", "free"])}"'
            f' departPos="{rng.choice(["base", "random", "random_free", "last"])}">'
            f'<route edges="{" ".join(edge.getID() for edge in path)}"/></flow>'
            for _ in range(bool(path))
        ]
    types = "".join(f'<vType id="{name}" {keys}/>' for name, keys in TYPES.items())
    routes.write_text(f"<routes>{types}{''.join(flows)}</routes>")
    return {"net": net, "routes": routes}


def by_lane(memory):
    """Each lane's vehicles from the front, by the engine's own links."""
    cars, lanes = memory.state["cars"][0], {}
    for lane, (each, last) in enumerate(memory.state["occupancy"][0][["first", "last"]].tolist()):
        ahead = -1
        while each != -1:
            assert (cars[each]["lane"], cars[each]["ahead"]) == (lane, ahead)
            lanes.setdefault(lane, []).append(cars[each].copy())
            ahead, each = each, cars[each]["behind"]
        assert last == ahead
    assert sum(map(len, lanes.values())) == np.count_nonzero(cars["state"] == DRIVING)
    return lanes


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    step=st.sampled_from([0.5, 1, 2]),
    ballistic=st.booleans(),
    collisions=st.sampled_from(["remove", "continue", "teleport"]),
)
def test_every_vehicle_is_accounted_for(seed, step, ballistic, collisions):
    reckless = {"safe_speed": False, "safe_changes": False, "route_changes": False}
    rash = {
        "share": 0.25,
        "behaviour": "random",
        "act": ["speed", "lane_change"],
        "assists": reckless,
    }
    world = {"kind": "traffic", "step": step, "ballistic": ballistic, "collisions": collisions}
    world["options"] = {"time-to-teleport": 12}
    with tempfile.TemporaryDirectory() as folder:
        world["network"] = write_town(Path(folder), seed)
        scenario = load({"world": world, "steps": TICKS, "groups": {"rash": rash, "calm": {}}})
        with Simulation(scenario) as simulation:
            simulation.reset(seed)
            follow(simulation)
            metrics = simulation.metrics()
    assert metrics["departed"] + metrics["backlog"] == FLOWS * 50 / PERIOD


def follow(simulation):
    frame, living, crashed, before = simulation.frame, set(), set(), {}

    def plates(*flags):
        rows = np.all([frame.values[:, frame.columns[flag].start] > 0 for flag in flags], axis=0)
        found = frame.values[rows, frame.columns["plate"].start].tolist()
        assert len(found) == len(set(found))
        return set(found)

    while not simulation.finished:
        simulation.tick()
        came, gone = plates("entered"), plates("left")
        assert not came & living and gone <= living | came
        assert gone == plates("left", "arrived") ^ plates("left", "removed")
        living = (living | came) - gone
        assert living == plates("alive")
        crashed |= plates("alive", "collided") | plates("left", "collided")

        lanes = by_lane(simulation.world.memory)
        cars = {car["plate"]: car for listed in lanes.values() for car in listed}
        assert cars.keys() == plates("alive", "on_road")
        for ahead, car in (pair for listed in lanes.values() for pair in pairwise(listed)):
            assert car["position"] <= ahead["position"]
            if ahead["position"] - ahead["length"] - car["position"] < -0.01:
                assert {car["plate"], ahead["plate"]} <= crashed
        # Two that were one behind the other, and have driven on along the same way, still are.
        for ahead, car in (pair for listed in before.values() for pair in pairwise(listed)):
            now = [cars.get(each["plate"]) for each in (ahead, car)]
            if all(
                new is not None and new["trail"] == old["trail"]
                for new, old in zip(now, (ahead, car))
            ):
                lead = ahead["position"] - car["position"]
                lead += (
                    now[0]["distance"] - ahead["distance"] - now[1]["distance"] + car["distance"]
                )
                if lead < 0 and ahead["lane"] == now[0]["lane"]:
                    assert car["plate"] in crashed
        before = lanes
