"""Invalid arguments, and valid ones of unusual types. The property tests pass them everywhere."""

import ctypes
import decimal
import enum
import fractions
import os
import random
import time

import numpy as np

SEED = int(os.environ.get("SEED", 1))
DURATION = float(os.environ.get("DURATION", 0))


class OwnError(Exception):
    """What a value's own method raises. It passes through unchanged, and so names no argument."""


class Index:
    def __init__(self, answer):
        self.answer = answer

    def __index__(self):
        return self.answer() if callable(self.answer) else self.answer

    def __repr__(self):
        return f"Index({self.answer!r})"


class Raising:
    """Fails at whatever is asked of it."""

    def _fail(self, *arguments, **keywords):
        raise OwnError

    __index__ = __float__ = __bool__ = __iter__ = __fspath__ = __cuda_stream__ = _fail


class OnlyInt:
    def __int__(self):
        return 5


class Int(int):
    pass


class Text(str):
    pass


class Bytes(bytes):
    pass


class Lying(list):
    """Its methods disagree with its items."""

    def __len__(self):
        return 1000

    def __iter__(self):
        return iter([None] * 7)

    def __getitem__(self, index):
        return None


class Colour(enum.IntEnum):
    RED = 2


def _released():
    with memoryview(bytearray(64)) as view:
        return view


def _read_only(array):
    array.flags.writeable = False
    return array


def edges(bits):
    """The integers on each side of the limits of a signed and an unsigned type of that width."""
    return [limit + step for limit in (-(2 ** (bits - 1)), 2 ** (bits - 1), 2**bits) for step in (-1, 0)]


INTEGERS = [-1, 0, 1, 2, *(edge for bits in (8, 16, 32, 64) for edge in edges(bits)), 2**128, -(10**5000)]
NUMBERS = [
    *(True, Int(3), Colour.RED, OnlyInt(), Index(2), Index(-1), Index(2**64), Index("2"), Raising()),
    *(np.int8(-1), np.uint64(2**64 - 1), np.int32(2), np.float32(2), np.array(2), np.True_),
    *(2.0, 2.5, -1.0, 1e30, 1e300, float("inf"), float("nan"), 1j),
    *(decimal.Decimal(2), fractions.Fraction(5, 2)),
]
TEXTS = ["", "2", "text", Text("text"), "a\0b", "\udc80", "é" * 3000]
BUFFERS = [
    *(b"", b"2", b"x" * 256, Bytes(b"y" * 256), bytearray(2), bytearray(256), _released()),
    *(memoryview(b"z" * 256), memoryview(bytearray(512))[::2], memoryview(bytearray(256))[::-1]),
    *(np.zeros(64), np.zeros((8, 8)).T, np.zeros((8, 16))[:, ::2], _read_only(np.zeros(64))),
    *(np.full(64, None), np.zeros(32, "i8,O")),
    *(ctypes.c_int(2), (ctypes.c_char * 256)()),
]
OTHERS = [
    None,
    object(),
    int,
    len,
    ...,
    [],
    (),
    [None],
    ((), ()),
    [[1]],
    {},
    {1: 2},
    {"no": 1},
    {1},
    range(3),
]
VALUES = [*INTEGERS, *NUMBERS, *TEXTS, *BUFFERS, *OTHERS]


def shown(value):
    try:
        return f"{value!r:.60}"
    except ValueError:
        return f"<{type(value).__name__} that cannot be printed>"


def rounds(share):
    """For each round, a function that picks values to try. `make test` has one, which takes a share of them.

    With a DURATION the first takes them all, and the rest bring integers of every width.
    """
    rng, end = random.Random(SEED), time.monotonic() + DURATION

    def some(values):
        return rng.sample(values, int(len(values) * share + rng.random()))

    def with_integers(values):
        fresh = [rng.choice((1, -1)) * rng.getrandbits(rng.randint(1, 66)) for _ in range(8)]
        return [*some(values), *fresh[:6], *map(Index, fresh[6:])]

    yield list if DURATION else some
    while time.monotonic() < end:
        yield with_integers
