"""How Cython spells the types and functions of api/.

An extension compares each function's signature, as text, with the name of its capsule. So the spelling has to
be the one that Cython derives from NVIDIA's .pxd files, and from ours.
"""

import re
from dataclasses import dataclass

from declaration import Declaration, join
from description import Enum, Function, Library, Record, Type, Typedef
from rules import Rules, raises


@dataclass
class Failure:
    """How a function tells Cython that it has raised an exception."""

    in_c: str  # the value that it returns
    clause: str  # the `except` clause of its declaration


def needs_header(library: Library) -> bool:
    """Whether an extension includes the vendor's headers. Otherwise the .pxd file defines every type."""
    return "cython_headers" in library.notes


def is_own(item: Type) -> bool:
    """Whether Cython defines the type itself, under a mangled name, though it has the vendor's headers."""
    return "cython_own" in item.notes


def added_enumerators(enum: Enum) -> dict[str, int]:
    """What a status enum has in Cython and not in C."""
    if "cython_error_value" not in enum.notes:
        return {}
    return {enum.notes["cython_error"]: int(enum.notes["cython_error_value"])}


def exported_names(function: Function) -> list[str]:
    return [function.name, *function.other_names]


class CythonNames:
    def __init__(self, rules: Rules, library: Library) -> None:
        self.rules, self.library = rules, library

    def parameters(self, function: Function) -> list[Declaration]:
        """Its parameters, with the types that the .pxd file gives them."""
        return [Declaration(self._parameter_type(each), each.name) for each in function.parameters]

    def _parameter_type(self, parameter: Declaration) -> str:
        if parameter.parameters is not None:
            return "void *"
        spelled = re.sub(r"\*\s*const", "*", parameter.type)  # Cython has no constant pointers
        spelled = spelled.replace(parameter.base, parameter.notes.get("cython_type", parameter.base))
        if (root := self.rules.root(parameter.base)) and "function_type" in root.notes:
            spelled += " *"
        if "cython_const" in parameter.notes:
            spelled = f"const {spelled}"
        return spelled.replace("* *", "**")

    def tag(self, item: Type) -> str | None:
        """The name under which C knows it after `enum`, `struct` or `union`; None if we use a typedef."""
        if isinstance(item, Typedef) or "cython_untagged" in item.notes:
            return None
        if raises(self.library) and isinstance(item, Enum):
            return None
        tag = item.notes.get("tag", item.name)
        is_taken = tag != item.name and tag in self.rules.items  # Cython has one namespace for both
        return None if tag == "none" or is_taken else tag

    def failure(self, function: Function) -> Failure:
        result = function.result.type
        root = self.rules.root(result)
        if function.result.stars:
            return Failure("NULL", "except? NULL")
        if result == "void":
            return Failure("", "except *")
        if isinstance(root, Enum) and "cython_error" in root.notes:
            name, value = root.notes["cython_error"], root.notes.get("cython_error_value")
            return Failure(f"({result}){value}" if value else name, f"except? {name}")
        if isinstance(root, Record):
            # Only C++ can compare structs, so our files test for an exception after every call.
            members = "-1, -1" if result == self.library.notes["status"] else "0"
            return Failure(f"({result}){{{members}}}", "except *")
        return Failure("-1", "except? -1")

    def signature(self, function: Function) -> str:
        parameters = ", ".join(map(self._spell, self.parameters(function))) or "void"
        return join(self._spell(function.result), f"({parameters})")

    def _spell(self, declaration: Declaration) -> str:
        head, star, rest = declaration.type.partition("*")
        spelled = self._spell_base(declaration.base) + (" const" if "const" in head.split() else "")
        return f"{spelled} {star}{rest}".rstrip()

    def _spell_base(self, name: str) -> str:
        if name not in self.rules.items:
            renamed = {"unsigned": "unsigned int", "ssize_t": "Py_ssize_t"}
            return renamed.get(name, name.replace("long long", "PY_LONG_LONG"))
        item = self.rules.items[name][0]
        module = f"cy{self.library.name}"
        in_c = f"__pyx_t_4cuda_8bindings_{len(module)}{module}_{name}" if is_own(item) else name
        if self.tag(item) != name:
            return in_c
        return f"{item.keyword if isinstance(item, Record) else 'enum'} {in_c}"
