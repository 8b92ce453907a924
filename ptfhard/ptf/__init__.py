"""Hypotheses, their certified signs, and scores."""

from ptfhard.ptf.base import Hypothesis, PolynomialThreshold
from ptfhard.ptf.frames import UNSURE, Frame, Screen
from ptfhard.ptf.halfspace import Halfspace
from ptfhard.ptf.labels import two_classes
from ptfhard.ptf.score import Score, score_arrays, tally

__all__ = [
    "UNSURE",
    "Frame",
    "Halfspace",
    "Hypothesis",
    "PolynomialThreshold",
    "Score",
    "Screen",
    "score_arrays",
    "tally",
    "two_classes",
]
