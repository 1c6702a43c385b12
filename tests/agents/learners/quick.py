"""Settings with which each learner masters the tiny games in a second or two."""

from support import ROOT

ON_POLICY = {"rollout": 128, "batch": 64, "epochs": 4, "lr": 0.01, "gamma": 0.1, "hidden": [16]}
OFF_POLICY = {"warmup": 100, "update_every": 8, "batch": 64, "lr": 0.01}
OFF_POLICY |= {"gamma": 0.1, "hidden": [32], "lookahead": 1}
MATD3 = {"critics": 2, "target_noise": 0.2, "actor_delay": 2}
REINFORCE = f"{ROOT}/examples/reinforce.py:Reinforce"
LEARNERS = {
    "ppo": {"kind": "ppo", **ON_POLICY},
    "mappo": {"kind": "mappo", **ON_POLICY},
    "maddpg": {"kind": "maddpg", **OFF_POLICY, "actor_lr": 0.01},
    "matd3": {"kind": "ps-maddpg", **OFF_POLICY, "actor_lr": 0.01, **MATD3},
    "pddpg": {"kind": "pddpg", **OFF_POLICY, "actor_lr": 0.003, "epsilon_updates": 100},
    "qmix": {"kind": "qmix", **OFF_POLICY, "epsilon_updates": 30},
    "vdn": {"kind": "qmix", **OFF_POLICY, "epsilon_updates": 30, "mixer": "vdn"},
    "own": {"kind": REINFORCE, "lr": 0.03, "rollout": 8, "gamma": 0.1},
}
