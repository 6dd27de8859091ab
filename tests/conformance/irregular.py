"""The exchanges of the parameters that a hand-written wrapper looks after."""

import ctypes

from tests.conformance.exchanges import ASKED_SIZE, Exchange, Out, OutList, Selected
from tests.conformance.helpers import RULES
from tests.conformance.samples import WORD, pointer_at, store


class Callback(Exchange):
    """C may get a trampoline, so what counts is what the caller's function gets when C calls back."""

    def prepare(self):
        parameters = RULES.root(self.field.type).declaration.parameters
        self.data_at = [parameter.type for parameter in parameters].index("void *")
        self.prototype = ctypes.CFUNCTYPE(None, *(self._c_type(parameter) for parameter in parameters))
        self.function = self.prototype(lambda *arguments: self.calls.append(list(arguments)))
        self.argument = ctypes.cast(self.function, ctypes.c_void_p).value
        self.calls = []
        self.others = list(range(1, len(parameters) + 1))
        self.sent = [self._with_data(CallbackData(self.case, self.at + 1).argument)]

    def _c_type(self, parameter):
        return (
            ctypes.c_size_t if parameter.stars or self.samples.size(parameter.type) == WORD else ctypes.c_int
        )

    def _with_data(self, data):
        return [data if at == self.data_at else other for at, other in enumerate(self.others)]

    def read(self, slot):
        data = pointer_at(self.case.slots[self.at + 1])
        self.prototype(pointer_at(slot))(*self._with_data(data))
        return self.calls


class CallbackData(Exchange):
    def prepare(self):
        self.argument = self.question("ADDRESS").build()


class Slots(Exchange):
    """An array of pointers, with room behind each for one attribute."""

    def prepare(self):
        self.replies = list(self.each_reply())
        self.returned = ["list", [shown for _, shown in self.replies]]

    def write(self, slot):
        for i, (raw, _) in enumerate(self.replies):
            store(pointer_at(pointer_at(slot) + i * WORD), raw)


class PointerAttributes(Slots):
    def each_reply(self):
        for i in range(self.case.chosen[0]):
            reply = self.answer(self.case.selected_type(1, i), i)
            yield reply.raw, reply.shown


def _range_reply(exchange, size, selector, index=0):
    """Only the devices that access a range are a list."""
    names = [name for name, value in exchange.case.enum(2).values.items() if value == selector]
    is_list = names[0].upper().replace("_", "").endswith("ACCESSEDBY")
    replies = [exchange.answer("int", index + i) for i in range(size // 4 if is_list else 1)]
    shown = [reply.shown for reply in replies]
    return b"".join(reply.raw for reply in replies), ["list", shown] if is_list else shown[0]


class RangeAttribute(Out):
    def prepare(self):
        self.raw, self.returned = _range_reply(self, self.case.chosen[1], self.case.chosen[2])


class RangeAttributes(Slots):
    def each_reply(self):
        for i in range(self.case.chosen[3]):
            yield _range_reply(self, self.case.chosen[1][i], self.case.chosen[2][i], i)


class Setting(Out):
    """A core dump's strings are written in place."""

    def prepare(self):
        reply = self.answer(name := self.case.selected_type(0))
        self.raw, self.returned = reply.build() + b"\0" if name == "STRING" else reply.raw, reply.shown


class SettingSize(Exchange):
    def prepare(self):
        name = self.case.selected_type(0)
        if name != "STRING":
            self.sent = self.samples.size(name)
        elif self.case.binding.fields[1].is_output:
            self.sent = 1024  # the longest that the driver documents, with its NUL
        else:
            self.sent = len(Selected(self.case, 1).argument)

    def read(self, slot):
        return ctypes.c_size_t.from_address(pointer_at(slot)).value


class Architectures(OutList):
    def prepare(self):
        self.count = ASKED_SIZE
        super().prepare()


# By wrapper, then by the parameter's position.
EXCHANGES = {
    "add_stream_callback": {1: Callback, 2: CallbackData},
    "launch_host_function": {1: Callback, 2: CallbackData},
    "register_notification": {1: Callback, 2: CallbackData},
    "register_log_callback": {0: Callback, 1: CallbackData},
    "get_pointer_attributes": {2: PointerAttributes},
    "get_range_attribute": {0: RangeAttribute},
    "get_range_attributes": {0: RangeAttributes},
    "get_coredump_attribute": {1: Setting, 2: SettingSize},
    "set_coredump_attribute": {2: SettingSize},
    "get_supported_archs": {0: Architectures},
}

# The position of a selector that no `by` note points to.
SELECTORS = {
    "get_pointer_attributes": 1,
    "get_range_attribute": 2,
    "get_range_attributes": 2,
    "get_coredump_attribute": 0,
}

# Sizes in bytes, for which the wrapper allocates.
SIZES = {"get_range_attribute": {1: 12}, "get_range_attributes": {1: [8, 12, 16]}}
