from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor

import madsim
from games import lessons
from madsim.scenario.loading import load, tasks_of
from madsim.scenario.trees import overrides_between, replaced
from madsim.settings import settings_model
from madsim_agents.actors.embeddings import TaskSelector
from madsim_agents.checkpoints import store
from madsim_agents.learners import Curriculum, Learner, train
from madsim_agents.learners.common.networks import Layers
from madsim_agents.learners.common.setup import TrainingSetup
from madsim_agents.learners.common.tasks import TaskArena
from madsim_agents.learners.curriculum import PDDPGCurriculum
from madsim_agents.learners.ppo import MAPPO

QUICK = {"lr": 0.01, "gamma": 0.1, "hidden": [32], "batch": 64}
PDDPG = {"kind": "curriculum", **QUICK, "warmup": 100, "update_every": 8, "actor_lr": 0.003}
PDDPG |= {"period": 100, "epsilon_updates": 100, "epsilon": 0.3, "averaging": 10}
PPO = {"kind": "ppo-curriculum", **QUICK, "rollout": 64, "period": 20, "entropy": 0.5}
PPO |= {"rehearsal": 0.5}


@torch.no_grad()
def worked(kind):
    """Two inputs, two hidden units and one output, with a vector of two for each of two tasks."""
    layers = Layers([2, 2, 1], selector=(selector := TaskSelector(2, kind, 2)))
    layers.weights0[:], layers.weights1[:] = tensor([[1.0, 0], [0, 2]]), tensor([[1.0], [10]])
    if kind != "none":
        layers.embedding.differences[:, 0, 0] = tensor(
            [[1.0, 0], [0, 2]]
        )  # T is (1, 0), then (1, 2)
        layers.embedding.weights[:] = tensor([[1.0, 2], [3, -0.5]])
    return layers, selector


@pytest.mark.parametrize(
    ("kind", "expected"),
    [  # The hidden sums are (3, 2), and W T is (1, 2) in one task and (7, 1) in the other.
        ("none", [3 + 10 * 2] * 2),
        ("state", [(3 + 1) + 10 * (2 + 2), (3 + 7) + 10 * (2 + 1)]),
        ("weight", [3 * (1 + 1) + 10 * 2 * (1 + 2), 3 * (1 + 7) + 10 * 2 * (1 + 1)]),
    ],
)
def test_an_embedding_gives_each_task_its_own_output(kind, expected):
    layers, selector = worked(kind)
    assert [layers(tensor([[3.0, 1]])).item() for selector.task in (0, 1)] == expected


def test_a_state_embedding_is_a_further_input_and_only_the_played_tasks_vector_learns():
    layers, selector = worked("state")
    selector.task, embedding, joined = 1, layers.embedding, Layers([4, 2, 1])
    joined.weights0.data, joined.weights1.data = (
        torch.cat([layers.weights0, embedding.weights], 1),
        layers.weights1,
    )
    inputs = tensor([[3.0, 1, 1, 2]], requires_grad=True)
    (joined(inputs) + layers(inputs[:, :2].detach())).backward()
    assert embedding.differences.grad[:, 0, 0].tolist() == [[0, 0], inputs.grad[0, 2:].tolist()]
    assert inputs.grad[0, 2:].tolist() == [21, -2]


class Counting(Learner):
    def __init__(self, arena):
        self.played, self.actors = [], {}

    def learn(self, arena):
        self.played.append(arena.task)
        self.updates += 1000


class Ordered(Curriculum, Counting):
    pass


def tasks_played(calls, *evaluations, **chosen):
    arena, scores = SimpleNamespace(tasks=["a", "b", "c"], roles={}), iter(evaluations)
    arena.switch = lambda task: vars(arena).update(task=task)
    arena.require_alike = lambda *_: None
    learner = Ordered.made(dict(settings_model(Ordered)(**chosen)), arena)
    names = "task:a", "task:b", "task:c"
    learner.evaluate = lambda: SimpleNamespace(metrics=dict(zip(names, next(scores))))
    torch.manual_seed(0)
    for _ in range(calls):
        learner.learn(arena)
    return learner.played


def test_every_10000_updates_the_first_task_below_four_fifths_is_taken_up():
    scores = [0, 0, 0], [0.8, 0.79, 1], [1, 1, 0], [0.7, 0.5, 0.9], [0.9, 0.9, 0.9]
    assert tasks_played(50, *scores, rehearsal=0) == [t for t in (0, 1, 2, 0, 2) for _ in range(10)]


@pytest.mark.parametrize(
    ("chosen", "shares"),
    [({"rehearsal": 0.3}, [0.3, 0.7, 0]), ({"ordering": "random"}, [1 / 3] * 3)],
)
def test_rehearsal_looks_only_back_and_a_random_order_everywhere(chosen, shares):
    played = tasks_played(3000, [1, 0, 0], period=10**9, **chosen)
    assert [played.count(task) / 3000 for task in range(3)] == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize("embedding", ["weight", "state"])
def test_one_checkpoint_learns_opposite_tasks_in_order_and_plays_either(embedding):
    shown, learner = [], PPO | {"embedding": embedding}
    outcome = train(lessons(), "run", learner, steps=2800, progress=shown.append)
    assert list(dict.fromkeys(each.task for each in outcome.evaluations)) == ["same", "other"]
    assert outcome.best.score == outcome.best.metrics["worst_task"] > 0.9
    assert shown[-1].task == "other"

    def share(scenario, **seats):
        return madsim.run(scenario, episodes=9, seats=seats).metrics["early.return"] / 4

    assert min(share("run/tasks/same.yaml"), share("run/tasks/other.yaml")) > 0.9
    assert share(lessons(), early={"kind": "run", "task": "same"}) > 0.9
    assert share(lessons(), early="run") < 0.1  # the last task
    with pytest.raises(madsim.ScenarioError, match="did you mean 'other'"):
        share(lessons(), early={"kind": "run", "task": "othre"})


def test_where_the_critic_is_flat_an_actor_is_pulled_to_its_play_in_the_task_before():
    with madsim.vector_env(lessons(), copies=1) as env:
        arena = TaskArena({"first": env, "second": env}, 0, torch.device("cpu"))
        settings = dict(settings_model(PDDPGCurriculum)(anchoring=0.5))
        learner = PDDPGCurriculum.made(settings, arena)
    actor, (seen, allowed, _) = learner.actors["early"], arena.views["early"]
    with torch.no_grad():
        learner.models["early"].critic.weights2.zero_()
        actor.layers.embedding.differences[1] = 1
        before = actor.raw(seen)
    pulls = [learner.ascent("early", seen, before + 2, allowed) for learner.selector.task in (0, 1)]
    assert not pulls[0].any()
    assert pulls[1].allclose(tensor(-1.0)) and learner.selector.task == 1


def test_pddpg_moves_on_from_a_mastered_task_and_gives_the_next_its_own_memory():
    class Kept(PDDPGCurriculum):
        def finish(self):
            filled.extend(len(memory) for memory in self.memories)

    filled = []
    outcome = train(lessons(), "run", PDDPG | {"kind": Kept, "rehearsal": 0}, steps=1000)
    _, passed, last = outcome.evaluations
    assert (passed.task, passed.metrics["task:same"] > 0.9, last.task) == ("same", True, "other")
    assert filled == [passed.steps, 1000 - passed.steps]


def test_a_run_resumes_from_elsewhere_with_its_tasks_files(monkeypatch):
    Path("mine.py").write_text("def half(agents):\n    return agents.env_reward / 2\n")
    tasks = {"only": {"best": 2, "overrides": {"groups.early.reward": "mine.py:half"}}}
    folder = train(lessons(tasks=tasks), "run", PDDPG, steps=16).folder.resolve()
    monkeypatch.chdir(folder)
    assert train(folder, folder, steps=32, resume=True).steps == 32
    assert list(store.read(folder, "latest").policies["early"].tasks["only"]) == ["half"]


def test_another_learner_trains_the_scenario_itself():
    outcome = train(lessons(), "run", "pddpg", steps=8)
    assert (outcome.best.task, "worst_task" in outcome.best.metrics) == (None, False)
    with pytest.raises(madsim.ScenarioError, match="it has no tasks"):
        load(lessons(), {"early": {"kind": "run", "task": "same"}})


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"best": 0}, "training.tasks.b.best: expected greater than 0"),
        ({"best": 1, "metric": "early.retrun"}, "tasks.b.metric: .*did you mean 'early.return'"),
        ({"best": 1, "overrides": {"stpes": 3}}, "did you mean 'steps'"),
        ({"best": 1, "overrides": {"learner.lr": 3}}, "all tasks share this key"),
        ({"best": 1, "overrides": {"history": 1}}, "history is 0 in a, and 1 in b"),
        ({"best": 1, "overrides": {"control": "late"}}, r"control is \['early'\] in a"),
        ({"best": 1, "overrides": {"world.settings.masked": False}}, "equal spaces: early's act"),
        ({"best": 1, "overrides": {"groups.early.reward": {}}}, "no reward .* in the task b"),
        (None, "curriculum needs some tasks"),
    ],
)
def test_a_mistake_in_the_tasks_is_named_before_anything_is_kept(task, message):
    with pytest.raises(madsim.ScenarioError, match=message):
        train(lessons(tasks={"a": {"best": 1}, "b": task} if task else {}), "run", "curriculum")
    assert not list(Path().glob("run/*"))


def test_tasks_may_differ_in_their_scripted_agents_unless_the_learner_reads_the_state():
    class Central(Curriculum, MAPPO):
        pass

    tasks = {"few": {"best": 1}, "many": {"best": 1, "overrides": {"groups.defense.count": 2}}}
    groups = {"offense": {"observe": "ball_distance"}, "defense": {"behaviour": "naive-keeper"}}
    scenario = {"world": "soccer", "steps": 5, "control": "offense", "groups": groups}
    scenario["training"] = {"tasks": tasks, "episodes": 1, "evaluations": 1}
    assert train(scenario, "run", "ppo-curriculum", steps=16).steps == 16
    with pytest.raises(madsim.UsageError, match="global state, whose size differs"):
        train(scenario, "other", Central)


def test_a_tasks_name_cannot_lead_out_of_the_folder():
    with pytest.raises(madsim.ScenarioError, match="a task's name has"):
        load(lessons(tasks={"../a": {"best": 1}}))


@pytest.mark.parametrize("name", ["soccer-curriculum", "race-curriculum"])
def test_a_shipped_curriculums_stored_tasks_are_its_own(name):
    setup = TrainingSetup.of(name, None, None)
    again = tasks_of(load(setup.resolved))
    assert len(again) == 3
    for task, scenario in setup.tasks.items():
        assert again[task].resolved() | {"seed": None} == scenario.resolved() | {
            "control": again[task].plan.control
        }


TREES = st.recursive(st.integers(0, 1), lambda t: st.dictionaries(st.sampled_from("ab"), t))


@given(TREES, TREES)
def test_the_overrides_between_two_trees_turn_one_into_the_other(base, variant):
    tree = {"top": base}
    for key, value in overrides_between(tree, {"top": variant}).items():
        tree = replaced(tree, tuple(key.split(".")), value)
    assert tree == {"top": variant}
