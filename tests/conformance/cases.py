"""The calls to make of one function, and for each what should happen and what did."""

from rules import raises

from tests.conformance import exchanges, irregular
from tests.conformance.helpers import RULES
from tests.conformance.recorder import is_inline
from tests.conformance.samples import store

FAILURE = 2  # a status of every library
_SMALLEST_COUNT = 3


def _selector_of(binding):
    by = [field.siblings["by"] for field in binding.fields if "by" in field.siblings]
    return by[0] if by else irregular.SELECTORS.get(binding.function.notes.get("wrapper"))


def selectors(binding):
    """By name, every value that has a type; all of them where the wrapper knows the types."""
    if (at := _selector_of(binding)) is None:
        return {}
    enum = RULES.root(binding.fields[at].type)
    typed = {name: value for name, value in enum.values.items() if "selects" in enum.value_notes[name]}
    return typed or enum.values


def _counts(binding):
    """The positions of the numbers that say how much memory C may touch."""
    notes = ("count", "rows", "pitch")
    return sorted({f.siblings[note] for f in binding.fields for note in notes if note in f.siblings})


def labels(binding):
    found = ["position", "keyword"]
    if binding.result is None:
        found.append("failure")
    if _counts(binding) or any(
        f.role == "POINTER" or "optional" in f.declaration.notes for f in binding.fields
    ):
        found.append("empty")
    found += [form for field in binding.fields for form in exchanges.list_forms(field)]
    return found + list(selectors(binding))


class Case:
    """In the case "empty", counts are zero and pointers None. Later labels name a list form or a selector."""

    def __init__(self, binding, label, samples, has_room_for_padding):
        self.binding, self.label, self.samples = binding, label, samples
        self.has_room_for_padding = has_room_for_padding
        self.is_empty = label == "empty"
        self.seed = 1 + labels(binding).index(label)  # a destroyed handle cannot be passed again
        self.chosen = self._choose()
        special = irregular.EXCHANGES.get(binding.function.notes.get("wrapper"), {})
        self.exchanges = [
            (special.get(at) or exchanges.regular(field, label))(self, at)
            for at, field in enumerate(binding.fields)
        ]
        self.result = binding.result and samples.make(binding.result, self.seed)
        self.slots, self.arrivals = [], []

    def _choose(self):
        """By position, the values that cannot be arbitrary."""
        fields = self.binding.fields
        fixed = {"empty": 0, "lone": 1}
        chosen = {
            at: fixed.get(self.label, _SMALLEST_COUNT + i) for i, at in enumerate(_counts(self.binding))
        }
        chosen |= irregular.SIZES.get(self.binding.function.notes.get("wrapper"), {})
        if typed := selectors(self.binding):
            values = [value for value in typed.values() if value]
            at, first = _selector_of(self.binding), typed.get(self.label, values[0])
            chosen[at] = [first, *values] if fields[at].role == "LIST" else first
        for at, field in enumerate(fields):
            if field.type == "OPTION":
                chosen |= self._options(at)
        return chosen

    def _options(self, at):
        """Keys that take a plain number, before their values. record_options.py tries the rest."""
        keys = self.enum(at - 1).values
        plain = [v for name, v in keys.items() if name.upper().endswith(("REGISTERS", "LEVEL", "PRESERVED"))]
        return {at - 1: plain * 8, at: range(16 * at, 16 * at + 8)}

    def enum(self, at):
        return RULES.root(self.binding.fields[at].type)

    def count_for(self, field):
        return self.chosen.get(field.siblings.get("count"))

    def selected_type(self, at, index=None):
        value = self.chosen[at] if index is None else self.chosen[at][index]
        enum = self.enum(at)
        return next(enum.value_notes[name]["selects"] for name in enum.values if enum.values[name] == value)

    def arrive(self, slots, result):
        """Plays the C function."""
        self.slots = slots
        if self.label == "failure":
            self.arrivals.append({})
            store(result, FAILURE.to_bytes(4, "little"))
            return
        self.arrivals.append({e.field.name: e.read(slots[e.at]) for e in self.exchanges})
        for exchange in self.exchanges:
            exchange.write(slots[exchange.at])
        if self.result:
            store(result, self.result.raw)

    def observed(self, function):
        inputs = [e for e in self.exchanges if e.field.is_input]
        if self.is_empty:
            inputs = [e for e in inputs if "default" not in e.notes]
        try:
            if self.label == "keyword":
                returned = self.samples.show(function(**{e.field.name: e.argument for e in reversed(inputs)}))
            else:
                returned = self.samples.show(function(*(e.argument for e in inputs)))
        except Exception as error:
            returned = ["raised", type(error).__name__, getattr(error, "status", str(error))]
        return {"arrived": self.arrivals, "returned": returned} | self._left(lambda e: e.after())

    def expected(self):
        if self.label == "failure":
            return {"arrived": [{}], "returned": self._failure()}
        sent = {e.field.name: e.sent for e in self.exchanges}
        left = self._left(lambda e: e.left)
        if is_inline(self.binding.function):
            return {"arrived": [], "returned": [self.binding.result, "".join(sent.values())]} | left
        return {"arrived": [sent], "returned": self._success()} | left

    def _left(self, contents):
        """The arguments that C may write to, once it has."""
        written = [e for e in self.exchanges if e.left is not None and self.label != "failure"]
        return {f"left in {e.field.role.lower()} {e.field.name}": contents(e) for e in written}

    def _status(self, value):
        return [RULES.class_name(self.binding.library.notes["status"]), value]

    def _failure(self):
        if raises(self.binding.library):
            return ["raised", self.binding.library.notes["error"], FAILURE]
        return ["tuple", [self._status(FAILURE), *(None for e in self.exchanges if e.field.is_output)]]

    def _success(self):
        outputs = [self.result.shown] if self.result else []
        outputs += [e.returned for e in self.exchanges if e.field.is_output]
        if not raises(self.binding.library):
            return ["tuple", [self._status(0), *outputs]]
        return ["tuple", outputs] if len(outputs) > 1 else outputs[0] if outputs else None
