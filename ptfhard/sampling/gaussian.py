"""Standard Gaussians by a 256-layer ziggurat (Marsaglia and Tsang).

Only +, -, *, / and the square root are used. IEEE 754 fixes their results, whereas the last
bit of `log` and `exp` varies between C libraries.
"""

import math

import numpy as np

from ptfhard.arrays import Floats
from ptfhard.jit import kernel
from ptfhard.sampling.bits import State, next_bits, next_uniform

_LAYERS = 256
_TAIL_START = 3.654152885361009
_TAIL_HEIGHT = 0.0012602859304985975  # exp(-_TAIL_START**2 / 2)
_LAYER_AREA = 0.004928673233974655


def _portable_log(value: float) -> float:
    mantissa, exponent = math.frexp(value)
    if mantissa < 0.7071067811865476:
        mantissa, exponent = 2.0 * mantissa, exponent - 1
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0  # of atanh
    for odd in range(23, 0, -2):
        series = series * (ratio * ratio) + 1.0 / odd
    return 2.0 * ratio * series + exponent * 0.6931471805599453


def _layers() -> tuple[Floats, Floats]:
    """Each layer's half-width and floor; the base layer is widened to stand for the tail."""
    widths, floors = [_LAYER_AREA / _TAIL_HEIGHT, _TAIL_START], [0.0, _TAIL_HEIGHT]
    while len(widths) < _LAYERS:
        floors.append(floors[-1] + _LAYER_AREA / widths[-1])
        widths.append(math.sqrt(-2.0 * _portable_log(floors[-1])))
    return np.array([*widths, 0.0]), np.array([*floors, 1.0])


_WIDTHS, _FLOORS = _layers()
_log = kernel(_portable_log)


@kernel
def _candidate(state: State) -> tuple[State, np.uint64, float]:
    state, bits = next_bits(state)
    layer = bits & np.uint64(_LAYERS - 1)
    return state, layer, ((np.int64(bits) >> 11) + 0.5) * 2.0**-52 * _WIDTHS[layer]


@kernel
def _settle_edge(state: State, layer: np.uint64, value: float) -> tuple[State, float]:
    """The rare candidate outside its layer's inner rectangle."""
    while layer != 0:
        state, height = next_uniform(state)
        above = layer + np.uint64(1)
        if _log(_FLOORS[layer] + height * (_FLOORS[above] - _FLOORS[layer])) < -0.5 * value * value:
            return state, value
        state, layer, value = _candidate(state)
        if abs(value) < _WIDTHS[layer + np.uint64(1)]:
            return state, value
    while True:
        state, first = next_uniform(state)
        state, second = next_uniform(state)
        excess = -_log(first) / _TAIL_START
        if -2.0 * _log(second) > excess * excess:
            return state, math.copysign(_TAIL_START + excess, value)


@kernel
def next_gaussian(state: State) -> tuple[State, float]:
    """One N(0, 1) draw."""
    state, layer, value = _candidate(state)
    if abs(value) < _WIDTHS[layer + np.uint64(1)]:
        return state, value
    return _settle_edge(state, layer, value)
