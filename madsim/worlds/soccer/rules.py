"""HFO's constants, and the layout of a match. Units are metres, degrees and cycles."""

import math

CYCLE_SECONDS = 0.1

PITCH_LENGTH, HALF_WIDTH, GOAL_HALF_WIDTH = 52.5, 34.0, 7.01
DIAGONAL = math.hypot(PITCH_LENGTH, 2 * HALF_WIDTH)
POST_X, POST_Y, POST_RADIUS = 52.44, 7.07, 0.06

PLAYER_RADIUS, PLAYER_DECAY, PLAYER_SPEED, PLAYER_PUSH, PLAYER_NOISE = 0.3, 0.4, 1.05, 1.0, 0.1
BALL_RADIUS, BALL_DECAY, BALL_SPEED, BALL_PUSH, BALL_NOISE = 0.085, 0.94, 3.0, 2.7, 0.05
CONTACT = PLAYER_RADIUS + BALL_RADIUS

REACH = 1.085
"""Within it, the referee counts a touch."""
KICKABLE = 1.03
"""HFO's client kicks only within this, short of the server's reach."""
CATCHABLE = 1.3
KICK_RATE, DASH_RATE = 0.027, 0.006
FULL_STAMINA, FULL_CAPACITY = 8000.0, 130_600.0

ATTACKERS_SHIRTS = [11, 7, 8, 9, 10, 6, 3, 2, 4, 5, *range(12, 101)]
DEFENDERS_SHIRTS = [1, 2, 3, 4, 5, 6, 7, 8, 11, 9, 10, *range(12, 100)]

DASH, TURN, TACKLE, KICK, CATCH = range(5)
DASH_POWER, DASH_ANGLE, TURN_ANGLE, TACKLE_ANGLE, KICK_POWER, KICK_ANGLE = range(6)
"""An action's parameters."""
SKILL = 7
"""The column of the frame's commands that follows `kind` and the six parameters."""

# The options of `skill`. Each side's last is the first of a run, with one for each player.
STAND, MOVE, INTERCEPT = range(3)
DRIBBLE, SHOOT, PASS_TO = range(3, 6)
TACKLE_BALL, CATCH_BALL, REDUCE_ANGLE, DEFEND_GOAL, MARK = range(3, 8)

IN_GAME, GOAL, CAPTURED, OUT_OF_BOUNDS, OUT_OF_TIME = range(5)
NOBODY = -1

# `bodies[copy, i]` is player i, attackers first, and `bodies[copy, -1]` the ball, which uses only
# the first line and the last. An X is always followed by its Y.
X, Y, VX, VY, PUSH_X, PUSH_Y, OLD_X, OLD_Y, BUMPED = range(9)
BODY, FACE_X, FACE_Y, STAMINA, EFFORT, RECOVERY, CAPACITY, TACKLE_CYCLES, CATCH_BAN = range(9, 18)
HIT_BALL, HIT_PLAYER, HIT_POST, NUMBER, KEEPER, ACCEPTED, TOUCHED, GONE = range(18, 26)
SHIFT_X, SHIFT_Y, OVERLAPS = range(26, 29)
BODY_FIELDS = 29
LEAVING, OFF_THE_PITCH = 1, 2
"""What GONE holds for a player who has been taken off: before the next cycle, and from then on."""

# `matches[copy]`: the referee's counts, and what is fixed for an episode. Players are indices.
# SCRATCH passes a value from one loop over the copies to the next.
FRAME, UNTOUCHED, TAKE, HOLDER, STATUS, KICKER, PASSER, SCRATCH = range(8)
SEED, NOISY, FRAME_LIMIT, UNTOUCHED_LIMIT = range(8, 12)
MATCH_FIELDS = 12
