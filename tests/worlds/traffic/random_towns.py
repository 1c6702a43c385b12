"""Small random networks with what users have in theirs, and plain SUMO's account of each."""

import random
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import sumolib

from madsim.worlds.traffic.programs import program

FEATURES = (
    "lefthand",
    "oncoming",
    "persons",
    "rerouting",
    "calibrators",
    "state",
    "removal",
    "stops",
)
END, SAVED = 160, 40

TYPES = """
<vType id="car" lcOpposite="100"/><vType id="slow" vClass="truck" length="11" maxSpeed="4"/>
<vType id="long" length="9"/><vType id="bike" vClass="bicycle"/>
<vType id="rash" tau="0.3" decel="9" apparentDecel="1" emergencyDecel="9" jmIgnoreFoeProb="1"/>
"""


def random_town(folder, seed):
    """Its .sumocfg, and the features that it has. Of two seeds in a row, one has what the other lacks."""
    rng, pair = random.Random(seed), random.Random(seed // 2)
    has = {name for name in FEATURES if (pair.random() < 0.5) == seed % 2}
    has -= {"state"} if "oncoming" in has else set()  # SUMO crashes on loading an overtaking car
    net = _network(folder, seed, rng, has)
    edges = [edge for edge in net.getEdges() if edge.allows("passenger")]
    routes = []
    while len(routes) < 9:
        path, _ = net.getShortestPath(*rng.sample(edges, 2), vClass="passenger")
        routes += [[edge.getID() for edge in path]] if path and len(path) > 2 else []
    routes[1], routes[6] = routes[0], routes[5]  # so that cars come up behind the slow
    (folder / "a.add.xml").write_text(
        f"<additional>{TYPES}{_devices(rng, has, routes)}</additional>"
    )
    (folder / "a.rou.xml").write_text(f"<routes>{_demand(rng, has, routes)}</routes>")
    options = {
        "net-file": "a.net.xml",
        "route-files": "a.rou.xml",
        "additional-files": "a.add.xml",
        "step-length": rng.choice([0.5, 1]),
        "time-to-teleport": 15,
        "time-to-teleport.remove": "removal" in has,
        "collision.action": "remove" if "removal" in has else "teleport",
        "ignore-route-errors": True,
        "end": END,
    }
    if "rerouting" in has:
        options |= {"device.rerouting.probability": 0.8, "device.rerouting.period": 3}
        options |= {"device.rerouting.adaptation-steps": 4, "weights.random-factor": 3}
    config = _write(folder / "a.sumocfg", options)
    if "state" in has:
        sumo(config, f"--save-state.times={SAVED}", f"--save-state.files={folder}/state.xml")
        _write(config, options | {"load-state": "state.xml"})
    return config, has


def sumo(config, *options):
    done = subprocess.run([program("sumo"), "-c", config, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def outputs_of(config, *names):
    """The roots of these outputs of plain SUMO."""
    files = {name: Path(f"plain-{name}.xml").resolve() for name in names}
    asked = [f"--{name}-output={file}" for name, file in files.items()]
    precise = "--precision=6", "--emission-output.precision=6", "--emissions.volumetric-fuel"
    sumo(config, *asked, *precise)
    return [ElementTree.parse(file).getroot() for file in files.values()]


def _network(folder, seed, rng, has):
    options = [
        *("--rand", "--rand.iterations=14", "--rand.min-distance=80", "--rand.max-distance=300"),
        *("--rand.connectivity=0.6", "--tls.guess", "--tls.guess.threshold=60", f"--seed={seed}"),
        f"--default.lanenumber={1 if 'oncoming' in has else 2}",
        f"--no-internal-links={'persons' not in has and rng.random() < 0.3}",
        f"--lefthand={'lefthand' in has}",
        *["--sidewalks.guess", "--crossings.guess"] * ("persons" in has),
    ]
    net = folder / "a.net.xml"
    subprocess.run([program("netgenerate"), *options, "-o", net], check=True, capture_output=True)
    if "oncoming" in has:
        command = [program("netconvert"), "-s", net, "-o", net, "--opposites.guess"]
        subprocess.run([*command, "--opposites.guess.fix-lengths"], check=True, capture_output=True)
    return sumolib.net.readNet(net)


def _demand(rng, has, routes):
    kinds = ["car", "slow", "car", "bike", "rash", "car", "slow", "car", "car"]
    flows = []
    for number, (kind, edges) in enumerate(zip(kinds, routes)):
        stop = ""
        if "stops" in has and number in (0, 5):
            stop = f'<stop edge="{edges[1]}" endPos="25" duration="25" parking="{number == 5}"/>'
        flows.append(
            f'<flow id="f{number}" type="{kind}" begin="0" end="{END}" period="{rng.randint(8, 22)}"'
            f' arrivalPos="{rng.choice(["max", "20"])}" departLane="best">'
            f'<route edges="{" ".join(edges)}"/>{stop}</flow>'
        )
    for number, edges in enumerate(routes[:4] if "persons" in has else ()):  # with the cars' ids
        walk = f'<walk from="{edges[0]}" to="{edges[-1]}"/>'
        flows.append(
            f'<personFlow id="f{number}" begin="0" end="{END}" period="9">{walk}</personFlow>'
        )
    return "".join(flows)


def _devices(rng, has, routes):
    interval = f'begin="0" end="{END}"'
    devices = ""
    if "calibrators" in has:
        for number, (route, per_hour) in enumerate([(routes[0], 60), (routes[2], 1500)]):
            devices += (
                f'<route id="c{number}" edges="{" ".join(route)}"/>'
                f'<calibrator id="c{number}" edge="{route[rng.choice([1, -1])]}" pos="5">'
                f'<flow {interval} route="c{number}" vehsPerHour="{per_hour}" speed="13"/></calibrator>'
            )
        devices += f'<calibrator id="t" edge="{routes[7][1]}" pos="5"><flow {interval} type="long"/></calibrator>'
    if "removal" in has:
        devices += f'<vaporizer id="{routes[8][-1]}" begin="60" end="110"/>'
    if "rerouting" in has and "oncoming" not in has:
        closed = f'<closingLaneReroute id="{routes[7][1]}_1" disallow="all"/>'
        devices += f'<rerouter id="r" edges="{routes[7][0]}"><interval begin="60" end="100">{closed}</interval></rerouter>'
    return devices


def _write(config, options):
    lines = "".join(f'<{name} value="{value}"/>' for name, value in options.items())
    config.write_text(f"<configuration>{lines}</configuration>")
    return config
