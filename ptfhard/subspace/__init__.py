"""List-decodable subspace recovery: find subspaces that hold a small share of the points."""

from ptfhard.subspace.geometry import frobenius_distance, principal_angles
from ptfhard.subspace.model import Sample, ambiguous_cube, generate, mixed_regression
from ptfhard.subspace.recovery import recover
from ptfhard.subspace.results import Recovery, Subspace

__all__ = [
    "Recovery",
    "Sample",
    "Subspace",
    "ambiguous_cube",
    "frobenius_distance",
    "generate",
    "mixed_regression",
    "principal_angles",
    "recover",
]
