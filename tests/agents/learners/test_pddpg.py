"""P-DDPG's targets and gradients, on cases small enough to work out here."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor

import madsim
from games import echo
from madsim.settings import settings_model
from madsim_agents.learners import Arena, Transition, pddpg
from madsim_agents.learners.common.networks import Layers
from madsim_agents.learners.common.off_policy import Batch
from madsim_agents.learners.common.parameterized import inverted
from madsim_agents.learners.common.replay import Replay


@pytest.fixture
def made():
    with madsim.vector_env("soccer-2v0", copies=2) as env:
        arena = Arena(env, 0, torch.device("cpu"))

        def make(learner=pddpg.PDDPG, **chosen):
            return learner.made(dict(settings_model(learner)(**chosen)), arena), arena

        yield make


def step_of(**fields):
    return Transition(**dict.fromkeys(Transition._fields, torch.zeros(1, 1)) | fields)


@torch.no_grad()
def linear(layers, on_last, bias):
    """For each slot alike, with weights on only the last inputs."""
    layers.weights0.zero_()
    layers.weights0[:, layers.weights0.shape[1] - len(on_last) :] = tensor(on_last).float()[:, None]
    layers.biases0[:] = tensor(bias)


@pytest.mark.parametrize(
    ("ascent", "value", "expected"),
    [(2, 0.5, 0.5), (-2, 0.5, -1.5), (2, 1, 0), (-2, 1, -2), (2, 2, -1), (-2, -3, 2), (0, 0.3, 0)],
)
def test_a_gradient_is_scaled_by_the_range_left_and_turns_round_past_it(ascent, value, expected):
    assert inverted(tensor(float(ascent)), tensor(float(value))) == expected


def ascended(learner, allowed):
    """The first of two slots is present, and its actor gives 0.5 nine times and then 3."""
    actor = learner.models["offense"].actor
    actor.resting.zero_()
    linear(actor.layers, [0], [0.5] * 9 + [3])
    step = step_of(allowed=tensor([[allowed] * 2]).bool(), alive=tensor([[True, False]]))
    actor.zero_grad()
    learner.actor_loss({"offense": Batch(step, torch.zeros(1, 2, 68), None, None, None)}).backward()
    present, absent = (-actor.layers.biases0.grad[:, 0]).tolist()
    assert absent == [0] * 10
    assert learner.models["offense"].critic.weights0.grad is None
    return present


def test_the_actor_ascends_the_inverted_gradient_of_all_ten_outputs_but_masked_scores(made):
    learner, _ = made(hidden=[], critic="outputs")
    linear(learner.models["offense"].critic, [4, -4, 4, 4, 4, -4, 0, 0, 0, 4], 0.0)
    assert ascended(learner, [1, 1, 0, 1]) == [1, -3, 0, 1, 1, -3, 0, 0, 0, -4]


def test_under_a_played_critic_a_score_follows_its_options_gain_and_all_allowed_numbers_improve(
    made,
):
    learner, _ = made(hidden=[])
    linear(learner.models["offense"].critic, [8, 2, 99, 0, 4, -4, 8, 4, 0, 4] + [0] * 12, 0.0)
    # A dash is worth 8 + 2 − 2, a turn 2 + 4, and a kick 0 + 0 + 12.
    assert ascended(learner, [1, 1, 0, 1]) == [
        -4 * 0.75,
        -6 * 0.75,
        0,
        4 * 0.25,
        1,
        -3,
        2,
        0,
        0,
        -4,
    ]
    assert ascended(learner, [1, 1, 0, 0]) == [2 * 0.25, -2 * 0.75, 0, 0, 1, -3, 2, 0, 0, 0]
    assert ascended(learner, [0, 1, 0, 0]) == [0, 0, 0, 0, 0, 0, 2, 0, 0, 0]


def test_a_step_with_a_rare_option_is_favoured():
    memory = Replay(1000, 1)
    for time in range(1000):
        memory.add({"g": step_of(allowed=tensor([[[True, time % 20 == 0]]]))}, tensor([False]))
    torch.manual_seed(0)
    shares = [(memory.draw(4000, favour)[0] % 20 == 0).float().mean() for favour in (0, 2)]
    assert shares == pytest.approx([0.05, 0.15 / 1.1], rel=0.25)


def test_a_target_mixes_in_the_real_return_once_that_is_known(made):
    learner, _ = made(hidden=[], monte_carlo=0.25, critic="outputs")
    target = learner.targets["offense"]
    target.actor.resting.zero_()
    linear(target.actor.layers, [0], [2.0] * 10)
    linear(target.critic, [1, 1, 1, 1, 0, 0, 0, 0, 0, 3], 1.0)  # 2 + 2 − 1 − 1 + 3 · 2 + 1 = 9
    step = step_of(
        rewards=tensor([[1.0, 1], [1, 1]]),
        next_observations=torch.zeros(2, 2, 68),
        next_allowed=tensor([1, 1, 0, 0]).bool().expand(2, 2, 4),
        next_alive=tensor([[True, False], [True, False]]),
    )
    returns = tensor([[9.5, 5], [math.nan] * 2])
    wanted = learner.wanted(
        "offense", Batch(step, None, step.next_observations, tensor(0.5), returns)
    )
    assert wanted.tolist() == [[0.75 * 5.5 + 0.25 * 9.5, 0.75 + 0.25 * 5], [5.5, 1]]


@settings(max_examples=40)
@given(st.text("..TD_", min_size=1, max_size=20), st.integers(2, 9))
def test_returns_run_to_each_agents_end_and_past_a_time_limit(fates, length):
    """A step goes on (.), meets a time limit (T), is the agent's death (D), or has nobody (_)."""
    fates, memory, expected = fates.replace("._", "D_"), Replay(length, 1), []
    for time, fate in enumerate(fates):
        flags = {"alive": fate != "_", "goes_on": fate == ".", "next_alive": fate in ".T"}
        step = step_of(
            rewards=tensor([[time + 1.0]]), **{k: tensor([[v]]) for k, v in flags.items()}
        )
        memory.add({"g": step}, tensor([False]))
        memory.add_returns("g", step, 0.5, lambda step=step: 100.0 * step.next_alive)
    later = math.nan
    for time, fate in reversed(list(enumerate(fates))):
        later = time + 1 + 0.5 * {".": later, "T": 100, "D": 0, "_": math.nan}[fate]
        expected.insert(0, later)
    kept = torch.arange(len(fates))[-length:]
    found = memory.tables["g.returns"][kept % length].flatten().tolist()
    assert found == pytest.approx(expected[-length:], nan_ok=True)


def test_shared_lower_layers_learn_from_every_slot_and_upper_ones_from_their_own():
    layers = Layers([3, 4, 1], members=2, common=1, leak=0.01)
    layers(torch.ones(5, 2, 3))[:, 1].sum().backward()
    assert [len(layers.weights0), len(layers.weights1)] == [1, 2]
    assert layers.weights0.grad.any()
    assert [bool(each.any()) for each in layers.weights1.grad] == [False, True]


@pytest.mark.parametrize(("sharing", "learns"), [("none", False), ("replay", True)])
def test_only_a_shared_replay_teaches_a_slot_its_team_mates_steps(made, sharing, learns):
    learner, arena = made(sharing=sharing, hidden=[4], batch=32)
    (memory,), critic = learner.memories, learner.models["offense"].critic
    learner.learn(arena)
    memory.tables["offense.alive"][..., 1] = False
    learner.study(memory)
    assert [bool(each.any()) for each in critic.biases1] == [True, learns]


def test_the_memory_has_all_scores_and_the_world_gets_no_masked_action(made):
    learner, arena = made(warmup=1000)
    given, step = [], arena.step
    arena.step = lambda actions: given.append(actions["offense"]) or step(actions)
    for _ in range(30):
        learner.learn(arena)
    kept, allowed = (
        learner.memories[0].tables[f"offense.{k}"][:30] for k in ("actions", "allowed")
    )
    assert (kept[..., :4][~allowed] == -1).all()
    assert kept[..., :4][allowed].unique().numel() == allowed.sum()
    assert torch.stack(given)[..., :4].argmax(-1).equal(kept[..., :4].argmax(-1))


def test_a_shunned_option_is_neither_explored_nor_played(made):
    learner, arena = made(shunned=[1])
    given, step = [], arena.step
    arena.step = lambda actions: given.append(actions["offense"]) or step(actions)
    for _ in range(20):
        learner.learn(arena)
    assert not torch.stack(given)[..., 1].any()
    assert (learner.actors["offense"](arena.views["offense"].observations)[..., 1] < -90).all()
    with pytest.raises(madsim.UsageError, match="4 is none of the 4 options"):
        made(shunned=[4])


def test_only_observations_beyond_one_are_normalised(made):
    soccer, arena = made()
    soccer.learn(arena)
    seen = arena.views["offense"].observations
    assert torch.allclose(soccer.actors["offense"].normaliser(seen), seen)
    with madsim.vector_env(echo(), copies=8) as env:
        arena = Arena(env, 0, torch.device("cpu"))
        other = pddpg.PDDPG.made(dict(settings_model(pddpg.PDDPG)()), arena)
        other.learn(arena)
    assert 5 < other.actors["early"].normaliser.mean[1] < 45


def test_the_published_variant_updates_its_large_networks(made):
    learner, arena = made(pddpg.PublishedPDDPG, warmup=2, update_every=2)
    layers = learner.actors["offense"].layers
    before = layers.weights1.clone()
    assert (before.shape, before.std().item()) == ((2, 1024, 512), pytest.approx(0.01, rel=0.01))
    for _ in range(3):
        learner.learn(arena)
    assert 0 < (layers.weights1 - before).abs().max() < 3e-5
