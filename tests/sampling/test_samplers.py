import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from ptfhard.sampling import Stream, as_stream
from ptfhard.sampling.coins import coin_sums_at
from ptfhard.sampling.logarithm import log_kernel, portable_log
from ptfhard.sampling.subsets import fill_subsets, noise_set
from tests.sampling import oracles

KEY = Stream(7).key
UNLIKELY = 1e-4


def coin_sums(coins, count, first=0):
    sums = np.empty(count)
    coin_sums_at(coins, KEY, first, np.arange(count), sums)
    return sums


def subsets(rows, population, size, first=0):
    chosen = np.empty((rows, size), np.uint32)
    fill_subsets(KEY, first, population, chosen)
    return chosen


def test_splitmix_oracle_gives_the_published_first_word():
    assert next(oracles.splitmix(0)) == 0xE220A8397B1DCDAF


def test_logarithm_is_accurate_and_the_same_compiled():
    for value in [1.0, 2.0**-53, 0.5, *Stream(0).uniforms(1, 500)[0] ** 5]:
        assert log_kernel(value) == portable_log(value) == pytest.approx(math.log(value), 1e-15)


def test_stream_rows_match_the_oracle():
    stream = Stream(3).child("rows")
    gaussians, uniforms = stream.gaussians(4, 1000, start=9), stream.uniforms(4, 5, start=9)
    for row in range(4):
        state = next(oracles.splitmix(stream.key, 9 + row))
        source = oracles.splitmix(state)
        expected = [oracles.gaussian(next(source), source) for _ in range(1000)]
        assert gaussians[row] == pytest.approx(expected, rel=1e-14)
        source = oracles.splitmix(state)
        assert uniforms[row].tolist() == [oracles.uniform(source) for _ in range(5)]


@pytest.mark.parametrize("coins", [0, 1, 2, 7, 40, 2**40, 2**40 + 1, 2**70])
def test_coin_sums_match_the_oracle(coins):
    expected = [oracles.coin_sum_at(coins, KEY, 50 + place) for place in range(2000)]
    assert coin_sums(coins, 2000, 50) == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "draw", [lambda n: coin_sums(0, n), lambda n: Stream(1).gaussians(n // 8, 8)]
)
def test_gaussians_have_the_normal_law_far_into_the_tails(draw):
    values = draw(4_000_000).ravel()
    edges = np.array([-np.inf, *np.linspace(-4.4, 4.4, 89), np.inf])
    expected = np.diff(stats.norm.cdf(edges)) * len(values)
    assert stats.chisquare(np.histogram(values, edges)[0], expected).pvalue > UNLIKELY
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / 2000


@pytest.mark.parametrize("coins", [1, 4, 9, 1000, 2**22 + 1, 2**40])
def test_coin_sums_are_binomial(coins):
    heads = (coin_sums(coins, 200_000) + coins) / 2
    assert (heads == np.round(heads)).all()
    law = stats.binom(coins, 0.5)
    cuts = np.unique(np.floor(coins / 2 + np.linspace(-1.6, 1.6, 41) * math.sqrt(coins)))
    edges = np.array([-1, *cuts[(cuts >= 0) & (cuts < coins)], coins])
    counts = np.histogram(heads, edges + 0.5)[0]
    assert stats.chisquare(counts, np.diff(law.cdf(edges)) * len(heads)).pvalue > UNLIKELY


@pytest.mark.parametrize(("population", "size"), [(64, 10), (5, 5), (1, 1), (1000, 30)])
def test_subsets_match_the_oracle(population, size):
    expected = [oracles.subset(KEY, 3 + row, population, size) for row in range(70)]
    assert subsets(70, population, size, 3).tolist() == expected


def test_subsets_are_uniform():
    counts = Counter(map(tuple, subsets(70_000, 7, 3).tolist()))
    assert len(counts) == math.comb(7, 3)
    assert stats.chisquare(list(counts.values())).pvalue > UNLIKELY


@pytest.mark.parametrize(("rate", "items"), [(0.01, 640), (0.9, 7), (1e-4, 50)])
def test_noise_sets_match_the_oracle(rate, items):
    expected = [
        row * items + item
        for row in range(150)
        for item in oracles.noisy_items(rate, KEY, 41 + row, items)
    ]
    assert noise_set(rate, KEY, 41, 150, items).tolist() == expected


def test_noise_takes_each_item_independently():
    rows, items, rate = 200_000, 4, 0.3
    mask = np.zeros(rows * items, int)
    mask[noise_set(rate, KEY, 0, rows, items)] = 1
    patterns = np.bincount(mask.reshape(rows, items) @ 2 ** np.arange(items))
    sizes = np.array([pattern.bit_count() for pattern in range(2**items)])
    expected = rows * rate**sizes * (1 - rate) ** (items - sizes)
    assert stats.chisquare(patterns, expected).pvalue > UNLIKELY
    assert not len(noise_set(0.0, KEY, 0, rows, items))


def test_a_noise_set_far_above_its_mean_size_is_whole():
    sizes = [len(noise_set(0.5, KEY, row, 1, 4000)) for row in range(64)]
    assert sum(sizes) == len(noise_set(0.5, KEY, 0, 64, 4000))


def test_integers_and_permutations_are_uniform():
    assert stats.chisquare(np.bincount(Stream(0).integers(7, 100, 700).ravel())).pvalue > UNLIKELY
    orders = Counter(tuple(Stream(seed).permutation(4)) for seed in range(4800))
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > UNLIKELY


def test_rng_arguments():
    assert as_stream(0) == as_stream(np.int64(0)) == Stream(0)
    assert as_stream(None) != as_stream(None)
    generator = np.random.default_rng(0)
    assert as_stream(generator) != as_stream(generator)
    with pytest.raises(ValueError, match="rng"):
        as_stream(-1)
