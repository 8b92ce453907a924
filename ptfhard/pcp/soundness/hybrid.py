"""The hybrid coefficients of BGS equation (29), and the distinguished pairs of Definition 4.6.

The part of P that is linear in Y_{v,i}, and free of the rest of v's block, is ∂P/∂Y_{v,i} where
that block is 0. So one gradient, taken on the other blocks as a polynomial in their W and Z, gives
the coefficients of every vertex at once.
"""

from functools import lru_cache

import numpy as np
from scipy import sparse

from ptfhard.arrays import Floats
from ptfhard.errors import InputError
from ptfhard.limits import require_memory
from ptfhard.pcp.basis import Basis
from ptfhard.pcp.expression import Expression, derivatives, expression_of
from ptfhard.pcp.soundness.bases import Choice, ProductBasis
from ptfhard.ptf import Hypothesis, PolynomialThreshold

# Relative to a vertex's largest, a smaller coefficient is taken for round-off, and so for 0.
ROUND_OFF = 2.0**-36

_NUMBERS_PER_CHUNK = 1 << 21

_product_basis = lru_cache(maxsize=16)(ProductBasis)


class HybridCoefficients:
    """Equation (29) for a polynomial that is written in the coordinates of `basis`.

    The results are floats, and are all multiplied by one power of 2 that keeps them in range.
    """

    def __init__(self, polynomial: Hypothesis, basis: Basis) -> None:
        if not isinstance(polynomial, PolynomialThreshold) or not polynomial.degree:
            raise InputError(
                f"hybrid coefficients need a polynomial of degree 1 or more, got {polynomial!r:.60}"
            )
        polynomial.check_dimension(basis.dimension)
        self.basis, self.degree = basis, polynomial.degree
        expression = expression_of(polynomial)
        coefficients, weights, self._biases = _normalised(expression)
        shape = (len(self._biases), basis.dimension)
        self._forms = sparse.csr_array((weights, (expression.owners, expression.columns)), shape)
        parts = derivatives(expression)
        self._cofactors = parts.cofactors
        self._slopes = sparse.csr_array(
            (coefficients[parts.terms] * parts.powers, (parts.rows, parts.forms)),
            (len(parts.cofactors), shape[0]),
        )

    def squares(self, others: Choice) -> Floats:
        """Entry [d*, v, i] is c²_{i,j*,d*} when v is the vertex of block j* and these are the rest.

        For a v among `others` it is read at that vertex's own W and Z, in place of 0.
        """
        basis = self.basis
        hybrid = _product_basis(len(others.vertices), len(others.noisy), self.degree - 1)
        require_memory(
            8 * (len(hybrid) * len(self._biases) + (self.degree + 3) * basis.ambient_dimension),
            "the hybrid coefficients",
            "use a smaller instance, or a polynomial of lower degree",
        )
        slopes = self._slopes_on(others, hybrid)
        squares = np.zeros((self.degree, basis.ambient_dimension))
        chunk = max(1, _NUMBERS_PER_CHUNK // basis.ambient_dimension)
        for layer, total in enumerate(squares):
            columns = slopes[:, (hybrid.hermite_degrees == layer) & slopes.any(axis=0)]
            if columns.shape[1] > len(columns):  # fewer columns give the same sums of squares
                columns = np.transpose(np.linalg.qr(columns.T, mode="r"))
            for start in range(0, columns.shape[1], chunk):
                gradient = basis.apply(self._forms.T @ columns[:, start : start + chunk])
                total += np.einsum("ij,ij->i", gradient, gradient)
        by_vertex = squares.reshape(self.degree, basis.vertices, basis.labels)
        by_vertex *= by_vertex > ROUND_OFF**2 * by_vertex.max(axis=(0, 2))[:, None]
        return by_vertex

    def _slopes_on(self, others: Choice, hybrid: ProductBasis) -> Floats:
        """The derivative by each form, in the hybrid basis."""
        forms = np.zeros((len(self._biases), len(others.vertices) + len(others.noisy) + 1))
        forms[:, -1] = self._biases
        if self.degree > 1 and len(others.vertices):
            points = self.basis.fold(others.variables(self.basis.ambient_dimension))
            images = self._forms @ points.T
            forms[:, :-1] = images.toarray() if sparse.issparse(images) else images
        alive = np.append(forms.any(axis=1), True)  # padding reads the last
        rows = np.flatnonzero(alive[self._cofactors].all(axis=1))
        slopes = np.zeros((len(forms), len(hybrid)))
        chunk = max(1, _NUMBERS_PER_CHUNK // hybrid.work)
        for start in range(0, len(rows), chunk):
            part = rows[start : start + chunk]
            slopes += self._slopes[part].T @ hybrid.products(forms, self._cofactors[part])
        return slopes


def distinguished_pairs(
    coefficients: HybridCoefficients, choice: Choice, noise: float
) -> list[tuple[int, int]]:
    """The pairs (j*, d*) that meet equations (30) and (31), for all T blocks and their noise."""
    pairs = []
    for block, vertex in enumerate(choice.vertices):
        squares = coefficients.squares(choice.without(block))[:, vertex]
        is_noisy = np.isin(vertex * choice.labels + np.arange(choice.labels), choice.noisy)
        noisy, clean = squares[:, is_noisy].sum(axis=1), squares[:, ~is_noisy].sum(axis=1)
        layers = np.flatnonzero((noisy <= noise**4 / 4 * clean) & (clean > 0))
        pairs += [(block, layer) for layer in layers.tolist()]
    return pairs


def _normalised(expression: Expression) -> tuple[Floats, Floats, Floats]:
    """Coefficients, weights and biases under 1, of a power of 2 times the polynomial."""
    weights, weight_powers = np.frexp(expression.weights.astype(float))
    biases, bias_powers = np.frexp(expression.biases.astype(float))
    coefficients, powers = np.frexp(expression.coefficients.astype(float))
    gain, gain_power = np.frexp(expression.gain)
    weights, weight_powers = weights * gain, weight_powers + gain_power
    nothing = -(1 << 20)  # the power of a form that is 0
    form_powers = np.where(biases != 0, bias_powers, nothing)
    np.maximum.at(form_powers, expression.owners, np.where(weights != 0, weight_powers, nothing))
    powers = powers + np.append(form_powers, 0)[expression.factors].sum(axis=1)
    # A term with no variable in it has no gradient, so it must not set the scale.
    varies = np.bincount(expression.owners, weights != 0, len(biases) + 1) > 0
    matters = (coefficients != 0) & varies[expression.factors].any(axis=1)
    return (
        np.ldexp(coefficients * matters, powers - powers.max(initial=nothing, where=matters)),
        np.ldexp(weights, weight_powers - form_powers[expression.owners]),
        np.ldexp(biases, bias_powers - form_powers),
    )
