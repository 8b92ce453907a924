"""Sums of N fair ±1 coins, which replace Gaussians in BGS §4.6."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ptfhard.arrays import Floats, Integers
from ptfhard.jit import inline_kernel
from ptfhard.sampling.bits import State
from ptfhard.sampling.discrete import law_of, next_discrete
from ptfhard.sampling.gaussian import next_gaussian

# From here on a Gaussian rounded to the lattice, within O(1/N) of the law, stands in for it.
ROUNDED_FROM = 2**40
# The tails beyond this many deviations hold less than one uniform draw can resolve.
_DEVIATIONS = 9


class Coins(NamedTuple):
    """How to draw one sum: from the table if there is one, else by rounding, else a Gaussian."""

    cumulative: Floats
    guide: Integers
    origin: float  # the sum of table entry 0, or the parity of N
    half_root: float  # √N/2 when rounding, else 0


@lru_cache(maxsize=2)
def coin_law(coins: int) -> Coins:
    """The law of a sum of `coins` coins; 0 coins mean a standard Gaussian."""
    if coins == 0 or coins >= ROUNDED_FROM:
        return Coins(np.empty(0), np.empty(0, np.uint32), float(coins % 2), math.sqrt(coins) / 2)
    middle = (coins + 1) // 2
    heads = np.arange(middle, min(coins, middle + _DEVIATIONS * math.isqrt(coins) // 2 + 8))
    upper = np.cumprod(np.append(1.0, (coins - heads) / (heads + 1)))
    lower = upper[::-1] if coins % 2 else upper[:0:-1]
    cumulative = np.cumsum(np.concatenate([lower, upper]))
    return Coins(*law_of(cumulative / cumulative[-1]), 2.0 * (middle - len(lower)) - coins, 0.0)


@inline_kernel
def next_coin_sum(
    state: State, cumulative: Floats, guide: Integers, origin: float, half_root: float
) -> tuple[State, float]:
    """One draw from `Coins`: a whole number held in a float, unless it is a Gaussian."""
    if len(guide):
        state, heads = next_discrete(state, cumulative, guide)
        value = origin + 2.0 * heads
    else:
        state, value = next_gaussian(state)
        if half_root:
            value = 2.0 * np.rint(value * half_root - 0.5 * origin) + origin
    return state, value
