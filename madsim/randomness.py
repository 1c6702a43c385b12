"""Random draws as hashes: each depends on what it is for, never on what was drawn before.

Keys are int64, and every key is made from another by `mix`:
run seed -> episode seed -> agent key -> one draw of a stream at a tick.
"""

import hashlib
import math
from functools import lru_cache

import numpy as np

from madsim.arrays import Floats, Ints, kernel


@lru_cache(maxsize=4096)
def stream(name: str) -> int:
    """The number that stands for a named source of draws."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


@kernel("i8(i8, i8)")
def mix(key: int, part: int) -> int:
    """A new non-negative key, by SplitMix64's finaliser."""
    x = np.uint64(key) * np.uint64(0xD1342543DE82EF95) + np.uint64(part)
    x += np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@kernel("f8(i8, i8)")
def fraction(key: int, part: int) -> float:
    """A uniform draw from [0, 1)."""
    return (mix(key, part) >> 10) / 2.0**53


@kernel()
def gaussian(key: int) -> float:
    """By Box and Muller."""
    radius = math.sqrt(-2.0 * math.log(1.0 - fraction(key, 0)))
    return radius * math.cos(2.0 * math.pi * fraction(key, 1))


@kernel("i8[::1](i8, i8[::1], i8[::1])")
def episode_seeds(seed: int, copies: Ints, episodes: Ints) -> Ints:
    """The first copy's first episode takes the run's seed, so any episode replays from its own."""
    seeds = np.empty_like(copies)
    for i in range(len(copies)):
        first = copies[i] == 0 and episodes[i] == 0
        seeds[i] = seed if first else mix(mix(seed, copies[i]), episodes[i])
    return seeds


@kernel("f8[::1](i8[::1], i8, i8[::1])")
def uniform(keys: Ints, source: int, ticks: Ints) -> Floats:
    """A draw from [0, 1) for each row; `ticks` has one entry for each copy."""
    draws = np.empty(len(keys))
    for row in range(len(keys)):
        draws[row] = fraction(mix(keys[row], source), ticks[row % len(ticks)])
    return draws


@kernel("f8[::1](i8[::1], i8, i8[::1])")
def normal(keys: Ints, source: int, ticks: Ints) -> Floats:
    """A standard normal draw for each row."""
    draws = np.empty(len(keys))
    for row in range(len(keys)):
        draws[row] = gaussian(mix(mix(keys[row], source), ticks[row % len(ticks)]))
    return draws
