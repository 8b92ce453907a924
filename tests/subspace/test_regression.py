import numpy as np
import pytest

from ptfhard.errors import InputError
from ptfhard.subspace import mixed_regression, regress


@pytest.mark.parametrize(("alpha", "noise"), [(0.2, 0), (0.2, 1e-3), (0.1, 0)])
def test_every_component_of_a_mixture(alpha, noise):
    X, y, truth = mixed_regression(alpha=alpha, noise=noise, rng=0)
    found = regress(X, y, alpha=alpha, rng=0)
    errors = np.linalg.norm(truth[:, None] - np.array(found.coefficients), axis=2).min(axis=1)
    assert len(found) == len(truth)
    assert errors.max() < (2e-3 if noise else 1e-10)


def test_units_categories_an_intercept_and_wild_responses():
    generator = np.random.default_rng(0)
    categories = np.eye(3)[generator.choice(3, 900, p=[0.6, 0.3, 0.1])]
    X = np.column_stack([generator.normal(size=(900, 2)) * [1e4, 1e-3] + [0, 5], categories])
    clean = X @ [1e-4, 2e3, 0, 1, -2] + 7
    wild = generator.random(900) < 0.6
    y = np.where(wild, clean.mean() + 3 * generator.standard_cauchy(900), clean)
    found = regress(X, y, alpha=0.35, intercept=True, rng=0)
    (entry,) = found
    assert X @ entry.coefficients + entry.intercept == pytest.approx(clean, abs=1e-6)
    assert np.array_equal(found.labels < 0, wild)
    assert "linearly dependent" in found.notes[-1]


def test_an_unrelated_response_gives_nothing():
    generator = np.random.default_rng(0)
    X = np.column_stack([generator.normal(size=(300, 3)), generator.random(300) < 0.2])
    found = regress(X, generator.normal(size=300), alpha=0.3, effort=0.2, rng=0)
    assert not found
    assert found.notes[0].startswith("nothing found: the search met no linear rule")


def test_bad_responses():
    with pytest.raises(InputError, match="must hold 3 numbers"):
        regress(np.eye(3), [1, 2], alpha=1)
    with pytest.raises(InputError, match=r"y\[1\] is nan"):
        regress(np.eye(3), [1, np.nan, 2], alpha=1)
