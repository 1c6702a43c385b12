import json
import signal
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import madsim
from games import echo
from madsim.scenario.loading import load, shipped
from madsim_agents.checkpoints import store
from madsim_agents.learners import Learner, train
from madsim_agents.learners.common.setup import TrainingSetup
from madsim_agents.learners.maddpg import MADDPG
from quick import LEARNERS
from support import eventually, interruptible, road


def weights(folder, which="latest"):
    return load_file(Path(folder, store.FOLDER, store.read(Path(folder), which).tensors))


def same(first, second):
    return first.keys() == second.keys() and all(first[k].equal(second[k]) for k in first)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in ("qmix", "vdn")])
def test_each_learner_learns_a_choice_and_a_number_for_agents_that_come_and_go(name):
    train(echo(), "run", LEARNERS[name], steps=3000)
    before, after = (madsim.run(each, seed=9, episodes=20).metrics for each in (echo(), "run"))
    assert max(before["early.return"] / 4, before["late.return"] / 2) < 0.3
    assert min(after["early.return"] / 4, after["late.return"] / 2) > 0.75


@pytest.mark.parametrize("name", ["ppo", "maddpg", "pddpg", "qmix", "vdn"])
def test_a_masked_option_is_never_taken_however_well_it_pays(name):
    outcome = train(echo(masked=True), "run", LEARNERS[name], steps=800)
    assert 3.8 < outcome.best.metrics["early.return"] <= 4
    logs = EventAccumulator("run/tensorboard").Reload()
    assert 2 < logs.Scalars("training/early.return")[-1].value <= 4
    assert [event.step for event in logs.Scalars("evaluation/early.return")] == [0, outcome.steps]


@pytest.mark.parametrize("name", ["mappo", "maddpg"])
def test_a_seed_fixes_the_weights_on_a_road_with_inflows_whatever_is_evaluated(name):
    scenario = road(40, av={"share": 0.5, "capacity": 6}) | {"control": "av"}
    scenario["training"] = {"episodes": 1, "evaluations": 1, "device": "cpu"}
    for out, seed, evaluations in ("a", 1, 1), ("b", 2, 1):
        train(
            scenario,
            out,
            LEARNERS[name],
            steps=256,
            seed=seed,
            overrides={"training.evaluations": evaluations},
        )
    state = torch.get_rng_state()
    train(scenario, "c", LEARNERS[name], steps=256, seed=1, overrides={"training.evaluations": 2})
    assert state.equal(torch.get_rng_state())
    assert same(weights("a"), weights("c"))
    assert not same(weights("a"), weights("b"))


def test_ppo_never_takes_a_shunned_option_however_well_it_pays():
    train(echo(masked=True), "run", LEARNERS["ppo"] | {"shunned": [1]}, steps=800)
    always_0 = {"early": {"kind": "constant", "value": 0}}
    played = (madsim.run("run", seed=9, episodes=9, seats=seats) for seats in (None, always_0))
    assert len({each.metrics["early.return"] for each in played}) == 1


def test_a_checkpoint_plays_by_sampling_if_asked_and_only_if_it_has_a_distribution():
    train(echo(masked=True), "run", LEARNERS["ppo"] | {"entropy": 3.0}, steps=1600)

    def earned(**settings):
        seats = {"early": {"kind": "checkpoint", "folder": "run", "which": "latest", **settings}}
        return madsim.run("run", seed=9, episodes=100, seats=seats).metrics["early.return"]

    logged = EventAccumulator("run/tensorboard").Reload()
    assert earned() == 4
    assert 2.3 < earned(sample=True) == earned(sample=True) < 3.8  # chance earns 2
    for name in "kl", "clip_fraction", "explained_variance":
        assert logged.Scalars(f"learner/early.{name}")[-1].value < 1
    train(echo(), "other", LEARNERS["pddpg"], steps=16)
    with pytest.raises(madsim.ScenarioError, match="cannot be sampled"):
        madsim.run(
            "other", seats={"early": {"kind": "checkpoint", "folder": "other", "sample": True}}
        )


class OneDeviation(MADDPG):
    def __init__(self, arena):
        super().__init__(arena)
        for actor in self.actors.values():
            actor.log_deviation = torch.tensor(-1.0)


def test_an_actors_own_kind_of_log_deviation_leaves_its_checkpoint_playable():
    train(echo(), "run", OneDeviation, steps=16)
    assert madsim.run("run").steps == 4


def test_a_learners_own_changes_apply_to_it_alone_and_under_the_users():
    def trained(source, learner, **overrides):
        plan = TrainingSetup.of(source, None, {"learner": learner} | overrides).scenario.plan
        return plan.history, plan.training.copies

    own = {"copies": 2, "changes": {"history": 2}}
    own |= {"changes_for": {"mappo": {"history": 3, "training": {"copies": 5}}}}
    Path("base.yaml").write_text(json.dumps(echo() | {"training": own}))
    assert (trained("base.yaml", "ppo"), trained("base.yaml", "mappo")) == ((2, 2), (3, 5))
    assert trained("base.yaml", "mappo", history=4) == (4, 5)
    assert trained({"extends": "base.yaml", "training": {"copies": 7}}, "mappo") == (3, 7)
    with pytest.raises(madsim.ScenarioError, match="did you mean"):
        trained(echo() | {"training": {"changes_for": {"mapo": {}}}}, "ppo")


def test_a_tally_covers_every_training_episode_and_survives_a_resume():
    for steps in 64, 128:
        train(echo(), "run", "pddpg", steps=steps, resume=True, overrides={"training.tally": True})
    tally = json.loads(Path("run/summary.json").read_text())["training"]
    assert tally["episodes"] == 128 / 4
    assert -6 < tally["metrics"]["early.return"] < 1


def test_a_last_noise_is_reached_on_schedule_and_not_learned():
    train(echo(), "run", LEARNERS["ppo"] | {"last_noise": 0.05}, steps=512)
    assert weights("run")["state/models/early/log_deviation"].exp() == pytest.approx(0.05)


class Stopping(MADDPG):
    def learn(self, arena):
        if arena.steps >= 192:
            raise KeyboardInterrupt
        return super().learn(arena)


def test_resuming_restores_all_of_a_learner_and_refuses_another_scenario():
    learner = LEARNERS["maddpg"] | {"kind": Stopping}
    states = []
    for resume in False, True:
        with pytest.raises(KeyboardInterrupt):
            train(echo(), "run", learner, steps=400, resume=resume)
        states.append((weights("run"), store.read(Path("run"), "latest").state))
    assert same(states[0][0], states[1][0])
    assert states[0][1] == states[1][1]
    assert any("memories" in name and len(tensor) == 24 for name, tensor in states[0][0].items())
    with pytest.raises(madsim.UsageError, match=r"already holds .*, or --resume"):
        train(echo(), "run", learner)
    with pytest.raises(madsim.ScenarioError, match=r"learner.tau was 0.02, and is 0.5"):
        train(echo(), "run", learner | {"tau": 0.5}, resume=True)
    assert same(weights("run"), states[0][0])


def test_a_killed_command_goes_on_from_its_checkpoint(cli):
    quick = "--set=training={checkpoint_seconds: 0.1, episodes: 2, evaluations: 1, copies: 8}"
    arguments = "train", "soccer-1v0", quick, "--set=learner.rollout=16", "--steps=1e9", "--out=run"

    def saved():
        return (
            Path("run/checkpoints/latest.json").exists() and store.read(Path("run"), "latest").steps
        )

    with subprocess.Popen(interruptible("-m", "madsim", *arguments)) as process:
        try:
            eventually(saved, 90)
            with pytest.raises(madsim.UsageError, match="another process is training"):
                train("run", "run", resume=True)
        finally:
            process.send_signal(signal.SIGKILL)
    steps = saved()
    summary = json.loads(cli("train", "run", "--resume", f"--steps={steps + 64}", "--json").stdout)
    assert [each["steps"] for each in summary["evaluations"]] == [0, steps + 64]
    assert (
        sorted(file.suffix for file in Path("run/checkpoints").iterdir())
        == [".json"] * 2 + [".safetensors"] * 2
    )


def test_the_best_checkpoint_is_by_the_score_and_a_minus_turns_it_round():
    scenario = echo() | {"control": "early"}
    overrides = {"training.score": "-early.return", "training.evaluations": 2}
    outcome = train(scenario, "run", LEARNERS["ppo"], steps=1000, overrides=overrides)
    assert (outcome.best.steps, store.read(Path("run"), "best").steps) == (0, 0)
    best, latest = (
        madsim.run(scenario, episodes=9, seats={"early": {"kind": "run", "which": which}})
        for which in ("best", "latest")
    )
    assert latest.metrics["early.return"] > best.metrics["early.return"] + 1


def test_a_checkpoint_in_a_learning_seat_is_the_start_and_a_short_budget_still_updates():
    first = train(echo(), "first", LEARNERS["ppo"], steps=800)
    second = train("first", "second", LEARNERS["ppo"] | {"rollout": 10_000}, steps=128)
    assert second.evaluations[0].metrics == first.evaluations[-1].metrics
    name = "actors/early/layers.weights0"
    assert (second.steps, weights("first")[name].equal(weights("second")[name])) == (128, False)
    with pytest.raises(madsim.UsageError, match="cannot learn on from the checkpoint in its seat"):
        train("first", "third", "maddpg")


def test_a_files_training_changes_yield_to_whatever_builds_on_it():
    mine = {"extends": "race-solo", "groups": {"racer": {"observe": "ranges"}}}
    plan = load(mine, overrides={"repeat": 3}, training=True).plan
    assert ([t.kind for t in plan.groups["racer"].observe], plan.repeat) == (["ranges"], 3)
    assert plan.groups["racer"].act == ["target_position", "target_speed"]
    assert load(mine).plan.groups["racer"].act == ["steer", "throttle", "brake"]


def test_every_shipped_scenario_can_be_set_up_for_every_learner_that_it_names():
    for name in shipped():
        for learner in load(name).plan.training.learners or ["ppo"]:
            assert (
                TrainingSetup.of(name, None, {"learner": learner}).resolved["learner"]["kind"]
                == learner
            )


class Idle(Learner):
    def __init__(self, arena):
        self.actors = {}


class Faulty(MADDPG):
    def learn(self, arena):
        return {}["lost"]


def test_an_error_in_a_learner_names_its_line_and_leaves_the_folder_usable():
    with pytest.raises(madsim.UserCodeError, match=r"KeyError: 'lost'\n.*test_training.py:\d+"):
        train(echo(), "run", Faulty)
    assert train(echo(), "run", "maddpg", steps=8).steps == 8


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("mapo", {}, "did you mean 'mappo'"),
        ({"kind": "ppo", "lr": -1}, {}, "learner.lr: expected greater than or equal to 0"),
        ("ppo", {"overrides": {"learner.gama": 1}}, "did you mean 'gamma'"),
        ("ppo", {"overrides": {"training.score": "early.retrun"}}, "did you mean 'early.return'"),
        ("ppo", {"overrides": {"groups.late.reward": {}}}, "late has no reward"),
        ("ppo", {"steps": 0.5}, "training.steps"),
        ("ppo", {"control": "erly"}, "did you mean 'early'"),
        ("games:Echo", {}, "no subclass of madsim_agents.learners.Learner"),
        (Idle, {}, "needs a subclass of Actor for early, late"),
    ],
)
def test_mistakes_are_named_before_anything_is_kept(learner, options, message):
    with pytest.raises(madsim.MadsimError, match=message):
        train(echo(), "run", learner, **options)
    assert not list(Path().glob("run/*"))
