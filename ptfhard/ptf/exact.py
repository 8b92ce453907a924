"""Exact signs, in compiled integer arithmetic. Nothing here rounds, overflows or underflows.

A number is a run of signed 26-bit limbs, least significant first, and a *place*: limb i counts
2**(26 * (place + i)). Every float is three limbs. After `_carry`, the top limb has the sign.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ptfhard.arrays import Floats, Integers, Signs
from ptfhard.jit import kernel
from ptfhard.ptf.bounds import frozen
from ptfhard.ptf.points import Block, SparseRows

Limbs = NDArray[np.int64]

_BITS = 26
_MASK = (1 << _BITS) - 1
_HALF = 1 << (_BITS - 1)
_FLOAT_PLACES = 42  # a float's limbs lie within this many places of place 0
_SPARE = 3  # limbs above a sum, for its carries


@dataclass(frozen=True)
class Circuit:
    """Σ_t coefficients[t] · Π_{k in term t} (gain · ⟨w_k, x⟩ + b_k), as which every kind is read.

    Row j of `by_column` lists the weights on coordinate j, by form, and its last row lists the
    biases. A form may appear twice in a row, and then has the sum of both weights.
    """

    by_column: SparseRows
    coefficients: Floats
    term_starts: Integers
    factors: Integers
    gain: float = 1.0

    def signs(self, block: Block) -> Signs:
        """The exact sign at each of these finite points."""
        rows = _float_pieces(block)
        signs = np.empty(len(rows), np.int8)
        _exact_signs(
            *_arguments(rows.starts, rows.columns, rows.entries),
            *_arguments(self.by_column.starts, self.by_column.columns, self.by_column.entries),
            *_arguments(self.term_starts, self.factors, self.coefficients),
            self.by_column.width,
            self.gain,
            signs,
        )
        return signs


def _arguments(starts: Integers, indices: Integers, values: Floats) -> list[NDArray]:
    typed = (starts, np.int64), (indices, np.int64), (values, np.float64)
    return [frozen(np.ascontiguousarray(array, dtype)) for array, dtype in typed]


def _float_pieces(block: Block) -> SparseRows:
    """The same points, with an integer that is too long for a float written as two entries."""
    rows = block if isinstance(block, SparseRows) else SparseRows.from_dense(block)
    entries = rows.entries
    if (
        entries.dtype.kind == "f"
        or -(2**53) < entries.min(initial=0) <= entries.max(initial=0) < 2**53
    ):
        return rows
    low = entries & entries.dtype.type(_MASK)
    pieces = np.column_stack([entries - low, low]).ravel()
    return SparseRows(2 * rows.starts, np.repeat(rows.columns, 2), pieces, rows.width)


@kernel
def _split(value: float) -> tuple[int, int, int, int]:
    """A float's place and its three limbs."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits >> 52) & 0x7FF
    mantissa = (bits & ((1 << 52) - 1)) | (np.int64(exponent > 0) << 52)
    position = max(exponent, 1) - 1075 + _FLOAT_PLACES * _BITS
    place = position // _BITS
    shift = position - place * _BITS
    upper = mantissa >> (_BITS - shift)
    sign = (bits >> 63) | 1
    low = (mantissa << shift) & _MASK
    return place - _FLOAT_PLACES, sign * low, sign * (upper & _MASK), sign * (upper >> _BITS)


@kernel
def _add_multiple(limbs: Limbs, at: int, factor: int, low: int, middle: int, high: int) -> None:
    """Add one limb times three. Each sum grows by under 2**27, so carries can wait."""
    low, middle, high = factor * low, factor * middle, factor * high
    limbs[at] += low & _MASK
    limbs[at + 1] += (low >> _BITS) + (middle & _MASK)
    limbs[at + 2] += (middle >> _BITS) + (high & _MASK)
    limbs[at + 3] += high >> _BITS


@kernel
def _carry(limbs: Limbs, start: int, stop: int) -> tuple[int, int]:
    """Bring every limb into [-2**25, 2**25), and return the range without its outer zeros."""
    carry = 0
    for at in range(start, stop):
        total = limbs[at] + carry
        carry = (total + _HALF) >> _BITS
        limbs[at] = total - (carry << _BITS)
    while stop > start and limbs[stop - 1] == 0:
        stop -= 1
    while start < stop and limbs[start] == 0:
        start += 1
    return start, stop


@kernel
def _place_range(values: Floats) -> tuple[int, int]:
    """The least and the greatest place among these floats and the number 1."""
    smallest = largest = 1.0
    for at in range(len(values)):
        size = abs(values[at])
        largest = size if size > largest else largest
        smallest = size if 0 < size < smallest else smallest
    return _split(smallest)[0], _split(largest)[0]


@kernel
def _exact_signs(
    starts: Limbs,
    columns: Limbs,
    entries: Floats,
    column_starts: Limbs,
    form_of: Limbs,
    weights: Floats,
    term_starts: Limbs,
    factors: Limbs,
    coefficients: Floats,
    form_count: int,
    gain: float,
    signs: Signs,
) -> None:
    degree = 1
    for term in range(len(coefficients)):
        degree = max(degree, term_starts[term + 1] - term_starts[term])
    # Every form gets the same window of places, wide enough for any sum that these numbers make.
    least_entry, most_entry = _place_range(entries)
    least_weight, most_weight = _place_range(weights)
    gain_place, gain_low, gain_middle, gain_high = _split(gain)
    base = least_entry + least_weight + min(gain_place, -2)
    width = most_entry + most_weight + max(gain_place, -2) + 10 + _SPARE - base
    half = degree * width + 8 + _SPARE
    total_base = degree * base - _FLOAT_PLACES
    # One pool holds a scaled entry, two halves that products alternate between, and the forms.
    first_form = 8 + 2 * half
    pool = np.zeros(first_form + form_count * width, np.int64)
    spans = np.zeros(2 * form_count, np.int64)
    total = np.zeros(half + 2 * _FLOAT_PLACES, np.int64)

    for row in range(len(signs)):
        for at in range(first_form, len(pool)):
            pool[at] = 0
        for entry in range(starts[row], starts[row + 1] + 1):
            is_bias = entry == starts[row + 1]
            column = len(column_starts) - 2 if is_bias else columns[entry]
            if column_starts[column] == column_starts[column + 1]:
                continue
            place, low, middle, high = _split(1.0 if is_bias else entries[entry])
            if is_bias or gain == 1:
                pool[0], pool[1], pool[2] = low, middle, high
                length = 3
            else:
                for at in range(7):
                    pool[at] = 0
                for at, limb in enumerate((low, middle, high)):
                    _add_multiple(pool, at, limb, gain_low, gain_middle, gain_high)
                length = _carry(pool, np.int64(0), np.int64(7))[1]
                place += gain_place
            for link in range(column_starts[column], column_starts[column + 1]):
                weight_place, low, middle, high = _split(weights[link])
                target = first_form + form_of[link] * width + place + weight_place - base
                for at in range(length):
                    if pool[at] and weights[link]:
                        _add_multiple(pool, target + at, pool[at], low, middle, high)
        for form in range(form_count):
            window = first_form + form * width
            spans[2 * form], spans[2 * form + 1] = _carry(pool, window, window + width)

        lowest, highest = len(total), 0
        for term in range(len(coefficients)):
            vanishes = False
            for link in range(term_starts[term], term_starts[term + 1]):
                vanishes |= spans[2 * factors[link]] == spans[2 * factors[link] + 1]
            if vanishes or coefficients[term] == 0:
                continue
            place, pool[8], pool[9], pool[10] = _split(coefficients[term])
            start, stop = np.int64(8), np.int64(11)
            for link in range(term_starts[term], term_starts[term + 1]):
                form = factors[link]
                form_start, form_stop = spans[2 * form], spans[2 * form + 1]
                target = 8 + half if start < 8 + half else 8
                end = target + (stop - start) + (form_stop - form_start) + 1
                for at in range(target, end):
                    pool[at] = 0
                # A form has under 2**9 limbs, so these sums of 51-bit products cannot overflow.
                for left in range(stop - start):
                    for right in range(form_stop - form_start):
                        pool[target + left + right] += pool[start + left] * pool[form_start + right]
                start, stop = _carry(pool, target, end)
                place += (start - target) + base + form_start - (first_form + form * width)
            target = place - total_base
            for at in range(stop - start):
                total[target + at] += pool[start + at]
            lowest, highest = min(lowest, target), max(highest, target + stop - start + _SPARE)

        start, stop = _carry(total, lowest, highest)
        signs[row] = 0 if start >= stop else 1 if total[stop - 1] > 0 else -1
        for at in range(start, stop):
            total[at] = 0
