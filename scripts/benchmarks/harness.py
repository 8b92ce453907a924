"""What a benchmark row is, and how it is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_LEAST_SECONDS = 0.3
_LONG_SECONDS = 2.0


@dataclass(frozen=True)
class Side:
    """One way to do the work. `run()` handles `items` items; rates are compared per item."""

    name: str
    run: Callable[[], Any]
    items: float = 1


@dataclass(frozen=True)
class Row:
    """Our way beside a baseline. `agree` gets both results and says whether they match."""

    work: str
    ours: Side
    baseline: Side
    agree: Callable[[Any, Any], bool]
    target: float | None = None  # the ratio promised; None means "no slower"


def measure(side: Side, clock: Callable[[], float]) -> tuple[float, Any]:
    """The best time of several runs, and a result. The first run, which may compile, is not one."""
    result = side.run()
    times: list[float] = []
    began = time.perf_counter()
    while (spent := time.perf_counter() - began) < _LEAST_SECONDS or (
        len(times) < 3 and spent < _LONG_SECONDS
    ):
        del result  # a large one would crowd the next run's memory
        start = clock()
        result = side.run()
        times.append(clock() - start)
    return min(times), result
