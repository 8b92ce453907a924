"""Exact zeros without exact arithmetic.

If the coefficients and a point's coordinates have few binary digits, then the value is a whole
multiple of some step, and a value that is known to be smaller than the step is 0.
"""

import numpy as np
from numpy.typing import NDArray

from ptfhard.arrays import Floats
from ptfhard.jit import kernel
from ptfhard.ptf.bounds import frozen
from ptfhard.ptf.frames import Enclosure
from ptfhard.ptf.points import Block, float_runs

_MAGNITUDE = 2**63 - 1


def lattice_steps(block: Block, coefficient_grain: int, degree: int) -> Floats:
    """For each finite point, a step of which a polynomial's value is a whole multiple."""
    whole = block.dtype.kind != "f"
    grains = np.zeros(len(block), np.int64) if whole else _grains(*float_runs(block))
    return np.ldexp(1.0, np.maximum(coefficient_grain + degree * grains, -2000).astype(np.int32))


def proves_zero(enclosure: Enclosure, steps: Floats) -> NDArray[np.bool_]:
    """Where the enclosure holds no multiple of the step but 0, with room for rounding."""
    return np.abs(enclosure[0]) + enclosure[1] < steps / 2


def grain(*arrays: Floats | float) -> int:
    """The largest g ≤ 0 such that all these numbers are whole multiples of 2**g."""
    numbers = [np.ravel(array) for array in arrays]
    return min(int(_grains(part, np.array([0, part.size]))[0]) for part in numbers)


def _grains(entries: Floats, starts: NDArray) -> NDArray[np.int64]:
    """`grain` of each run of finite entries."""
    return _row_grains(frozen(entries).view(np.int64), starts.astype(np.int64))


@kernel
def _row_grains(bits: NDArray[np.int64], starts: NDArray[np.int64]) -> NDArray[np.int64]:
    grains = np.empty(len(starts) - 1, np.int64)
    for row in range(len(grains)):
        least = 0
        run = bits[starts[row] : starts[row + 1]]
        for place in range(len(run)):
            magnitude = run[place] & _MAGNITUDE
            mantissa = magnitude | (1 << 52)
            lowest_bit = np.float64(mantissa & -mantissa).view(np.int64) >> 52
            exponent = (magnitude >> 52) + lowest_bit - (1075 + 1023)
            least = min(least, exponent if magnitude else 0)
        grains[row] = least
    return grains
