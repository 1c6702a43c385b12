"""The action `skill`: what each option does, its mask, and how well a plain rule plays by it."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import madsim
from madsim_agents.scripted.soccer import skills
from pitch import DASH, WORLDS, action, match, placed

STAND, MOVE, INTERCEPT, DRIBBLE, SHOOT, PASS = range(6)
TACKLE, CATCH, REDUCE_ANGLE, DEFEND_GOAL, MARK = range(3, 8)
BY_SKILL = {"groups.offense.act": ["skill"], "groups.defense.act": ["skill"]}


@madsim.batched
class Plain(madsim.GroupBehaviour):
    """For two attackers. The nearer one takes the ball, passes when pressed, and shoots."""

    def act(self, me):
        ball, mate = skills.ball(me)[:, None], skills.points(me.teammates)
        room, mates_room = (abs(skills.points(me.opponents) - at).min(1) for at in (ball, mate))
        is_pressed = room < np.minimum(5, mates_room)
        kick = np.select([abs(skills.GOAL - ball[:, 0]) < 13, is_pressed], [SHOOT, PASS], DRIBBLE)
        run = np.where(me.ball_distance <= abs(mate - ball)[:, 0], INTERCEPT, MOVE)
        return {"skill": np.where(me.kickable, kick, run)}


def env_of(offense, defense):
    return madsim.parallel_env(match(offense, defense, noise=False), "all", overrides=BY_SKILL)


def step(env, **chosen):
    return env.step(dict.fromkeys(env.agents, STAND) | chosen)


@pytest.mark.parametrize("world", WORLDS)
def test_a_plain_rule_beats_the_expert_keeper(world):
    result = madsim.run(
        "soccer-2v1", 0, 50, seats={"offense": Plain}, overrides={"world.kind": world}
    )
    assert result.metrics["goal_rate"] >= 0.85


def test_passes_get_past_a_defender_and_chance_gets_past_nobody():
    assert madsim.run("soccer-2v2", 0, 60, seats={"offense": Plain}).metrics["goal_rate"] > 0.4
    by_chance = madsim.run("soccer-2v1", 0, 60, seats={"offense": "random"}, overrides=BY_SKILL)
    assert 0 < by_chance.metrics["goal_rate"] < 0.3


def test_passes_are_in_the_observations_order_and_the_hidden_get_none():
    players = [(5, 0), (20, 12), (-0.1, 0), (12, -8)]
    with env_of(4, 0) as env:
        for rank, receiver in enumerate(["offense_3", "offense_1"]):
            observations, infos = placed(env, (5.6, 0), *players)
            assert infos["offense_0"]["action_mask"].tolist() == [1, 0, 0, 1, 1, 1, 1, 0]
            step(env, offense_0=PASS + rank)
            for _ in range(25):
                step(env, **{receiver: INTERCEPT})
            shirt = observations["offense_0"][58 + 8 * 3 + rank]
            assert env.world_state()["ref"]["holder"] == f"offense_{100 * shirt:.0f}"


@pytest.mark.parametrize(
    ("agent", "skill", "place"),
    [
        ("offense_1", MOVE, (28, -12)),
        ("defense_0", MOVE, (48, 0)),
        ("defense_0", DEFEND_GOAL, (51.5, 0)),
        ("defense_1", MOVE, (39.5, -6.5)),
        ("defense_1", MARK, (39.5, -6.5)),
        ("defense_1", MARK + 1, (26.2, 0)),
    ],
)
def test_a_player_heads_for_its_skills_place(agent, skill, place):
    """It faces that place already, so any other would make it turn."""
    players = {"offense_0": (19.5, 0), "offense_1": (40, -10), "defense_0": (50, 4)}
    players["defense_1"] = 45, -15
    way = complex(*place) - complex(*players[agent])
    players[agent] += (np.angle(way, deg=True),)
    with env_of(2, 2) as env:
        placed(env, (20, 0), *players.values())
        step(env, **{agent: skill})
        moved = env.world_state()["players"][env.agents.index(agent)]
    assert complex(moved["vx"], moved["vy"]) == pytest.approx(0.24 * way / abs(way), abs=1e-3)


@pytest.mark.parametrize(
    ("agent", "skill", "ball"),
    [
        ("defense_0", CATCH, (50.8, 0)),
        ("defense_1", INTERCEPT, (30, 5, 0.5, 0)),
        ("defense_1", REDUCE_ANGLE, (30, 5)),
    ],
)
def test_a_defender_captures_the_ball(agent, skill, ball):
    with env_of(1, 2) as env:
        placed(env, ball, (5, 0), (52, 0), (40, 0))
        ends = [step(env, **{agent: skill})[2][agent] for _ in range(40) if env.agents]
    assert ends[-1]


def test_a_skill_has_an_effect_exactly_where_the_mask_allows_it():
    rng, seen = np.random.default_rng(0), set()
    with env_of(2, 2) as env:
        for _ in range(25):
            places = [(40 + x, y, 150 * body) for x, y, body in rng.uniform(-1.2, 1.2, (4, 3))]
            players = [
                {"x": x, "y": y, "body": body, "tackle_cycles": 3 * (rng.random() < 0.2)}
                for x, y, body in places
            ]
            start = {"state": {"ball": {"x": 40, "y": 0, "vx": 0.1}, "players": players}}
            for agent, info in env.reset(seed=0, options=start)[1].items():
                assert info["action_mask"][STAND]
                for skill, allowed in enumerate(info["action_mask"]):
                    env.reset(seed=0, options=start)
                    accepted = step(env, **{agent: skill})[0][agent][-1] > 0
                    assert accepted == (allowed and skill != STAND)
                    seen.add((agent[:-2], skill, accepted))
    assert len(seen) == 2 * (PASS + 1 + MARK + 2) - 2


def test_skills_and_kinds_share_a_group_and_are_recorded_as_given():
    class Fetcher(madsim.Behaviour):
        def act(self, me):
            return {"skill": INTERCEPT} if me.frame % 2 else action(DASH)

    seats = {"offense_0": Fetcher, "offense_1": "chaser"}
    madsim.run("soccer-2v0", out="run", seats=seats, overrides={"steps": 6})
    rows = madsim.load_run("run").trajectories.to_pylist()[2:]
    given = [(row["action_skill"], row["action_kind"] is None) for row in rows]
    assert given[0::2] == [(None, False), (INTERCEPT, True)] * 2 + [(None, False)]
    assert given[1::2] == [(None, False)] * 5


def test_a_delayed_seat_stands_and_a_snapshot_replays_its_skills():
    overrides = BY_SKILL | {"groups.offense.delay": 2, "groups.offense.observe": ["vx", "heading"]}
    with madsim.vector_env("soccer-2v1", 3, overrides=overrides) as env:
        env.reset(seed=0)
        snapshot, actions = env.snapshot(), {"offense": np.full((3, 2), DRIBBLE)}
        first = [env.step(actions) for _ in range(60)]
        assert [each[0]["offense"].any() for each in first[:3]] == [False, False, True]
        env.restore(snapshot)
        assert data_equivalence(first[-1], [env.step(actions) for _ in range(60)][-1], exact=True)


@pytest.mark.parametrize(
    ("actions", "overrides", "message"),
    [
        ({"skill": MOVE} | action(DASH), {}, "together with skill"),
        ({"skill": PASS + 1}, {}, "from 0 to 5"),
        ({"skill": MOVE}, {"groups.offense.act": ["skill", "kind"]}, "skill clashes with kind"),
        ({"skill": MOVE}, {"groups.offense.action_noise.parameters": 0.1}, "takes no noise"),
    ],
)
def test_mistakes_are_named(actions, overrides, message):
    class Slip(madsim.Behaviour):
        def act(self, me):
            return actions

    with pytest.raises(madsim.MadsimError, match=message):
        madsim.run("soccer-2v1", seats={"offense": Slip}, overrides=overrides)
