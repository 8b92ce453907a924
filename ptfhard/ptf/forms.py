"""Many linear forms on many points, by a matrix product and a bound that holds in any order."""

from functools import cached_property
from typing import Any

import numpy as np

from ptfhard.arrays import Floats, Integers
from ptfhard.errors import InputError
from ptfhard.limits import require_memory
from ptfhard.ptf.bounds import TINY, frozen, largest, row_norms, slack
from ptfhard.ptf.coefficients import exact_floats
from ptfhard.ptf.frames import Enclosure, Evaluator, Frame
from ptfhard.ptf.points import Block, SparseRows, as_float64, float_runs, is_sparse

# A frame takes dense weights, so sparse ones are offered to it only up to this many entries.
_MAX_FRAME_WEIGHTS = 1 << 25
# From this fraction of non-zeros up, BLAS on the zeros too beats a sparse product.
_DENSE_ENOUGH = 0.05


class Forms:
    """The rows of a dense or sparse matrix, as linear forms."""

    def __init__(self, name: str, weights: Any) -> None:
        self.weights = (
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

    def block_rows(self, entries_per_row: int) -> int:
        """Enough points to keep BLAS busy, and few enough to stay in cache."""
        wide = max(self.count, entries_per_row)
        return max((1 << 16) // wide, min(256, (1 << 23) // wide), 1)

    def enclose(self, block: Block, *, tightly: bool = False) -> Enclosure:
        """Every form at every point, in shape (forms, points).

        The errors come from Σ|w·x| if `tightly`, and otherwise from max|w| · Σ|x|.
        """
        block = as_float64(block)
        sparse = isinstance(block, SparseRows)
        length = (
            int(np.diff(block.starts).max()) if isinstance(block, SparseRows) else self.dimension
        )
        relative = slack(length + 1)
        weights = self._transposed if sparse else self._for_dense_points
        if tightly:
            errors = _product(abs(weights), abs(block))
            errors *= relative
            errors += TINY
        else:
            scales = np.full((self.count, 2), TINY)
            scales[:, 0] += self._largest * relative
            norms = np.ones((2, len(block)))
            norms[0] = row_norms(*float_runs(block))
            errors = scales @ norms
        return _product(weights, block), errors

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


def _product(weights: Any, block: Block) -> Floats:
    """Shape (forms, points). For sparse points the weights come transposed."""
    if not isinstance(block, SparseRows):
        return np.ascontiguousarray(weights @ block.T)
    product = block.matrix() @ weights
    return np.ascontiguousarray((product.toarray() if is_sparse(product) else product).T)
