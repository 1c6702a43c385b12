"""What soccer's action `skill` scores by a plain rule and by chance, and what it costs.

python benchmarks/soccer_skills.py [goals] [goals_on_hfo] [speed]
"""

import os
import time
from statistics import median

import numpy as np
from parts import QUICK, ROUNDS, run

import madsim
from madsim_agents.scripted.soccer import skills

MOVE, INTERCEPT, DRIBBLE, SHOOT, PASS = range(1, 6)


@madsim.batched
class Plain(madsim.GroupBehaviour):
    """The nearer of up to two attackers takes the ball, passes when pressed, and shoots."""

    def act(self, me):
        ball, mate = skills.ball(me)[:, None], skills.points(me.teammates)
        foes = skills.points(me.opponents)
        room, mates_room = (abs(foes - at).min(1, initial=99) for at in (ball, mate))
        is_pressed = room < np.minimum(5, mates_room)
        kick = np.select([abs(skills.GOAL - ball[:, 0]) < 13, is_pressed], [SHOOT, PASS], DRIBBLE)
        is_nearer = me.ball_distance <= abs(mate - ball).min(1, initial=99)
        return {"skill": np.where(me.kickable, kick, np.where(is_nearer, INTERCEPT, MOVE))}


@madsim.batched
class AnyAllowed(madsim.GroupBehaviour):
    def act(self, me):
        draws = np.column_stack([self.uniform() for _ in me.skill_mask.T])
        return {"skill": (draws * me.skill_mask).argmax(1)}


def goals(world="soccer", episodes=2000):
    episodes = 3 if QUICK else episodes
    print(f"{f'{world}, {episodes} from seed 1':30}{'plain rule':>12}{'any allowed':>12}")
    for scenario in "soccer-1v0", "soccer-2v1", "soccer-2v2":
        results = (
            madsim.run(scenario, 1, episodes, seats={"offense": x}, overrides={"world.kind": world})
            for x in (Plain, AnyAllowed)
        )
        print(f"{scenario:30}" + "".join(f"{r.metrics['goal_rate']:12.3f}" for r in results))


def goals_on_hfo():
    if os.environ.get("HFO_PATH"):
        goals("hfo", 50)


def rate(act, copies):
    """Steps a second of the processor's time in the env, with any allowed option."""
    rng, seconds, steps = np.random.default_rng(0), 0.0, 400
    overrides = {"groups.offense.act": act}
    with madsim.vector_env("soccer-2v1", copies, threads=1, overrides=overrides) as env:
        _, infos = env.reset(seed=0)
        for step in range(-100, steps):
            allowed = infos["offense"]["action_mask"]
            actions = (rng.random(allowed.shape) * allowed).argmax(-1)
            if "kind" in act:
                actions = {"kind": actions, "parameters": rng.uniform(-1, 1, (copies, 2, 6))}
            begin = time.process_time()
            *_, infos = env.step({"offense": actions})
            seconds += (time.process_time() - begin) * (step >= 0)
    return steps * copies / seconds


def speed():
    print(f"{'soccer-2v1, steps a second':30}{'kind':>12}{'skill':>12}")
    for copies in 1, 1024, 4096:
        acts = ["kind", "parameters"], ["skill"]
        rounds = [[rate(act, copies) for act in acts] for _ in range(ROUNDS)]
        print(f"{copies:<30,}" + "".join(f"{median(each):12,.0f}" for each in zip(*rounds)))


if __name__ == "__main__":
    run(goals, goals_on_hfo, speed)
