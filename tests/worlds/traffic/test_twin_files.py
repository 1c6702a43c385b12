"""Users' files on the twin: read as SUMO reads them, or refused by name, and never a crash."""

import random
import re
import subprocess
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from madsim.worlds.frame import ENTERED
from madsim.worlds.traffic.programs import program
from madsim.worlds.traffic.twin.loading.vehicle_types import CLASSES

pytestmark = pytest.mark.usefixtures("preloaded_workers")

KINDS = "sumo", "traffic"
TWIN = {"world.kind": "traffic"}


def with_routes(town, text):
    town.with_name("town.rou.xml").write_text(f"<routes>{text}</routes>")
    return town


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def departures(config, kind, signals, **overrides):
    """Each vehicle's signals as it enters."""
    with Simulation(
        load(config, None, {"steps": 120, "world.kind": kind} | overrides)
    ) as simulation:
        columns = [simulation.watch(name).start for name in ("time", *signals)]
        simulation.reset(0)
        seen = []
        while not simulation.finished:
            simulation.tick()
            values = simulation.frame.values
            seen += sorted(values[values[:, ENTERED] > 0][:, columns].round(6).tolist())
        return seen


STEADY = '<vType id="DEFAULT_VEHTYPE" sigma="0" speedDev="0"/><route id="r" edges="A1B1 B1C1"/>'


@pytest.mark.parametrize(
    "demand",
    [
        '<flow id="f" route="r" begin="3.5" end="60" period="7.3" departLane="1"/>',
        '<flow id="f" route="r" begin="0:00:10" end="0:01:00" number="4" departSpeed="5"/>',
        '<flow id="f" route="r" begin="5" number="3" departPos="-40" departSpeed="0"/>',
        '<flow id="f" route="r" vehsPerHour="400" number="5" departLane="first" departSpeed="max"/>',
        '<flow id="f" route="r" end="9" period="0.5" departLane="0" departSpeed="0"/>',
        '<interval begin="20" end="50"><flow id="f" from="A1B1" to="B1C1" period="10"/></interval>',
        '<trip id="b" depart="9" from="A0A1" to="B1C1" via="A1B1"/><trip id="a" depart="2" from="A0A1" to="A1A2"/>',
        '<vehicle id="v" depart="1.2" departEdge="1" departPos="30" departSpeed="desired" route="r"/>',
    ],
)
def test_vehicles_depart_when_and_where_they_do_in_sumo(town, demand):
    signals = "x", "y", "speed", "lane"
    real, twin = (departures(with_routes(town, STEADY + demand), kind, signals) for kind in KINDS)
    assert real and twin == real


def test_each_class_of_vehicle_has_sumos_measures_and_power(town):
    types = "".join(f'<vType id="{name}" vClass="{name}" sigma="0"/>' for name in CLASSES)
    vehicles = "".join(
        f'<vehicle id="{name}" type="{name}" depart="{60 * n}" speedFactor="1" departSpeed="0">'
        '<route edges="A0A1"/></vehicle>'
        for n, name in enumerate(CLASSES)
    )
    config = with_routes(town, types + vehicles)
    real, twin = (departures(config, kind, ["length", "width"], steps=1300) for kind in KINDS)
    assert len(real) == len(CLASSES) and twin == real
    real, twin = (madsim.run(config, overrides={"world.kind": kind}).metrics for kind in KINDS)
    assert twin == pytest.approx(real, nan_ok=True)


def test_random_flows_and_types_have_their_rates(town):
    mix = '<vTypeDistribution id="m"><vType id="a" probability="3"/><vType id="b" probability="1"/></vTypeDistribution>'
    flows = '<flow id="p" type="m" from="A0A1" to="A1A2" end="2000" period="exp(0.1)"/>'
    flows += '<flow id="q" from="C0C1" to="C1C2" end="2000" probability="0.05"/>'
    scenario = {
        "world": {"kind": "traffic", "network": with_routes(town, mix + flows)},
        "groups": {"one": {"ids": "p.7"}, "b": {"type": "b"}, "q": {"ids": "q"}, "a": {}},
    }
    metrics = madsim.run(scenario, 0, 40).metrics
    counts = [metrics[f"{group}.arrived"] for group in ("one", "a", "b", "q")]
    assert counts == pytest.approx([1, 149, 50, 100], rel=0.05)


@pytest.mark.parametrize("factor", ["norm(1.2,0)", "normc(1.2,0.000000001,0.5)"])
def test_a_speed_factor_may_leave_out_its_bounds(town, factor):
    car = f'<vType id="t" speedFactor="{factor}"/><vehicle id="v" type="t" depart="0" departSpeed="desired" route="r"/>'
    real, twin = (departures(with_routes(town, STEADY + car), kind, ["speed"]) for kind in KINDS)
    assert real and twin == real


def test_a_change_to_an_included_file_is_read(town):
    with_routes(town, STEADY + '<include href="more.xml"/>')
    for number in 1, 10:
        flow = f'<flow id="f" route="r" end="20" number="{number}"/>'
        town.with_name("more.xml").write_text(f"<routes>{flow}</routes>")
        assert madsim.run(town, overrides=TWIN).metrics["arrived"] == number


def test_a_stuck_vehicle_is_teleported_as_in_sumo(town):
    blocked = (
        '<vehicle id="rock" depart="0" departPos="50" departLane="0" departSpeed="0" route="r"/>'
    )
    scenario = {
        "world": {
            "network": with_routes(town, STEADY + blocked),
            "options": {"time-to-teleport": 20},
        },
        "steps": 100,
        "groups": {"rock": {"behaviour": "constant"}},
    }
    real, twin = (madsim.run(scenario, overrides={"world.kind": k}).metrics for k in KINDS)
    assert real["teleports"] > 0 and twin == pytest.approx(real, nan_ok=True)


def test_vehicles_that_sumo_leaves_out_are_left_out_with_a_warning(town):
    edit(
        town.with_name("town.rou.xml"),
        "</routes>",
        '<trip id="unsorted" depart="1" from="A0A1" to="A1A2"/></routes>',
    )
    real, twin = (madsim.run(town, overrides={"world.kind": kind}) for kind in KINDS)
    assert twin.metrics["arrived"] == real.metrics["arrived"]
    assert any("unsorted" in warning for warning in twin.warnings)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("rou", "</routes>", '<person id="p" depart="9"><walk edges="A0A1"/></person></routes>', "persons"),
        ("rou", 'depart="3"/>', 'depart="3"><stop edge="A0A1" duration="5"/></trip>', "<stop> of the trip mayor"),
        ("rou", 'depart="3"/>', 'depart="3"><param key="has.rerouting.device" value="1"/></trip>', "has.rerouting"),
        ("rou", 'depart="3"', 'depart="triggered"', "triggered"),
        ("rou", 'depart="3"', 'depart="3" arrivalSpeed="0"', "arrivalSpeed"),
        ("rou", 'length="12"', 'carFollowModel="EIDM"', "EIDM of the type lorry"),
        ("rou", 'length="12"', 'jmIgnoreFoeProb="1"', "jmIgnoreFoeProb"),
        ("rou", 'length="12"', 'actionStepLength="2"', "actionStepLength"),
        ("rou", 'vClass="truck"', 'vClass="tram"', "class tram"),
        ("rou", "</routes>", '<rerouter id="r" edges="A0A1"/></routes>', "rerouting"),
        ("net", 'type="static"', 'type="actuated"', "actuated lights, such as B1"),
        ("cfg", "</conf", '<lateral-resolution value="0.8"/></conf', "lateral-resolution"),
        ("cfg", "</conf", '<device.rerouting.probability value="1"/></conf', "rerouting"),
        ("cfg", "</conf", '<mesosim value="true"/></conf', "mesosim"),
    ],
)  # fmt: skip
def test_what_it_does_not_model_is_refused_by_name(town, file, old, new, named):
    edit(town if file == "cfg" else town.with_name(f"town.{file}.xml"), old, new)
    with pytest.raises(
        madsim.ScenarioError, match=f"(?s)does not model.*{named}.*kind=sumo$"
    ) as raised:
        madsim.run(town, overrides=TWIN)
    assert "damaged" not in str(raised.value)


def test_a_namespace_and_a_default_with_decimals_change_nothing(town):
    before = madsim.run(town, overrides=TWIN).metrics
    edit(town, "</conf", '<scale value="1.00"/></conf')
    edit(town.with_name("town.rou.xml"), "<routes", '<routes xmlns="http://sumo.dlr.de"')
    assert madsim.run(town, overrides=TWIN).metrics == pytest.approx(before, nan_ok=True)


@pytest.mark.parametrize("encoding", ["GB2312", "Shift_JIS", "UTF-16"])
def test_both_worlds_read_a_file_in_the_encoding_that_it_declares(town, encoding):
    trip = '<trip id="中" depart="0" from="A0A1" to="A1A2"/>'
    loop = '<inductionLoop id="loop" lane="A0A1_0" pos="9" file="counts.xml"/>'
    net = ElementTree.parse(town.with_name("town.net.xml")).getroot()
    net.set("xmlns", "http://sumo.dlr.de")
    texts = {
        "net": ElementTree.tostring(net, "unicode"),
        "routes": f"<routes>{trip}</routes>",
        "additional": f"<additional>{loop}</additional>",
    }
    for name, text in texts.items():
        Path(name).write_text(f'<?xml version="1.0" encoding="{encoding}"?>{text}', encoding)
    for kind in KINDS:
        world = {"kind": kind, "network": {name: name for name in texts}}
        result = madsim.run({"world": world, "groups": {"named": {"ids": "中"}}})
        assert result.metrics["named.arrived"] == 1


@pytest.fixture
def zipper():
    """Two lanes become one, with a lower limit."""
    nodes = '<node id="a" x="0" y="0"/><node id="b" x="400" y="0" type="zipper"/><node id="c" x="600" y="0"/>'
    edges = '<edge id="in" from="a" to="b" numLanes="2" speed="25"/><edge id="out" from="b" to="c" speed="17"/>'
    Path("n.xml").write_text(f"<nodes>{nodes}</nodes>")
    Path("e.xml").write_text(f"<edges>{edges}</edges>")
    command = [program("netconvert"), "-n", "n.xml", "-e", "e.xml", "-o", "net.xml"]
    subprocess.run(command, check=True, capture_output=True)

    def compare(demand, step, episodes):
        Path("routes.xml").write_text(f"<routes>{demand}</routes>")
        world = {"network": {"net": "net.xml", "routes": "routes.xml"}, "step": step}
        return madsim.compare({"world": world, "steps": round(300 / step)}, 0, episodes).metrics

    return compare


@pytest.mark.parametrize("step", [1, 0.25])
def test_an_overloaded_zipper_has_sumos_capacity(zipper, step):
    flow = '<flow id="f" from="in" to="out" end="300" vehsPerHour="3200" departSpeed="max"/>'
    metrics = zipper(flow, step, 20)
    assert metrics["mean_speed"].real.value < 10
    assert abs(metrics["arrived"].relative.value) < 0.07


def test_idm_slows_for_a_lower_limit_as_in_sumo(zipper):
    car = '<vType id="t" speedDev="0" carFollowModel="IDM"/><trip id="v" type="t" depart="0" from="in" to="out"/>'
    assert abs(zipper(car, 1, 2)["fuel_per_km"].relative.value) < 1e-3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('to="C1C2"', 'to="nowhere"', "town.rou.xml: in the vehicle east.*nowhere"),
        ('type="lorry"', 'type="lory"', "did you mean 'lorry'"),
        ('period="4"', 'period="0"', "flow east.*rate"),
        ('period="4"', 'period="4" departLane="2"', "cannot depart on lane 2"),
        ('length="12"', 'length="-1"', "vType lorry, length cannot be -1"),
        ("</routes>", '<vType id="t" speedDev="0"/><trip id="v" type="t" depart="99" from="A0A1" departSpeed="30"/></routes>', "departSpeed is over"),
        (' depart="3"', "", "trip mayor, the attribute 'depart' is missing"),
        ('from="A0A1" to="B1C1" depart="3"/>', 'depart="3"><route edges="A0A1 C0C1"/></trip>', "no way along A0A1 to C0C1"),
        ("</routes>", "", "town.rou.xml is not well-formed"),
    ],
)  # fmt: skip
def test_a_mistake_in_the_demand_is_named(town, old, new, cause):
    edit(town.with_name("town.rou.xml"), old, new)
    with pytest.raises(madsim.ScenarioError, match=cause):
        madsim.run(town, overrides=TWIN)


@pytest.mark.parametrize("word", ["yes", "On", "t"])
def test_a_boolean_option_is_read_as_sumo_reads_it(town, word):
    broken = '<trip id="v" type="tall" depart="0" from="A0A1" to="B1C1"/>'
    net = town.with_name("town.net.xml")
    edit(net, '<lane id="B1C1_0"', '<lane id="B1C1_0" disallow="bus"')
    edit(net, '<lane id="B1C1_1"', '<lane id="B1C1_1" disallow="bus"')
    with_routes(town, '<vType id="tall" vClass="bus"/>' + broken)
    options = {"ignore-route-errors": word, "mesosim": "off"}
    result = madsim.run(town, overrides=TWIN | {"steps": 5, "world.options": options})
    assert any("v has no route" in warning for warning in result.warnings)


@pytest.mark.parametrize("name", ["ignore-route-errors", "time-to-teleport", "default.speeddev"])
def test_a_faulty_value_of_an_option_is_named(town, name):
    with pytest.raises(madsim.ScenarioError, match=f"option {name}, 'maybe'"):
        madsim.run(town, overrides=TWIN | {"world.options": {name: "maybe"}})


@pytest.mark.parametrize("part", ["network.Network._link", "demand.vehicle_type"])
@pytest.mark.parametrize("fault", [KeyError, ValueError])
def test_a_fault_of_the_loader_is_not_blamed_on_the_file(town, monkeypatch, part, fault):
    monkeypatch.setattr(f"madsim.worlds.traffic.twin.loading.{part}", Mock(side_effect=fault))
    with pytest.raises(madsim.SimulatorError) as raised:
        madsim.run(town, overrides=TWIN)
    assert type(raised.value.__cause__) is fault


def damage(root, rng):
    """Drop an element or an attribute, or give an attribute an odd value or another element's."""
    parents = {child: parent for parent in root.iter() for child in parent if child.attrib}
    tag = rng.choice(sorted({element.tag for element in parents}))
    alike = [element for element in parents if element.tag == tag]
    element = rng.choice(alike)
    key, how = rng.choice(sorted(element.attrib)), rng.random()
    if how < 0.2:
        parents[element].remove(element)
    elif how < 0.3:
        del element.attrib[key]
    else:
        odd = rng.choice(["", "0", "-1", "7", "nan", "inf", "1e30", "1e-30", "x", "0,0"])
        element.set(key, odd if how < 0.7 else rng.choice(alike).get(key, odd))


@pytest.mark.parametrize("name", ["town.net.xml", "town.rou.xml"])
def test_damaged_files_run_or_give_an_error(town, name):
    ways = "A1B1 B1B2 B2C2", "B0B1 B1A1 A1A2", "C1B1 B1B0 B0A0"
    flows = "".join(
        f'<flow id="f{n}" type="t" begin="0" end="50" period="3" departLane="best" departPos="3"'
        f' departSpeed="2" arrivalPos="-5"><route edges="{edges}" repeat="0"/></flow>'
        for n, edges in enumerate(ways)
    )
    kind = '<vType id="t" length="4" accel="2" decel="4" tau="1" sigma="0.5" minGap="2" maxSpeed="20" speedFactor="normc(1,0.1,0.5,2)"/>'
    file, rng, outcomes = with_routes(town, kind + flows).with_name(name), random.Random(0), set()
    whole = file.read_text()
    for _ in range(80):
        damage(root := ElementTree.fromstring(whole), rng)
        file.write_bytes(ElementTree.tostring(root))
        try:
            madsim.run(town, overrides=TWIN | {"steps": 60, "groups.vehicles.behaviour": "mobil"})
            outcomes.add("ran")
        except madsim.ScenarioError as error:
            assert re.search(r"town\.(\w+\.xml|sumocfg)|have the id", str(error))
            outcomes.add("refused")
    assert outcomes == {"ran", "refused"}
