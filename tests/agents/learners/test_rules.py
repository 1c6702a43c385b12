"""Targets and gradients, on cases small enough to work out here."""

import math
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor

import madsim
from games import echo
from madsim.quantities import Action
from madsim.scenario.loading import load
from madsim.settings import settings_model
from madsim_agents.actors.layouts import Layout
from madsim_agents.learners import Arena, Role, Transition, maddpg, ppo
from madsim_agents.learners.common.networks import Layers, Normaliser
from madsim_agents.learners.common.off_policy import Batch
from madsim_agents.learners.common.replay import Replay
from madsim_agents.learners.common.rollouts import Chances, advantages

PUSH = {"push": Action("", "", -1, 1)}
ATTACKER = load("soccer-1v0").plan.kind_of("offense").actions
SOCCER = Role(1, [0], {name: ATTACKER[name] for name in ("kind", "parameters")})


def transition(**fields):
    return Transition(**dict.fromkeys(Transition._fields, torch.zeros(1, 1)) | fields)


def made(learner, slots, actions=PUSH, **chosen):
    roles = {"g": Role(1, range(slots), actions)}
    arena = SimpleNamespace(roles=roles, device="cpu", copies=1, state_layout=Layout(2), tasks=[""])
    return learner.made(dict(settings_model(learner)(hidden=[], **chosen)), arena)


@torch.no_grad()
def set_linear(layers, weights, bias=0.0):
    layers.weights0[:] = tensor(weights, dtype=torch.float32).view_as(layers.weights0)
    layers.biases0[:] = bias


def test_the_arena_tells_leavers_from_time_limits_and_keeps_last_observations():
    with madsim.vector_env(echo()) as env:
        arena = Arena(env, 0, torch.device("cpu"))
        rest = {group: torch.zeros(1, len(r.slots), r.width) for group, r in arena.roles.items()}
        steps = [arena.step(rest) for _ in range(5)]

    def flags(group, field):
        return "".join(str(int(getattr(step[group], field)[0, 0])) for step in steps)

    fields = "alive", "next_alive", "goes_on"
    assert [flags("early", field) for field in fields] == ["11111", "11111", "11101"]
    assert [flags("late", field) for field in fields] == ["01100", "11001", "01000"]
    early = [step["early"] for step in steps]
    same = [a.next_observations.equal(b.observations) for a, b in pairwise(early)]
    assert same == [True, True, True, False]


def test_advantages_bootstrap_at_a_time_limit_and_stop_at_any_ending():
    # One slot: a step, a time limit, a step, a death, and the rollout's last step.
    steps = transition(
        rewards=tensor([1.0, 2, 3, 4, 5]),
        next_alive=tensor([1, 1, 1, 0, 1]).bool(),
        goes_on=tensor([1, 0, 1, 0, 1]).bool(),
    )
    found = advantages(steps, torch.full((5,), 10.0), torch.full((5,), 20.0), 0.5, 0.5)
    assert found.tolist() == [1 + 0.25 * 2, 2, 3 + 0.25 * -6, -6, 5]


def test_a_chance_counts_only_allowed_options_and_the_parameters_in_use():
    outputs = torch.zeros(10, requires_grad=True)
    chances = Chances(SOCCER, outputs, torch.full((6,), math.log(0.5)), tensor([1, 1, 0, 0]).bool())
    log_prob, entropy = chances.judge(tensor([0, 1, 0, 0, 9, 9, 1.5, 9, 9, 9]))  # a turn
    density = math.exp(-(3**2) / 2) / (0.5 * math.sqrt(math.tau))
    assert log_prob.item() == pytest.approx(math.log(0.5 * density))
    assert entropy.item() == pytest.approx(math.log(2))
    log_prob.backward()
    assert outputs.grad.tolist() == pytest.approx([-0.5, 0.5, 0, 0, 0, 0, 1.5 / 0.25, 0, 0, 0])


def test_samples_follow_their_chances():
    torch.manual_seed(0)
    outputs = tensor([0, math.log(3), 9, 0, *[0.5] * 6]).expand(20_000, -1)
    allowed = tensor([1, 1, 0, 1]).bool().expand(20_000, -1)
    actions = Chances(SOCCER, outputs, torch.zeros(6), allowed).sample()
    assert actions.mean(0).tolist() == pytest.approx([0.2, 0.6, 0, 0.2, *[0.5] * 6], abs=0.02)
    assert actions[:, 4:].std().item() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("ratio", "gain", "moves"), [(1.1, 2, True), (1.3, 2, False), (1.3, -2, True), (0.7, -2, False)]
)
def test_ppo_stops_pushing_only_past_the_clip_in_the_direction_that_pays(ratio, gain, moves):
    learner = made(ppo.PPO, 1, noise=0.5)
    model, seen, allowed = learner.models["g"], torch.ones(1, 1, 1), torch.ones(1, 1, 0).bool()
    set_linear(model.actor.layers, [0])
    set_linear(model.critic, [3])
    action, there = tensor([[[0.25]]]), tensor([[True]])
    before = model.chances(seen, allowed).judge(action)[0].detach() - math.log(ratio)
    batch = ppo.Batch(
        seen, allowed, action, there, there, torch.empty(1, 1, 0), before, tensor([[gain]]), tensor([[1.0]])
    )  # fmt: skip
    loss, terms = learner.loss(model, batch, torch.empty(1, 0), tensor([[0]]))
    loss.backward()
    logged = learner.diagnostics(*terms, there)
    assert logged["kl"].item() == pytest.approx(ratio - 1 - math.log(ratio), rel=1e-3)
    assert logged["clip_fraction"] == (ratio != 1.1)
    assert model.actor.layers.biases0.grad.item() == pytest.approx(
        -ratio * gain * 0.25 / 0.5**2 * moves
    )
    assert model.critic.biases0.grad.item() == 3 - 1


def two_agents(**fields):
    given = {
        "observations": tensor([[[1.0], [2]]]),
        "actions": tensor([[[0.1], [0.2]]]),
        "rewards": tensor([[1.0, 2]]),
        "next_observations": tensor([[[3.0], [4]]]),
        "alive": tensor([[True, True]]),
        "next_alive": tensor([[True, True]]),
    }
    none = torch.ones(1, 2, 0).bool()
    step = transition(**given | {"allowed": none, "next_allowed": none} | fields)
    return {"g": Batch(step, step.observations, step.next_observations, tensor([[0.5] * 2]), None)}


def test_maddpg_targets_use_target_networks_and_put_each_agent_first():
    learner = made(maddpg.MADDPG, 2, critics=2)
    target = learner.targets["g"]
    set_linear(target.actor.layers, [0.1, -0.1])
    # Own observation, action and presence, and then the other's.
    set_linear(target.critics[0], [[1, 10, 0, 2, 20, 0], [1, 0, 0, 0, 100, 0]])
    set_linear(target.critics[1], [[0] * 6] * 2, bias=7)
    first, second = math.tanh(0.3), math.tanh(-0.4)

    def wanted(step):
        return learner.wanted(step)["g"][0].tolist()

    least = [3 + 10 * first + 2 * 4 + 20 * second, 7]
    assert wanted(two_agents()) == pytest.approx([1 + least[0] / 2, 2 + least[1] / 2], rel=1e-5)
    gone = two_agents(next_alive=tensor([[True, False]]))
    assert wanted(gone) == pytest.approx([1 + (3 + 10 * first) / 2, 2], rel=1e-5)


def test_target_noise_is_clipped():
    learner = made(maddpg.SharedMADDPG, 2, target_noise=1e4, target_noise_limit=0.25)
    set_linear(learner.targets["g"].actor.layers, [0])
    set_linear(learner.targets["g"].critics[0], [0, 1, 0, 0, 0, 0])
    step = two_agents(rewards=torch.zeros(1, 2))
    assert learner.wanted(step)["g"].abs().tolist() == [[0.25 / 2] * 2]


def test_an_actor_climbs_its_own_critic_by_its_own_action_and_only_if_present():
    learner = made(maddpg.MADDPG, 2, restraint=0)
    model = learner.models["g"]
    set_linear(model.actor.layers, [0.5, 0.5])
    set_linear(model.critics[0], [[0, 3, 0, 0, 50, 0], [0, -2, 0, 0, 70, 0]])
    slopes = [1 - math.tanh(0.5) ** 2, 1 - math.tanh(1) ** 2]
    cases = (
        ([True, True], [-3 * slopes[0] / 2, 2 * slopes[1] / 2]),
        ([True, False], [-3 * slopes[0], 0]),
    )
    for alive, expected in cases:
        loss = learner.actor_loss(two_agents(alive=tensor([alive])))
        (gradient,) = torch.autograd.grad(loss, model.actor.layers.biases0)
        assert gradient.flatten().tolist() == pytest.approx(expected)


def test_actors_and_targets_wait_for_their_turn():
    learner = made(maddpg.MADDPG, 2, actor_delay=2, tau=0.25)
    actor, target = (
        learner.models["g"].actor.layers.biases0,
        learner.targets["g"].actor.layers.biases0,
    )
    learner.updates = 1
    learner.update(two_agents())
    assert (learner.models["g"].critics[0].biases0.all(), actor.any()) == (True, False)
    learner.updates = 2
    learner.update(two_agents())
    assert actor.all()
    assert target.equal(0.25 * actor)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["on"] * 3 + ["leaves", "limit"]), min_size=1, max_size=14),
    st.integers(1, 4),
)
def test_replayed_spans_match_a_plain_walk_even_round_the_ring(story, reach):
    replay = Replay(8, 1)
    for time, what in enumerate(story):
        values = {
            "observations": time,
            "next_observations": time + 0.5,
            "rewards": 1.0 + time,
            "alive": True,
            "next_alive": what != "leaves",
            "goes_on": what == "on",
        }
        step = transition(**{name: tensor([[value]]) for name, value in values.items()})
        replay.add({"g": step}, tensor([what == "limit"]))
    for start in range(max(0, len(story) - 8), len(story)):
        spans, discount, *_ = replay.spans(tensor([start]), tensor([0]), 0.5, reach)
        reward, there = 0, True
        for last in range(start, min(start + reach, len(story))):
            reward += there * 0.5 ** (last - start) * (1 + last)
            there &= story[last] != "leaves"
            if story[last] == "limit":
                break
        span = spans["g"]
        assert (span.observations, span.next_observations) == (start, last + 0.5)
        assert (span.rewards, span.next_alive, discount) == (
            reward,
            there,
            0.5 ** (last + 1 - start),
        )


@settings(max_examples=20)
@given(st.lists(st.lists(st.floats(-100, 100, width=32), max_size=9), min_size=1, max_size=5))
def test_a_normaliser_has_the_moments_of_all_its_batches(batches):
    normaliser, values = Normaliser(1), [7.0, *np.concatenate(batches)]
    for batch in [7.0], *batches:
        normaliser.show(tensor(batch).view(-1, 1))
    assert normaliser.mean.item() == pytest.approx(np.mean(values), abs=1e-3)
    assert normaliser.variance.item() == pytest.approx(np.var(values), rel=1e-3, abs=1e-3)


def test_members_are_networks_of_their_own():
    layers, inputs = Layers([2, 3, 1], members=2), torch.randn(5, 4, 2, 2)
    first, second = layers.weights0[1], layers.weights1[1]
    assert torch.allclose(
        layers(inputs)[..., 1, :], (inputs[..., 1, :] @ first).relu() @ second, atol=1e-6
    )
