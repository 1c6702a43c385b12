"""Whole episodes: rewards, masks, copies, and what the shipped players achieve."""

import os
import re

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

import madsim
from madsim_agents.scripted.soccer import skills
from pitch import CATCH, DASH, KICK, TACKLE, TURN, WORLDS, action, match, placed

UNIT = np.hypot(52.5, 68) / 2


def figures(scenario, episodes, world="soccer", **seats):
    return madsim.run(scenario, 0, episodes, seats=seats, overrides={"world.kind": world})


@pytest.mark.parametrize("world", WORLDS)
def test_the_plainest_attacker_scores_as_it_does_on_hfo(world):
    result = figures("soccer-1v0", 600, world, offense="chaser")
    assert result.metrics["goal_rate"] >= 0.99
    assert result.metrics["frames_per_goal"] - 2 == pytest.approx(72.5, abs=1.5)


@pytest.mark.parametrize("world", WORLDS)
def test_the_shipped_attacker_scores_in_an_empty_goal(world):
    assert figures("soccer-1v0", 100, world).metrics["goal_rate"] >= 0.98


def test_keepers_rank_as_their_names_say():
    def conceded(offense, defense):
        return figures("soccer-1v1", 100, offense=offense, defense=defense).metrics["goal_rate"]

    assert conceded("chaser", "expert-keeper") < conceded("chaser", "naive-keeper") <= 0.8
    assert conceded("attacker", "expert-keeper") < conceded("attacker", "naive-keeper")


def test_attackers_pass_and_defenders_stop_them():
    overrides = {"metrics.passes": {"kind": "passed", "reduce": "sum"}}
    few, many = (madsim.run(f"soccer-2v{n}", 0, 60, overrides=overrides).metrics for n in (1, 2))
    assert many["passes"] > 0.5
    assert 0.1 < many["goal_rate"] < few["goal_rate"]
    assert many["defense.return"] == pytest.approx(1 - 2 * many["goal_rate"])


def test_a_behaviour_for_one_agent_can_call_the_skills():
    class Striker(madsim.Behaviour):
        def act(self, me):
            return skills.shoot(me) if me.kickable and me.x > 35 else skills.dribble(me)

    assert figures("soccer-1v0", 10, offense=Striker).metrics["goal_rate"] == 1


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda me: skills.go_to(me, (40, 10)), "a point is a complex number"),
        (lambda me: skills.pass_to(me, me.teammates[:, 0]), "a point is a complex number"),
        (lambda me: DASH, "offense_0, step 0: kind is given without parameters"),
        (skills.catch, "in the defence, 4 catch"),
    ],
)
def test_a_slip_in_a_behaviour_is_no_silent_action(act, message):
    class Slip(madsim.GroupBehaviour):
        def act(self, agents):
            return act(agents)

    with pytest.raises(madsim.MadsimError, match=message):
        figures("soccer-2v0", 1, offense=Slip)


def test_a_misspelt_state_is_not_ignored():
    with (
        madsim.parallel_env("soccer-1v0") as env,
        pytest.raises(madsim.UsageError, match="did you mean 'state'"),
    ):
        env.reset(options={"states": {}})


def test_the_default_reward_is_approach_touch_advance_and_goal():
    with madsim.parallel_env(match(noise=False)) as env:
        placed(env, (49, 0), (47.5, 0))
        rewards = [
            env.step({"offense_0": action(kind)})[1]["offense_0"] for kind in (DASH, KICK, TURN)
        ]
        kick = 2.7 * (1 - 0.25 * (0.9 - 0.385) / 0.7)
        assert rewards == pytest.approx([0.6 / UNIT + 1, (3 * kick - (kick - 0.24)) / UNIT, 5])
        assert not env.agents


def test_a_pass_pays_both_players_once():
    scenario = match(2, noise=False)
    scenario["groups"]["offense"]["reward"] = "passed"
    with madsim.parallel_env(scenario) as env:
        placed(env, (20, 0), (19.5, 0), (26, 0))
        env.step(dict.fromkeys(env.agents, action(TURN)))
        steps = [
            env.step(dict.fromkeys(env.agents, action(TURN if n else KICK, 0))) for n in range(12)
        ]
    assert np.sum([list(step[1].values()) for step in steps], axis=0).tolist() == [1, 1]


@settings(max_examples=40)
@given(st.floats(-2.5, 2.5), st.floats(-2.5, 2.5), st.floats(-180, 180))
def test_an_action_that_the_mask_leaves_out_does_not_move_the_ball(dx, dy, body):
    with madsim.parallel_env(match(1, 1, noise=False), "all") as env:
        for kind in TACKLE, KICK, CATCH:
            _, infos = placed(env, (40 + dx, dy), (5, 0), (40, 0, body))
            allowed = infos["defense_0"]["action_mask"][kind]
            assert infos["offense_0"]["action_mask"].tolist() == [1, 1, 0, 0]
            env.step({"offense_0": action(TURN), "defense_0": action(kind)})
            ball = env.world_state()["ball"]
            if kind == CATCH:
                assert allowed == (np.hypot(dx, dy) <= 1.3) or np.isclose(np.hypot(dx, dy), 1.3)
                assert allowed == (not env.agents)
            elif kind == KICK or not allowed:
                assert allowed == (np.hypot(ball["vx"], ball["vy"]) > 0)


def test_a_defender_sees_what_an_attacker_would_and_hfos_own_vector_is_a_signal():
    with madsim.parallel_env(match(1, 1, ["low_level", "hfo_low_level"]), "all") as env:
        here = placed(env, (30, 5), (20, 3, 10), (45, -2, 170))[0]
        swapped = placed(env, (30, 5), (45, -2, 170), (20, 3, 10))[0]
    (ours, hfos), (expected, _) = np.split(here["defense_0"], 2), np.split(swapped["offense_0"], 2)
    assert ours[:66] == pytest.approx(expected[:66])
    assert ours[58:66].any()
    assert not hfos[58:66].any()
    assert np.array_equal(*np.split(here["offense_0"], 2))


def test_forty_a_side_play():
    result = madsim.run(match(40, 40), overrides={"steps": 10})
    assert result.steps == 9
    assert result.metrics["offense.return"] != 0


def rollout(copies, threads=None):
    """Copy c's actions are the same for any number of copies."""
    with madsim.vector_env(
        "soccer-2v2", copies, threads=threads, overrides={"steps": 40, "history": 1}
    ) as env:
        seen, rngs = (
            [env.reset(seed=7)[0]["offense"]],
            list(map(np.random.default_rng, range(copies))),
        )
        for _ in range(90):
            draws = np.array([rng.uniform(-1, 1, (2, 7)) for rng in rngs])
            actions = {"kind": (draws[..., 0] * 2 + 2).astype(int), "parameters": draws[..., 1:]}
            *parts, infos = env.step({"offense": actions})
            seen += [*(part["offense"] for part in parts), *infos["offense"].values(), env.state()]
            seen.append([(env.finished.get(c), env.final_states.get(c)) for c in range(copies)])
        return seen


def test_a_copys_episodes_depend_on_neither_its_neighbours_nor_the_threads():
    few = rollout(3)
    assert data_equivalence(few, [part[:3] for part in rollout(37)], exact=True)
    assert data_equivalence(few, rollout(3, threads=2), exact=True)


def test_a_bad_action_in_one_threads_copies_moves_none():
    with madsim.vector_env("soccer-1v0", 4, threads=2) as env:
        env.reset(seed=0)
        before, actions = env.state(), {"kind": np.zeros((4, 1)), "parameters": np.ones((4, 1, 6))}
        actions["kind"][3] = CATCH
        with pytest.raises(madsim.ActionError, match=r"offense_0, step 0: kind must be .* 0 to 3"):
            env.step({"offense": actions})
        assert (env.state() == before).all()


def test_a_second_start_compiles_nothing(cli):
    madsim.run("soccer-2v1", overrides={"groups.offense.observe": ["high_level"]})
    log = cli("run", "soccer-2v1", env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded" in log.stdout + log.stderr
    assert "data saved" not in log.stdout + log.stderr
    assert not re.search("translate|write_masks", log.stdout + log.stderr)  # `skill` is unused


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"groups.offence.count": 1}, "did you mean 'offense'"),
        ({"groups.offense.count": 0}, "1 to 99 players"),
        ({"groups.offense.count": {"choice": [1, 2]}}, "cannot be random"),
        ({"world.ball_x": [0.5, 0.1]}, "low, high"),
        ({"world.on_ball": 1}, "no offense_1"),
        ({"groups.offense.behaviour": "defender"}, "defender needs opponents"),
        ({"groups.offense.behaviour": "helios"}, "only inside the simulator of the world hfo"),
        ({"world.kind": "hfo", "groups.offense.count": 11}, "up to 10 players"),
    ],
)
def test_mistakes_are_named(overrides, message):
    with pytest.raises(madsim.ScenarioError, match=message):
        madsim.run("soccer-1v0", overrides=overrides)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"ball": {"x": 1, "y": 1}, "players": []}, "0 players, and the scenario 1"),
        ({"ball": {"x": float("nan"), "y": 1}, "players": []}, "state.ball.x"),
        ([1, 2], "expected a map"),
    ],
)
def test_a_bad_state_is_named(state, message):
    with madsim.parallel_env("soccer-1v0") as env, pytest.raises(madsim.UsageError, match=message):
        env.reset(options={"state": state})


@pytest.mark.parametrize("y", [0.5, 1.7, 2.9, 4.1])
def test_a_player_who_has_long_stood_still_near_a_post_stays_there(y):
    players = [{"x": 52, "y": y, "vy": 1e-150}]
    with madsim.parallel_env(match(observe=["x", "y"], noise=False)) as env:
        env.reset(seed=0, options={"state": {"ball": {"x": 5, "y": 0}, "players": players}})
        for _ in range(50):
            seen = env.step({"offense_0": action(TURN)})[0]["offense_0"]
            assert seen.tolist() == pytest.approx([52, y])
