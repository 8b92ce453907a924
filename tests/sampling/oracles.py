"""The samplers again, in plain Python integers and the standard library's exp and log."""

import math

from ptfhard.sampling.gaussian import _FLOORS, _TAIL_START, _WIDTHS

GOLDEN, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def splitmix(state, skip=0):
    state = int(state) + skip * GOLDEN
    while True:
        state = (state + GOLDEN) & MASK
        bits = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & MASK
        yield bits ^ (bits >> 31)


def uniform(source):
    return ((next(source) >> 11) + 1) / 2**53


def gaussian(bits, source):
    """The ziggurat, starting from one word and taking any others from `source`."""
    while True:
        layer, signed = bits % (len(_WIDTHS) - 1), bits - (bits >> 63 << 64)
        value = ((signed >> 11) + 0.5) / 2**52 * _WIDTHS[layer]
        if abs(value) < _WIDTHS[layer + 1]:
            return value
        while layer == 0:
            excess = -math.log(uniform(source)) / _TAIL_START
            if -2 * math.log(uniform(source)) > excess**2:
                return math.copysign(_TAIL_START + excess, value)
        height = _FLOORS[layer] + uniform(source) * (_FLOORS[layer + 1] - _FLOORS[layer])
        if height < math.exp(-(value**2) / 2):
            return value
        bits = next(source)


def gaussian_at(key, place):
    bits = next(splitmix(key, place))
    return gaussian(bits, splitmix(bits))


def coin_sum_at(coins, key, place):
    if coins == 0:
        return gaussian_at(key, place)
    if coins >= 2**40:
        parity = coins % 2
        return 2 * round((gaussian_at(key, place) * math.sqrt(coins) - parity) / 2) + parity
    level, heads = uniform(splitmix(key, place)) * 2**coins, 0
    while (level := level - math.comb(coins, heads)) > 0:
        heads += 1
    return 2 * heads - coins


def subset(key, row, population, size):
    source, left = splitmix(key, row * size), list(range(population))
    return sorted(left.pop(int((1 - uniform(source)) * len(left))) for _ in range(size))


def noisy_items(rate, key, row, items):
    source, place, found = splitmix(next(splitmix(key, row // 64))), -1, []
    while (place := place + 1 + int(math.log(uniform(source)) / math.log1p(-rate))) < 64 * items:
        if place // items == row % 64:
            found.append(place % items)
    return found
