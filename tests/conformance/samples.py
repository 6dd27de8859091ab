"""Distinct values of any type, each as Python passes it, as C stores it, and as a report shows it."""

import ctypes
import struct
from collections.abc import Callable
from dataclasses import dataclass

from description import Enum, Record
from rules import POINTER_TYPES

from tests.conformance.helpers import RULES

WORD = ctypes.sizeof(ctypes.c_void_p)
STRING_TYPES = ("STRING", "TEXT", "ANY_TEXT")

_SIZES = {"char": 1, "bool": 1, "short": 2, "uint32_t": 4, "size_t": WORD, "uint64_t": 8, "long": 8}


@dataclass
class Sample:
    build: Callable[[], object]  # put off, because some of NVIDIA's result classes have no constructor
    raw: bytes
    seen: str  # what `Samples.read` finds where C has it
    shown: object  # what `Samples.show` makes of it as a result


def pointer_at(address):
    return ctypes.c_void_p.from_address(address).value


def store(address, raw):
    ctypes.memmove(address, raw, len(raw))


def pattern(seed, size):
    return bytes(1 + (seed + 7 * at) % 251 for at in range(size))


def _c_type(name):
    root = RULES.root(name)
    return _c_type(root.declaration.type) if root and root.kind == "scalar" else name


class Samples:
    def __init__(self, modules, facts):
        """A class comes from the first of `modules` that has it."""
        self._modules = modules
        self._facts = facts
        self._strings = []  # C holds their addresses

    def size(self, name):
        if name in RULES.items:
            return self._facts[f"size of {name}"]
        return WORD if name in POINTER_TYPES else _SIZES.get(name.split()[-1], 4)

    def read(self, name, address):
        if name in STRING_TYPES:
            return ctypes.string_at(pointer_at(address)).decode()
        return ctypes.string_at(address, self.size(name)).hex()

    def show(self, value):
        """Its class and its contents, in a form that JSON can carry."""
        kind = type(value).__name__
        if value is None:
            return None
        if isinstance(value, (list, tuple)):
            return [kind, [self.show(item) for item in value]]
        if hasattr(value, "getPtr"):
            return [kind, ctypes.string_at(value.getPtr(), self.size(kind)).hex()]
        if isinstance(value, int):
            return [kind, int(value)]
        return [kind, value.decode("latin-1") if isinstance(value, (bytes, bytearray)) else value]

    def make(self, name, seed):
        root = RULES.root(name)
        if name in STRING_TYPES:
            return self._string(name, seed)
        if name == "float":
            raw = struct.pack("f", seed + 0.5)
            return Sample(lambda: seed + 0.5, raw, raw.hex(), ["float", seed + 0.5])
        if isinstance(root, Record):
            return self._record(name, seed)
        if isinstance(root, Enum):
            values = sorted(set(root.values.values()) - {0}) or [0]
            return self.of(name, values[seed % len(values)])
        return self.of(name, True if name == "bool" else self._extreme(name, seed))

    def of(self, name, number):
        """The sample of an integer, an enum or a handle with this value."""
        raw = number.to_bytes(self.size(name), "little", signed=number < 0)
        if not (root := RULES.root(name)):
            return Sample(lambda: number, raw, raw.hex(), [type(number).__name__, int(number)])
        shown = [RULES.class_name(name), number if isinstance(root, Enum) else raw.hex()]
        return Sample(lambda: self._class(name)(number), raw, raw.hex(), shown)

    def _extreme(self, name, seed):
        """Uses the top bit, so that a wrong width or sign shows."""
        top = 1 << (8 * self.size(name) - 1)
        if name in ("EGLint", "RAW_ADDRESS"):
            return top // 2 + seed  # NVIDIA's bindings give these the other sign
        return (-top if _c_type(name) == "int" else top) + 1 + seed % (top - 1)

    def _class(self, name):
        name = RULES.class_name(name)
        return next(getattr(module, name) for module in self._modules if hasattr(module, name))

    def _record(self, name, seed):
        raw = pattern(seed, self.size(name))
        return Sample(lambda: self._filled(name, raw), raw, raw.hex(), [RULES.class_name(name), raw.hex()])

    def _filled(self, name, raw):
        value = self._class(name)()
        store(value.getPtr(), raw)
        return value

    def _string(self, name, seed):
        text = f"text {seed}"
        self._strings.append(ctypes.create_string_buffer(text.encode()))
        raw = struct.pack("P", ctypes.addressof(self._strings[-1]))
        value = text.encode() if name == "STRING" else text
        return Sample(lambda: value, raw, text, [type(value).__name__, text])
