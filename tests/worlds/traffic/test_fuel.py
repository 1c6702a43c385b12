"""The smooth fuel model, and SUMO's own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import madsim
from madsim.scenario.loading import load
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.fuel import MODELS, note_fuel
from support import ring, road, spy

pytestmark = pytest.mark.usefixtures("preloaded_workers")


def rates(engine, speeds, accelerations):
    values = np.zeros((len(speeds), max(COLUMN.values()) + 1))
    values[:, COLUMN["speed"]], values[:, COLUMN["acceleration"]] = speeds, accelerations
    values[:, COLUMN["burns_fuel"]] = 1
    note_fuel(values.T, np.full(len(speeds), engine), 1 << engine)
    return values[:, COLUMN["fuel"]]


@settings(max_examples=300)
@given(
    engine=st.integers(0, len(MODELS) - 1),
    turns=st.lists(st.tuples(st.floats(0, 1), st.integers(1, 200)), min_size=2, max_size=6),
    least=st.floats(0, 35),
    swing=st.sampled_from([0.02, 0.5, 5, 20]),
    dt=st.sampled_from([0.1, 0.5, 1]),
)
def test_no_cycle_of_speeds_burns_less_than_its_mean_speed(engine, turns, least, swing, dt):
    ends = zip(turns, turns[1:] + turns[:1])
    shares = np.concatenate([np.linspace(a, b, n, endpoint=False) for (a, n), (b, _) in ends])
    speeds = least + swing * shares
    cycle = rates(engine, speeds, (speeds - np.roll(speeds, 1)) / dt).mean()
    assert cycle >= rates(engine, [speeds.mean()], [0])[0] - 1e-12


def mpg(ripple, **world):
    class Rippling(madsim.Behaviour):
        def act(self, me):
            return {"speed": 4.5 + ripple * 0.05 * (-1) ** round(me.time / self.dt)}

    scenario = ring(200, car={"count": 1, "behaviour": Rippling}) | {"window": {"start": -100}}
    scenario["world"] |= world
    return madsim.run(scenario).metrics["mpg"]


def test_a_ripple_in_speed_gains_only_under_sumos_model():
    assert mpg(0.2) <= mpg(0)
    assert mpg(0.2, fuel="sumo") > 1.5 * mpg(0, fuel="sumo")


def test_a_car_burns_what_the_published_formula_says():
    watcher, seen = spy("speed", "fuel", action=1)
    madsim.run(ring(101, car={"count": 1, "behaviour": watcher}))
    grams = 0.22498 + 0.21292 + 0.037654 + (0.17419 + 0.94617 + 0.071347) + 0.2884
    gallons_an_hour = seen[-1]["fuel"] * 3600 / 3785.41
    assert (seen[-1]["speed"], gallons_an_hour) == pytest.approx((10, 1.268 * grams), rel=1e-3)


@pytest.mark.parametrize("fuel", ["smooth", "sumo"])
def test_each_class_burns_its_own_fuel_and_bicycles_add_no_distance(fuel):
    classes = "truck", "bus", "motorcycle", "bicycle"
    scenario = road(**{name: {"type": name} for name in classes}, car={})
    types = {name: {"vehicle_class": name, "share": 0.2, "top_speed": 5} for name in classes}
    scenario["world"] |= {"types": types, "fuel": fuel}
    scenario["metrics"] = {
        "burnt": {"kind": lambda cars: cars.fuel * cars.on_road, "reduce": "sum"},
        "driven": {"kind": lambda cars: cars.speed * cars.on_road, "reduce": "sum"},
    }
    found = madsim.run(scenario).metrics
    use = {name: found[f"{name}.fuel_per_km"] for name in (*classes, "car")}
    assert use["bus"] > use["truck"] > 1.2 * use["motorcycle"]
    assert use["motorcycle"] != pytest.approx(use["car"], rel=0.1)
    assert use["bicycle"] is found["bicycle.mpg"] is None
    assert found["bicycle.driven"] > 0 == found["bicycle.burnt"]
    with_engines = found["driven"] - found["bicycle.driven"]
    assert found["fuel_per_km"] == pytest.approx(found["burnt"] / with_engines)


@pytest.mark.parametrize("fuel", ["smooth", "sumo"])
def test_a_users_electric_and_parked_cars_burn_nothing(town, fuel):
    town.with_name("town.rou.xml").write_text("""<routes>
      <vType id="battery" emissionClass="HBEFA4/PC_BEV"/>
      <trip id="electric" type="battery" depart="0" from="A0A1" to="A1A2"/>
      <trip id="parked" depart="0" from="A1B1" to="B1C1">
        <stop lane="A1B1_0" endPos="90" duration="100" parking="true"/>
      </trip>
    </routes>""")
    watcher, seen = spy("fuel", action={})
    groups = {"electric": {"ids": "electric"}, "parked": {"behaviour": [watcher, "sumo"]}}
    found = madsim.run(town, overrides={"groups": groups, "world.fuel": fuel, "steps": 60}).metrics
    assert found["electric.mpg"] is None
    assert found["mpg"] == found["parked.mpg"]
    assert seen[0]["fuel"] > 0 == seen[-1]["fuel"]


def test_an_emission_class_chooses_sumos_model_for_the_whole_run():
    def model(**world):
        return load({"world": {"network": "highway", **world}}).resolved()["world"]["fuel"]

    lorry = {"lorry": {"emission_class": "HBEFA3/HDV"}}
    assert (model(), model(types=lorry)) == ("smooth", "sumo")
    with pytest.raises(madsim.ScenarioError, match="fuel: only `sumo` reads the `emission_class`"):
        model(types=lorry, fuel="smooth")


def test_a_scenario_of_version_1_keeps_sumos_model():
    assert load({"version": 1, "world": {"network": "ring"}}).plan.world.fuel == "sumo"


def test_the_backlog_signal_is_the_metric():
    scenario = road(100) | {"window": {"start": -1}, "metrics": {"waiting": "backlog"}}
    found = madsim.run(scenario, overrides={"world.network.inflow": 9000}).metrics
    assert found["waiting"] == found["backlog"] > 10
