"""Stable-Baselines3's PPO on a madsim vector env, with as little as possible between the two."""

import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import madsim


class Batched(VecEnv):
    """For a scenario with one agent."""

    def __init__(self, env):
        self.env, (self.group,) = env, env.groups
        super().__init__(
            env.copies, env.observation_space(self.group), env.action_space(self.group)
        )

    def reset(self):
        return self.env.reset(seed=0)[0][self.group][:, 0]

    def step_async(self, actions):
        self.actions = actions[:, None]

    def step_wait(self):
        results = self.env.step({self.group: self.actions})
        observations, rewards, terminated, truncated, info = (each[self.group] for each in results)
        infos = [{}] * self.num_envs
        for copy in np.flatnonzero(truncated):
            last = info["final_observation"][copy, 0]
            infos[copy] = {"terminal_observation": last, "TimeLimit.truncated": True}
        return observations[:, 0], rewards[:, 0], (terminated | truncated)[:, 0], infos

    def get_attr(self, *_):
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def rate(scenario, copies, n_steps, batch_size, n_epochs, steps):
    """Steps a CPU second in the second half."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as madsim does
    with madsim.vector_env(scenario, copies, flat=True, threads=1) as env:
        networks = {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU}
        settings = {"n_steps": n_steps, "batch_size": batch_size, "n_epochs": n_epochs}
        model = PPO("MlpPolicy", Batched(env), **settings, policy_kwargs=networks, device="cpu")
        model.learn(steps // 2)
        began = time.process_time()
        model.learn(steps // 2, reset_num_timesteps=False)
        return steps // 2 / (time.process_time() - began)
