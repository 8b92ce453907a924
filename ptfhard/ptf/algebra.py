"""Helpers for rewriting polynomials: exact expansion, and changes of variables."""

from decimal import Decimal
from typing import Any

import numpy as np

from ptfhard.errors import InputError, LimitError
from ptfhard.ptf.base import Hypothesis
from ptfhard.ptf.coefficients import number_array
from ptfhard.ptf.points import SparseRows, is_sparse


def require_terms(count: int, limit: int) -> None:
    """Refuse an expansion that could have too many terms."""
    if count > limit:
        raise LimitError(
            f"the expansion could have {Decimal(int(count)):.3g} terms, and the limit is "
            f"{limit:,}; keep the hypothesis as it is, or pass a larger limit"
        )


def checked_map(hypothesis: Hypothesis, linear_map: Any) -> Any:
    """A matrix of shape (new, old) as a float64 array or CSR array, if `old` fits."""
    if is_sparse(linear_map):
        matrix = SparseRows.of("the linear map", linear_map).matrix()
    else:
        matrix = number_array("the linear map", linear_map)
    if matrix.ndim != 2:
        raise InputError(f"the linear map must have shape (new, old), got {matrix.shape}")
    hypothesis.check_dimension(matrix.shape[1])
    return matrix.astype(np.float64, copy=False)
