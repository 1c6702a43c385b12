"""The soccer world by itself, without the step loop."""

import numpy as np
import pytest

from madsim.worlds.frame import Frame
from madsim.worlds.interface import Members, Setup
from madsim.worlds.soccer.spec import Soccer

SIDES = {"defense": Members(count=2), "offense": Members(count=3)}
COPIES = 150


def setup(**settings):
    return Setup(Soccer(kind="soccer", **settings).fitted(SIDES), SIDES, 500, [], {}, True)


def started(*setups):
    setups = setups or [setup(ball_x=(0.6, 1), on_ball=0)] * COPIES
    spec, copies = setups[0].spec, np.arange(len(setups))
    frame = Frame(spec.signals(), spec.actions(), list(SIDES), len(setups))
    for side, members in SIDES.items():
        frame.grow(side, members.count)
    world = spec.open(frame)
    world.reset(copies, copies, setups)
    return world


def play(world, cycles):
    rng, commands = np.random.default_rng(0), world.frame.commands
    for _ in range(cycles):
        commands[:, 1:7] = rng.uniform(-1, 1, (len(commands), 6))
        commands[:, 0] = rng.choice([0, 0, 1, 3, 4], len(commands))
        commands[::3, :7], commands[::3, 7] = np.nan, rng.integers(0, 7, len(commands[::3]))
        world.step(True)
    return world.frame.values.copy()


@pytest.mark.parametrize("signal", ["low_level", "high_level", "hfo_low_level", "hfo_high_level"])
def test_a_vector_is_the_same_in_an_observation_as_in_the_frame(signal):
    world, rng = started(), np.random.default_rng(1)
    world.watch(signal)
    values, rows = play(world, 10), np.arange(5 * COPIES)[world.frame.rows("offense")]
    world.remove(rows[:5])
    rows, columns = np.delete(rows, rng.choice(len(rows), 20)), world.frame.columns[signal]
    places, out = rng.permutation(len(rows)), np.full((len(rows), len(columns) + 4), 7, np.float32)
    world.observe(signal, rows, out, places, range(3, 3 + len(columns)))
    assert np.array_equal(out[places, 3:-1], values[rows][:, columns].astype(np.float32))
    assert (out[:, [0, 1, 2, -1]] == 7).all()


def test_a_player_who_is_taken_off_keeps_its_signals_and_is_out_of_the_way():
    world = started()
    row, x = world.frame.rows("offense").start, world.frame.columns["x"].start
    before = play(world, 3)
    world.remove(np.array([row]))
    assert np.array_equal(play(world, 3)[row, x:], before[row, x:])
    assert world.world_state(0)["players"][0]["x"] < -900


def test_the_state_arrays_hold_a_match_and_a_new_seed_changes_only_its_own_copy():
    world = started()
    world.watch("low_level")
    play(world, 5)
    arrays = [*world.state_arrays(), world.frame.values]
    kept = [array.copy() for array in arrays]
    first = play(world, 5)
    for array, old in zip(arrays, kept):
        array[:] = old
    world.reseed(np.array([70]), np.array([12345]))
    changed = (play(world, 5) != first).reshape(5, COPIES, -1).any(axis=(0, 2))
    assert np.flatnonzero(changed).tolist() == [70]


def test_each_copy_starts_from_its_own_setup():
    near, far = setup(ball_x=(0.8, 0.8)), setup(ball_x=(0.2, 0.2))
    world = started(near, far, near)
    assert [world.world_state(copy)["ball"]["x"] for copy in range(3)] == [42, 10.5, 42]


@pytest.mark.parametrize("active", [slice(3, 140), slice(None, None, 2), slice(5, 6)])
def test_copies_play_the_same_whichever_others_are_active(active):
    world, moves = started(), np.zeros(COPIES, bool)
    moves[active], before = True, world.frame.values.copy()
    world.frame.active[:] = moves
    expected = np.where(np.tile(moves, 5)[:, None], play(whole := started(), 20), before)
    assert np.array_equal(play(world, 20), expected)
    assert np.array_equal(world.frame.status, whole.frame.status * moves)
