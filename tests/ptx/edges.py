"""The values that instructions are swept over: each type's edges in every combination, then random ones."""

import functools
import hashlib
import itertools

import numpy as np

ROWS = 2048

# The bits of the exponent and of the fraction.
FLOATS = {"e4m3": (4, 3), "e5m2": (5, 2), "f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def noise(seed, count):
    """The same 64-bit numbers under any version of NumPy."""
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(8 * count), np.uint64)


def width_of(kind):
    if kind.endswith("x2"):
        return 2 * width_of(kind[:-2])
    if kind in FLOATS:
        return 1 + sum(FLOATS[kind])
    return {"pred": 1, "count": 32}.get(kind) or int(kind[1:])


def float_edges(exponent_bits, fraction_bits):
    """Those that matter most come first."""
    unit, sign = 1 << fraction_bits, 1 << exponent_bits + fraction_bits
    infinity = sign - unit
    one = infinity // 2 & -unit
    first = [0, sign, one, sign | one + 1, 1, unit, infinity - 1, infinity, sign | infinity]
    first += [infinity | unit // 2 | 1, one - 1]
    halves = [one - unit, one + unit // 2, one + unit + unit // 4, one - (fraction_bits + 1) * unit]
    rest = [unit - 1, unit + 1, 3, infinity + 1, infinity - unit, one + unit, *halves]
    return first + rest + [sign | each for each in [one, 1, unit, infinity - 1, one - 1, *rest]]


def conversion_edges(kind):
    """Where an integer or a narrower float overflows, underflows or has a tie."""
    values = [2.0**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, -0.5, 0)]
    for exponent_bits, fraction_bits in list(FLOATS.values())[:-1]:
        bias, half_step = 2 ** (exponent_bits - 1) - 1, 2.0 ** -(fraction_bits + 1)
        least = 2.0 ** (1 - bias)
        values += [1 + half_step, 1 + 3 * half_step, least * half_step, least * (1 - half_step)]
        values += [least * (1 - half_step / 2), least, 2.0**bias * (2 - half_step)]
    with np.errstate(over="ignore"):
        numbers = np.array([*values, 448, 464], {"f16": "f2", "f64": "f8"}.get(kind, "f4"))
    bits = numbers.view(f"u{numbers.itemsize}") >> (16 if kind == "bf16" else 0)
    signs = (0, 1 << width_of(kind) - 1)
    return [max(each + step, 0) | sign for each in bits.tolist() for step in (-1, 0, 1) for sign in signs]


def integer_edges(width):
    top = 1 << width - 1
    values = [0, 1, -1, top, top - 1, 2, -2, top + 1, 7, 0x5A5A5A5A5A5A5A5A, 0x89ABCDEF01234567]
    values += [(1 << bits) + step for bits in (5, 7, 8, 15, 16, 23, 24, 31, 32) for step in (-1, 0)]
    values += [(1 << 24) + 1, (1 << 53) + 1, top // 2 + (top >> 9) + 1, -128, -129, -32768, -32769]
    return list(dict.fromkeys(each % (2 * top) for each in values))


def edges_of(kind):
    if kind == "count":
        return [0, 1, 8, 15, 16, 31, 32, 33, 63, 64, 255, 256, 257, 2**31, 2**32 - 1]
    if kind.endswith("x2"):
        halves = edges_of(kind[:-2])
        return [low | halves[(i + 3) % len(halves)] << width_of(kind[:-2]) for i, low in enumerate(halves)]
    return float_edges(*FLOATS[kind]) if kind in FLOATS else integer_edges(width_of(kind))


def random_values(kind, seed):
    if kind.endswith("x2"):
        return random_values(kind[:-2], seed) | random_values(kind[:-2], seed + "high") << width_of(kind[:-2])
    bits, choice = noise(seed, ROWS) >> 64 - width_of(kind), noise(seed + "choice", ROWS)
    if kind == "count":
        return bits % 70
    if kind not in FLOATS:
        return bits >> choice % 3 // 2 * (choice % 61 % width_of(kind))
    # Two in three are near 1, so that sums round and cancel.
    exponent_bits, fraction_bits = FLOATS[kind]
    exponent = 2 ** (exponent_bits - 1) - 5 + choice % 11 << fraction_bits
    near_one = bits & 2**64 - 1 - (2**exponent_bits - 1 << fraction_bits) | exponent
    return np.where(choice % 3 > 0, near_one, bits)


@functools.cache
def table(kinds):
    """ROWS rows of four words, of which the first are of these kinds."""
    made = np.zeros((ROWS, 4), np.uint64)
    edges = [edges_of(kind) for kind in kinds]
    for column, kind in enumerate(kinds):
        choice = noise(f"edge {column}", ROWS)
        some_edge = np.array(edges[column], np.uint64)[choice % len(edges[column])]
        made[:, column] = np.where(choice >> 62 == 0, some_edge, random_values(kind, f"value {column}"))
    if len(kinds) == 1 and kinds[0] in FLOATS:
        edges[0] += conversion_edges(kinds[0])
    rows = list(itertools.product(*(each[: {3: 11, 4: 6}.get(len(kinds))] for each in edges)))
    made[: len(rows), : len(kinds)] = np.array(rows, np.uint64)
    return made
