import numpy as np
import pytest
from scipy.linalg import subspace_angles

from ptfhard import subspace
from ptfhard.errors import InputError, LimitError
from ptfhard.sampling import Stream
from ptfhard.sampling.inliers import draw_inliers


@pytest.mark.parametrize(
    ("law", "fourth_moment"),
    [("gaussian", 3), ("sphere", 3 * 4 / 6), ("hypercube", 1), ("qary", 1.7)],
)
def test_laws_match_their_moments(law, fourth_moment):
    points = draw_inliers(Stream(0), law, 40_000, 4, levels=5)
    assert np.abs(points.mean(axis=0)).max() < 0.02
    assert np.abs(points.T @ points / len(points) - np.eye(4)).max() < 0.03
    assert np.mean(points**4) == pytest.approx(fourth_moment, rel=0.03)


@pytest.mark.parametrize("family", subspace.model.OUTLIER_FAMILIES)
def test_exactly_the_inliers_lie_on_the_subspace(family):
    sample = subspace.generate(points=300, dimension=9, rank=4, alpha=0.2, outliers=family, rng=0)
    distances = np.linalg.norm(sample.X - sample.X @ sample.projector, axis=1)
    assert len(sample.inliers) == 60
    assert np.array_equal(np.flatnonzero(distances < 1e-12), sample.inliers)


def test_families_have_their_structure():
    def make(family, points=400):
        return subspace.generate(points=points, rank=4, alpha=0.25, outliers=family, rng=1)

    overlapping, containing, masking = (
        make("overlapping"),
        make("containing"),
        make("masking", 40_000),
    )
    assert np.linalg.matrix_rank(overlapping.X[overlapping.labels < 2]) == 6
    assert np.linalg.matrix_rank(make("decoys").X) == 16
    assert np.linalg.matrix_rank(containing.X) == 8
    assert np.abs(masking.X.T @ masking.X / 40_000 - 0.25 * np.eye(20)).max() < 0.01


def test_noise_and_mean():
    sample = subspace.generate(points=4000, alpha=0.5, noise=0.01, mean=3, rng=0)
    centred = sample.X[sample.inliers] - sample.mean
    assert np.linalg.norm(sample.mean) == pytest.approx(3)
    assert np.mean((centred - centred @ sample.projector) ** 2) == pytest.approx(0.75e-4, rel=0.05)


def test_an_adversary_sees_the_inliers():
    sample = subspace.generate(points=40, alpha=0.5, outliers=lambda rows, *_: -rows, rng=0)
    assert np.abs(sample.X.sum(axis=0)).max() < 1e-12
    with pytest.raises(InputError, match=r"shape \(36, 20\)"):
        subspace.generate(points=40, outliers=lambda rows, *_: rows)


def test_no_short_list_holds_every_answer_of_the_ambiguous_cube():
    sample = subspace.ambiguous_cube(points=30, dimension=4, rng=0)
    cube = np.indices((2,) * 4).reshape(4, -1).T
    every = subspace.soluble_subspaces(cube, alpha=7 / 15, rank=3)
    assert not (sample.X[sample.inliers] @ (np.eye(4) - sample.projector)).any()
    assert sample.error(every) < 1e-12
    assert len(every) == 4 + 6  # x_i = 0 and x_i = x_j, against ⌈1/α⌉ = 3


def test_bad_models_are_refused():
    with pytest.raises(InputError, match="below the dimension"):
        subspace.generate(dimension=5, rank=5)
    with pytest.raises(InputError, match="no inlier"):
        subspace.generate(points=3)
    with pytest.raises(LimitError, match="fewer points"):
        subspace.generate(points=10**12)


def test_distances_agree_with_their_definitions():
    generator = np.random.default_rng(0)
    one, two = generator.normal(size=(8, 3)), generator.normal(size=(8, 5))
    gap = one @ np.linalg.pinv(one) - two @ np.linalg.pinv(two)
    assert subspace.frobenius_distance(one, two) == pytest.approx(np.linalg.norm(gap))
    assert subspace.principal_angles(one, two) == pytest.approx(subspace_angles(one, two)[::-1])
    assert subspace.frobenius_distance([[1], [0]], [[1], [1e-12]]) / 1e-12 == pytest.approx(2**0.5)
    with pytest.raises(InputError, match="projector is no basis"):
        subspace.frobenius_distance(one @ np.linalg.pinv(one), two)
