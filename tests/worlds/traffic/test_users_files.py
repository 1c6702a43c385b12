"""A configuration is read as SUMO reads it, and whatever it asks for, its folders stay as they are."""

import gzip
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sumo

import madsim
from madsim.scenario.loading import load
from madsim.simulation.loop import Simulation
from madsim.worlds.traffic.inputs import _ATTRIBUTES
from madsim.worlds.traffic.options import INPUTS, known_options
from madsim.worlds.traffic.programs import program
from madsim_agents.studies.running import bench
from support import plain_sumo, snapshot

pytestmark = pytest.mark.usefixtures("preloaded_workers")

NETWORK = '<net-file value="a.net.xml"/><route-files value="a.rou.xml"/>'


@pytest.fixture
def folder(cases):
    return cases / "files"


def configured(folder, text="", network=NETWORK, **options):
    text += "".join(f'<{name} value="{value}"/>' for name, value in options.items())
    (folder / "a.sumocfg").write_text(f"<configuration>{network}{text}</configuration>")
    return folder / "a.sumocfg"


def listed_outputs():
    """Every option that can name a file and is no input, from SUMO's own list."""
    template = subprocess.run([program("sumo"), "--save-template=stdout"], capture_output=True)
    return [
        option.tag
        for topic in ElementTree.fromstring(template.stdout)
        for option in topic
        if topic.tag != "configuration" and option.tag not in INPUTS
        if option.get("type") == "FILE" or option.tag.endswith((".file", ".output"))
    ]


def kept(name="kept/seed-23423"):
    return {str(file.relative_to(name)) for file in Path(name).rglob("*") if file.is_file()}


@pytest.mark.parametrize("outputs", [None, "kept"])
@pytest.mark.parametrize("place", ["{}", "../elsewhere/{}", "${{ELSEWHERE}}/{}"])
def test_no_output_option_touches_a_users_folders(cases, folder, monkeypatch, place, outputs):
    (cases / "elsewhere").mkdir()
    monkeypatch.setenv("ELSEWHERE", str(cases / "elsewhere"))
    names = listed_outputs()
    assert len(names) > 40
    for name in names[::2]:
        for where in folder, cases / "elsewhere":
            (where / f"{name}.xml").write_text("last week's results")
    options = {name: place.format(f"{name}.xml") for name in names}
    options |= {"save-state.times": 20, "end": 30, "output-prefix": "../x-", "output-suffix": "_y"}
    options |= {"device.ssm.probability": 1, "device.rerouting.probability": 1}
    config, before = configured(folder, **options), snapshot(cases)
    assert madsim.run(config, overrides={"world.outputs": outputs}).metrics["departed"] == 20
    assert snapshot(cases) == before
    assert {path.name for path in Path().iterdir()} == {"cases", outputs or "cases"}
    assert not outputs or {"fcd-output_y.xml", "summary-output_y.xml", "log_y.xml"} <= kept()


def test_the_lists_of_inputs_and_attributes_match_this_sumo():
    assert {option.name for option in known_options().values() if option.names_files} >= INPUTS
    schemas = [Path(sumo.SUMO_HOME, "data/xsd", name) for name in ("additional_file.xsd", "types/route.xsd", "net_file.xsd")]  # fmt: skip
    names = {element.get("name", "") for file in schemas for element in ElementTree.parse(file).iter() if element.tag.endswith("attribute")}  # fmt: skip
    assert {n for n in names if re.search("^file|File|^dest$|output", n)} <= _ATTRIBUTES.keys()


@pytest.mark.parametrize("outputs", [None, "kept"])
def test_old_states_are_removed_only_from_among_our_own(folder, outputs):
    config = folder / "kept-states.sumocfg"
    subprocess.run([program("sumo"), "-c", config], check=True, capture_output=True)
    before = snapshot(folder)
    assert folder / "state_80.00.xml.gz" in before
    madsim.run(config, overrides={"steps": 200, "world.outputs": outputs})
    assert snapshot(folder) == before
    assert not outputs or kept() == {"state_160.00.xml.gz", "state_180.00.xml.gz"}


def test_no_output_that_an_input_names_touches_a_users_folders(cases, folder):
    loop = '<inductionLoop id="{}" lane="WC_0" pos="50" period="10" file="{}"/>'
    (folder / "sub").mkdir()
    (folder / "sub/inner.xml").write_bytes(
        gzip.compress(
            f"<additional>{loop.format('inner', '../inner-out.xml')}</additional>".encode()
        )
    )
    (folder / "sub/signs.xml").write_text('<vss><step time="5" speed="3"/></vss>')
    (folder / "wide.xml").write_text(
        f"<additional>{loop.format('wide', 'wide-out.xml')}</additional>", "utf-16"
    )
    (folder / "edges.txt").write_text("WC")
    (folder / "more.xml").write_text(f"""<additional>
      <include href="sub/inner.xml"/>
      {loop.format("absolute", cases / "absolute.xml")} {loop.format("socket", "127.0.0.1:9")}
      {loop.format("nowhere", "NUL")}
      <variableSpeedSign id="v" lanes="NC_0" file="sub/signs.xml"/>
      <timedEvent type="SaveTLSStates" source="C" dest="lights.xml"/>
      <edgeData id="e" file="edges.xml" edgesFile="edges.txt"/>
      <calibrator id="c" edge="CE" pos="9" output="calibrator.xml"><flow begin="0" end="9" speed="9"/></calibrator>
      <vType id="DEFAULT_VEHTYPE"><param key="has.ssm.device" value="true"/></vType>
      <vType id="own"><param key="has.ssm.device" value="true"/><param key="device.ssm.file" value="own.xml"/></vType>
      <trip id="own" type="own" depart="0" from="WC" to="CE"/>
    </additional>""")
    config = configured(folder, **{"additional-files": "more.xml, wide.xml", "end": 20})
    before = snapshot(cases)
    metrics = madsim.run(config).metrics
    assert madsim.run(config, overrides={"world.outputs": "kept"}).metrics == metrics
    assert snapshot(cases) == before
    names = "inner-out", "wide-out", "absolute", "lights", "edges", "calibrator", "own", "ssm_w.0"
    assert {f"{name}.xml" for name in names} <= kept()
    inputs = {str(file.relative_to(folder)) for file in load(config).plan.world.files()}
    assert inputs == {"a.net.xml", "a.rou.xml", "more.xml", "wide.xml", "edges.txt", "sub/inner.xml", "sub/signs.xml"}  # fmt: skip
    assert metrics["mean_speed"] != madsim.run(configured(folder, end=20)).metrics["mean_speed"]


def test_a_configuration_that_asks_only_for_a_file_writes_none(folder):
    asks = {"save-template": "t.xml", "save-schema": "s.xml", "save-configuration": "c.xml"}
    config = configured(folder, end=10, **asks)
    before = snapshot(folder)
    assert madsim.run(config).steps == 10
    assert snapshot(folder) == before


def test_a_configuration_that_was_meant_for_traci_runs(folder):
    config = configured(folder, end=10, start=True, **{"remote-port": 8813, "num-clients": 2})
    assert madsim.run(config).steps == 10


def test_emission_tables_are_found_beside_the_configuration(folder):
    (folder / "PHEMlight").mkdir()
    for table in Path(sumo.SUMO_HOME, "data/emissions/PHEMlight").glob("PC_G_EU4*"):
        shutil.copy(table, folder / "PHEMlight" / table.name.replace("EU4", "EU5"))
    kind = '<vType id="DEFAULT_VEHTYPE" emissionClass="PHEMlight/PC_G_EU5"/>'
    (folder / "types.xml").write_text(f"<additional>{kind}</additional>")
    config = configured(folder, end=30, **{"additional-files": "types.xml"})
    expected = madsim.run(config, overrides={"world.fuel": "sumo"}, out="run").metrics
    shutil.rmtree(folder)
    assert madsim.run("run").metrics["mpg"] == expected["mpg"] > 0


def test_each_episode_keeps_its_outputs_in_a_new_folder(folder):
    config = configured(folder, **{"tripinfo-output": "out/trips.xml"})
    result = madsim.run(config, seed=4, overrides={"world.outputs": "ke,pt TIME"})
    madsim.run(config, seed=4, overrides={"world.outputs": "ke,pt TIME", "steps": 5})
    assert kept("ke,pt TIME") == {"seed-4/trips.xml", "seed-4-2/trips.xml"}
    trips = ElementTree.parse("ke,pt TIME/seed-4/trips.xml").findall("tripinfo")
    assert len(trips) == result.metrics["arrived"]


def test_outputs_of_one_name_are_both_kept_whole(folder):
    madsim.run(folder / "same-name.sumocfg", overrides={"world.outputs": "kept"})
    for side, detector in ("west", "a"), ("north", "b"):
        intervals = ElementTree.parse(f"kept/seed-23423/{side}/det.xml").getroot()
        assert [interval.get("id") for interval in intervals] == [detector] * 2


def test_an_output_that_the_scenario_asks_for_is_written_where_it_says(cli):
    Path("trips.xml").write_text("from the run before")
    asked = "--set", "world.options.tripinfo-output=trips.xml"
    assert cli("run", "merge", "--steps=400", "--episodes=2", *asked).returncode == 0
    first, second = Path("trips.xml"), *Path().glob("trips-seed-*.xml")
    assert all(ElementTree.parse(file).findall("tripinfo") for file in (first, second))
    assert '<seed value="0"/>' in first.read_text()

    Path("sub").mkdir()
    Path("sub/s.yaml").write_text("steps: 5\nworld: {options: {summary: new/steps.xml}}")
    madsim.run("sub/s.yaml")
    assert ElementTree.parse("sub/new/steps.xml").findall("step")
    madsim.run("sub/s.yaml", overrides={"world.outputs": "kept"})
    assert kept("kept") == {"seed-0/steps.xml"}


@pytest.mark.parametrize("name", ["fcd.xml", "fcd.xml.gz", "fcd.csv"])
@pytest.mark.parametrize("where", [[], ["--set=world.outputs=kept"]])
def test_an_output_that_does_not_fit_on_the_disk_is_an_error(cli, folder, name, where):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path(name).write_text("from the run before")
    command = "run", configured(folder), f"--set=world.options.fcd-output={name}", *where
    done = cli(*command, "--set=world.step=0.1", "--steps=900", preexec_fn=small_disk)
    assert done.returncode == 2
    assert "cannot write SUMO's output" in done.stderr
    assert Path(name).read_text() == "from the run before"
    assert f"seed-23423/{name}" not in kept("kept")


def test_an_output_that_was_cut_off_while_the_disk_was_full_is_an_error(folder, monkeypatch):
    monkeypatch.setattr("madsim.ipc.child.sys", sys)  # a preloaded worker has another process id
    env = madsim.parallel_env(configured(folder), overrides={"world.options.fcd-output": "f.xml"})
    env.reset(seed=0)
    worker = env.unwrapped.core.simulation.world._child.process.pid
    for limit in 10_000, resource.RLIM_INFINITY:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        for _ in range(30):
            env.step(dict.fromkeys(env.agents, 0.0))
    with pytest.raises(madsim.UsageError, match=r"f\.xml: it was cut off"):
        env.close()


def test_a_run_that_is_stopped_during_a_step_delivers_its_outputs_whole(folder):
    scenario = load(configured(folder), overrides={"world.options.summary": "steps.xml"})
    with Simulation(scenario) as simulation:
        simulation.reset()
        simulation.decide(recycle=True)
        simulation.actuate(recycle=True)  # the worker is now making the step
    assert len(ElementTree.parse("steps.xml").findall("step")) == 1


def test_signs_that_options_add_to_a_generated_road_are_seen():
    sign = '<variableSpeedSign id="v" lanes="road_0"><step time="5" speed="7"/></variableSpeedSign>'
    Path("signs.xml").write_text(f"<additional>{sign}</additional>")
    world = {"network": {"kind": "highway", "lanes": 1}, "options": {"a": "signs.xml"}}
    metrics = {"least": {"kind": "speed_limit", "reduce": "min"}}
    assert madsim.run({"world": world, "steps": 80, "metrics": metrics}).metrics["least"] == 7


def test_an_option_with_a_dot_is_one_key_and_states_have_their_usual_name():
    changes = {"world.options.save-state.times": [1, 2], "world.options.fcd-output.geo": False}
    madsim.run("merge", overrides=changes | {"steps": 20}, out="run")
    madsim.run("run")
    assert {str(file) for file in Path().rglob("state*")} == {
        "state_1.00.xml.gz",
        "state_2.00.xml.gz",
    }


def test_a_run_of_version_1_still_discards_the_outputs_of_its_options():
    Path("steps.xml").write_text("precious")
    world = {"options": {"summary": "steps.xml", "save-state.times": "0.2"}}
    madsim.run({"version": 1, "steps": 5, "world": world | {"outputs": None}})
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"steps.xml": "precious"}
    madsim.run({"version": 1, "steps": 5, "world": world})  # as a user, and no run, writes it
    assert ElementTree.parse("steps.xml").findall("step")


def test_a_study_refuses_one_file_for_all_its_cells():
    study = "scenarios: [merge]\noverrides: {world.options.summary: steps.xml}"
    Path("study.yaml").write_text(study)
    with pytest.raises(madsim.ScenarioError, match=r"every cell would write .*steps\.xml"):
        bench("study.yaml", "out")


SPELLINGS = {
    "variable": '<net-file value="${CITY}/a.net.xml"/><route-files value="${NOTHING}a.rou.xml"/>',
    "absolute variable": '<net-file value="${WHOLE}/a.net.xml"/><routes value="${WHOLE}/a.rou.xml"/>',
    "home": '<net-file value="~/a.net.xml"/><route-files value="none.rou.xml,~/a.rou.xml"/>',
    "synonyms": '<input><n v="a.net.xml"/><r v="none.rou.xml , a.rou.xml"/></input><srand v="7"/>',
    "text": "<net-file>a.net.xml</net-file><route-files>a.rou.xml</route-files><b>30</b>",
    "escapes": '<net-file value="../files/a.net.xml"/><route-files value="r%20%26.xml"/>',
    "numbers": NETWORK + '<seed value="${SEVEN}"/><begin value="0:00:${SEVEN}"/><scale v="2"/>',
    "talkative": NETWORK + '<verbose value="true"/><print-options value="true"/>',
    "packed": '<net-file value="packed.xml"/><route-files value="a.rou.xml"/>',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_configuration_is_read_as_sumo_reads_it(folder, monkeypatch, spelling):
    for name, value in {"CITY": ".", "WHOLE": folder, "SEVEN": "07"}.items():
        monkeypatch.setenv(name, str(value))
    if spelling == "home":
        monkeypatch.setenv("HOME", str(folder))
    (folder / "none.rou.xml").write_text("<routes/>")
    (folder / "packed.xml").write_bytes(gzip.compress((folder / "a.net.xml").read_bytes()))
    shutil.copy(folder / "a.rou.xml", folder / "r &.xml")
    config = configured(folder, network=SPELLINGS[spelling])
    begin = {"text": 30, "numbers": 7}.get(spelling, 0)
    expected = plain_sumo(config, f"--end={begin + 120}")
    found = madsim.run(config, overrides={"steps": 120, "groups.west": {"ids": "w"}}).metrics
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_linked_configuration_finds_the_files_beside_the_link(cases, folder):
    config = configured(folder, end=60)
    expected = madsim.run(config).metrics
    config.symlink_to(config.rename(cases / "stored-elsewhere"))
    assert madsim.run(config, out="run").metrics == madsim.run("run").metrics == expected


def test_a_replay_writes_over_none_of_the_runs_outputs():
    options = {"summary": str(Path("steps.xml").resolve()), "scale": 2}
    changes = {"steps": 50, "world.options": options, "world.outputs": "kept"}
    expected = madsim.run("merge", overrides=changes, out="run").metrics
    before = snapshot(".")
    assert Path("steps.xml") in before
    assert madsim.run("run").metrics == expected
    assert snapshot(".") == before


@pytest.mark.parametrize(
    ("options", "departed"),
    [({"scale": 1}, 20), ({"scale": 0}, 0), ({"scale": 0.5, "max-num-vehicles": 1e3}, 10), ({"no-warnings": 1}, 20)],
)  # fmt: skip
def test_an_option_can_be_any_number(folder, options, departed):
    overrides = {"world.options": options, "steps": 30}
    assert madsim.run(configured(folder), overrides=overrides).metrics["departed"] == departed


def test_a_scenarios_options_can_add_inputs(folder):
    (folder / "more.rou.xml").write_text('<routes><trip id="extra" depart="0" from="WC" to="CE"/></routes>')  # fmt: skip
    (folder / "s.yaml").write_text(
        f"world: {{network: {configured(folder).name}, options: {{r: [more.rou.xml]}}}}\n"
        "groups: {av: {ids: extra}}"
    )
    found = madsim.run(folder / "s.yaml").metrics
    assert found["departed"] == found["av.arrived"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time-to-teleprt": 5}, "did you mean 'time-to-teleport'"),
        ({"srand": 5}, "madsim sets this option itself"),
        ({"save-template": "t.xml"}, "madsim sets this option itself"),
        ({"summary": "a.xml", "summary-output": "b.xml"}, "the same option as summary"),
        ({"summary": "stdout"}, "the path of a file to write"),
        ({"summary": "."}, "the path of a file to write"),
        ({"summary": True}, "expected the path of a file"),
        ({"r": __file__, "vehroutes": __file__}, "would replace .* which is an input"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    with pytest.raises(madsim.ScenarioError, match=message):
        load({"world": {"options": options}})
