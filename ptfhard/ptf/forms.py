"""Many linear forms on many points, by a matrix product and a bound that holds in any order."""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ptfhard.arrays import Floats, Integers
from ptfhard.errors import InputError
from ptfhard.jit import kernel
from ptfhard.limits import require_memory
from ptfhard.ptf.bounds import TINY, frozen, largest, row_norms, slack
from ptfhard.ptf.coefficients import exact_floats
from ptfhard.ptf.frames import Enclosure, Evaluator, Frame
from ptfhard.ptf.lanes import aligned_zeros, has_wide_registers, load, multiply_add, spread, store
from ptfhard.ptf.points import (
    Block,
    SparseRows,
    absolute,
    as_float64,
    entries_per_row,
    float_runs,
    is_sparse,
)
from ptfhard.ptf.tiles import LANES, Source, fill, padded_length, source_of

# A frame takes dense weights, so sparse ones are offered to it only up to this many entries.
_MAX_FRAME_WEIGHTS = 1 << 25
# From this fraction of non-zeros up, BLAS on the zeros too beats a sparse product.
_DENSE_ENOUGH = 0.05


class Packed(NamedTuple):
    """Dense forms, padded with zeros to a multiple of four."""

    weights: Floats  # by group of four, then by coordinate, then by form
    scales: Floats  # each form's error for a point with Σ|x| = 1


class Forms:
    """The rows of a dense or sparse matrix, as linear forms."""

    def __init__(self, name: str, weights: Any) -> None:
        self.weights: Any = (
            _sparse_copy(name, weights) if is_sparse(weights) else exact_floats(name, weights, 2)
        )
        self.count, self.dimension = map(int, self.weights.shape)
        if not self.count or not self.dimension:
            raise InputError(f"{name} is empty: it has shape {self.weights.shape}")

    @property
    def entries(self) -> Floats:
        """The stored weights."""
        return self.weights.data if is_sparse(self.weights) else self.weights

    def row(self, form: int) -> tuple[Integers, Floats]:
        """The columns of one form's non-zero weights, and those weights."""
        if is_sparse(self.weights):
            run = slice(*self.weights.indptr[form : form + 2])
            return self.weights.indices[run], self.weights.data[run]
        columns = np.flatnonzero(self.weights[form])
        return columns, self.weights[form, columns]

    def on_frame(self, frame: Frame) -> Evaluator | None:
        """The frame's evaluator of these forms, if it has one."""
        if is_sparse(self.weights) and self.count * self.dimension > _MAX_FRAME_WEIGHTS:
            return None
        weights = self.weights.toarray() if is_sparse(self.weights) else self.weights
        return frame.linear(weights, np.zeros(self.count))

    def suit_tiles(self, block: Block) -> bool:
        """Whether `enclose_tile` is quicker on these points than BLAS or SciPy would be."""
        dense = not isinstance(block, SparseRows) and not is_sparse(self._for_dense_points)
        return dense and self.dimension <= _max_tile_dimension()

    def block_rows(self, block: Block) -> int:
        """Enough points to keep the product busy, and few enough to stay in cache."""
        width = entries_per_row(block)
        if self.suit_tiles(block):
            return LANES * min(512, (1 << 21) // (self.count * width) + 1)
        wide = max(self.count, width)
        return max((1 << 16) // wide, min(256, (1 << 23) // wide), 1)

    def enclose(self, block: Block, *, tightly: bool = False) -> Enclosure:
        """Every form at every point, in shape (points, forms).

        The errors come from Σ|w·x| if `tightly`, and otherwise from max|w| · Σ|x|.
        """
        if not tightly and isinstance(block, np.ndarray) and self.suit_tiles(block):
            values, errors = np.empty((2, len(self.packed.scales), padded_length(len(block))))
            source = source_of(block, np.arange(self.dimension))
            _on_tiles(self.packed, source, values.ravel(), errors.ravel(), values.shape[1])
            return values[: self.count, : len(block)].T, errors[: self.count, : len(block)].T
        block = as_float64(block)
        if isinstance(block, SparseRows):
            weights, relative = self._transposed, slack(int(np.diff(block.starts).max()) + 1)
        else:
            weights, relative = self._for_dense_points.T, slack(self.dimension + 1)
        if tightly:
            errors = _product(absolute(block), abs(weights))
            errors *= relative
        else:
            errors = np.outer(row_norms(*float_runs(block)), self._largest * relative + TINY)
        errors += TINY
        return _product(block, weights), errors

    @cached_property
    def packed(self) -> Packed:
        """These forms as `enclose_tile` takes them."""
        weights = np.zeros((-(-self.count // 4) * 4, self.dimension))
        weights[: self.count] = self._for_dense_points
        scales = largest(weights, axis=1) * slack(self.dimension + 1) + TINY
        return Packed(weights.reshape(-1, 4, self.dimension).transpose(0, 2, 1).ravel(), scales)

    @cached_property
    def _largest(self) -> Floats:
        if is_sparse(self.weights):
            return abs(self.weights).max(axis=1).toarray().ravel()
        return largest(self.weights, axis=1)

    @cached_property
    def _for_dense_points(self) -> Any:
        weights = self.weights
        if is_sparse(weights) and weights.nnz >= _DENSE_ENOUGH * self.count * self.dimension:
            return weights.toarray()
        return weights

    @cached_property
    def _transposed(self) -> Any:
        if not is_sparse(weights := self._for_dense_points):
            return np.ascontiguousarray(weights.T)
        return weights.T.tocsr()

    def by_column(self, biases: Floats) -> SparseRows:
        """The weights by coordinate, and then the biases, as a `Circuit` takes them."""
        if is_sparse(self.weights):
            rows = SparseRows.of("weights", self.weights.T)
        else:
            rows = SparseRows.from_dense(self.weights.T)
        return SparseRows(
            np.append(rows.starts, rows.starts[-1] + self.count),
            np.append(rows.columns, np.arange(self.count)),
            np.append(rows.entries, biases),
            self.count,
        )


def _sparse_copy(name: str, weights: Any) -> Any:
    rows = SparseRows.of(name, weights)
    require_memory(8 * rows.width, f"{name} of dimension {rows.width:,}", "drop unused columns")
    matrix = rows.matrix().copy()
    matrix.data = exact_floats(f"{name}.data", matrix.data, 1).copy()
    matrix.sum_duplicates()
    matrix.data = exact_floats(f"{name}.data", matrix.data, 1)
    matrix.indices, matrix.indptr = frozen(matrix.indices), frozen(matrix.indptr)
    return matrix


def _product(block: Block, weights: Any) -> Floats:
    product = (block.matrix() if isinstance(block, SparseRows) else block) @ weights
    return product.toarray() if is_sparse(product) else product


@cache
def _max_tile_dimension() -> int:
    """Four forms on a tile take 16 registers of 512 bits. Without those, BLAS soon wins."""
    return 1024 if has_wide_registers() else 16


@kernel
def enclose_tile(
    forms: Packed, tile: Floats, values: Floats, errors: Floats, first: int, step: int
) -> None:
    """Enclose form k at the tile's points, in `values` and `errors` from first + k · step on."""
    norm = zero = spread(0.0, LANES)
    for at in range(0, len(tile), LANES):
        norm = norm + abs(load(tile, at, LANES))
    weights, link = forms.weights, np.uint64(0)
    for form in range(0, len(forms.scales), 4):
        a = b = c = d = zero
        for at in range(0, len(tile), LANES):
            row = load(tile, at, LANES)
            a = multiply_add(spread(weights[link], LANES), row, a)
            b = multiply_add(spread(weights[link + np.uint64(1)], LANES), row, b)
            c = multiply_add(spread(weights[link + np.uint64(2)], LANES), row, c)
            d = multiply_add(spread(weights[link + np.uint64(3)], LANES), row, d)
            link += np.uint64(4)
        store(values, first + form * step, a)
        store(values, first + (form + 1) * step, b)
        store(values, first + (form + 2) * step, c)
        store(values, first + (form + 3) * step, d)
    for form in range(len(forms.scales)):
        error = multiply_add(spread(forms.scales[form], LANES), norm, spread(TINY, LANES))
        store(errors, first + form * step, error)


@kernel
def _on_tiles(forms: Packed, points: Source, values: Floats, errors: Floats, step: int) -> None:
    tile = aligned_zeros(len(points.targets) * LANES)
    for first in range(0, points.rows, LANES):
        fill(points, first, tile)  # a point that is not finite shows in its norm
        enclose_tile(forms, tile, values, errors, first, step)
