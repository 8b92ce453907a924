"""Random subsets: of a fixed size, and noise sets that take each item independently."""

from functools import lru_cache

import numpy as np

from ptfhard.arrays import Integers
from ptfhard.jit import inline_kernel
from ptfhard.sampling.bits import State, next_below
from ptfhard.sampling.discrete import Law, law_of


@lru_cache(maxsize=4)
def gap_law(rate: float, items: int) -> Law:
    """How many items a noise set of this rate skips before its next one, cut off at `items`."""
    return law_of(1.0 - np.cumprod(np.full(items + 1, 1.0 - rate)))


@inline_kernel
def draw_subset(state: State, population: int, chosen: Integers) -> State:
    """Fill `chosen` with a uniform subset of 0..population-1, in increasing order."""
    # Until the last loop an entry counts the unchosen items below it. Inserting the item of a
    # given rank among the unchosen then needs no branch.
    for size in range(len(chosen)):
        state, rank = next_below(state, population - size)
        carried = rank
        for place in range(size):
            below = np.int64(chosen[place])
            chosen[place] = min(below, carried)
            carried = max(rank, below - 1)
        chosen[size] = carried
    for place in range(len(chosen)):
        chosen[place] += place
    return state
