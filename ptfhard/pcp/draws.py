"""The random choices of BGS Figure 3, kept in a compact form that is free of η."""

from typing import NamedTuple

import numpy as np

from ptfhard.arrays import Floats, Integers, Signs
from ptfhard.jit import kernel
from ptfhard.limits import require_memory
from ptfhard.pcp.parameters import Parameters
from ptfhard.sampling import Stream
from ptfhard.sampling.bits import State, next_bits, row_state
from ptfhard.sampling.coins import coin_law, next_coin_sum
from ptfhard.sampling.discrete import next_discrete
from ptfhard.sampling.subsets import draw_subset, gap_law
from ptfhard.threads import run_chunks

_NUMBERS_PER_CHUNK = 1 << 19


class Draws(NamedTuple):
    """n points. Point p's noisy coordinates are entries `starts[p]` up to `starts[p + 1]`.

    With b the label, a clean coordinate of block j is `levels[p, j] / scale + b·η`, a noisy one
    is `(levels[p, j] + its offset) / scale`, and those of other vertices are 0. With coins,
    levels and offsets are whole numbers.
    """

    labels: Signs  # (n,)
    vertices: Integers  # (n, T) uint32, increasing along a row
    levels: Floats  # (n, T): T·g_j − Σg, so each row sums to 0
    starts: Integers  # (n + 1,) int64; the first need not be 0
    coordinates: Integers  # uint32 v·k + i, increasing within a point
    offsets: Floats

    def between(self, start: int, stop: int) -> "Draws":
        """A view of these points."""
        rows = slice(start, stop)
        return self._replace(
            labels=self.labels[rows],
            vertices=self.vertices[rows],
            levels=self.levels[rows],
            starts=self.starts[start : stop + 1],
        )

    def take(self, rows: Integers) -> "Draws":
        """A copy of these points."""
        counts = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(counts))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Draws(
            self.labels[rows],
            self.vertices[rows],
            self.levels[rows],
            starts,
            self.coordinates[entries],
            self.offsets[entries],
        )


def noisy_per_point(parameters: Parameters) -> float:
    """εkT."""
    return parameters.noise * parameters.labels * parameters.blocks


def require_draw_memory(parameters: Parameters, points: int) -> None:
    """Refuse more draws than fit in memory, beside the narrower copy that a file takes."""
    require_memory(
        points * 18 * (1 + parameters.blocks + noisy_per_point(parameters)),
        f"the draws of {points:,} points",
        "use fewer points; Dataset.fresh scores any number in constant memory",
    )


def points_per_chunk(parameters: Parameters) -> int:
    """How many points' draws take a few milliseconds to make."""
    return max(1, int(_NUMBERS_PER_CHUNK / (parameters.blocks + noisy_per_point(parameters))))


def sample_draws(parameters: Parameters, stream: Stream, points: int, *, start: int = 0) -> Draws:
    """Points `start` onwards of the stream. Each depends on the stream and its own index alone."""
    require_draw_memory(parameters, points)
    blocks, items = parameters.blocks, parameters.labels * parameters.blocks
    gaps, coins = gap_law(parameters.noise, items), coin_law(parameters.coins)
    noise_key, value_key = stream.child("noise").key, stream.child("values").key
    chunk = points_per_chunk(parameters)

    starts = np.zeros(points + 1, np.int64)
    run_chunks(
        lambda low, high: _count_noise(noise_key, start + low, items, *gaps, starts[1:][low:high]),
        points,
        chunk,
        "Counting noise",
    )
    np.cumsum(starts, out=starts)
    draws = Draws(
        np.empty(points, np.int8),
        np.empty((points, blocks), np.uint32),
        np.empty((points, blocks)),
        starts,
        np.empty(starts[-1], np.uint32),
        np.empty(starts[-1]),
    )
    shape = (parameters.vertices, parameters.labels)
    run_chunks(
        lambda low, high: _fill_draws(
            noise_key, value_key, start + low, *shape, *gaps, *coins, *draws.between(low, high)
        ),
        points,
        chunk,
        "Drawing points",
    )
    return draws


@kernel
def _count_noise(
    key: State, first: int, items: int, gaps: Floats, gap_guide: Integers, counts: Integers
) -> None:
    for point in range(len(counts)):
        state, item = next_discrete(row_state(key, first + point), gaps, gap_guide)
        count = 0
        while item < items:
            state, gap = next_discrete(state, gaps, gap_guide)
            item += gap + 1
            count += 1
        counts[point] = count


@kernel
def _fill_draws(
    noise_key: State,
    value_key: State,
    first: int,
    vertex_count: int,
    label_count: int,
    gaps: Floats,
    gap_guide: Integers,
    sums: Floats,
    sum_guide: Integers,
    origin: float,
    half_root: float,
    labels: Signs,
    vertices: Integers,
    levels: Floats,
    starts: Integers,
    coordinates: Integers,
    offsets: Floats,
) -> None:
    blocks = levels.shape[1]
    chosen = np.empty(blocks, np.int64)
    per_label = 1.0 / label_count
    for point in range(len(labels)):
        state, bits = next_bits(row_state(value_key, first + point))
        labels[point] = 2 * np.int64(bits >> np.uint64(63)) - 1
        state = draw_subset(state, vertex_count, chosen)
        total = 0.0
        for block in range(blocks):
            state, value = next_coin_sum(state, sums, sum_guide, origin, half_root)
            vertices[point, block], levels[point, block] = chosen[block], value
            total += value
        for block in range(blocks):
            levels[point, block] = blocks * levels[point, block] - total

        noise_state, item = row_state(noise_key, first + point), -1
        for entry in range(np.uint64(starts[point]), np.uint64(starts[point + 1])):
            noise_state, gap = next_discrete(noise_state, gaps, gap_guide)
            item += gap + 1
            owner = np.uint32((item + 0.5) * per_label)  # item // k, without a division
            state, value = next_coin_sum(state, sums, sum_guide, origin, half_root)
            coordinates[entry] = item + (chosen[owner] - owner) * label_count
            offsets[entry] = blocks * value - levels[point, owner]
