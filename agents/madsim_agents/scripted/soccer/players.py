"""Scripted soccer players."""

from typing import Annotated, Any

import numpy as np

from madsim.arrays import Array
from madsim.behaviour import GroupBehaviour
from madsim.errors import UsageError
from madsim.worlds.soccer import rules as r
from madsim_agents.scripted.settings import positive
from madsim_agents.scripted.soccer import skills
from madsim_agents.scripted.soccer.foresight import best_kick
from madsim_agents.scripted.soccer.skills import GOAL, Move, ball, choose, points, position


class _Some:
    """Some rows of a group's signals."""

    def __init__(self, agents: Any, rows: Array) -> None:
        self._agents, self._rows = agents, rows

    def __getattr__(self, signal: str) -> Array:
        return getattr(self._agents, signal)[self._rows]


class Attacker(GroupBehaviour):
    """Takes the dribble, pass or shot that looks best, and otherwise runs to the ball or ahead."""

    patience: Annotated[
        float, positive("Near the goal, it keeps the ball rather than take a lower chance.")
    ] = 0.95

    def act(self, agents: Any) -> Move:
        move = skills.intercept(agents)
        if (mates := points(agents.teammates)).size:
            move = choose(_is_first(agents, mates), move, self._support(agents))
        if (kickable := agents.kickable).any():
            target, speed = np.full(len(kickable), GOAL), np.zeros(len(kickable))
            target[kickable], speed[kickable] = best_kick(_Some(agents, kickable), self.patience)
            move = choose(kickable, skills.kick_to(agents, target, speed), move)
        return move

    def _support(self, me: Any) -> Move:
        """A place ahead of the ball, on one's own side of it."""
        side = np.where(me.y > me.ball_y, 1, -1) * (9 + 3 * (me.serial % 2))
        return skills.go_to(
            me, np.minimum(me.ball_x + 8, 44) + 1j * np.clip(0.6 * me.ball_y + side, -20, 20)
        )


class Chaser(GroupBehaviour):
    """The plainest attacker: turns to the ball, runs, and kicks at the goal's centre."""

    def act(self, agents: Any) -> Move:
        f = agents.low_level
        to_ball, to_goal = np.arctan2(f[:, 51], f[:, 52]), np.arctan2(f[:, 13], f[:, 14])
        parameters = np.zeros((len(f), 6))
        parameters[:, r.DASH_POWER], parameters[:, r.TURN_ANGLE] = 1, to_ball / np.pi
        parameters[:, r.KICK_POWER] = np.where(f[:, 15] > 0.5, 1, -0.2)  # 100 near the goal, or 40
        parameters[:, r.KICK_ANGLE] = to_goal / np.pi
        running = np.where(np.abs(to_ball) > np.radians(10), r.TURN, r.DASH)
        return {"kind": np.where(f[:, 12] > 0, r.KICK, running), "parameters": parameters}


class NaiveKeeper(GroupBehaviour):
    """Shuffles along the goal line level with the ball, and catches what comes within reach."""

    def act(self, agents: Any) -> Move:
        post = 51.5 + 1j * np.clip(agents.ball_y, -5, 5)
        return choose(
            agents.ball_distance <= r.CATCHABLE, skills.catch(agents), skills.go_to(agents, post)
        )


class ExpertKeeper(GroupBehaviour):
    """Narrows the angle, dives at shots, and comes out for a ball that it can reach first."""

    depth: Annotated[float, positive("How far out of the goal it stands, m.")] = 4.5

    def act(self, agents: Any) -> Move:
        own, place = (part[:, 0] for part in skills.meeting(agents, position(agents)[:, None]))
        theirs = np.min(skills.meeting(agents, points(agents.opponents))[0], axis=1)
        cycles_to_line = (r.PITCH_LENGTH - agents.ball_x) / np.maximum(agents.ball_vx, 1e-6)
        on_target = np.abs(agents.ball_y + agents.ball_vy * cycles_to_line) < 9
        shot = on_target & (agents.ball_vx > 14) & (agents.ball_x > 25)
        comes_out = (own < theirs) & (np.abs(GOAL - place) < 20) & (place.real < r.PITCH_LENGTH)
        move = choose(comes_out, skills.go_to(agents, place), self._guard(agents))
        move = choose(shot & ~comes_out, skills.go_to(agents, _across_the_path(agents)), move)
        return choose(agents.ball_distance <= r.CATCHABLE, skills.catch(agents), move)

    def _guard(self, me: Any) -> Move:
        """Stand on the line that halves the goal as the ball sees it, side on, ready to run."""
        here = ball(me)
        near, far = np.abs(GOAL - 7j - here), np.abs(GOAL + 7j - here)
        foot = GOAL + 7j * (near - far) / (near + far)
        out = np.exp(1j * np.angle(here - foot))
        post = foot + out * np.minimum(self.depth, np.abs(here - foot))
        askew = np.abs(np.cos(me.heading - np.angle(out))) > 0.35
        settled = np.abs(post - position(me)) < 0.6
        return choose(
            settled & askew, skills.turn_to(me, position(me) + 1j * out), skills.go_to(me, post)
        )


class Defender(ExpertKeeper):
    """Goes for the ball or covers the way to the goal. In the keeper's seat, the expert keeper."""

    def act(self, agents: Any) -> Move:
        here, foes = ball(agents), points(agents.opponents)
        if not foes.size:
            raise UsageError("defender needs opponents, and this game has none")
        own = skills.meeting(agents, position(agents)[:, None])[0][:, 0]
        wins = own <= np.min(skills.meeting(agents, foes)[0], axis=1) + 1
        between = here + np.exp(1j * np.angle(GOAL - here)) * np.minimum(
            0.4 * agents.ball_distance, 6
        )
        press = choose(wins, skills.intercept(agents), skills.go_to(agents, between))

        unmarked = np.where(
            np.abs(foes - here[:, None]) < 3, np.inf, np.abs(foes - position(agents)[:, None])
        )
        mark = np.take_along_axis(foes, unmarked.argmin(axis=1)[:, None], axis=1)[:, 0]
        cover = skills.go_to(agents, 0.65 * mark + 0.15 * here + 0.2 * GOAL)
        move = choose(_is_first(agents, points(agents.teammates)[:, 1:]), press, cover)

        can_tackle = (
            (agents.action_mask[:, r.TACKLE] > 0)
            & (agents.ball_distance < 1.5)
            & (_nearest(here, foes) < 1.2)
        )
        move = choose(
            can_tackle, skills.tackle(agents, here + 1j * np.where(here.imag > 0, 9, -9) - 3), move
        )
        # Two cycles at the ball capture it, so hold it still.
        move = choose(agents.kickable, skills.kick_to(agents, position(agents), 1.0), move)
        return choose(agents.keeper, super().act(agents), move)


def _nearest(point: Array, players: Array) -> Array:
    return np.min(np.abs(players - point[:, None]), axis=1, initial=99.0)


def _is_first(me: Any, mates: Array) -> Array:
    """Whether nobody of `mates` would reach the ball sooner."""
    cycles, _ = skills.meeting(me, np.column_stack([position(me), mates]))
    nearer = 1e-3 * np.abs(np.column_stack([position(me), mates]) - ball(me)[:, None])
    return (cycles + nearer).argmin(axis=1) == 0


def _across_the_path(me: Any) -> Array:
    """The nearest point of the ball's path."""
    way = np.exp(1j * np.angle(me.ball_vx + 1j * me.ball_vy))
    return ball(me) + way * np.maximum(((position(me) - ball(me)) / way).real, 0)
