"""Writes a car's plain signals. Those of the last tick are still there to compare with."""

import math

import numpy as np

from madsim.arrays import kernel
from madsim.worlds.racing.catalogue import TICK_SECONDS
from madsim.worlds.racing.native.layouts import HIT_SOMETHING
from madsim.worlds.racing.standings import has_finished
from madsim.worlds.racing.tables import Record

_STALL_METRES, _STALL_SECONDS = 5.0, 5.0
_ONE_COLLISION_SECONDS = 1.0


@kernel()
def _wrapped(angle: float) -> float:
    return angle - math.tau * np.rint(angle / math.tau)


@kernel()
def _motion(car: Record, book: Record, piece: Record, out: Record) -> None:
    out.speed, out.lateral_speed = car.speed, car.lateral_speed
    out.vertical_speed, out.yaw_rate = car.vertical_speed, car.yaw_rate
    out.x, out.y, out.heading = car.x, car.y, _wrapped(car.yaw)
    out.angle = _wrapped(piece.heading + piece.turn * car.along - car.yaw)
    out.track_position, out.track_width = car.to_middle / piece.half_width, 2 * piece.half_width
    out.off_track, out.backwards = abs(out.track_position) > 1, abs(out.angle) > math.pi / 2
    on, left = (book.from_start - piece.start) / piece.length, (1 + out.track_position) / 2
    sides = piece.heights
    start = sides[0, 0] * left + sides[0, 1] * (1 - left)
    end = sides[1, 0] * left + sides[1, 1] * (1 - left)
    out.height, out.grip = car.z - start * (1 - on) - end * on, piece.grip


@kernel()
def _machinery(car: Record, book: Record, out: Record) -> None:
    out.gear, out.engine_speed, out.fuel = car.gear, car.engine_speed, car.fuel
    out.wheel_spin[0], out.wheel_spin[1] = car.front_right_spin, car.front_left_spin
    out.wheel_spin[2], out.wheel_spin[3] = car.rear_right_spin, car.rear_left_spin
    out.steer, out.throttle, out.brake = book.steer, book.throttle, book.brake
    out.clutch = book.clutch


@kernel()
def _race(race: Record, car: Record, book: Record, out: Record) -> None:
    distance = book.covered - book.origin
    out.progress, out.distance = distance - out.distance, distance
    out.lap_progress, out.track_speed = out.progress / race.length, out.progress / TICK_SECONDS
    out.distance_from_start, out.track_length = book.from_start, race.length
    out.lap_finished, out.laps, out.last_lap = book.laps > out.laps, book.laps, book.last_lap
    out.lap_speed = race.length / book.last_lap if out.lap_finished else 0.0
    out.lap_time, out.finished = max(book.clock - book.lap_began, 0.0), has_finished(race, book)
    out.rank, out.leading, out.overtook = car.rank, car.rank == 1, car.rank < book.best_rank
    book.best_rank = min(book.best_rank, car.rank)


@kernel()
def _mishaps(car: Record, book: Record, out: Record) -> None:
    out.damage_taken, out.damaged = car.damage - out.damage, car.damage > out.damage
    out.damage, out.collided = car.damage, False
    if car.contacts & HIT_SOMETHING:
        out.collided = out.time - book.touched_at > _ONE_COLLISION_SECONDS
        book.touched_at = out.time
    car.contacts = 0
    if out.distance > book.stall_mark + _STALL_METRES:
        book.stall_mark, book.stall_time = out.distance, out.time
    out.stalled = out.time - book.stall_time >= _STALL_SECONDS
    change = 0.0 if out.entered else _wrapped(out.angle - book.last_angle)
    out.swerve = abs(change - book.angle_change)
    book.last_angle, book.angle_change = out.angle, change


@kernel()
def report(race: Record, car: Record, book: Record, piece: Record, out: Record) -> None:
    out.alive, out.entered, out.serial = 1, race.ticks == 0, book.serial
    out.time = race.ticks * TICK_SECONDS
    _motion(car, book, piece, out)
    _machinery(car, book, out)
    _race(race, car, book, out)
    _mishaps(car, book, out)
