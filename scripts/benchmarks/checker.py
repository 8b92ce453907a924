"""Certified scoring of users' arrays, beside plain NumPy and SciPy, which certify nothing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.harness import Row, Side
from ptfhard.ptf import (
    BooleanFunction,
    Halfspace,
    Hypothesis,
    KernelExpansion,
    Polynomial,
    Quadratic,
    SumOfProducts,
    score_arrays,
)

Values = Callable[[Any], np.ndarray]


def _row(
    work: str,
    hypothesis: Hypothesis,
    points: Any,
    name: str,
    values: Values,
    *,
    target: float | None = None,
    sample: int | None = None,
) -> Row:
    """Both sides count correct labels. A slow baseline gets only the first `sample` points."""
    count = points.shape[0]
    labels = np.random.default_rng(1).choice(np.array([-1, 1], np.int8), count)
    few, few_labels = (points[:sample], labels[:sample]) if sample else (points, labels)
    return Row(
        work,
        Side("ptfhard", lambda: score_arrays(points, labels, hypothesis).correct, count),
        Side(name, lambda: np.count_nonzero(np.sign(values(few)) == few_labels), len(few_labels)),
        lambda ours, theirs: (
            theirs == (score_arrays(few, few_labels, hypothesis).correct if sample else ours)
        ),
        target,
    )


def _blocked(values: Values, rows: int) -> Values:
    """The same function on a few rows at a time, so that its temporaries stay in cache."""
    return lambda points: np.concatenate(
        [values(points[start : start + rows]) for start in range(0, points.shape[0], rows)]
    )


def _halfspace(work: str, points: Any, weights: np.ndarray, target: float | None = None) -> Row:
    return _row(
        f"halfspace, {work}",
        Halfspace(weights),
        points,
        "X @ w",
        lambda X: X @ weights,
        target=target,
    )


def _halfspaces(rng: np.random.Generator) -> Iterator[Row]:
    points, weights = rng.standard_normal((200_000, 100)), rng.standard_normal(100)
    yield _halfspace("200,000 × 100", points, weights, target=1)
    yield _halfspace("20,000 × 100", points[:20_000], weights)
    yield _halfspace("2,000,000 × 10", points.reshape(-1, 10), weights[:10])
    yield _halfspace(
        "5,000,000 × 3", points.reshape(-1, 2).ravel()[:15_000_000].reshape(-1, 3), weights[:3]
    )
    yield _halfspace("4,000 × 5,000", points.reshape(-1, 5000), rng.standard_normal(5000))
    yield _halfspace("Fortran order", np.asfortranarray(points), weights)
    yield _halfspace("all but the last column", points[:, :-1], weights[:-1])
    yield _halfspace("every other column", points[:, ::2], weights[:50])
    yield _halfspace("float32", points.astype(np.float32), weights)
    yield _halfspace("int64", (100 * points).astype(np.int64), weights)
    yield _halfspace("bool", points > 0, weights)
    table = pd.DataFrame(points[:, :20]).assign(flag=points[:, 20] > 0)
    yield _row(
        "halfspace, data frame with a boolean column",
        Halfspace(weights[:21]),
        table,
        "to_numpy(float) @ w",
        lambda X: X.to_numpy(float) @ weights[:21],
    )
    yield _halfspace("wide CSR", _sparse(rng, 200_000, 10**6, 30), rng.standard_normal(10**6))
    ties, units = np.sign(points), np.zeros(100)
    units[:2] = 1
    yield _halfspace("half exact ties, whole numbers", ties, units)
    yield _halfspace("half exact ties, weights of 0.1", ties, units / 10)
    few = rng.standard_normal(10**6) * (rng.random(10**6) < 0.02)
    yield _halfspace("wide CSR, half exact zeros", _sparse(rng, 200_000, 10**6, 30), few)
    yield _halfspace("10 × 5", points[:10, :5].copy(), weights[:5])


def _sparse(rng: np.random.Generator, count: int, width: int, per_row: int) -> Any:
    columns = np.sort(
        rng.integers(width // per_row, size=(count, per_row), dtype=np.int32) * per_row
        + np.arange(per_row, dtype=np.int32)
    )
    starts = np.arange(count + 1, dtype=np.int32) * per_row
    return sparse.csr_array(
        (rng.standard_normal(columns.size), columns.ravel(), starts), (count, width)
    )


def _dense_polynomial(
    rng: np.random.Generator, count: int, columns: int, degree: int, target: float | None = None
) -> Row:
    points = rng.standard_normal((count, columns))
    features = PolynomialFeatures(degree).fit(points[:1])
    weights = rng.standard_normal(features.n_output_features_)
    return _row(
        f"dense degree {degree} on {columns} columns",
        Polynomial.from_exponents(features.powers_, weights),
        points,
        "PolynomialFeatures and a dot",
        _blocked(lambda X: features.transform(X) @ weights, 500),
        target=target,
        sample=3000,
    )


def _terms(work: str, points: Any, table: np.ndarray, weights: np.ndarray, **options: Any) -> Row:
    def gathers(block: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(block.T)
        products = columns[table[:, 0]]
        for variables in table.T[1:]:
            products *= columns[variables]
        return weights @ products

    hypothesis = Polynomial.from_arrays(table, weights)
    blocked = _blocked(gathers, max(32, 50_000 // len(table)))
    return _row(work, hypothesis, points, "blocked gathers", blocked, **options)


def _polynomials(rng: np.random.Generator) -> Iterator[Row]:
    yield _dense_polynomial(rng, 100_000, 40, 3, target=35)
    points, tensor = rng.standard_normal((100_000, 40)), rng.standard_normal((40, 40, 40))

    def contraction(block: np.ndarray) -> np.ndarray:
        matrices = (block @ tensor.reshape(40, -1)).reshape(-1, 40, 40)
        return np.einsum("ni,ni->n", (matrices @ block[:, :, None])[:, :, 0], block)

    yield _row(
        "dense cubic tensor on 40 columns",
        Polynomial.from_tensors(tensor),
        points,
        "BLAS contraction",
        _blocked(contraction, 256),
        target=3,
        sample=30_000,
    )
    yield _dense_polynomial(rng, 100_000, 11, 5)
    points = rng.standard_normal((100_000, 200))
    table, weights = rng.integers(200, size=(2000, 3)), rng.standard_normal(2000)
    terms = partial(_terms, sample=20_000)
    yield terms("2,000 cubic terms on 200 columns", points, table, weights, target=8)
    yield terms("2,000 cubic terms, Fortran order", np.asfortranarray(points), table, weights)
    yield terms("300 terms of degree 5", points, rng.integers(200, size=(300, 5)), weights[:300])
    yield _terms("20 cubic terms on 200 columns", points, table[:20], weights[:20])
    yield _terms("20 cubic terms, a fifth exact ties", np.sign(points), table[:20], np.ones(20))
    yield _terms("3 cubic terms on 10 points", points[:10], table[:3], weights[:3])
    wide = _sparse(rng, 100_000, 70_000, 30)
    pairs, weights = rng.integers(70_000, size=(200_000, 2)), rng.standard_normal(200_000)
    matrix = sparse.csr_array((weights, tuple(pairs.T)), (70_000, 70_000))
    yield _row(
        "200,000 quadratic terms on wide CSR",
        Polynomial.from_arrays(pairs, weights),
        wide,
        "(X @ A).multiply(X)",
        lambda X: (X @ matrix).multiply(X).sum(axis=1),
    )


def _quadratic(work: str, points: Any, matrix: np.ndarray) -> Row:
    values = _blocked(lambda X: np.einsum("ni,ni->n", X @ matrix, X), 1024)
    return _row(f"quadratic, {work}", Quadratic(matrix), points, "blocked BLAS", values)


def _through_forms(rng: np.random.Generator) -> Iterator[Row]:
    for count, columns in ((10, 5), (500_000, 8), (100_000, 40), (20_000, 300), (2000, 2000)):
        points = rng.standard_normal((count, columns))
        yield _quadratic(
            f"{count:,} × {columns:,}", points, rng.standard_normal((columns, columns))
        )
    points = rng.standard_normal((50_000, 100))
    yield _quadratic(
        "half exact ties", np.sign(points), np.diag([1.0] + [0] * 98, 1) + np.diag([1.0] + [0] * 99)
    )
    matrix, twins = rng.standard_normal((100, 100)), np.repeat(points[:500, :50], 2, axis=1)
    cancelling = (
        ("antisymmetric matrix", points, matrix - matrix.T),
        ("terms that cancel on repeated columns", twins, np.kron(matrix[:, :50], [1, -1])),
    )
    for work, block, form in cancelling:
        # Every value is exactly 0, so no point is correct. NumPy counts its rounding errors.
        yield replace(_quadratic(work, block, form), agree=lambda ours, _: ours == 0)
    for count, vector_count in ((10, 5), (10_000, 1000)):
        vectors, weights = (
            rng.standard_normal((vector_count, 100)),
            rng.standard_normal(vector_count),
        )

        def kernel(block: Any, vectors: Any = vectors, weights: Any = weights) -> np.ndarray:
            forms = block @ vectors.T
            forms *= 0.01
            forms += 1
            return (forms * forms * forms) @ weights

        hypothesis = KernelExpansion(vectors, weights, 3, gamma=0.01, offset=1)
        work = f"cubic kernel, {vector_count:,} vectors on {count:,} points"
        yield _row(work, hypothesis, points[:count], "blocked BLAS", _blocked(kernel, 128))
    forms, table = rng.standard_normal((15, 100)), rng.integers(15, size=(30, 5))
    yield _row(
        "30 products of 5 out of 15 forms",
        SumOfProducts(forms, None, [(1.0, row) for row in table]),
        points,
        "blocked BLAS and gathers",
        _blocked(lambda X: (forms @ X.T)[table].prod(axis=1).sum(axis=0), 512),
    )
    yield _row(
        "majority of 15 halfspaces",
        BooleanFunction(map(Halfspace, forms), "majority"),
        points,
        "BLAS and a count",
        lambda X: (forms @ X.T > 0).sum(axis=0) - 7.5,
    )


def rows() -> Iterator[Row]:
    for group in (_polynomials, _halfspaces, _through_forms):
        yield from group(np.random.default_rng(0))
