"""RIAL, DIAL and SOM, and their test beds."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import madsim
from madsim.envs.vector import VectorEnv
from madsim.runs.playing import play
from madsim.scenario.loading import load
from madsim_agents.learners import Arena, train
from madsim_agents.learners.common.setup import TrainingSetup

ONCE = {"training.evaluations": 1, "training.episodes": 500}


def returns(name, seats=None, episodes=4000, **overrides):
    played = play(load(name, seats, overrides), 0, episodes)
    metric = next(key for key in played[0].metrics if key.endswith(".return"))
    return np.array([episode.metrics[metric] for episode in played])


def test_the_riddles_oracle_and_its_blind_claim_earn_what_counting_says():
    class Blind(madsim.GroupBehaviour):
        def act(self, prisoners):
            return prisoners.time == 5

    tallied = returns("switch-riddle")
    assert (tallied.mean(), tallied.min()) == (pytest.approx(540 / 729, abs=0.02), 0)
    blind = returns("switch-riddle", {"prisoner": Blind}).mean()
    assert blind == pytest.approx(2 * 540 / 729 - 1, abs=0.04)
    assert returns("switch-riddle", **{"messages.bulb.loss": 1}).mean() == 0


def test_a_coin_pays_both_if_it_has_either_goals_colour():
    class Told(madsim.GroupBehaviour):
        def act(self, me):
            return (np.maximum(me.goal, me.told) * me.offer).sum(1)

    assert returns("coins").mean() == pytest.approx(10, abs=0.2)
    told = returns("coins", {"collector": Told}, **{"messages.told": {"carries": "goal"}})
    assert told.mean() == pytest.approx(40 * 7 / 16, abs=0.3)


def made(name, learner, overrides, copies=4):
    setup = TrainingSetup.of(name, None, overrides | {"learner": learner})
    arena = Arena(VectorEnv(setup.scenario, copies, None, False, 1), 0, torch.device("cpu"))
    return setup.learner.made(setup.settings, arena), arena


@pytest.mark.parametrize("channel", [{"symbols": 3}, {"size": 2, "limit": 5}])
@pytest.mark.parametrize(("delay", "repeat", "lag"), [(0, 1, 0), (2, 1, 2), (3, 2, 1)])
def test_dials_gradient_reaches_just_the_sender_of_the_step_that_was_heard(
    channel, delay, repeat, lag
):
    overrides = {"messages": {"talk": channel | {"delay": delay}}, "repeat": repeat}
    learner, arena = made("coins", {"kind": "dial", "channel_noise": 0}, overrides)
    step, real_views = arena.step, []
    arena.step = lambda actions: [step(actions), real_views.append(arena.views["collector"])][0]
    for _ in range(4):
        learner.step(arena)
    seen, place = arena.views["collector"].observations, arena.env.place_of("collector", "talk")
    said = [step["collector"] for step in learner.said]
    (gradient,) = torch.autograd.grad(seen[2, 0, place[0]], said[lag])
    assert gradient.abs().sum(-1).nonzero().tolist() == [[2, 1]]
    soft, real = seen[..., place].detach(), real_views[-1].observations[..., place]
    assert torch.equal(soft.argmax(-1), real.argmax(-1)) and soft.abs().sum() > 0


@pytest.mark.parametrize(("kind", "least"), [("rial", 0.4), ("dial", 0.6)])
def test_they_learn_the_riddle_and_a_checkpoint_keeps_each_agents_memory(kind, least):
    """Silence earns 0.527. RIAL takes longer to pass that than a test can wait."""
    train("switch-riddle", "run", {"kind": kind, "unroll": 6}, steps=1e5, overrides=ONCE)
    together = returns("switch-riddle", {"prisoner": "run"})
    assert together.mean() > least
    assert returns("switch-riddle", {"prisoner": "run"}, 1)[0] == together[0]
    deaf = returns("switch-riddle", {"prisoner": "run"}, **{"messages.bulb.loss": 1})
    assert deaf.mean() < 0.55


def test_som_infers_the_goal_and_gains_by_it_in_its_checkpoint():
    outcome = train("coins", "run", "som", steps=1e5, overrides=ONCE)
    assert 13 < outcome.best.score < 17.5
    assert json.loads(Path("run/summary.json").read_text())["goal_accuracy"] > 0.8
    assert returns("coins", {"collector": "run"}, 500, **{"messages.other.loss": 1}).mean() < 11


@pytest.mark.parametrize("kind", ["rial", "dial", "som"])
def test_they_learn_among_cars_that_leave_and_go_on_from_a_checkpoint(kind):
    talking = {"messages.talk": {"symbols": 2}}
    learner, arena = made("intent", kind, talking, copies=1)
    learner.budget = 400
    while arena.steps < 150:
        figures = learner.learn(arena)
    assert all(torch.as_tensor(figure).isfinite() for figure in figures.values())
    arena.env.close()
    train("coins", "run", kind, steps=1000, overrides=ONCE | talking)
    assert train("run", "run", steps=3000, resume=True).steps >= 3000


@pytest.mark.parametrize(
    ("learner", "overrides", "told"),
    [
        ({"kind": "som", "goal": "profit"}, {}, "must observe profit, its goal"),
        ({"kind": "som", "channel": "othre"}, {}, "did you mean 'other'"),
        ("som", {"messages.other.carries": "offer"}, "must carry action_take"),
        ("dial", {"messages.other.delay": {"uniform": [0, 2]}}, "no delay can be random"),
    ],
)
def test_what_they_lack_is_named(learner, overrides, told):
    with pytest.raises(madsim.UsageError, match=told):
        made("coins", learner, overrides)
