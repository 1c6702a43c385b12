from pathlib import Path

import pytest
import torch

import madsim
from games import echo, lessons, recall
from madsim_agents.checkpoints import store
from madsim_agents.learners import train
from quick import LEARNERS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CUDA = {"training.device": "cuda"}
BRIEF = {"training.copies": 8, "training.evaluations": 1, "training.episodes": 2} | CUDA


@pytest.mark.parametrize("name", LEARNERS)
def test_a_gpu_learns_too(name):
    scenario = echo(masked=LEARNERS[name]["kind"] == "qmix")
    outcome = train(scenario, "run", LEARNERS[name], steps=3000, overrides=CUDA)
    assert outcome.best.metrics["early.return"] > 3


@pytest.mark.parametrize("name", ["mappo", "maddpg", "qmix"])
def test_a_gpu_learns_to_remember(name):
    train(recall(), "run", LEARNERS[name] | {"gru": 16, "gamma": 0.9}, steps=3000, overrides=CUDA)
    assert madsim.run("run", seed=9, episodes=50).metrics["player.return"] > 0.9


@pytest.mark.parametrize(
    ("scenario", "learner"),
    [
        *(
            ("soccer-2v1", LEARNERS[name] | {"attention": 8, "gru": 8})
            for name in ("mappo", "maddpg", "pddpg", "qmix")
        ),
        (lessons(), LEARNERS["ppo"] | {"kind": "ppo-curriculum"}),
        (lessons(), LEARNERS["pddpg"] | {"kind": "curriculum"}),
        ("switch-riddle", "dial"),
        ("switch-riddle", "rial"),
        ("coins", "som"),
        ("linear-system", "dmalt"),
    ],
)
def test_a_run_moves_between_the_gpu_and_the_cpu_and_goes_on_learning(scenario, learner):
    files = set()
    for steps, device in (800, "cuda"), (1600, "cpu"), (2400, "cuda"):
        overrides = BRIEF | {"training.device": device}
        train(scenario, "run", learner, steps=steps, resume=True, overrides=overrides)
        files.add(store.read(Path("run"), "latest").tensors)  # named after the actors' weights
    assert len(files) == 3
