"""For each role of a parameter: awkward arguments for an otherwise valid call, and what C should get."""

import ctypes
import struct
from collections.abc import Callable
from dataclasses import dataclass

from rules import raises

from tests.conformance import irregular
from tests.conformance.helpers import RULES
from tests.conformance.oracle import VALUES, is_at, is_instance, memory_of, word
from tests.conformance.samples import WORD, pointer_at
from tests.support import awkward

_KERNEL_TYPES = {
    ctypes.c_char: "char",
    ctypes.c_byte: "signed char",
    ctypes.c_ubyte: "unsigned char",
    ctypes.c_short: "short",
    ctypes.c_ushort: "unsigned short",
    ctypes.c_int: "int",
    ctypes.c_uint: "unsigned int",
    ctypes.c_longlong: "long long",
    ctypes.c_size_t: "unsigned long",
    ctypes.c_float: "float",
    ctypes.c_double: "double",
}


@dataclass
class Trial:
    argument: object
    arrived: (
        Callable[[int], bool] | None
    )  # given the address of the C argument; None if C must not be entered
    may_clash: bool = False  # with another argument, which the error may then name instead


def _in_slot(meaning):
    return None if meaning is None else lambda slot: is_at(meaning, slot)


def _behind(meaning):
    return None if meaning is None else lambda slot: is_at(meaning, pointer_at(slot))


class Trials:
    def __init__(self, exchange, oracle, pick):
        self.exchange, self.oracle, self.pick = exchange, oracle, pick
        self.case, self.field, self.notes = exchange.case, exchange.field, exchange.notes
        self.type = getattr(exchange, "type", self.field.type)
        self.wrapper = self.case.binding.function.notes.get("wrapper")
        self.dependants = [e for e in self.case.exchanges if exchange.at in e.field.siblings.values()]
        self.is_wrapped_size = exchange.at in irregular.SIZES.get(self.wrapper, {})
        self.may_clash = bool(
            self.dependants
            or self.is_wrapped_size
            or irregular.SELECTORS.get(self.wrapper) == exchange.at
            or "destroys" in self.notes
            or "tracked" in getattr(RULES.root(self.field.declaration.base), "notes", {})
        )

    def __iter__(self):
        if self.field.role == "LIST":
            return self._lists()
        if self.field.role == "KERNEL_PARAMS":
            return self._kernel_params()
        return map(getattr(self, f"_{self.field.role.lower()}"), self._values(self.exchange.argument))

    def _values(self, right):
        values = [right, *self.oracle.edges(self.type), *self.pick(VALUES)]
        if hasattr(right, "getPtr"):
            values.append(type("Subclass", (type(right),), {})(_ptr=right.getPtr()))
        return [
            value for value in values if not self._would_fill_memory(value) and not self._is_followed(value)
        ]

    def _is_followed(self, value):
        """The raw addresses that Cupric reads itself: of a handle to destroy, and of the linker's options."""
        is_read = "destroys" in self.notes and self.type != "RAW_ADDRESS"
        is_read |= self.case.binding.function.name == "nvJitLinkCreate" and self.field.role == "LIST"
        return (
            is_read
            and value is not None
            and self.oracle.of("RAW_ADDRESS", value)
            and not is_instance(value, self.type)
        )

    def _would_fill_memory(self, value):
        """A count of outputs is a request for that much memory, which the machine may well grant."""
        if not self.is_wrapped_size and not any(e.field.is_output and e.count for e in self.dependants):
            return False
        is_signed = self._meaning(-1) is not None
        return 4096 < int.from_bytes(self._meaning(value) or b"", "little", signed=is_signed) < 2**62

    def _meaning(self, value):
        return self.oracle.of(self.type, value, "written" in self.notes and "each" not in self.notes)

    def _overruns(self, at, number, lengths):
        """Whether C would go beyond an input, if the argument `at` were that number."""
        numbers = self.case.chosen | {at: number}
        for exchange, length in lengths:
            count, rows, pitch = (
                numbers.get(exchange.field.siblings.get(n)) for n in ("count", "rows", "pitch")
            )
            needed = count if rows is None else rows and count and (rows - 1) * pitch + count
            if max(needed or 0, int(exchange.notes.get("needs", 0))) > length:
                return True
        return False

    def _value(self, value):
        meaning = self._meaning(value)
        if "device" in self.notes and meaning is None and value is not None:
            meaning = self._location(value)
        if meaning and self.type == "ADDRESS":
            memory = memory_of(value)
            size = memory.size if memory else 16 if is_instance(value, "CUuuid") else None
            if size is not None and self._overruns(None, None, [(self.exchange, size)]):
                meaning = None
        elif meaning and self.dependants:
            lengths = [(e, len(e.argument)) for e in self.dependants if e.field.is_input and e.count]
            if self._overruns(self.exchange.at, int.from_bytes(meaning, "little"), lengths):
                meaning = None
        if meaning and isinstance(self.exchange, (irregular.Callback, irregular.CallbackData)):
            return Trial(value, lambda slot: is_at(meaning, self._in_closure(slot)))
        return Trial(value, _in_slot(meaning), self.may_clash)

    def _location(self, device):
        if number := self.oracle.of("CUdevice", device):
            return struct.pack("ii", 2, 0) if number == struct.pack("i", -1) else struct.pack("i", 1) + number
        return None

    def _in_closure(self, slot):
        """C gets a trampoline, and as its data the caller's two words."""
        if isinstance(self.exchange, irregular.CallbackData):
            return pointer_at(slot) + WORD
        return pointer_at(self.case.slots[self.exchange.at + 1]) if pointer_at(slot) else slot

    def _pointer(self, value):
        is_handle = getattr(RULES.root(self.type), "kind", "") == "handle"
        if self.type == "RAW_ADDRESS" or is_instance(value, self.type):
            return Trial(value, _behind(self._meaning(value)), self.may_clash)
        if value is not None and not (is_handle and isinstance(value, int)):
            return Trial(value, None)
        return Trial(value, _in_slot(self.oracle.of("RAW_ADDRESS", value)))

    def _inout(self, value):
        if value is None and "optional" in self.notes:
            return Trial(value, _in_slot(word(0)))
        return Trial(value, _behind(self._meaning(value)), self.may_clash)

    def _selected(self, value):
        return Trial(value, (_in_slot if self.type == "STRING" else _behind)(self._meaning(value)))

    def _caller_buffer(self, value):
        if raises(self.case.binding.library) and isinstance(value, int):
            return Trial(value, _in_slot(self.oracle.of("RAW_ADDRESS", value)))
        memory = memory_of(value)
        fits = (
            memory
            and memory.is_writable
            and memory.is_in_c_order
            and memory.size >= len(self.exchange.argument)
        )
        return Trial(value, _in_slot(word(memory.address) if fits else None))

    def _lists(self):
        right = self.exchange.argument
        for index, value in enumerate(self._values(right[0])):
            changed = list(right)
            changed[index % len(right)] = value
            yield self._list(changed, changed)
        for items in (
            tuple(right),
            right[:-1],
            right * 2,
            awkward.Lying(right),
            iter(right),
            *self.pick(VALUES),
        ):
            if not self._is_followed(items):
                yield self._any_list(items)
        if hasattr(right[0], "__index__") and self.type != "ANY_TEXT":
            emptied = list(right)
            emptied[0] = awkward.Index(lambda: emptied.clear() or right[0].__index__())
            yield self._list(emptied, right)

    def _any_list(self, value):
        if "or_address" in self.notes and isinstance(value, int):
            return Trial(value, _in_slot(self.oracle.of("RAW_ADDRESS", value)))
        if isinstance(value, (list, tuple)) or value is None:
            return self._list(value, list.copy(value) if isinstance(value, list) else value or [])
        is_lone = hasattr(value, "getPtr") or self.type == "float"
        return self._list(value, [value]) if is_lone else Trial(value, None)

    def _list(self, argument, items):
        if not items and ("optional" in self.notes):
            return Trial(argument, _in_slot(word(0)))
        expected, size = list(map(self._meaning, items)), self.oracle.size(self.type)
        if None in expected or not (self.exchange.count or 0) <= len(items) <= int(
            self.notes.get("padded", 999)
        ):
            return Trial(argument, None, self.may_clash)
        expected += [bytes(size)] * (int(self.notes.get("padded", 0)) - len(items))
        return Trial(
            argument,
            lambda slot: all(is_at(each, pointer_at(slot) + i * size) for i, each in enumerate(expected)),
            self.may_clash or "each" in self.notes,
        )

    def _kernel_params(self):
        for value in self.pick(VALUES):
            if not isinstance(value, tuple):
                yield Trial(value, _in_slot(self._meaning(value)))
            if value is not None:
                yield Trial(((1,), (value,)), None)
        for wrong in ((), ((1,),), ((1,), ()), ([1], [ctypes.c_int]), ((1,), (None,)), ((), (), ())):
            yield Trial(wrong, None)
        for kind, name in _KERNEL_TYPES.items():
            for value in [*self.oracle.edges(name), *self.pick(VALUES)]:
                meaning = bytes(value) if isinstance(value, kind) else self.oracle.exactly(name, value)
                if kind is ctypes.c_char and isinstance(value, (bytes, bytearray)) and len(value) == 1:
                    meaning = bytes(value)
                second = _behind(meaning)
                yield Trial(
                    ((0, value), (ctypes.c_int, kind)),
                    second and (lambda slot, second=second: second(pointer_at(slot) + WORD)),
                )
