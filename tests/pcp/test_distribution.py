import math

import numpy as np
import pytest
from scipy import stats

import ptfhard as ph
from ptfhard.pcp.basis import AmbientBasis
from ptfhard.pcp.draws import sample_draws
from ptfhard.pcp.parameters import Parameters
from ptfhard.pcp.points import build_points
from ptfhard.pcp.predictions import all_ones_accuracy, witness_accuracy
from ptfhard.sampling import Stream
from tests.pcp.cases import CASES, case, dense, quietly
from tests.sampling import oracles

DEFAULT = {"vertices": 64, "labels": 64, "blocks": 10, "noise": 0.01, "margin": 2.0**-20}


def figure_3(parameters, stream, index):
    """One point, step by step."""
    blocks, k, coins = parameters.blocks, parameters.labels, parameters.coins
    root = math.sqrt(coins or 1)
    vertices = oracles.subset(stream.child("vertices").key, index, parameters.vertices, blocks)
    label = 1 if next(oracles.splitmix(stream.child("labels").key, index)) >> 63 else -1
    key = stream.child("levels").key
    g = (
        np.array([oracles.coin_sum_at(coins, key, index * blocks + j) for j in range(blocks)])
        / root
    )
    point = np.zeros((parameters.vertices, k))
    point[vertices] = (g - g.mean() + label * parameters.margin)[:, None]
    for item in oracles.noisy_items(
        parameters.noise, stream.child("coordinates").key, index, k * blocks
    ):
        noise = oracles.coin_sum_at(coins, stream.child("offsets").key, index * k * blocks + item)
        point[vertices[item // k], item % k] = noise / root
    return point.ravel(), label


@pytest.mark.parametrize(("coins", "vertices"), [(0, 9), (16, 9), (2**40, 9), (2**40, 4)])
def test_points_are_figure_3(coins, vertices):
    parameters = Parameters(
        vertices=vertices, labels=7, blocks=4, noise=0.04, coins=coins, margin=0.25
    )
    draws = sample_draws(parameters, Stream(5), 80, start=30)
    points = dense(build_points(draws, parameters, AmbientBasis(vertices, 7)))
    for row in range(80):
        point, label = figure_3(parameters, Stream(5), 30 + row)
        assert draws.labels[row] == label
        assert np.allclose(points[row], point, rtol=0, atol=1e-14)


def test_moments_of_delta_and_the_noise_rate():
    parameters, count = Parameters(**DEFAULT, coins=2**40), 200_000
    draws = sample_draws(parameters, Stream(0), count)
    assert not draws.levels.sum(axis=1).any()
    delta = draws.levels / parameters.scale / math.sqrt(9 / 10)
    expected = np.where(np.eye(10), 1, -1 / 9)
    assert np.abs(delta.T @ delta / count - expected).max() < 6 / math.sqrt(count)
    assert np.abs(delta.mean(axis=0)).max() < 4 / math.sqrt(count)
    assert np.mean(delta**4) == pytest.approx(3, abs=0.04)
    assert stats.binomtest(len(draws.offsets), 640 * count, 0.01).pvalue > 1e-4
    assert stats.chisquare(np.bincount(draws.coordinates % 64)).pvalue > 1e-4
    assert stats.binomtest(int((draws.labels > 0).sum()), count).pvalue > 1e-4


def test_closed_form_has_its_known_value():
    assert witness_accuracy(Parameters(**DEFAULT, coins=0)) == pytest.approx(0.95219, abs=1e-5)


@pytest.mark.parametrize(
    "keys",
    [{}, {"coins": 0, "margin": 0.05}, {"degree": 2, "basis": "local"}, {"margin": 2.0**-40}],
)
def test_witness_and_all_ones_score_their_closed_forms(keys):
    data = quietly(vertices=24, labels=16, graph_degree=3, points=300_000, seed=2, **keys)
    for hypothesis, predict in (
        (data.witness, witness_accuracy),
        (data.all_ones, all_ones_accuracy),
    ):
        score = ph.check(data.train, hypothesis)
        assert stats.binomtest(score.correct, score.points, predict(data.parameters)).pvalue > 1e-4


def residue_accuracy(parameters):
    """Guess the label whose shift puts a clean coordinate less a noisy one back on the lattice."""
    draws = sample_draws(parameters, Stream(0), 20_000)
    points = build_points(draws, parameters, AmbientBasis(parameters.vertices, parameters.labels))
    clean = np.median(points.data.reshape(-1, parameters.blocks, parameters.labels)[:, 0], axis=1)
    period = 2 * parameters.blocks
    residues = np.round(clean * parameters.scale * 1024).astype(np.int64) % (period * 1024)
    votes = np.bincount(residues[::2], draws.labels[::2], period * 1024)
    return np.mean(np.where(votes[residues[1::2]] > 0, 1, -1) == draws.labels[1::2])


def test_the_lattice_residue_does_not_predict_the_label():
    assert residue_accuracy(Parameters(**DEFAULT, coins=2**20)) > 0.99  # the test has teeth
    for keys in ({}, {"margin": 1e-5}, {"margin": 3e-10}, {"coins": 2**20, "margin": 0.0013}):
        parameters = quietly(points=0, test_points=0, pcp="basic", **keys).parameters
        assert abs(residue_accuracy(parameters) - 0.5) < 0.02


@pytest.mark.parametrize("name", CASES)
def test_points_do_not_depend_on_their_batch(name):
    split = case(name).train
    whole = dense(split.arrays()[0])
    for size in (1, 77):
        assert np.array_equal(np.vstack([dense(part) for part, _ in split.batches(size)]), whole)
    assert split[5:5].arrays()[0].shape == (0, whole.shape[1])


def test_draws_do_not_depend_on_threads_or_on_the_length_of_the_run():
    parameters = Parameters(**DEFAULT, coins=2**40)
    try:
        runs = []
        for threads, points in ((1, 70_000), (3, 100_000)):
            ph.set_threads(threads)
            runs.append(sample_draws(parameters, Stream(0), points))
    finally:
        ph.set_threads(None)
    runs.append(sample_draws(parameters, Stream(0), 60_001, start=9999))
    rows = np.arange(9999, 70_000)
    for fields in zip(runs[0].take(rows), runs[1].take(rows), runs[2], strict=True):
        assert all(np.array_equal(fields[0], field) for field in fields)
