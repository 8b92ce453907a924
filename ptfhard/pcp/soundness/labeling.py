"""From a polynomial to a labeling: BGS Figure 4, and a heuristic variant of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptfhard.arrays import Floats, Integers
from ptfhard.labelcover import LabelCover
from ptfhard.pcp.draws import sample_draws
from ptfhard.pcp.parameters import Parameters
from ptfhard.pcp.soundness.bases import Choice
from ptfhard.pcp.soundness.hybrid import ROUND_OFF, HybridCoefficients
from ptfhard.progress import progress
from ptfhard.sampling import Stream


@dataclass(frozen=True, eq=False)
class Decoding:
    """The best labeling of some trials."""

    labeling: Integers = field(repr=False)
    satisfied: float  # the fraction of edges
    rule: str
    trial: int  # which one found it, counting from 0
    hermite_degree: int  # d*
    candidates: float  # the mean size of the sets that its labels were drawn from
    unlabeled: int  # vertices whose set was empty, and which got a uniform label

    def as_dict(self) -> dict[str, Any]:
        """The result in JSON's types."""
        report = dict(vars(self))
        return report | {"labeling": report.pop("labeling").tolist()}


def figure4_sets(squares: Floats, noise: float) -> NDArray[np.bool_]:
    """Γ₀ of equation (36): the labels with more than ν²/4 of their vertex's mass, ν = ε²/4.

    >>> figure4_sets(np.array([[1.0, 0.1, 1e-12, 0.0]]), 0.01)
    array([[ True,  True, False, False]])
    """
    return squares > (noise**2 / 4) ** 2 / 4 * squares.sum(axis=1, keepdims=True)


def heaviest_sets(squares: Floats, noise: float) -> NDArray[np.bool_]:
    """The labels that tie, up to round-off, for their vertex's largest mass. A heuristic."""
    return squares > (1 - ROUND_OFF) * squares.max(axis=1, keepdims=True)


RULES = {"figure4": figure4_sets, "heaviest": heaviest_sets}


def decode_labeling(
    polynomials: Iterable[HybridCoefficients],
    cover: LabelCover,
    parameters: Parameters,
    *,
    rule: str,
    trials: int,
    stream: Stream,
) -> Decoding:
    """The best of all the trials of all the polynomials, stopping at a perfect labeling."""
    best = None
    for position, coefficients in enumerate(polynomials):
        for found in _trials(coefficients, cover, parameters, rule, trials, stream.child(position)):
            if best is None or _merit(found) > _merit(best):
                best = found
            if best.satisfied == 1:
                return best
    assert best is not None
    return best


def _merit(decoding: Decoding) -> tuple[bool, float]:
    # A labeling that is all guesswork is kept only if there is no other.
    return decoding.candidates > 0, decoding.satisfied


def _trials(
    coefficients: HybridCoefficients,
    cover: LabelCover,
    parameters: Parameters,
    rule: str,
    trials: int,
    stream: Stream,
) -> Iterator[Decoding]:
    """Each trial draws j* and the other blocks, and then takes every d* in turn."""
    with progress("Decoding", trials) as advance:
        for trial in range(trials):
            # A halfspace's coefficients do not depend on the other blocks.
            if trial == 0 or coefficients.degree > 1:
                draws = sample_draws(parameters, stream.child("others"), 1, start=trial)
                block = stream.child("block").integers(parameters.blocks, 1, 1, start=trial).item()
                layers = coefficients.squares(Choice.of(draws, 0, cover.labels).without(block))
                sets = [_Sets(RULES[rule](layer, parameters.noise)) for layer in layers]
            for layer, kept in enumerate(sets):
                if layer and not kept.mean_size:
                    continue
                uniforms = stream.child(f"labels {layer}").uniforms(1, cover.vertices, start=trial)
                labeling = kept.draw(uniforms[0])
                value = cover.value(labeling)
                yield Decoding(labeling, value, rule, trial, layer, kept.mean_size, kept.empty)
            advance(1)


class _Sets:
    """A set of labels for each vertex, of which an empty one stands for all."""

    def __init__(self, kept: NDArray[np.bool_]) -> None:
        sizes, self._labels = np.count_nonzero(kept, axis=1), kept.shape[1]
        self.mean_size, self.empty = float(sizes.mean()), int(np.count_nonzero(sizes == 0))
        self._members = np.flatnonzero(kept | (sizes == 0)[:, None])
        self._sizes = np.where(sizes, sizes, self._labels)
        self._ends = np.cumsum(self._sizes)

    def draw(self, uniforms: Floats) -> Integers:
        """One member of each set, given numbers in (0, 1]."""
        return (
            self._members[self._ends - np.ceil(uniforms * self._sizes).astype(int)] % self._labels
        )
