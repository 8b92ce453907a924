"""The sparse basis of F, which exists when each vertex's marginals are independent.

A vertex of degree D has D(L−1) + 1 functionals: for each edge and each answer j < L−1, the
marginal Σ_i (1[π(i) = j] − 1/L)·z_i; and last, the block sum. F is where both ends of every edge
agree on them. The columns of B are, in order:

- private: for each vertex, an orthonormal basis of the vectors that all its functionals kill;
- edge: for each edge and j, the least vector on which that marginal is 1 and the others are 0;
- global: the least vector with block sum 1 and no marginals.
"""

from functools import cached_property

import numpy as np

from ptfhard.arrays import Floats, Integers, Points
from ptfhard.jit import inline_kernel, kernel
from ptfhard.labelcover import LabelCover
from ptfhard.limits import require_memory
from ptfhard.pcp.basis import Basis, Combinations, csr_points, index_type
from ptfhard.pcp.blocks import VertexBlocks
from ptfhard.pcp.reference import gram_schmidt, reference_vectors
from ptfhard.threads import run_chunks

# Functionals have entries near 1, so a dependent one leaves about 1e-15 and a sound one 1e-3.
_LEAST_PIVOT = 1e-7
_ENTRIES_PER_CHUNK = 1 << 19


class NoLocalStructureError(Exception):
    """Some vertex's marginals are dependent."""


def may_be_local(degree: int, labels: int, edge_labels: int) -> bool:
    """Whether a vertex of this degree has room for independent marginals."""
    return degree * (edge_labels - 1) < labels


def require_local_memory(vertices: int, labels: int) -> None:
    """Refuse a local basis that cannot fit."""
    require_memory(
        8 * vertices * labels * (labels + 4), "the local basis", "use fewer vertices or labels"
    )


class LocalBasis(Basis):
    """Each row has k entries, and building it takes time linear in V."""

    name = "local"
    sparse = True

    def __init__(self, cover: LabelCover) -> None:
        edges, k = cover.edges, cover.labels
        has_loop = (edges[:, 0] == edges[:, 1]).any()
        if has_loop or not may_be_local(int(cover.degrees.max()), k, cover.edge_labels):
            raise NoLocalStructureError
        require_local_memory(cover.vertices, k)
        self.cover, self.vertices = cover, cover.vertices
        self.labels = self.row_entries = k
        self.marginals = cover.edge_labels - 1
        self.slot_starts, self.slot_ends = cover.incidence()
        self.private_counts = k - 1 - cover.degrees * self.marginals
        self.private_starts = np.append(0, np.cumsum(self.private_counts))
        self.dimension = int(self.private_starts[-1]) + cover.edge_count * self.marginals + 1
        self.blocks = VertexBlocks(
            np.empty((cover.vertices, k, k)),
            np.empty((cover.vertices, k), np.int64),
            self.dimension,
        )
        for degree in np.unique(cover.degrees).tolist():
            self._fill_blocks(np.flatnonzero(cover.degrees == degree), degree)

    def _fill_blocks(self, group: Integers, degree: int) -> None:
        k, answers = self.labels, np.arange(self.marginals)
        shared = degree * self.marginals + 1
        reference = reference_vectors(k, k - shared).T

        def fill(low: int, high: int) -> None:
            vertices = group[low:high]
            ends = self.slot_ends[self.slot_starts[vertices, None] + np.arange(degree)]
            hits = self.cover.projections.reshape(-1, k)[ends][:, :, None] == answers[:, None]
            spanning = np.ones((len(vertices), k, k))
            spanning[:, : shared - 1] = hits.reshape(len(vertices), -1, k)
            spanning[:, : shared - 1] -= 1 / self.cover.edge_labels
            spanning[:, shared:] = reference
            q, r = gram_schmidt(spanning.transpose(0, 2, 1))
            r = r[:, :shared, :shared]
            if np.diagonal(r, axis1=1, axis2=2).min() < _LEAST_PIVOT:
                raise NoLocalStructureError
            duals = q[:, :, :shared] @ np.linalg.inv(r).transpose(0, 2, 1)
            self.blocks.values[vertices] = np.concatenate([q[:, :, shared:], duals], axis=2)
            edge_columns = (ends // 2)[:, :, None] * self.marginals + answers
            self.blocks.columns[vertices] = np.column_stack(
                [
                    self.private_starts[vertices, None] + np.arange(k - shared),
                    self.private_starts[-1] + edge_columns.reshape(len(vertices), -1),
                    np.full(len(vertices), self.dimension - 1),
                ]
            )

        run_chunks(fill, len(group), max(1, _ENTRIES_PER_CHUNK // k**2), "Building the basis")

    @cached_property
    def block_sum(self) -> Floats:
        return np.eye(1, self.dimension, self.dimension - 1)[0]

    def rows(self, coordinates: Integers) -> Points:
        return self.blocks.rows(coordinates)

    def apply(self, columns: Floats) -> Floats:
        return self.blocks.apply(columns)

    def bound(self, magnitudes: Floats) -> Floats:
        return self.blocks.bound(magnitudes)

    def fold_dense(self, points: Floats) -> Floats:
        return self.blocks.fold(points)

    def solve(self, vectors: Floats) -> Floats:
        weights = self.blocks.fold(vectors)  # right for the private columns
        by_vertex = vectors.reshape(len(vectors), self.vertices, self.labels)
        weights[:, -1] = by_vertex[:, 0].sum(axis=1)
        edge_count, edge_labels = self.cover.edge_count, self.cover.edge_labels
        bins = (np.arange(edge_count)[:, None] * edge_labels + self.cover.projections[:, 0]).ravel()
        for form, blocks in zip(weights, by_vertex, strict=True):
            sums = np.bincount(bins, blocks[self.cover.edges[:, 0]].ravel())
            centred = sums.reshape(edge_count, -1)[:, :-1] - form[-1] / edge_labels
            form[self.private_starts[-1] : -1] = centred.ravel()
        return weights

    @cached_property
    def _graph(self) -> tuple[Integers, Integers, Integers]:
        return self.slot_starts, self.slot_ends // 2, self.cover.edges.ravel()[self.slot_ends ^ 1]

    def combine(self, combinations: Combinations) -> Points:
        signals, starts, coordinates, coefficients = combinations
        slot_starts, slot_edges, neighbours = self._graph
        layout = (self.labels, self.marginals, slot_starts)
        most = int(np.diff(starts).max(initial=0))
        chunk = max(1, _ENTRIES_PER_CHUNK // (self.labels * (most + 1)))
        ends = np.zeros(len(starts), np.int64)
        run_chunks(
            lambda low, high: _count_entries(
                starts[low : high + 1], coordinates, most, *layout, neighbours, ends[1:][low:high]
            ),
            len(signals),
            8 * chunk,
        )
        np.cumsum(ends, out=ends)
        values = np.empty(ends[-1])
        columns = np.empty(ends[-1], index_type(self.dimension, len(values)))
        run_chunks(
            lambda low, high: _fill_entries(
                *(signals[low:high], starts[low : high + 1], coordinates, coefficients, most),
                *(*layout, slot_edges, self.private_starts, self.blocks.values),
                *(ends[low : high + 1], columns, values),
            ),
            len(signals),
            chunk,
            "Building points",
        )
        return csr_points(values, columns, ends, self.dimension)


@kernel
def _count_entries(
    starts: Integers,
    coordinates: Integers,
    most: int,
    k: int,
    marginals: int,
    slot_starts: Integers,
    neighbours: Integers,
    counts: Integers,
) -> None:
    """k − 1 columns for each noisy vertex, less those of edges between two, and the global one."""
    noisy = np.empty(most, np.int64)
    for point in range(len(counts)):
        found, shared, block_end = 0, 0, 0
        for entry in range(starts[point], starts[point + 1]):
            if coordinates[entry] < block_end:
                continue
            vertex = np.int64(coordinates[entry]) // k
            block_end = (vertex + 1) * k
            around = neighbours[slot_starts[vertex] : slot_starts[vertex + 1]]
            for earlier in range(found):
                for slot in range(len(around)):
                    shared += around[slot] == noisy[earlier]
            noisy[found] = vertex
            found += 1
        counts[point] = found * (k - 1) - shared * marginals + 1


@inline_kernel
def _sort_pairs(pairs: Integers, count: int, scale: float, bins: Integers, out: Integers) -> None:
    """Bucket sort by the high halves, which `scale` maps into [0, 1). Linear on spread keys."""
    for place in range(count + 1):
        bins[place] = 0
    for place in range(count):
        bins[np.uint32((pairs[place] >> 32) * scale * count) + np.uint32(1)] += 1
    for place in range(count):
        bins[place + 1] += bins[place]
    for place in range(count):
        bucket = np.uint32((pairs[place] >> 32) * scale * count)
        out[np.uint64(bins[bucket])] = pairs[place]
        bins[bucket] += 1
    for place in range(1, count):
        pair, hole = out[place], place
        while hole > 0 and out[hole - 1] > pair:
            out[hole] = out[hole - 1]
            hole -= 1
        out[hole] = pair


@kernel
def _fill_entries(
    signals: Floats,
    starts: Integers,
    coordinates: Integers,
    coefficients: Floats,
    most: int,
    k: int,
    marginals: int,
    slot_starts: Integers,
    slot_edges: Integers,
    private_starts: Integers,
    blocks: Floats,
    ends: Integers,
    columns: Integers,
    values: Floats,
) -> None:
    sums = np.empty(most * k)  # of each noisy vertex's rows
    # An edge in the high half, and in the low half where its values stand in `sums`.
    pairs, ordered = np.empty(most * k, np.int64), np.empty(most * k, np.int64)
    bins = np.empty(most * k + 1, np.int64)
    edge_count = len(slot_edges) // 2
    for point in range(len(signals)):
        out, last = np.uint64(ends[point]), signals[point]
        entry, base, pair_count = starts[point], 0, 0
        while entry < starts[point + 1]:
            vertex = np.int64(coordinates[entry]) // k
            total = sums[base : base + k]
            for column in range(k):
                total[column] = 0.0
            while entry < starts[point + 1] and coordinates[entry] < (vertex + 1) * k:
                row, weight = blocks[vertex, coordinates[entry] - vertex * k], coefficients[entry]
                for column in range(k):
                    total[column] += weight * row[column]
                entry += 1
            first = private_starts[vertex]
            private = private_starts[vertex + 1] - first
            for column in range(np.uint64(private)):
                columns[out + column], values[out + column] = first + column, total[column]
            out += np.uint64(private)
            place = base + private
            for slot in range(slot_starts[vertex], slot_starts[vertex + 1] if marginals else 0):
                pairs[pair_count] = slot_edges[slot] << 32 | place
                pair_count, place = pair_count + 1, place + marginals
            last += total[k - 1]
            base += k
        _sort_pairs(pairs, pair_count, 1.0 / edge_count, bins, ordered)
        previous, run = -1, np.uint64(marginals)
        for position in range(pair_count):
            edge, source = ordered[position] >> 32, np.uint64(ordered[position] & 0xFFFFFFFF)
            if edge == previous:
                for answer in range(run):
                    values[out - run + answer] += sums[source + answer]
                continue
            first = private_starts[-1] + edge * marginals
            for answer in range(run):
                columns[out + answer], values[out + answer] = first + answer, sums[source + answer]
            out, previous = out + run, edge
        columns[out], values[out] = private_starts[-1] + edge_count * marginals, last
