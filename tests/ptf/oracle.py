"""Every kind of hypothesis in `fractions.Fraction`, and random hypotheses to compare with it."""

import math
from fractions import Fraction

import numpy as np
from scipy import sparse

from ptfhard.ptf import (
    BooleanFunction,
    Halfspace,
    KernelExpansion,
    Polynomial,
    Quadratic,
    SumOfProducts,
)

POLYNOMIAL_KINDS = ["halfspace", "quadratic", "polynomial", "products", "kernel", "sparse kernel"]
KINDS = [*POLYNOMIAL_KINDS, "boolean"]


def fractions(array):
    array = array.toarray() if sparse.issparse(array) else np.asarray(array)
    return np.array([Fraction(value) for value in array.ravel().tolist()]).reshape(array.shape)


def exact_value(hypothesis, point):
    """The definition of each kind, read from its fields, at a point of Fractions."""
    fields = hypothesis.fields()

    def of(name):
        return fractions(fields[name])[()]

    def sum_of_products(table, factors):
        return sum(
            coefficient * math.prod(factors[index] for index in row if index >= 0)
            for coefficient, row in zip(of("coefficients"), table, strict=True)
        )

    match hypothesis:
        case Halfspace():
            return of("weights") @ point + of("bias")
        case Quadratic():
            return point @ of("matrix") @ point + of("weights") @ point + of("bias")
        case Polynomial():
            return sum_of_products(fields["monomials"], point)
        case SumOfProducts():
            return sum_of_products(fields["products"], of("weights") @ point + of("biases"))
        case KernelExpansion():
            kernels = (of("gamma") * (of("vectors") @ point) + of("offset")) ** fields["degree"]
            return of("coefficients") @ kernels + of("bias")
    bits = [exact_value(part, point) > 0 for part in hypothesis.parts]
    if not isinstance(hypothesis.rule, str):
        return 1 if hypothesis.rule[int("".join(str(int(bit)) for bit in bits), 2)] else -1
    holds = {
        "and": all(bits),
        "or": any(bits),
        "not": not any(bits),
        "majority": sum(bits) > len(bits) / 2,
        "parity": sum(bits) % 2 == 1,
    }
    return 1 if holds[hypothesis.rule] else -1


def exact_signs(hypothesis, points):
    values = [exact_value(hypothesis, point) for point in fractions(points)]
    return [(value > 0) - (value < 0) for value in values]


def random_hypothesis(kind, dimension, draw, rng, **options):
    """A hypothesis whose numbers come from `draw(shape)`."""
    if kind == "halfspace":
        return Halfspace(draw(dimension), draw(1)[0], **options)
    if kind == "quadratic":
        return Quadratic(draw((dimension, dimension)), draw(dimension), draw(1)[0], **options)
    if kind == "polynomial":
        monomials = [rng.integers(dimension, size=rng.integers(6)).tolist() for _ in range(9)]
        return Polynomial.from_arrays(monomials, draw(9), **options)
    if kind == "products":
        terms = [(value, rng.integers(3, size=rng.integers(4))) for value in draw(4)]
        return SumOfProducts(draw((3, dimension)), draw(3), terms, **options)
    if kind == "boolean":
        inner = [random_hypothesis("halfspace", dimension, draw, rng) for _ in range(5)]
        inner.insert(1, random_hypothesis("quadratic", dimension, draw, rng))
        rule = str(rng.choice(["and", "or", "not", "majority", "parity"]))
        parts = [BooleanFunction(inner, rule), BooleanFunction(inner, "parity"), inner[0]]
        return BooleanFunction(parts, rng.integers(2, size=8), **options)
    vectors = draw((3, dimension))
    vectors = sparse.csr_array(vectors) if kind == "sparse kernel" else vectors
    return KernelExpansion(vectors, draw(3), rng.integers(1, 4), *draw(3), **options)


def drawer(law, rng):
    """A function from a shape to floats of one sort."""
    extremes = [0, 0, 1, 5e-324, 3e-310, 1e-300, 1e-160, 1e-16, 1e16, 1e160, 1e300, 1.7e308]
    laws = {
        "normal": rng.standard_normal,
        "small integers": lambda shape: rng.integers(-1, 2, shape).astype(float),
        "tenths": lambda shape: rng.integers(-2, 3, shape) * 0.1,
        "cancelling": lambda shape: rng.choice([0, 1, -1, 1e16, -1e16, 1 + 2**-52], shape),
        "extreme": lambda shape: rng.choice(extremes, shape) * rng.choice([-1, 1], shape),
        "underflowing": lambda shape: rng.integers(-2, 3, shape) * 2.0**-537 * 1.1,
        "sparse": lambda shape: rng.standard_normal(shape) * (rng.random(shape) < 0.3),
    }
    return laws[law]


LAWS = ["normal", "small integers", "tenths", "cancelling", "extreme", "underflowing", "sparse"]


def boundary_points(hypothesis, dimension, count, rng):
    """Points within rounding of the decision boundary, found by bisection."""
    points = rng.standard_normal((400, dimension)) * 3
    positive = hypothesis.signs(points) > 0
    count = min(count, positive.sum(), (~positive).sum())
    inside, outside = points[positive][:count], points[~positive][:count]
    for _ in range(60):
        middle = (inside + outside) / 2
        above = (hypothesis.signs(middle) > 0)[:, None]
        inside, outside = np.where(above, middle, inside), np.where(above, outside, middle)
    return np.vstack([inside, outside])
