"""The sign of the lowest non-zero coefficient of a polynomial in η, at each point.

Residues are whole numbers held in floats, of size at most about 2^25, so no operation rounds.
"""

import numpy as np

from ptfhard.arrays import Floats, Integers, Signs
from ptfhard.jit import kernel
from ptfhard.pcp.exact.residues import PRIME_BITS
from ptfhard.ptf import UNSURE

# Covers a degree of 256, and how far a number can lie under the place of its top digit.
_SPARE_BITS = 12


@kernel
def _reduced(value: float, prime: float, reciprocal: float) -> float:
    return value - prime * np.rint(value * reciprocal)


@kernel
def _top_digit(residues: Floats, primes: Floats, reciprocals: Floats, inverses: Floats) -> int:
    """Turn residues into balanced mixed-radix digits (Garner), and find the last that is not 0."""
    top = -1
    for place in range(len(primes)):
        prime, reciprocal, lower = primes[place], reciprocals[place], 0.0
        for earlier in range(top, -1, -1):
            lower = _reduced(lower * primes[earlier] + residues[earlier], prime, reciprocal)
        rest = _reduced(residues[place] - lower, prime, reciprocal)
        residues[place] = _reduced(rest * inverses[place], prime, reciprocal)
        if residues[place]:
            top = place
    return top


@kernel
def lowest_signs(
    labels: Signs,
    vertices: Integers,
    levels: Floats,
    starts: Integers,
    coordinates: Integers,
    offsets: Floats,
    atom_starts: Integers,
    entry_forms: Integers,
    entry_weights: Integers,
    child_starts: Integers,
    node_forms: Integers,
    node_coefficients: Integers,
    primes: Floats,
    inverses: Floats,
    form_count: int,
    first_head: int,
    scale: float,
    degree: int,
    room: float,
    signs: Signs,
) -> None:
    """Given `Draws`, a `Circuit` and |t| ≤ 2^-room; UNSURE where the root bound fails."""
    width, blocks = np.uint64(len(primes)), levels.shape[1]
    reciprocals, total = np.empty(len(primes)), np.empty(len(primes))
    for q in range(width):
        reciprocals[q] = 1 / primes[q]
    # The forms that a point touches get consecutive slots, and equal constants + slopes·t.
    slots, touched = np.empty(form_count, np.int64), np.empty(form_count, np.int64)
    for form in range(form_count):
        slots[form] = -1
    constants, slopes = np.empty((form_count, len(primes))), np.empty((form_count, len(primes)))
    # The nodes whose forms are all touched: each one's number, parent and slot, and its product's
    # coefficients of the last two powers of t.
    walk = np.empty((len(node_forms), 3), np.uint64)
    products = np.empty((2, len(node_forms), len(primes)))
    always_safe = PRIME_BITS * len(primes) + _SPARE_BITS < room

    for point in range(len(labels)):
        used, first = 0, starts[point]
        for index in range(blocks + 1 + starts[point + 1] - first):
            if index < blocks:
                atom, size, slope = first_head + vertices[point, index], levels[point, index], 1.0
            elif index == blocks:
                atom, size, slope = len(atom_starts) - 2, scale, 0.0
            else:
                noisy = first + index - blocks - 1
                atom, size, slope = np.int64(coordinates[noisy]), offsets[noisy], -1.0
            if atom_starts[atom] == atom_starts[atom + 1]:
                continue
            for q in range(width):
                total[q] = _reduced(size, primes[q], reciprocals[q])
            for entry in range(np.uint64(atom_starts[atom]), np.uint64(atom_starts[atom + 1])):
                form = entry_forms[entry]
                if slots[form] < 0:
                    slots[form], touched[used] = used, form
                    for q in range(width):
                        constants[used, q] = slopes[used, q] = 0.0
                    used += 1
                own = np.uint64(slots[form])
                for q in range(width):
                    weight = entry_weights[entry, q]
                    constants[own, q] += _reduced(total[q] * weight, primes[q], reciprocals[q])
                    slopes[own, q] += slope * weight
        for index in range(used):
            own = np.uint64(index)
            for q in range(width):
                constants[own, q] = _reduced(constants[own, q], primes[q], reciprocals[q])
                slopes[own, q] = _reduced(slopes[own, q], primes[q], reciprocals[q])

        walk[0, 0], reached, step = 0, 1, 0
        while step < reached:
            node = np.int64(walk[step, 0])
            low, high = child_starts[node], child_starts[node + 1]
            scan = high - low <= 8 * used  # else search the children for each touched form
            for index in range(high - low if scan else used):
                child = low + index
                if not scan:
                    child, span = low, high - low
                    while span > 1:
                        half = span >> 1
                        child += half * (node_forms[child + half] <= touched[index])
                        span -= half
                slot = slots[node_forms[child]]
                if slot >= 0 and (scan or slot == index):
                    walk[reached, 0], walk[reached, 1], walk[reached, 2] = child, step, slot
                    reached += 1
            step += 1
        for index in range(used):
            slots[touched[index]] = -1

        sign, lowest, lowest_top = 0, 0, 0
        for power in range(degree + 1):
            now, before = np.uint64(power & 1), np.uint64(1 - (power & 1))
            for q in range(width):
                products[now, 0, q] = power == 0
                total[q] = node_coefficients[0, q] * (power == 0)
            for at in range(np.uint64(1), np.uint64(reached)):
                here, parent, own = walk[at, 0], walk[at, 1], walk[at, 2]
                for q in range(width):
                    value = products[now, parent, q] * constants[own, q]
                    if power:
                        value += products[before, parent, q] * slopes[own, q]
                    products[now, at, q] = value = _reduced(value, primes[q], reciprocals[q])
                    value *= node_coefficients[here, q]
                    total[q] += _reduced(value, primes[q], reciprocals[q])
            top = _top_digit(total, primes, reciprocals, inverses)
            if top < 0:
                continue
            if not sign:
                sign = (1 if total[top] > 0 else -1) * (labels[point] if power & 1 else 1)
                lowest, lowest_top = power, top
                if always_safe:
                    break
            elif PRIME_BITS * (top + 1 - lowest_top) + _SPARE_BITS >= (power - lowest) * room:
                sign = UNSURE
        signs[point] = sign
