"""A member gets exactly what a value means, and nothing else changes; or else an error names it."""

import contextlib
import importlib
from dataclasses import dataclass

import numpy as np
import pytest
from cupric.bindings import cufile
from description import Record, Typedef
from rules import Field

from tests.conformance.helpers import LIBRARIES, RULES
from tests.conformance.oracle import VALUES, Oracle, is_at, word
from tests.conformance.samples import pattern, pointer_at, store
from tests.support import awkward

pytestmark = [pytest.mark.properties, pytest.mark.filterwarnings("ignore")]  # NumPy's, about what it converts


@dataclass
class Member:
    whole: object  # an instance of a named struct
    holder: object  # that, or a view of an unnamed one inside it
    field: Field
    offset: int
    size: int


def members_of(whole, name, facts, holder=None, record=None, prefix=""):
    for field in RULES.members(record or RULES.root(name)):
        path = f"{name}.{prefix}{field.declaration.name}"
        member = Member(
            whole,
            whole if holder is None else holder,
            field,
            facts[f"offset of {path}"],
            facts[f"size of {path}"],
        )
        yield member
        if getattr(inner := RULES.root(field.type), "is_nested", False) and field.role != "LIST":
            view, step = getattr(member.holder, field.name), field.declaration.name
            facts[f"size of {field.type}"] = member.size // len(
                view if field.role == "FIXED_ARRAY" else [view]
            )
            if field.role == "FIXED_ARRAY":
                view, step = view[0], f"{step}[0]"
            yield from members_of(whole, name, facts, view, inner, f"{prefix}{step}.")


class MemberOracle:
    def __init__(self, member, oracle, module):
        self.member, self.oracle, self.module, self.field = member, oracle, module, member.field
        self.is_written = "written" in self.field.declaration.notes

    def meaning(self, value):
        rule = self.oracle.exactly if self.module is cufile else self.oracle.of
        return rule(self.field.type, value, self.is_written)

    def right_item(self):
        if not isinstance(root := RULES.root(self.field.type), Record):
            return 1
        if root.is_nested or self.field.role != "LIST":
            found = getattr(self.member.holder, self.field.name)
            cls = type(found if self.field.role == "VALUE" else found[0])
        else:
            cls = getattr(self.module, RULES.class_name(self.field.type))
        made = cls()
        store(made.getPtr(), pattern(3, self.oracle.size(self.field.type)))
        return made

    def trials(self, pick):
        """Values, each with a test of the member's address, or None if it must be refused."""
        right = self.right_item()
        values = [right, *self.oracle.edges(self.field.type), *pick(VALUES)]
        if self.field.role not in ("LIST", "FIXED_ARRAY"):
            for value in values:
                if self.field.role != "KERNEL_PARAMS" or not isinstance(value, tuple):
                    yield value, self.holds([value])
            return
        length = 3 if self.field.role == "LIST" else self.member.size // self.oracle.size(self.field.type)
        changed = [[*[right] * (length - 1), value] for value in values]
        others = [
            (right,) * length,
            awkward.Lying([right] * length),
            [right] * (length - 1),
            [right] * (length + 1),
        ]
        for value in [*changed, *others, *pick(VALUES), *(b"x" * (length + step) for step in (-1, 0, 1))]:
            yield value, self.holds_all(value, length)
        if right == 1:
            emptied = [right] * length
            emptied[0] = awkward.Index(lambda: emptied.clear() or 1)
            yield emptied, self.holds_all([right] * length, length)

    def holds(self, items):
        expected, size = list(map(self.meaning, items)), self.oracle.size(self.field.type)
        if None in expected:
            return None
        return lambda address: all(is_at(each, address + i * size) for i, each in enumerate(expected))

    def holds_column(self, value, length):
        """cuFile's arrays read as NumPy's, so they take those too, and one value for all their items."""
        items = [value]
        with contextlib.suppress(ValueError):  # a released view
            if hasattr(value, "__getitem__") and not isinstance(value, dict):
                items = list.copy(value) if isinstance(value, list) else list(getattr(value, "flat", value))
        return self.holds(items * (length // len(items))) if len(items) in (1, length) else None

    def holds_all(self, value, length):
        if self.module.__name__.endswith("cufile"):
            return self.holds_column(value, length)
        if isinstance(value, (bytes, bytearray)) and self.member.size == length and self.field.role != "LIST":
            padded = value.ljust(length, b"\0") if "text" in self.field.declaration.notes else value
            return (lambda address: is_at(padded, address)) if len(padded) == length else None
        if not isinstance(value, (list, tuple)) and value is not None:
            return None
        items = list.copy(value) if isinstance(value, list) else value or []
        if self.field.role == "FIXED_ARRAY":
            return self.holds(items) if len(items) == length else None
        if not items:
            return lambda address: is_at(word(0), address)
        return (test := self.holds(items)) and (lambda address: test(pointer_at(address)))


def fault_in(member, value, holds, background):
    """Says what went wrong with the assignment, or gives None."""
    start, name = member.whole.getPtr(), member.field.name
    store(start, background)
    try:
        delattr(member.holder, name) if value is delattr else setattr(member.holder, name, value)
    except Exception as error:
        is_named = isinstance(error, awkward.OwnError) or str(error).startswith(
            f"{type(member.holder).__name__}.{name}"
        )
        if holds or not is_named:
            return f"raised {error!r:.200}"
        return None if is_at(background, start) else "changed though it failed"
    end = member.offset + member.size
    if not (is_at(background[: member.offset], start) and is_at(background[end:], start + end)):
        return "changed its neighbours"
    return "was not refused" if not holds else None if holds(start + member.offset) else "has a wrong value"


@pytest.fixture(scope="module")
def facts(our_facts):
    return {label: value for library in our_facts.values() for label, value in library.items()}


@pytest.fixture(scope="module")
def oracle(work_folder, facts):
    return Oracle(work_folder, facts)


def exported(is_wanted):
    for library in LIBRARIES.values():
        module = importlib.import_module(f"cupric.bindings.{library.name}")
        for python_name, name in RULES.exported_types(library).items():
            if is_wanted(name):
                yield module, getattr(module, python_name), name


def test_every_member_of_every_struct(facts, oracle):
    faults, tried, count = {}, set(), 0
    for pick in awkward.rounds(share=0.1):
        for module, cls, name in exported(lambda name: isinstance(RULES.items[name][0], Record)):
            background = pattern(len(name), facts[f"size of {name}"])
            for member in list(members_of(cls(), name, facts)):
                tried.add((type(member.holder), member.field.name))
                for value, holds in [(delattr, None), *MemberOracle(member, oracle, module).trials(pick)]:
                    count += 1
                    if fault := fault_in(member, value, holds, background):
                        faults[f"{name}: {member.field.name} = {awkward.shown(value)}"] = fault
    print(f"{len(tried)} members, {count} assignments")
    assert faults == {}


def test_every_handle_and_scalar_holds_what_it_is_made_from(oracle):
    for pick in awkward.rounds(share=0.1):
        for _, cls, name in exported(
            lambda name: isinstance(RULES.root(name), Typedef) and RULES.root(name).kind != "alias"
        ):
            for value in [*oracle.edges(name), *pick(awkward.VALUES)]:
                if meaning := oracle.of(name, value):
                    assert is_at(meaning, (made := cls(value)).getPtr()), (name, made)
                    continue
                with pytest.raises(Exception) as refusal:
                    cls(value)
                assert refusal.type is awkward.OwnError or "argument 'init_value'" in str(refusal.value)


def test_member_of_several_structs_is_checked_like_that_of_one():
    several = cufile.IOParams(3)
    several.opcode = 1
    several.cookie = np.arange(3)
    for wrong in ([1, 2, 2**32], np.array([1, 2, 2**32])):
        with pytest.raises(OverflowError, match=r"IOParams\.opcode\[2\] is out of range"):
            several.opcode = wrong
    assert (several.opcode.tolist(), several.cookie.tolist()) == ([1, 1, 1], [0, 1, 2])
