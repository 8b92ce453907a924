"""Subspace recovery beside a peer that solves the same instance."""

import functools
import tracemalloc

import numpy as np
from scipy.linalg import subspace_angles

from benchmarks.harness import Row, Side
from ptfhard import subspace
from subspace_peers import clustering, pca, ransac, recover_with, tyler


@functools.lru_cache(maxsize=1)
def planted(points, dimension, rank, alpha, outliers, noise=1e-3):
    return subspace.generate(
        points=points,
        dimension=dimension,
        rank=rank,
        alpha=alpha,
        outliers=outliers,
        noise=noise,
        rng=0,
    )


def against_peer(name, peer, *shape, target=None, prepare=np.asarray, remark=""):
    """Both sides run until their own rule stops them, and both must list the truth."""
    points, dimension, rank, alpha, outliers = shape[:5]
    sample = functools.partial(planted, *shape)
    X = functools.cache(lambda: prepare(sample().X))
    return Row(
        f"recover, n={points:,} d={dimension} r={rank} alpha={alpha} {outliers}{remark}",
        Side("ptfhard", lambda: subspace.recover(X(), alpha=alpha, rank=rank, rng=0)),
        Side(name, lambda: recover_with(peer, X(), alpha, rank)),
        lambda *both: all(sample().error(found.bases) < 0.02 for found in both),
        target,
    )


def million_points():
    """The baseline is told which points are the inliers, so it only fits and assigns."""
    sample = functools.partial(planted, 10**6, 100, 25, 0.1, "isotropic")

    def ours():
        X = sample().X
        tracemalloc.start()
        found = subspace.recover(X, alpha=0.1, rank=25, rng=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found, peak

    def told():
        X = sample().X
        assert np.isfinite(X).all()
        basis = np.linalg.svd(X[sample().inliers], full_matrices=False)[2][:25].T
        return np.flatnonzero(np.linalg.norm(X - X @ basis @ basis.T, axis=1) < 0.05)

    def agree(result, inliers):
        found, peak = result
        return np.array_equal(found[0].inliers, inliers) and peak <= sample().X.nbytes

    return Row(
        "recover, n=1,000,000 d=100 r=25 alpha=0.1, in less extra memory than X takes",
        Side("ptfhard", ours),
        Side("NumPy SVD and residuals, given the true inliers", told),
        agree,
    )


def generator_row():
    def plain():
        generator = np.random.default_rng(0)
        basis = np.linalg.qr(generator.normal(size=(100, 25)))[0]
        inliers = generator.normal(size=(10_000, 25)) @ basis.T
        X = np.vstack([inliers, generator.normal(0, 0.5, (90_000, 100))])
        return generator.permutation(X + generator.normal(0, 1e-3, X.shape))

    return Row(
        "subspace model, n=100,000 d=100",
        Side("ptfhard", lambda: planted.__wrapped__(100_000, 100, 25, 0.1, "isotropic").X),
        Side("NumPy", plain),
        lambda ours, theirs: np.isclose(ours.var(), theirs.var(), rtol=0.01),
    )


def angles_row():
    one, two = np.linalg.qr(np.random.default_rng(0).normal(size=(2, 300, 50)))[0]
    return Row(
        "principal angles, d=300 r=50",
        Side("ptfhard", lambda: subspace.principal_angles(one, two)),
        Side("SciPy", lambda: subspace_angles(one, two)[::-1]),
        np.allclose,
    )


def rows():
    for rank, alpha, outliers in [
        (10, 0.1, "decoys"),
        (25, 0.1, "isotropic"),
        (25, 0.05, "decoys"),
        (50, 0.2, "overlapping"),
    ]:
        yield against_peer("SSC-OMP", clustering, 4000, 100, rank, alpha, outliers, target=2)
    yield million_points()
    yield against_peer("RANSAC", ransac, 40, 5, 2, 0.4, "isotropic", 1e-5)
    yield against_peer("SSC-OMP", clustering, 2000, 20, 5, 0.1, "isotropic")
    yield against_peer("Tyler", tyler, 40_000, 100, 10, 0.2, "isotropic")
    yield against_peer("Tyler", tyler, 3000, 300, 299, 0.999, "isotropic", 1e-6)
    yield against_peer("PCA", pca, 1001, 1503, 3, 0.3, "isotropic", 1e-4)
    yield against_peer(
        "SSC-OMP",
        clustering,
        *(3001, 37, 7, 0.15, "decoys"),
        prepare=lambda X: np.asfortranarray(X, np.float32),
        remark=", Fortran float32",
    )
    yield generator_row()
    yield angles_row()
