"""The public `check`."""

import os
from typing import Any

from ptfhard.datasets.check_file import check_file
from ptfhard.datasets.dataset import Dataset
from ptfhard.datasets.split import Split
from ptfhard.errors import InputError
from ptfhard.ptf import Hypothesis, Score, score_arrays


def check(data: Any, hypothesis: Hypothesis, **file_options: Any) -> Score:
    """Count exactly how many points the hypothesis labels correctly.

    `data` is a split, a pair `(X, y)`, a dataset (its test points, if it has any), or a file,
    which may come with `split`, `label_column` and `index_base`.

    >>> from ptfhard.ptf import Halfspace
    >>> check(([[1, 1, 1]], [1]), Halfspace([1e16, 1, -1e16])).accuracy
    1.0
    """
    if isinstance(data, str | os.PathLike):
        return check_file(data, hypothesis, **file_options)
    if file_options:
        raise InputError(f"{', '.join(file_options)}: only for a file; of a dataset, pass a split")
    if isinstance(data, Dataset):
        data = data.test if len(data.test) else data.train
    if isinstance(data, Split):
        return data.score(hypothesis)
    if isinstance(data, tuple | list) and len(data) == 2:
        return score_arrays(data[0], data[1], hypothesis)
    raise InputError(
        f"check takes a split, a dataset, a pair (X, y) or a file, got {type(data).__name__}"
    )
