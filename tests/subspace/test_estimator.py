import numpy as np
from sklearn.utils.estimator_checks import check_estimator

from ptfhard import subspace


def test_scikit_learns_checks():
    results = check_estimator(subspace.SubspaceRecovery(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_new_points_go_to_their_subspace():
    sample = subspace.generate(points=1000, alpha=0.3, noise=1e-3, rng=0)
    model = subspace.SubspaceRecovery(0.3, 5, random_state=0).fit(sample.X[:500])
    new = sample.X[500:]
    assert np.array_equal(model.predict(new), sample.labels[500:])
    expected = np.linalg.norm(new - new @ model.recovery_.projectors[0], axis=1)
    assert np.allclose(model.transform(new)[:, 0], expected, rtol=1e-8)
