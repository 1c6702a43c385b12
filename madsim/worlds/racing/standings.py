"""Distances, laps and ranks, which in TORCS are the race engine's work."""

import math

import numpy as np

from madsim.arrays import Ints, kernel
from madsim.worlds.racing.native.calls import address_of, segment_number
from madsim.worlds.racing.tables import Record, Records

_FINISHED = 1e12
"""Ahead of any distance."""


@kernel()
def has_finished(race: Record, book: Record) -> bool:
    return book.races > 0 and 0 < race.laps <= book.laps


@kernel()
def _follow(race: Record, car: Record, book: Record, pieces: Records, time: float) -> None:
    book.piece = segment_number(car.segment)
    piece = pieces[book.piece]
    car.from_start = np.float32(piece.start) + car.along * np.float32(
        piece.radius if piece.turn else 1
    )
    moved = car.from_start - book.from_start
    moved -= race.length * np.rint(moved / race.length)
    book.covered += moved
    past_the_mark = book.covered - book.first_mark - (book.laps + 1) * race.length
    if past_the_mark >= 0 and not has_finished(race, book):
        crossed = time - (time - book.clock) * past_the_mark / moved
        book.laps, book.last_lap, book.lap_began = book.laps + 1, crossed - book.lap_began, crossed
    book.from_start, book.clock = car.from_start, time
    book.standing = _FINISHED - book.lap_began if has_finished(race, book) else book.covered
    # Robots read these.
    car.lap = math.floor(book.covered / race.length) + 1
    car.laps_left = race.laps - car.lap if race.laps else 1000
    car.raced, car.lap_time = book.covered, time - book.lap_began


@kernel()
def keep_standings(
    race: Record, cars: Records, books: Records, pointers: Ints, pieces: Records, time: float
) -> None:
    for i in range(len(cars)):
        if not books[i].gone:
            _follow(race, cars[i], books[i], pieces, time)
    for i in range(len(cars)):
        own, ahead = books[i].standing, 0
        for j in range(len(cars)):
            ahead += books[j].standing > own or (books[j].standing == own and j < i)
        cars[i].rank, pointers[ahead] = ahead + 1, address_of(cars[i])
