"""Reading scenarios: mistakes, encodings, limits, `extends`, overrides and random values."""

from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import madsim
from madsim.scenario.loading import load, shipped

GOOD = """\
description: Un café sur l'anneau
world:
  network: {kind: ring, length: 260}
steps: 1e3
groups:
  human:
    count: 21
    behaviour: {kind: idm, noise: 2e-1}
  av:
    count: 1
    observe: [speed, leader_gap]
    reward: {mean_speed: 1}
"""


def write(text, name="s.yaml"):
    file = Path(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def mistake(source, **options):
    with pytest.raises(madsim.ScenarioError) as caught:
        load(source, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps:", "stesp:", "s.yaml:4: stesp: unknown key 'stesp'; did you mean 'steps'?"),
        (
            "count: 21",
            "cout: 21",
            "s.yaml:7: groups.human.cout: unknown key 'cout'; did you mean 'count'?",
        ),
        (
            "length:",
            "lenght:",
            "s.yaml:3: world.network.lenght: unknown key 'lenght'; did you mean 'length'?",
        ),
        (
            "noise:",
            "nosie:",
            "s.yaml:8: groups.human.behaviour.nosie: unknown key 'nosie'; did you mean 'noise'?",
        ),
        (
            "kind: idm",
            "kind: IDM",
            "s.yaml:8: groups.human.behaviour: unknown behaviour 'IDM'; did you mean 'idm'?",
        ),
        (
            "kind: ring",
            "kind: rnig",
            "s.yaml:3: world.network: unknown network 'rnig'; did you mean 'ring'?",
        ),
        (
            "leader_gap",
            "leadergap",
            "s.yaml:11: groups.av.observe.1: unknown signal or term 'leadergap'; did you mean 'leader_gap'?",
        ),
        (
            "mean_speed",
            "mean_sped",
            "s.yaml:12: groups.av.reward.mean_sped: unknown signal or term 'mean_sped'; did you mean 'mean_speed'?",
        ),
        (
            "steps: 1e3",
            "control: [avs]",
            "s.yaml:4: control: unknown group or agent 'avs'; did you mean 'av'?",
        ),
        ("steps: 1e3", "seats: {av_1: idm}", "s.yaml:4: seats.av_1: there is no av_1"),
        (
            "count: 1\n",
            "count: 1\n    count: 2\n",
            "s.yaml:11: repeated key 'count', first given on line 10",
        ),
        (
            "count: 21",
            "count: many",
            "s.yaml:7: groups.human.count: expected a whole number, not 'many'",
        ),
        (
            "count: 21",
            "count: 2.5",
            "s.yaml:7: groups.human.count: expected a whole number, not 2.5",
        ),
        ("count: 21", "count: true", "s.yaml:7: groups.human.count: expected a number, not true"),
        ("count: 21", "count: 60", "s.yaml:7: groups.human.count: 61 vehicles do not fit"),
        ("count: 21", "share: 0.5", "s.yaml:7: groups.human.share: on a ring, a group has a count"),
        ("2e-1", ".nan", "s.yaml:8: groups.human.behaviour.noise: expected a finite number"),
        ("2e-1", "0,2", "s.yaml:8: groups.human.behaviour.2: unknown key"),
        (
            "mean_speed: 1",
            "mean_speed: high",
            "s.yaml:12: groups.av.reward.mean_speed.weight: expected a number",
        ),
        ("steps: 1e3", "steps: 10\nwindow: {start: 20}", "s.yaml:5: window: the window holds none"),
        (
            "steps: 1e3",
            "version: 3",
            "s.yaml:4: version: this madsim reads scenario version 2, not 3; upgrade",
        ),
        ("  av:", "\tav:", "s.yaml:9: not valid YAML"),
        ("  av:", "  av_1:", "s.yaml:9: groups.av_1: a group's name"),
        ("steps: 1e3", "steps: !!python/object/apply:os.getpid []", "s.yaml:4: the tag"),
        (
            "length: 260",
            "length: {uniform: [260, 5000000]}",
            "s.yaml:3: world.network.length: expected less than",
        ),
        (
            "[speed, leader_gap]",
            "{choice: [speed]}",
            "s.yaml:11: groups.av.observe: this cannot be random",
        ),
        (
            "world:",
            "world:\n  max_speed: {uniform: [20, 30]}",
            "s.yaml:3: world.max_speed: this cannot be random",
        ),
        ("{kind: idm, noise: 2e-1}", "mine.py:Mine", "s.yaml:8: groups.human.behaviour: in "),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_key(old, new, message):
    assert mistake(write(GOOD.replace(old, new))).startswith(message)


@pytest.mark.parametrize(
    "data",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        b"\xfe\xff" + GOOD.encode("utf-16-be"),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.replace("\n", "\r\n").encode("utf-16"),
        GOOD.replace("\n", "  \n\n").encode(),
        ("---\n" + GOOD.rstrip()).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(data):
    resolved = load(write(data, "mes scénarios/a b.yaml")).resolved()
    assert resolved == load(write(GOOD)).resolved()
    assert resolved["steps"] == 1000


def test_text_in_an_unknown_encoding_is_refused():
    assert "save it as UTF-8" in mistake(write(GOOD.encode("cp1252")))


def laughs():
    levels = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 9)}]" for i in range(1, 12)]
    return "\n".join(["l0: &l0 [1]", *levels])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# padding\n" * 30_000, "limit of 256 KiB"),
        ("a: " + "[" * 100_000, "nested deeper than 20"),
        (laughs(), "with aliases expanded"),
        ("a: &a [*a]", "aliases nest deeper"),
        ("groups: {a: {count: 1e9}}", "100000"),
        ("world: {network: highway}\ngroups: {a: {count: 6e4}, b: {count: 6e4}}", "100000 agents"),
        ("steps: {choice: [" + "1," * 600 + "]}", "500 random options"),
        ("extends: s.yaml", "extends itself"),
        ("", "it is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_past_a_limit_is_refused(text, message):
    assert message in mistake(write(text))


def test_extends_merges_maps_and_keeps_each_files_paths():
    write("import madsim\nclass Mine(madsim.Behaviour):\n    gain: float = 1\n", "base/mine.py")
    write("extends: ring-smoothing\ngroups: {av: {behaviour: mine.py:Mine}}", "base/a.yaml")
    child = "extends: ../base/a.yaml\nwindow: null\ngroups:\n  av: {behaviour: {gain: 2}}\n  human: {behaviour: {kind: ovm}}"
    resolved = load(write(child, "top/b.yaml")).resolved()
    assert resolved["groups"]["av"]["behaviour"] == {
        "kind": f"{Path.cwd()}/base/mine.py:Mine",
        "gain": 2,
    }
    assert resolved["groups"]["human"]["behaviour"]["noise"] == 0  # a new kind starts afresh
    assert (resolved["warmup"], resolved["window"]["start"]) == (3000, 0)


def test_a_move_to_the_twin_and_back_keeps_the_worlds_settings():
    write("{world: {network: {kind: merge}, step: 0.5}}", "base.yaml")
    write("{extends: base.yaml, world: {kind: traffic, sight: 90}}", "twin.yaml")
    twin, real = load("twin.yaml"), load({"extends": "twin.yaml", "world": {"kind": "sumo"}})
    back = {"extends": "twin.yaml", "training": {"changes": {"world": {"kind": "sumo"}}}}
    for kind, scenario in ("traffic", twin), ("sumo", real), ("sumo", load(back, training=True)):
        world = scenario.plan.world
        assert (world.kind, world.network.kind, world.step, world.sight) == (kind, "merge", 0.5, 90)


def test_a_mistake_in_an_extended_file_is_placed_there():
    write("description: fine\nstesp: 1", "base.yaml")
    assert "base.yaml:2: stesp" in mistake(write("extends: base.yaml"))
    assert (
        "s.yaml:1: extends: unknown scenario or file 'ring-wave'; did you mean 'ring-waves'"
        in mistake(write("extends: ring-wave"))
    )


def test_overrides_reach_into_names_and_lists():
    overrides = {
        "groups.human.behaviour.0.noise": 0.1,
        "groups.aggressive.behaviour.1.assertive": 3,
    }
    groups = load("highway-smoothing", overrides=overrides).resolved()["groups"]
    assert [groups[name]["behaviour"][0]["noise"] for name in ("human", "aggressive")] == [
        0.1,
        0.354,
    ]
    assert groups["aggressive"]["behaviour"][1]["assertive"] == 3
    assert "numbered 0 to 1" in mistake(
        "highway-smoothing", overrides={"groups.human.behaviour.noise": 0}
    )


def test_a_slip_in_a_groups_name_adds_no_group():
    assert "did you mean 'av'" in mistake("ring-smoothing", overrides={"groups.avs.count": 2})
    assert "bus" in load("ring-smoothing", overrides={"groups.bus": {"count": 1}}).plan.groups


RANDOM = {
    "world.network.length": {"uniform": [220, 270]},
    "groups.av.count": {"uniform": [0, 3]},
    "groups.human.behaviour": {"choice": ["idm", {"kind": "ovm", "alpha": 2}]},
}


def drawn(scenario, seed):
    return scenario.plan_with({each: each.draw(seed) for each in scenario.distributions})


def test_random_values_cover_their_range_and_follow_the_seed():
    scenario = load("ring-smoothing", overrides=RANDOM)
    plans = [drawn(scenario, seed) for seed in range(200)]
    lengths = [plan.world.network.length for plan in plans]
    assert len(set(lengths)) == 200
    assert 220 <= min(lengths) < 222 < 268 < max(lengths) <= 270
    assert {plan.groups["av"].count for plan in plans} == {0, 1, 2, 3}
    assert {plan.groups["human"].behaviour.name for plan in plans} == {"idm", "ovm"}
    assert scenario.counts["av"] == 3
    again = load(scenario.resolved())
    assert [drawn(again, seed).model_dump() for seed in range(20)] == [
        p.model_dump() for p in plans[:20]
    ]


@pytest.mark.parametrize("name", shipped())
def test_a_resolved_scenario_resolves_to_itself(name):
    resolved = load(name).resolved()
    assert load(resolved).resolved() == resolved


def paths(tree, keys=()):
    yield keys
    if isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from paths(value, (*keys, str(key)))


KEYS = sorted(
    {
        ".".join(keys)
        for name in ("merge", "ring-smoothing")
        for keys in paths(load(name).resolved())
        if keys
    }
)
WORDS = st.sampled_from(
    [
        "kind",
        "uniform",
        "choice",
        "idm",
        "speed",
        "above",
        "signal",
        "ring",
        "av",
        "all",
        "net",
        "weight",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


@settings(max_examples=600)
@given(st.sampled_from(["merge", "ring-smoothing"]), st.sampled_from(KEYS), VALUES)
@example("ring-waves", "world.light_group", "0")
def test_any_value_at_any_key_loads_or_is_refused_clearly(name, key, value):
    try:
        resolved = load(name, overrides={key: value}).resolved()
    except madsim.ScenarioError as error:
        assert name in str(error) or ".yaml:" in str(error)
    else:
        assert load(resolved).resolved() == resolved


PIECES = [
    *"{}[]:,-&*!|>?#%'\"\n\t ",
    "<<",
    "!!int ",
    "!!float ",
    "&a ",
    "*a",
    "---",
    "%YAML 1.",
    "0x",
    "\x00",
    "é",
]


@settings(max_examples=800)
@given(
    st.lists(
        st.tuples(st.integers(0, len(GOOD)), st.integers(0, 6), st.sampled_from(PIECES)),
        min_size=1,
        max_size=4,
    )
)
def test_damaged_text_loads_or_is_refused_clearly(edits):
    text = GOOD
    for at, cut, piece in edits:
        text = text[:at] + piece + text[at + cut :]
    try:
        assert load(write(text)).plan.groups
    except madsim.ScenarioError as error:
        assert str(error).startswith("s.yaml")


AGED = """
from madsim.worlds.soccer.spec import Soccer

class Aged(Soccer):
    @classmethod
    def migrated(cls, settings, version):
        return {"timeout": 7 * version} | settings
"""


@pytest.mark.parametrize(
    ("text", "timeout"),
    [
        ("version: 1\nworld: aged.py:Aged", 7),
        ("version: 1\nworld: {kind: 'aged.py:Aged', timeout: 9}", 9),
        ("world: aged.py:Aged", 120),
        ("version: 1\nextends: new.yaml", 50),
        ("version: 1\nextends: new.yaml\nworld: {}", 7),
        ("version: 1\nextends: new.yaml\nworld: aged.py:Aged", 7),
        ("extends: old.yaml", 7),
    ],
)
def test_the_world_migrates_what_a_file_of_version_1_says_of_it(text, timeout):
    write(AGED, "aged.py")
    write("world: {kind: 'aged.py:Aged', timeout: 50}\ngroups: {offense: {count: 1}}", "new.yaml")
    write("version: 1\nworld: aged.py:Aged", "old.yaml")
    resolved = load(write(text + "\ngroups: {offense: {count: 1}}")).resolved()
    assert (resolved["version"], resolved["world"]["timeout"]) == (2, timeout)
    assert load(resolved).resolved() == resolved


def test_a_scenarios_own_metric_takes_the_place_of_a_built_in_one():
    own = {"steps": 5, "metrics": {"goal_rate": lambda players: 0 * players.x + 3}}
    assert madsim.run("soccer-1v0", overrides=own).metrics["goal_rate"] == 3
