"""A natural logarithm that is the same on every machine, and that vectorises.

Only +, -, * and / are used. IEEE 754 fixes their results, whereas the last bit of the C
library's `log` varies.
"""

import numpy as np

from ptfhard.jit import kernel

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def portable_log(value: float) -> float:
    """The logarithm of a positive, normal float."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # from √½ to √2
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = 1 / 17 + square * (1 / 19 + square * (1 / 21 + square * (1 / 23)))  # of atanh
    series = 1 / 9 + square * (1 / 11 + square * (1 / 13 + square * (1 / 15 + square * series)))
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * series)))
    return 2.0 * ratio * series + exponent * 0.6931471805599453


log_kernel = kernel(portable_log)
