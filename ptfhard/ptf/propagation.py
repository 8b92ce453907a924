"""Carrying error bounds from linear forms through a sum of their products."""

import numpy as np

from ptfhard.arrays import Floats, Integers, Signs
from ptfhard.jit import kernel
from ptfhard.ptf.bounds import TINY, decide, frozen, slack
from ptfhard.ptf.frames import Enclosure, Evaluator, Screen
from ptfhard.ptf.monomials import Table, runs

_TILE = 256


class Products:
    """Σ_t coefficients[t] · Π_{k in row t of the table} (gain · f_k + biases[k])."""

    def __init__(
        self, table: Table, coefficients: Floats, biases: Floats, gain: float = 1.0
    ) -> None:
        self.starts, self.factors = runs(table)
        self.coefficients, self.biases, self.gain = frozen(coefficients), frozen(biases), gain
        self._slack = slack(4 * table.shape[1] + 2 * len(table))

    def enclose(self, forms: Enclosure) -> Enclosure:
        """Enclose the sum, given the f_k in C order and shape (forms, points). Overwrites them."""
        values, errors = np.zeros((2, forms[0].shape[1]))
        _shift(*forms, self.gain, self.biases)
        _multiply_out(
            *forms, self.starts, self.factors, self.coefficients, self._slack, values, errors
        )
        return values, errors

    def screen(self, evaluate: Evaluator | None) -> Screen | None:
        """Signs on a frame's chunks, given its evaluator of the f_k."""
        if evaluate is None:
            return None

        def signs(chunk: object) -> Signs:
            values, errors = evaluate(chunk)
            return decide(self.enclose((values.T.copy(), errors.T.copy())))

        return signs


@kernel
def _shift(values: Floats, errors: Floats, gain: float, biases: Floats) -> None:
    """Apply the gain and biases, and turn each error into a bound on the form's absolute value."""
    for form in range(len(biases)):
        bias = biases[form]
        for point in range(values.shape[1]):
            value, error = values[form, point], errors[form, point]
            doubt = abs(gain) * error + abs(gain * value) * 2.0**-52 + TINY
            values[form, point] = gain * value + bias
            exact = (value == 0) & (error == 0)
            errors[form, point] = abs(gain * value + bias) + (0.0 if exact else doubt)


@kernel
def _multiply_out(
    forms: Floats,
    ceilings: Floats,
    starts: Integers,
    factors: Integers,
    coefficients: Floats,
    relative: float,
    values: Floats,
    errors: Floats,
) -> None:
    # A product is within Π ceiling - Π|value| of the truth, apart from its own rounding.
    products, bounds = np.empty(_TILE), np.empty(_TILE)
    for first in range(0, len(values), _TILE):
        count = min(_TILE, len(values) - first)
        for term in range(len(coefficients)):
            coefficient = coefficients[term]
            for lane in range(count):
                products[lane], bounds[lane] = coefficient, abs(coefficient)
            for link in range(starts[term], starts[term + 1]):
                form = np.uint64(factors[link])
                for lane in range(count):
                    bound, ceiling = bounds[lane], ceilings[form, np.uint64(first + lane)]
                    products[lane] *= forms[form, np.uint64(first + lane)]
                    bounds[lane] = bound * ceiling + (
                        0.0 if (bound == 0) | (ceiling == 0) else TINY
                    )
            for lane in range(count):
                point = np.uint64(first + lane)
                values[point] += products[lane]
                errors[point] += (bounds[lane] - abs(products[lane])) + relative * bounds[lane]
