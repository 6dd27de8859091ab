"""One C program that prints a description's facts, to be built against our headers and against NVIDIA's.

The compiler works out every number and compares every type, so a bug in the importer's parser cannot hide.
"""

import re

from declaration import Declaration
from description import Enum, Record, Typedef
from vendor_header import prologue

from tests.conformance.helpers import RULES, TOOLS, VENDOR_HEADERS, compile_c
from tests.support import output_of

VENDOR_FLAGS = ["-isystem", VENDOR_HEADERS, "-isystem", TOOLS / "platform"]


def _same(expression, declaration):
    """Through pointers, because the comparison ignores an outermost `const`."""
    unnamed = Declaration(declaration.type, "", declaration.dimensions, declaration.parameters)
    return f"__builtin_types_compatible_p(__typeof__({expression}) *, __typeof__({unnamed.as_c()}) *)"


def _layout(label, expression):
    yield f"size of {label}", f"sizeof({expression})"
    yield f"alignment of {label}", f"__alignof__({expression})"


def _members(outer, record, prefix=""):
    for member in record.members:
        inner = RULES.root(member.type)
        path = prefix + member.name
        if member.name:
            yield f"offset of {outer}.{path}", f"offsetof({outer}, {path})"
            yield from _layout(f"{outer}.{path}", f"(({outer} *)0)->{path}")
        if isinstance(inner, Record) and inner.is_nested:
            yield from _members(
                outer, inner, f"{path}{'[0]' * len(member.dimensions)}." if member.name else prefix
            )
        else:
            yield f"type of {outer}.{path}", _same(f"(({outer} *)0)->{path}", member)


def _type(item):
    if isinstance(item, Typedef):
        yield f"type of {item.name}", _same(item.name, item.declaration)
        if item.declaration.type.startswith("struct") and item.kind == "alias":
            return  # it may be incomplete
    yield from _layout(item.name, item.name)
    if isinstance(item, Enum):
        yield from ((f"value of {name}", name) for name in item.values)
    elif isinstance(item, Record):
        yield from _members(item.name, item)


def _named_types(library):
    return [item for item in library.types if not (isinstance(item, Record) and item.is_nested)]


def _expressions(library):
    for constant in library.constants:
        yield f"value of {constant.name}", constant.name
        if constant.cast:
            yield f"type of {constant.name}", _same(constant.name, Declaration(constant.cast))
    for item in _named_types(library):
        yield from _type(item)
    for function in library.functions:
        pointer = Declaration(function.result.type, parameters=function.parameters)
        yield f"type of {function.name}", _same(f"POINTER_TO({function.name})", pointer)
        if "since" in function.notes:
            yield f"type of {function.name} at its version", _same(f"AT_VERSION({function.name})", pointer)


def _switches(library):
    """The compiler objects to a switch that leaves a value out, which no list of our own could notice."""
    for enum in library.types:
        if isinstance(enum, Enum):
            cases = " ".join(f"case {name}:" for name in {v: n for n, v in enum.values.items()}.values())
            yield f"void cover_{enum.name}({enum.name} value) {{ switch (value) {{ {cases} break; }} }}"


def _run(library, head, program, *flags):
    lines = [head, "#include <stddef.h>", "#include <stdio.h>", *_switches(library), "int main(void) {"]
    lines += [f'printf("{label}=%lld\\n", (long long)({text}));' for label, text in _expressions(library)]
    compile_c("\n".join([*lines, "}"]), "-Werror=switch", "-o", program, *flags)
    pairs = (line.split("=") for line in output_of([program]).splitlines())
    return {label: int(value) for label, value in pairs}


def of_ours(library, folder):
    """`folder` has the generated headers."""
    head = f"""
        #include "generated/{library.name}_api.h"
        #define POINTER_TO(name) PFN_##name
        #define AT_VERSION(name) PFN_##name"""
    return _run(library, head, folder / f"{library.name}_facts", "-I", folder)


def _our_spellings(library, text):
    """api/ names a struct or an enum without its keyword, and a callback always as a pointer."""
    tags = re.findall(r"\b(struct|union|enum)\s+(\w+)\s*\{", text)
    yield from (f"typedef {keyword} {tag} {tag};" for keyword, tag in tags if tag in RULES.items)
    for name in [*(item.name for item in library.types), *library.shared]:
        item = RULES.items[name][0]
        if isinstance(item, Typedef) and item.kind == "callback":
            yield f"typedef __typeof__(&**({name} *)0) pointer_{name};\n#define {name} pointer_{name}"


def _versions(library, text):
    """The driver gives the latest form of a function that is not later than the version asked for."""
    declared = re.findall(r"\bPFN_([^\W_]+)_v(\d+)\b", text)
    for function in library.functions:
        if since := int(function.notes.get("since", 0)):
            stem = function.name.partition("_")[0]
            known = [int(version) for name, version in declared if name == stem and int(version) <= since]
            yield f"typedef PFN_{stem}_v{max(known, default=since)} at_version_{function.name};"


def of_theirs(library, folder):
    versions = filter(None, library.notes.get("versions", "").split(","))
    includes = prologue(library.notes) + "".join(f"#include <{name}>\n" for name in versions)
    text = compile_c(f"#define __attribute__(...)\n{includes}", "-E", "-P", *VENDOR_FLAGS)
    macros = ["#define POINTER_TO(name) &name", "#define AT_VERSION(name) at_version_##name"]
    head = "\n".join([includes, *_our_spellings(library, text), *_versions(library, text), *macros])
    return _run(library, head, folder / f"{library.name}_facts", *VENDOR_FLAGS)
