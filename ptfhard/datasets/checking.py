"""The public `check`."""

from typing import Any

from ptfhard.datasets.dataset import Dataset
from ptfhard.datasets.split import Split
from ptfhard.errors import InputError
from ptfhard.ptf import Hypothesis, Score, score_arrays


def check(data: Any, hypothesis: Hypothesis) -> Score:
    """Count exactly how many points the hypothesis labels correctly.

    `data` is a split, a pair `(X, y)`, or a dataset, of which the test points are used if it has
    any.

    >>> from ptfhard.ptf import Halfspace
    >>> check(([[1, 1, 1]], [1]), Halfspace([1e16, 1, -1e16])).accuracy
    1.0
    """
    if isinstance(data, Dataset):
        data = data.test if len(data.test) else data.train
    if isinstance(data, Split):
        return data.score(hypothesis)
    if isinstance(data, tuple | list) and len(data) == 2:
        return score_arrays(data[0], data[1], hypothesis)
    raise InputError(f"check takes a split, a dataset or a pair (X, y), got {type(data).__name__}")
