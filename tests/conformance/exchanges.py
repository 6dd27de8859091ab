"""For each role of a parameter: what to pass, what C should find, what C answers, and what comes back."""

import ctypes
import struct

from description import Record

from tests.conformance.helpers import RULES
from tests.conformance.samples import WORD, pattern, pointer_at, store

# A wrapper may call another function to learn a size or a count. This is the answer that it gets.
ASKED_SIZE = 3


class Exchange:
    """`slot` is the address of the C argument."""

    argument = None
    sent = None  # what `read` should give
    returned = None  # the output, as shown
    left = None  # what `after` should give

    def __init__(self, case, at):
        self.case, self.samples, self.field = case, case.samples, case.binding.fields[at]
        self.notes = self.field.declaration.notes
        self.at, self.seed = at, case.seed + 16 * at
        self.count = case.count_for(self.field)
        self.prepare()

    def prepare(self):
        pass

    def read(self, slot):
        return None

    def write(self, slot):
        pass

    def after(self):
        """The argument, once C has had the chance to change it."""
        return None

    def question(self, name):
        chosen = self.case.chosen.get(self.at)
        return self.samples.make(name, self.seed) if chosen is None else self.samples.of(name, chosen)

    def answer(self, name, index=0):
        return self.samples.make(name, self.seed + 9 + index)

    def send(self, sample):
        self.argument, self.sent = sample.build(), sample.seen


class Value(Exchange):
    def prepare(self):
        self.send(self.question(self.field.type))

    def read(self, slot):
        return self.samples.read(self.field.type, slot)


class Buffer(Exchange):
    def prepare(self):
        size = (
            ASKED_SIZE if self.field.role == "CALLER_BUFFER" else 64 if "rows" in self.notes else self.count
        )
        self.argument = bytearray(pattern(self.seed, size))
        self.sent = self.argument.hex()
        self.is_written = self.field.role == "CALLER_BUFFER" or "written" in self.notes
        self.left = pattern(self.seed + self.is_written, size).hex()

    def read(self, slot):
        return ctypes.string_at(pointer_at(slot) or b"", len(self.argument)).hex()

    def write(self, slot):
        if self.is_written:
            store(pointer_at(slot), bytes.fromhex(self.left))

    def after(self):
        return self.argument.hex()


class Pointer(Exchange):
    def prepare(self):
        self.reply = None
        if self.case.is_empty and "destroys" not in self.notes:
            return
        self.send(self.question(self.field.type))
        if "in" in self.notes:
            self.reply = self.answer(self.field.type)
            self.left = self.reply.shown

    def read(self, slot):
        return pointer_at(slot) and self.samples.read(self.field.type, pointer_at(slot))

    def write(self, slot):
        if self.reply:
            store(pointer_at(slot), self.reply.raw)

    def after(self):
        return self.reply and self.samples.show(self.argument)


class List(Exchange):
    def prepare(self):
        self.size = self.samples.size(self.field.type)
        self.length = int(self.notes.get("padded", self.count))
        items = self.items()
        self.argument, self.sent = [item.build() for item in items], [item.seen for item in items] or None
        is_record = isinstance(RULES.root(self.field.type), Record)
        is_written = is_record and not self.field.declaration.points_to_const
        self.replies = [self.answer(self.field.type, i) for i in range(self.length * is_written)]
        self.left = [reply.shown for reply in self.replies] or None

    def items(self):
        if (chosen := self.case.chosen.get(self.at)) is not None:
            return [self.samples.of(self.field.type, number) for number in chosen[: self.length]]
        return [self.samples.make(self.field.type, self.seed + i) for i in range(self.length)]

    def read(self, slot):
        start = pointer_at(slot)
        found = start and [
            self.samples.read(self.field.type, start + i * self.size) for i in range(self.length)
        ]
        return found or None

    def write(self, slot):
        if self.replies:
            store(pointer_at(slot), b"".join(reply.raw for reply in self.replies))

    def after(self):
        return [self.samples.show(item) for item in self.argument] if self.replies else None


class Lone(List):
    """One item where C takes an array, which is padded with zeros."""

    def prepare(self):
        super().prepare()
        self.argument, self.replies, self.left = self.argument[0], [], None
        self.sent[1:] = [bytes(self.size).hex()] * (self.length - 1)


class View(List):
    """An instance that views the first item of the caller's own array."""

    def prepare(self):
        super().prepare()
        self.array = ctypes.create_string_buffer(bytes.fromhex("".join(self.sent)))
        self.argument = type(self.argument[0])(_ptr=ctypes.addressof(self.array))
        self.replies, self.left = [], None


class Address(View):
    def prepare(self):
        super().prepare()
        self.argument = self.argument.getPtr()


class KernelParams(Exchange):
    def prepare(self):
        self.argument = ((-self.seed, self.seed + 0.5), (ctypes.c_int, ctypes.c_double))
        self.sent = list(self.argument[0])

    def read(self, slot):
        types = enumerate(self.argument[1])
        return [kind.from_address(pointer_at(pointer_at(slot) + i * WORD)).value for i, kind in types]


class Selected(Exchange):
    def prepare(self):
        self.type = self.case.selected_type(self.field.siblings["by"])
        self.send(self.question(self.type))

    def read(self, slot):
        return self.samples.read(self.type, slot if self.type == "STRING" else pointer_at(slot))


class InOut(Exchange):
    def prepare(self):
        self.reply = None
        if self.case.is_empty and "optional" in self.notes:
            return
        self.send(self.question(self.field.type))
        # C reports a count other than the capacity, to show which of the two sets the list's length.
        is_count = self.at in self.case.chosen
        self.reply = self.samples.of(self.field.type, 2) if is_count else self.answer(self.field.type)
        self.returned = self.reply.shown

    def read(self, slot):
        return pointer_at(slot) and self.samples.read(self.field.type, pointer_at(slot))

    def write(self, slot):
        if self.reply:
            store(pointer_at(slot), self.reply.raw)


class Out(Exchange):
    def prepare(self):
        reply = self.reply()
        self.raw, self.returned = reply.raw, reply.shown
        if self.case.has_room_for_padding:
            self.raw += bytes(len(self.raw) * (int(self.notes.get("padded", 1)) - 1))

    def reply(self):
        if self.field.role == "OUT_SELECTED":
            return self.answer(self.case.selected_type(self.field.siblings["by"]))
        chosen = self.case.chosen.get(self.at)
        return self.answer(self.field.type) if chosen is None else self.samples.of(self.field.type, chosen)

    def write(self, slot):
        store(pointer_at(slot), self.raw)


class OutText(Out):
    def prepare(self):
        if "padded" in self.notes:
            self.raw = text = b"x\0" + pattern(self.seed, int(self.notes["padded"]) - 2)
        else:
            self.raw = b"x\0"[: self.count]
            text = self.raw.ljust(self.count)
        self.returned = ["bytes", text.decode("latin-1")]


class OutList(Out):
    def prepare(self):
        replies = [self.item(i) for i in range(self.count)]
        self.raw = b"".join(reply.raw for reply in replies)
        self.returned = ["list", [reply.shown for reply in replies]]
        self.sent = self.count > 0

    def item(self, index):
        if self.field.type in ("int", "CUdevice"):
            return self.samples.of(self.field.type, self.seed + index)  # no list has negative numbers
        return self.answer(self.field.type, index)

    def read(self, slot):
        """A null list asks for the count alone."""
        return pointer_at(slot) is not None


class OutBorrowed(OutList):
    def prepare(self):
        super().prepare()
        self.array = ctypes.create_string_buffer(self.raw)
        self.raw, self.sent = struct.pack("P", ctypes.addressof(self.array)), True


_BY_ROLE = {
    "VALUE": Value,
    "POINTER": Pointer,
    "LIST": List,
    "KERNEL_PARAMS": KernelParams,
    "CALLER_BUFFER": Buffer,
    "SELECTED": Selected,
    "INOUT": InOut,
    "OUT": Out,
    "OUT_SELECTED": Out,
    "OUT_TEXT": OutText,
    "OUT_LIST": OutList,
    "OUT_BORROWED": OutBorrowed,
}


_LIST_FORMS = {"lone": Lone, "view": View, "address": Address}


def list_forms(field):
    """The other ways in which NVIDIA's bindings take this list."""
    if field.role == "LIST" and field.type == "float":
        return ["lone"]
    return list(_LIST_FORMS) if "or_address" in field.declaration.notes and field.type in RULES.items else []


def regular(field, label):
    if label in list_forms(field):
        return _LIST_FORMS[label]
    return Buffer if field.role == "VALUE" and "count" in field.siblings else _BY_ROLE[field.role]
