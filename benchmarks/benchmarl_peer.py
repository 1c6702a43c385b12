"""BenchMARL's MADDPG on mpe2's simple_spread. Prints its frames a second.

BenchMARL pins an older TorchRL than ours, so `learners.py` runs this in a Python of its own.
"""

import json
import sys
import tempfile
import time

import torch
from benchmarl.algorithms import MaddpgConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.experiment.callback import Callback
from benchmarl.models import MlpConfig
from mpe2 import simple_spread_v4
from torchrl.envs import PettingZooWrapper


class Spread(PettingZooClass):
    """BenchMARL's own task imports `pettingzoo.mpe`, which PettingZoo has dropped."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make():
            env = simple_spread_v4.parallel_env(continuous_actions=True)
            return PettingZooWrapper(env, seed=seed, device=device)

        return make


class Stopwatch(Callback):
    def __init__(self):
        super().__init__()
        self.times = []

    def on_train_end(self, training_td, group):
        self.times.append(time.process_time())


def rate(hidden, batch, update_every, copies, frames):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as madsim does
    config, model, stopwatch = (
        ExperimentConfig.get_from_yaml(),
        MlpConfig.get_from_yaml(),
        Stopwatch(),
    )
    model.num_cells, model.activation_class = hidden, torch.nn.ReLU
    algorithm = MaddpgConfig.get_from_yaml()
    algorithm.share_param_critic = config.share_policy_params = False
    config.off_policy_collected_frames_per_batch = frames // 2
    config.off_policy_n_optimizer_steps = frames // 2 // update_every
    config.off_policy_train_batch_size, config.off_policy_n_envs_per_worker = batch, copies
    config.max_n_frames, config.evaluation, config.loggers, config.create_json = (
        frames,
        False,
        [],
        False,
    )
    with tempfile.TemporaryDirectory() as config.save_folder:
        task = Spread("SIMPLE_SPREAD", {"max_cycles": 25})
        Experiment(task, algorithm, model, 0, config, model, [stopwatch]).run()
    return frames / 2 / (stopwatch.times[1] - stopwatch.times[0])


if __name__ == "__main__":
    print(rate(**json.loads(sys.argv[1])))
