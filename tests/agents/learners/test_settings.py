"""A learner's setting reaches those whom it is for, and nobody else, or it is refused."""

import shutil
from pathlib import Path

import pytest

import madsim
from games import echo, lessons
from madsim.scenario.loading import load
from madsim_agents.learners import train
from madsim_agents.learners.dmalt import RARL
from madsim_agents.learners.pddpg import PDDPG
from test_adversaries import PUSHED

SMALL = {"training.copies": 8, "training.episodes": 2, "training.evaluations": 1}


def trained(base, scenario, folder, settings, **options):
    """The learner itself, once it has finished."""
    finished = []

    class Kept(base):
        def finish(self):
            finished.append(self)

    train(scenario, folder, {"kind": Kept, **settings}, steps=640, overrides=SMALL, **options)
    return finished[0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"last_noise": 0.2, "adversary_lr": 0}, [0.2, 0.6]),
        ({"last_noise": 0.2, "adversary_last_noise": 0.4}, [0.2, 0.4]),
        ({"adversary_last_noise": 0.4, "lr": 0}, [0.3, 0.4]),
    ],
)
def test_the_protagonist_and_the_adversaries_each_have_their_own_noise(settings, expected):
    given = {"noise": 0.3, "adversary_noise": 0.6, "rollout": 80} | settings
    models = trained(RARL, "linear-system", "run", given).models
    for name, noise in zip(["controller", "adversary.1"], expected):
        assert models[name].log_deviation.exp().detach().numpy() == pytest.approx(noise)


def test_adversaries_learn_their_noise_while_the_protagonists_falls():
    given = {"last_noise": 0.2, "adversary_noise": 0.6, "rollout": 80}
    noises = trained(RARL, "linear-system", "run", given).models["adversary.1"].log_deviation.exp()
    assert 0.4 < noises.min() < noises.max() < 0.9


def test_a_run_of_0_1_whose_adversarys_noise_was_frozen_resumes():
    shutil.copytree(Path(__file__).with_name("frozen-noise"), "run/checkpoints")
    assert train("run", "run", steps=480, resume=True).steps == 480


def test_shunned_holds_for_an_actor_that_starts_from_a_checkpoint():
    scenario = echo(masked=True) | {"control": "early"}
    trained(PDDPG, scenario, "first", {"shunned": [0]})
    learner = trained(PDDPG, scenario, "second", {"shunned": [1]}, seats={"early": "first"})
    assert learner.actors["early"].resting.tolist() == [0, -100, 0]


CHOICES, MIXED = echo(masked=True), echo()
ONLY_ADVERSARY = load("linear-system", None, {"control": "adversary"})


@pytest.mark.parametrize(
    ("scenario", "kind", "settings", "reason"),
    [
        (CHOICES, "ppo", {"last_noise": 0.1}, "continuous actions"),
        ("linear-system", "mappo", {"entropy": 0.1}, "discrete actions"),
        (CHOICES, "maddpg", {"target_noise": 0.1}, "continuous actions"),
        (MIXED, "maddpg", {"target_noise_limit": 0.1}, "target_noise is 0"),
        (MIXED, "pddpg", {"shared_layers": 2}, "sharing is not"),
        (MIXED, "pddpg", {"shared_layers": 3, "sharing": "layers"}, "only 2 layers"),
        (MIXED, "pddpg", {"favour": 2}, "always allowed"),
        (MIXED, "pddpg-published", {"noise": 0.1}, "both above 0"),
        ("linear-system", "pddpg", {"sharing": "replay"}, "more than one agent"),
        (lessons(), "curriculum", {"rehearsal": 0.5, "ordering": "random"}, "ordering"),
        (lessons(), "ppo-curriculum", {"embedding_size": 4, "embedding": "none"}, "embedding"),
        (CHOICES, "rial", {"levels": 3}, "no continuous action"),
        (CHOICES, "rial", {"first_epsilon": 0.01}, "below epsilon"),
        (CHOICES, "dial", {"channel_noise": 1}, "sends a message"),
        (ONLY_ADVERSARY, "rarl", {"noise": 0.5}, "set learner.adversary_noise"),
        ("linear-system", "rarl", {"adversary_gamma": 0.5}, "acts once"),
        (PUSHED, "rarl", {"own_reward": 2}, "no groups.adversary.reward"),
    ],
)
def test_a_setting_without_an_effect_is_refused_with_the_reason(scenario, kind, settings, reason):
    idle, *others = settings
    rest = {name: settings[name] for name in others}
    train(scenario, "without", {"kind": kind} | rest, steps=8, overrides=SMALL)
    with pytest.raises(madsim.UsageError, match=f"learner.{idle} would have no effect.*{reason}"):
        train(scenario, "with", {"kind": kind} | settings, steps=8, overrides=SMALL)
