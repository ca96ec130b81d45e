"""Random values made by hashing, so that asking again gives the same value.

A handset's favourite band, or the shadow that a building casts towards a mast, must be the same on
every day. Hashing the thing's number gives that without storing anything, and without drawing from
the city's main random stream, so an option that is off changes no file.
"""

import zlib

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtri

from hearthline.simulate.land import Bools, Floats, Ints


class Traits:
    """Each method takes the trait's name, and the numbers of the things that it belongs to."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def stream(self, name: str) -> Generator:
        """A separate random generator, for values that are drawn only once."""
        return np.random.default_rng([self._seed, zlib.crc32(name.encode())])

    def bits(self, name: str, *keys: Ints | int) -> NDArray[np.uint64]:
        state = _mix(np.array([self._seed << 31 ^ zlib.crc32(name.encode())], np.uint64))
        for key in keys:
            state = _mix(state + np.asarray(key).astype(np.uint64))
        return state

    def uniform(self, name: str, *keys: Ints | int) -> Floats:
        """Between 0 and 1, and never either."""
        return ((self.bits(name, *keys) >> 12) + 0.5) / 2**52

    def normal(self, name: str, *keys: Ints | int) -> Floats:
        return np.asarray(ndtri(self.uniform(name, *keys)))

    def below(self, count: Ints | int, name: str, *keys: Ints | int) -> Ints:
        """A whole number from 0 to `count` - 1."""
        return (self.uniform(name, *keys) * count).astype(int)

    def some(self, share: float, name: str, *keys: Ints | int) -> Bools:
        """True for a share of the things."""
        if not share:
            return np.zeros(np.broadcast_shapes(*map(np.shape, keys)), bool)
        return self.uniform(name, *keys) < share


def _mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of the SplitMix64 generator."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ state >> 31, np.uint64)
