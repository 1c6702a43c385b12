"""Memory and attention, alone and in each learner."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import madsim
from games import recall
from madsim_agents.actors.layouts import Layout
from madsim_agents.learners import train
from madsim_agents.learners.common.encoders import Encoder, EntityNormaliser
from madsim_agents.learners.common.rollouts import sequences
from quick import LEARNERS

BRIEF = {"training.copies": 8, "training.evaluations": 1, "training.episodes": 2}


def soccer_layout(offense, defense):
    sizes = {"groups.offense.count": offense, "groups.defense.count": defense}
    with madsim.vector_env("soccer-2v1", overrides=sizes) as env:
        return Layout(env.observation_space("offense").shape[0], env.entities("offense"))


def test_attention_ignores_the_entities_order_and_heeds_each_of_them():
    layout = soccer_layout(4, 2)
    normaliser, encoder = EntityNormaliser(layout), Encoder(layout, attention=8)
    normaliser.show(torch.randn(50, layout.size) * torch.arange(layout.size))
    seen = torch.randn(3, layout.size)
    features = encoder(normaliser(seen))
    for entities in layout.entities:
        first, second, *_ = map(list, entities.columns())
        swapped, changed = seen.clone(), seen.clone()
        swapped[:, first + second] = seen[:, second + first]
        changed[:, second] += 30
        assert torch.allclose(encoder(normaliser(swapped)), features, atol=1e-5)
        assert not torch.allclose(encoder(normaliser(changed)), features, atol=1e-3)


def test_an_unrolled_gru_is_its_single_steps_and_forgets_between_agents():
    encoder, seen = Encoder(Layout(2), gru=3), torch.randn(4, 1, 2)
    start, goes_on = torch.randn(1, 3), torch.tensor([[True], [False], [True], [True]])
    first, third = encoder(seen[0], start), encoder(seen[2])
    expected = first, encoder(seen[1], first[:, 2:]), third, encoder(seen[3], third[:, 2:])
    assert torch.allclose(encoder.unroll(seen, start, goes_on), torch.stack(expected))


@settings(max_examples=30)
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=9), st.integers(1, 5))
def test_sequences_are_unbroken_and_cover_every_step_that_was_played(flags, length):
    alive = torch.tensor(flags)[:, None]
    rows = sequences(alive, length)
    assert (rows.diff(dim=0) == 2).all()
    assert alive.flatten()[rows].any(0).all()
    assert set(alive.flatten().nonzero()[:, 0].tolist()) <= set(rows.flatten().tolist())


def recalled(learner):
    train(recall(), "run", learner | {"gamma": 0.9}, steps=2000)
    return madsim.run("run", seed=9, episodes=50).metrics["player.return"]


@pytest.mark.parametrize("name", ["ppo", "mappo", "maddpg", "pddpg", "qmix"])
def test_a_gru_recalls_what_is_no_longer_shown(name):
    assert recalled(LEARNERS[name] | {"gru": 16, "unroll": 6}) > 0.9


def test_without_a_gru_that_is_a_guess():
    assert 0.35 < recalled(LEARNERS["ppo"]) < 0.65


@pytest.mark.parametrize("name", ["mappo", "matd3", "qmix"])
def test_a_policy_with_attention_plays_other_teams(name):
    learner = LEARNERS[name] | {"attention": 8, "gru": 4}
    train("soccer-2v1", "run", learner, steps=400, overrides=BRIEF)
    for scenario in "soccer-2v2", "soccer-3v3":
        result = madsim.run(scenario, seats={"offense": "run"}, overrides={"steps": 20})
        assert result.metrics["offense.return"] is not None


@pytest.mark.parametrize("act", [["kind", "parameters"], ["skill"]])
def test_a_curriculum_mixes_team_sizes_only_with_attention(act):
    larger = {"groups.offense.count": 3, "groups.defense.count": 2}
    tasks = {"small": {"best": 9}, "large": {"best": 9, "overrides": larger}}
    overrides = BRIEF | {"training.tasks": tasks, "steps": 30, "groups.offense.act": act}
    learner = LEARNERS["ppo"] | {"kind": "ppo-curriculum", "ordering": "random"}
    with pytest.raises(madsim.ScenarioError, match=r"learner.attention takes any number"):
        train("soccer-2v1", "run", learner, steps=800, overrides=overrides)
    outcome = train("soccer-2v1", "run", learner | {"attention": 8}, steps=800, overrides=overrides)
    first, last = (each.metrics for each in (outcome.evaluations[0], outcome.evaluations[-1]))
    assert all(first[task] != last[task] for task in ("task:small", "task:large"))
