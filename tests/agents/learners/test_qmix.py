import pytest
import torch
from torch import tensor

import madsim
from games import echo
from madsim.settings import settings_model
from madsim_agents.learners import Arena, Transition, train
from madsim_agents.learners.common.off_policy import Batch
from madsim_agents.learners.qmix import QMIX


def made(**chosen):
    with madsim.vector_env(echo(masked=True), control="early") as env:
        arena = Arena(env, 0, torch.device("cpu"))
        return QMIX.made(dict(settings_model(QMIX)(hidden=[], **chosen)), arena), arena


def test_a_teams_value_never_falls_as_a_players_rises():
    learner, arena = made()
    values = torch.randn(200, 2, requires_grad=True)
    mixed = learner.models["early"].mixer(values, torch.randn(200, arena.state_layout.size))
    (slopes,) = torch.autograd.grad(mixed.sum(), values)
    assert (slopes >= 0).all()
    assert slopes.std() > 0.01  # or it would be VDN


def test_vdn_adds_the_targets_values_of_the_allowed_options_that_the_learner_prefers():
    learner, _ = made(mixer="vdn")
    learner.models["early"].actor.layers.biases0.data[:] = tensor([2.0, 1, 9])
    learner.targets["early"].actor.layers.biases0.data[:] = tensor([10.0, 20, 90])
    both, features = tensor([[True, True]]), torch.zeros(1, 2, 2)
    steps = Transition(
        None, None, both, tensor([[[1.0, 0, 0], [0, 1, 0]]]), tensor([[1.0, 3]]), None,
        tensor([[[1, 1, 0], [0, 1, 0]]]).bool(), both, both,
    )  # fmt: skip
    error = learner.error("early", Batch(steps, features, features, tensor([[0.5] * 2]), None), {})
    assert error.item() == (2 + 1 - (2 + 0.5 * (10 + 20))) ** 2


def test_numbers_are_refused():
    with pytest.raises(madsim.UsageError, match="qmix takes only discrete actions, and early has"):
        train(echo(), "run", "qmix")
