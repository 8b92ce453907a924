"""Laws on 0..n-1, drawn by inversion with a guide table (Chen and Asau)."""

from typing import NamedTuple

import numpy as np

from ptfhard.arrays import Floats, Integers
from ptfhard.jit import inline_kernel
from ptfhard.sampling.bits import State, next_bits

_LEAST_GUIDE = 4096


class Law(NamedTuple):
    """`cumulative[i]` is P(X <= i); `guide[c]` is where the search starts in cell c of [0, 1)."""

    cumulative: Floats
    guide: Integers


def law_of(cumulative: Floats) -> Law:
    """The law with this distribution function. Its last value takes whatever mass is left."""
    cumulative = np.append(cumulative[:-1], np.inf)
    cells = max(_LEAST_GUIDE, 1 << len(cumulative).bit_length())
    guide = np.searchsorted(cumulative, np.arange(cells) / cells, side="right")
    return Law(cumulative, guide.astype(np.uint32))


@inline_kernel
def next_discrete(state: State, cumulative: Floats, guide: Integers) -> tuple[State, np.int64]:
    """One draw from a `Law`."""
    state, bits = next_bits(state)
    uniform = np.int64(bits >> np.uint64(11)) * 2.0**-53
    value = np.uint64(guide[np.uint32(uniform * len(guide))])
    while cumulative[value] <= uniform:
        value += np.uint64(1)
    return state, np.int64(value)
