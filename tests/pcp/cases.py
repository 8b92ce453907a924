"""Small datasets that between them take every path through the folding code."""

import warnings
from functools import cache

import numpy as np
from scipy import sparse

import ptfhard as ph

SMALL = {"vertices": 12, "graph_degree": 3, "labels": 13, "edge_labels": 3, "blocks": 4}


def _irregular():
    """A path with a repeated edge, and a star; nothing about it is balanced."""
    edges = [[1, 0], [0, 1], [1, 2], [2, 3], [4, 2], [2, 5]]
    projections = np.random.default_rng(0).integers(2, size=(6, 2, 12))
    projections[:, :, 0] = 0
    return ph.LabelCover(edges, projections)


FILE = {"label_cover": _irregular(), "labeling": [0] * 6, "blocks": 4}
CASES = {
    "orthonormal": SMALL,
    "local": SMALL | {"basis": "local"},
    "general": SMALL | {"graph_degree": 4, "labels": 8},
    "no private part": SMALL
    | {"labels": 21, "graph_degree": 5, "edge_labels": 5, "instance_seed": 1},
    "one answer": SMALL | {"edge_labels": 1, "basis": "local"},
    "irregular": FILE,
    "irregular local": FILE | {"basis": "local"},
    "gaussian": SMALL | {"coins": 0},
    "basic": SMALL | {"pcp": "basic"},
    "p1": {"pcp": "p1", "labels": 7, "blocks": 4},
}
FOLDED = [name for name, keys in CASES.items() if "pcp" not in keys]


def quietly(recipe=None, **keys):
    with warnings.catch_warnings(action="ignore"):
        return ph.generate(recipe, **keys)


@cache
def case(name, **changes):
    return quietly(
        {"noise": 0.05, "points": 600, "test_points": 0, "seed": 1} | CASES[name], **changes
    )


def dense(points):
    return points.toarray() if sparse.issparse(points) else points
