"""Stable-Baselines3 trains one policy for all automated cars of a road with inflows."""

import supersuit
from stable_baselines3 import PPO
from supersuit.vector.sb3_vector_wrapper import SB3VecEnvWrapper

import madsim

env = madsim.parallel_env("merge", fixed=True, flat=True, overrides={"repeat": 5})
# Each slot becomes one env of an SB3 VecEnv.
slots = supersuit.pettingzoo_env_to_vec_env_v1(env)
vec_env = SB3VecEnvWrapper(slots)

model = PPO("MlpPolicy", vec_env, n_steps=128, device="cpu")
model.learn(total_timesteps=4096)
print("steps:", model.num_timesteps)
print("with a car in the slot:", int(model.rollout_buffer.observations[..., -1].sum()))
env.close()
