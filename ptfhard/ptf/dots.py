"""One linear form on many points, with Σ|w·x| gathered in the same pass over memory."""

import numpy as np
from numpy.typing import NDArray

from ptfhard.arrays import Floats, Integers
from ptfhard.jit import reordering_kernel
from ptfhard.ptf.bounds import TINY, frozen, slack
from ptfhard.ptf.frames import Enclosure
from ptfhard.ptf.points import Block, SparseRows


def enclose_dots(block: Block, weights: Floats, bias: float) -> Enclosure:
    """Enclose `block @ weights + bias`."""
    values, errors = np.empty(len(block)), np.empty(len(block))
    if isinstance(block, SparseRows):
        entries = frozen(block.entries.astype(np.float64, copy=False))
        _sparse_dots(block.starts, block.columns, entries, weights, bias, values, errors)
    else:
        flat = frozen(np.ascontiguousarray(block, np.float64).reshape(-1))
        _row_dots(flat, block.shape[1], weights, bias, slack(len(weights) + 2), values, errors)
    return values, errors


@reordering_kernel
def _row_dots(
    flat: NDArray,
    stride: int,
    weights: Floats,
    bias: float,
    relative: float,
    values: Floats,
    errors: Floats,
) -> None:
    for row in range(len(values)):
        point = flat[row * stride :]
        value = size = 0.0
        for column in range(len(weights)):
            product = weights[column] * point[column]
            value += product
            size += abs(product)
        values[row] = value + bias
        errors[row] = (size + abs(bias)) * relative + TINY


@reordering_kernel
def _sparse_dots(
    starts: Integers,
    columns: Integers,
    entries: Floats,
    weights: Floats,
    bias: float,
    values: Floats,
    errors: Floats,
) -> None:
    for row in range(len(values)):
        value, size = bias, abs(bias)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            product = weights[np.uint64(columns[at])] * entries[at]
            value += product
            size += abs(product)
        values[row] = value
        errors[row] = size * ((starts[row + 1] - starts[row] + 6) * 2.0**-52) + TINY
