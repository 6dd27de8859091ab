"""Writes the .pxd file through which Cython code calls one library."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import replace

from cython_names import CythonNames, added_enumerators, exported_names, is_own, needs_header
from declaration import Declaration
from description import Enum, Library, Record, Type, Typedef, split_list
from emit_stubs import NOTICE
from rules import Rules

_SYSTEM_TYPES = {
    "uint32_t": "from libc.stdint cimport uint32_t",
    "uint64_t": "from libc.stdint cimport uint64_t",
    "off_t": "from posix.types cimport off_t",
    "loff_t": 'cdef extern from "<sys/types.h>":\n    ctypedef long long loff_t',
    "timespec": "from posix.time cimport timespec",
    "bool": 'from libcpp cimport bool\ncdef extern from "<stdbool.h>":\n    pass',
}


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines or ["pass"]]


def _declare(declaration: Declaration) -> str:
    name = declaration.name + "_" * keyword.iskeyword(declaration.name)
    if declaration.parameters is None:
        return re.sub(r"\b(struct|union|enum) ", "", replace(declaration, name=name).as_c())
    return f"{declaration.type} (*{name})({', '.join(map(_declare, declaration.parameters))})"


class Pxd:
    def __init__(self, rules: Rules, library: Library) -> None:
        self.rules, self.library = rules, library
        self.names = CythonNames(rules, library)
        self.types = [rules.items[name][0] for name in library.shared] + library.types

    def text(self) -> str:
        theirs = [item for item in self.types if needs_header(self.library) and not is_own(item)]
        own = [item for item in self.types if not needs_header(self.library) or is_own(item)]
        body = []
        if needs_header(self.library):
            body += [*self._extern_block(), *_indented([*self._opaque_structs(), *self._types(theirs)]), ""]
        body += [*self._types(own), "", *self._constants(), "", *self._functions(), ""]
        words = set(re.findall(r"\w+", "\n".join(body)))
        imports = [line for name, line in _SYSTEM_TYPES.items() if name in words]
        return "\n".join([NOTICE, *imports, *self._borrowed(words), "", *body])

    def _extern_block(self) -> list[str]:
        *first, last = split_list(self.library.notes["cython_headers"])
        return [*(f'cdef extern from "{h}":\n    pass' for h in first), f'cdef extern from "{last}":']

    def _borrowed(self, words: set[str]) -> Iterator[str]:
        declared = {item.name for item in self.types}
        for name, (_, owner) in self.rules.items.items():
            if name in words and name not in declared and owner.name == self.library.notes.get("uses"):
                yield f"from cuda.bindings.cy{owner.name} cimport {name}"

    def _opaque_structs(self) -> Iterator[str]:
        pointees = [item.declaration.base for item in self.types if isinstance(item, Typedef)]
        for name in dict.fromkeys(base.split()[1] for base in pointees if base.startswith("struct ")):
            yield f"cdef struct {name}"

    def _types(self, items: list[Type]) -> Iterator[str]:
        for item in items:
            if isinstance(item, Typedef):
                yield self._typedef(item)
            else:
                yield from self._definition(item)

    def _typedef(self, item: Typedef) -> str:
        if not needs_header(self.library):
            return f'ctypedef void *{item.name} "{item.name}"'
        if "function_type" in item.notes:
            return f"ctypedef unsigned long long {item.name}"  # only ever pointed to
        return f"ctypedef {_declare(item.declaration)}"

    def _definition(self, item: Enum | Record) -> Iterator[str]:
        kind, tag = "enum" if isinstance(item, Enum) else item.keyword, self.names.tag(item)
        in_c = "" if needs_header(self.library) else f' "{item.name}"'
        yield f"cdef {kind} {tag}:" if tag else f"ctypedef {kind} {item.name}{in_c}:"
        yield from _indented(list(self._values(item) if isinstance(item, Enum) else self._members(item)))
        if tag and tag != item.name:
            yield f"ctypedef {tag} {item.name}"

    def _values(self, enum: Enum) -> Iterator[str]:
        for name, value in (enum.values | added_enumerators(enum)).items():
            yield f"{name} = {value}"

    def _members(self, record: Record) -> Iterator[str]:
        for member in record.members:
            if member.name:
                yield _declare(member)
            else:
                inner = self.rules.root(member.type)
                assert isinstance(inner, Record)
                yield from self._members(inner)

    def _constants(self) -> Iterator[str]:
        return (f"cdef enum: {constant.name} = {constant.value}" for constant in self.library.constants)

    def _functions(self) -> Iterator[str]:
        for function in self.library.functions:
            parameters = ", ".join(map(_declare, self.names.parameters(function)))
            for name in exported_names(function):
                head = _declare(Declaration(function.result.type, name))
                yield f"cdef {head}({parameters}) {self.names.failure(function).clause} nogil"


def files(rules: Rules, folder: str) -> dict[str, str]:
    texts = {f"cy{library.name}.pxd": Pxd(rules, library).text() for library in rules.libraries}
    return {f"{folder}/{name}": text for name, text in (texts | {"__init__.pxd": ""}).items()}
