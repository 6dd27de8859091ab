"""The oracle of the property tests: the C bytes that a Python value stands for, worked out in Python."""

import ctypes
import functools
import operator
import struct
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from cupric.bindings import driver, nvrtc
from description import Enum, Record

from tests.conformance.helpers import RULES, compile_c
from tests.conformance.samples import WORD, pointer_at
from tests.support import awkward, output_of

# Beside the values that need no CUDA, a handle and a struct that nearly nothing takes.
VALUES = [*awkward.VALUES, nvrtc.nvrtcProgram(0x1230), driver.CUuuid()]


class Text(bytes):
    """What C finds behind the pointer, whose own value does not matter."""


def is_at(meaning, address):
    if isinstance(meaning, Text):
        return ctypes.string_at(pointer_at(address)) == meaning
    return ctypes.string_at(address, len(meaning)) == meaning


def word(number):
    return number.to_bytes(WORD, "little")


def measure_numbers(folder):
    """The size of each plain number and scalar typedef that is in use, and whether the compiler signs it."""
    records = [item for item, _ in RULES.items.values() if isinstance(item, Record)]
    fields = [field for record in records for field in RULES.members(record)]
    fields += [
        field for each in RULES.libraries for binding in RULES.bindings(each) for field in binding.fields
    ]
    names = {field.type for field in fields if field.type.islower() and field.type not in RULES.items}
    names |= {name for name in RULES.items if getattr(RULES.root(name), "kind", "") == "scalar"}
    names |= {"signed char", "short", "unsigned long", "long long", "double"}
    lines = [f'#include "generated/{library.name}_api.h"' for library in RULES.libraries]
    lines += ["#include <stdio.h>", "int main(void) {"]
    lines += [f'printf("{n},%zu,%d\\n", sizeof({n}), ({n})-1 < 0);' for n in names - {"void"}]
    compile_c("\n".join([*lines, "}"]), "-D_GNU_SOURCE", "-I", folder, "-o", folder / "numbers")
    rows = (line.split(",") for line in output_of([folder / "numbers"]).splitlines())
    return {name: (int(size), is_signed == "1") for name, size, is_signed in rows}


@dataclass
class Memory:
    address: int
    size: int
    is_in_c_order: bool
    is_writable: bool


def memory_of(value):
    """None unless it is one run of bytes."""
    try:
        array = value if isinstance(value, np.ndarray) else np.asarray(memoryview(value))
    except (TypeError, ValueError):
        return None
    if not array.flags.forc or isinstance(value, np.generic):
        return None
    # Programs have outputs written into b" " * size, but the shortest are shared by the whole interpreter.
    is_writable = len(value) != 1 if isinstance(value, bytes) else array.flags.writeable
    return Memory(
        array.ctypes.data, array.nbytes, array.flags.c_contiguous, is_writable and not array.dtype.hasobject
    )


def _is_whole(value):
    """A float with no fraction, whose type also holds every smaller integer."""
    limit = 2 ** (np.finfo(value.dtype if isinstance(value, np.floating) else float).nmant + 1)
    return not hasattr(value, "__index__") and float(value).is_integer() and abs(float(value)) < limit


def _integer(value, truncates):
    kind = type(value)
    with suppress(Exception):
        if hasattr(kind, "__int__") and (truncates or not hasattr(kind, "__float__") or _is_whole(value)):
            return int(value)
        return operator.index(value)
    return None


def _fitted(number, size, is_signed):
    with suppress(OverflowError):
        return None if number is None else number.to_bytes(size, "little", signed=is_signed)
    return None


def _real(value, code):
    with suppress(Exception):
        return struct.pack(f"<{code}", value)
    return None


def _raw_address(value):
    return word(0) if value is None else _fitted(_integer(value, False), WORD, False)


def _is_struct(value):
    return hasattr(value, "getPtr") and not hasattr(value, "__index__")


def _address(value, is_written):
    if _is_struct(value):
        return word(value.getPtr())
    if memory := memory_of(value):
        return word(memory.address) if memory.is_writable or not is_written else None
    return _raw_address(value)


def _string(value):
    return Text(value.partition(b"\0")[0]) if isinstance(value, (bytes, bytearray)) else None


def _text(value):
    with suppress(UnicodeError):
        return Text(value.encode()) if isinstance(value, str) and "\0" not in value else None
    return None


def is_instance(value, name):
    """Of the class for that C type, under any of its names."""
    return name in RULES.items and any(cls.__name__ in _names_of(name) for cls in type(value).__mro__)


@functools.cache
def _names_of(name):
    return {RULES.class_name(other) for other in RULES.items if RULES.root(other) is RULES.root(name)}


class Oracle:
    def __init__(self, folder, facts):
        self._numbers, self._facts = measure_numbers(folder), facts
        self._known = {id(value): {} for value in VALUES}

    def size(self, name):
        return self._numbers[name][0] if name in self._numbers else self._facts.get(f"size of {name}", WORD)

    def edges(self, name):
        """The integers that show whether the type has the right width and sign."""
        return [-1, *awkward.edges(8 * min(self.size(name), WORD))[2:]]

    def of(self, name, value, is_written=False):
        """The bytes that C must get, or None if the value must be refused."""
        known = self._known.get(id(value), {})
        if (name, is_written) not in known:
            root = RULES.root(name)
            known[name, is_written] = (
                self._named(name, root, value) if root else self._plain(name, value, is_written)
            )
        return known[name, is_written]

    def exactly(self, name, value, is_written=False):
        """The same, where a plain integer refuses a fraction too."""
        is_plain_integer = name in self._numbers and name.islower() and name not in ("float", "double")
        return (
            None if is_plain_integer and _integer(value, False) is None else self.of(name, value, is_written)
        )

    def _named(self, name, root, value):
        if isinstance(root, Enum):
            return _fitted(_integer(value, False), self.size(name), max(root.values.values()) < 2**31)
        if isinstance(root, Record):
            return ctypes.string_at(value.getPtr(), self.size(name)) if is_instance(value, name) else None
        if hasattr(value, "getPtr") and not is_instance(value, name):
            return None
        return _fitted(
            0 if value is None else _integer(value, False), *self._numbers.get(name, (WORD, False))
        )

    def _plain(self, name, value, is_written):
        match name:
            case "float" | "double":
                return _real(value, name[0])
            case "OPTION" if isinstance(value, float):
                return _fitted(_integer(value, True), WORD, False)
            case "ADDRESS" | "OPTION":
                return _address(value, is_written)
            case "TEXT" | "ANY_TEXT" if name == "TEXT" or isinstance(value, str):
                return _text(value)
            case "STRING" | "ANY_TEXT" if name == "STRING" or not hasattr(value, "__index__"):
                return _string(value)
            case "RAW_ADDRESS" | "ANY_TEXT":
                return _raw_address(value)
        # As in NVIDIA's bindings, a plain integer takes the whole part of n / 2.
        number = _integer(value, True)
        if name == "bool":
            return _fitted(number, 8, True) and bytes([number != 0])
        if name == "char":
            return _fitted(number, 1, number is not None and number < 0)
        return _fitted(number, *self._numbers[name])
