"""What C programs can rely on in the installed package, one fact to a line."""

import re
import tempfile
from pathlib import Path

import cupric
from declaration import parse, parse_parameters, split_outside_brackets

from tests.support import output_of

PACKAGE = Path(cupric.__file__).parent
LIBRARIES = ("libcupric.so.0", "libcufile.so.0", "libcupric_cpu.so.0", "cupric-cpu/libcuda.so.1")
INCLUDES = "#include <cupric/cupric.h>\n#include <cupric/compat/cufile.h>\n"


def symbols():
    for library in LIBRARIES:
        listing = output_of(
            ["nm", "--dynamic", "--defined-only", "--with-symbol-versions", PACKAGE / "lib" / library]
        )
        yield from (f"symbol {library} {name}" for name in re.findall(r" [^A] (cu(?!pric__)\S+)", listing))


def _statements(folder):
    """The declarations of our own headers, after the preprocessor."""
    (folder / "headers.c").write_text(INCLUDES)
    text = output_of(["cc", "-std=c11", "-E", "-I", PACKAGE / "include", folder / "headers.c"])
    parts = re.split(r'^# \d+ "(.*)".*$', text, flags=re.M)
    ours = " ".join(body for path, body in zip(parts[1::2], parts[2::2], strict=True) if str(PACKAGE) in path)
    ours = re.sub(r"__attribute__\(\(visibility\(\"default\"\)\)\)", "", ours)
    # The function with a body is cufileop_status_error, whose messages are no part of the interface.
    ours = re.sub(r"static inline ([^{]*\)) *\{.*?\n\}", r"\1;", ours, flags=re.S)
    return split_outside_brackets(" ".join(ours.split()), ";")


def _unnamed(declaration):
    declaration.name = ""
    for parameter in declaration.parameters or ():
        _unnamed(parameter)
    return declaration.as_c()


def _members(body):
    """Each member's name and type. Those of a union inside are not followed."""
    for statement in split_outside_brackets(body, ";"):
        first, *others = split_outside_brackets(re.sub(r"\{.*\}", "inner", statement), ",")
        member = parse(first)
        name, kind = member.name, _unnamed(member)
        yield from ((each, kind) for each in (name, *others))


def _facts(statement):
    """Lines, each with the expressions that give its numbers."""
    if enum := re.fullmatch(r"(?:typedef )?enum \w* ?\{(.*)\} ?(\w*)", statement):
        # These stand in for <cuda.h> only where that is missing.
        for name in re.findall(r"(?:^|,) *(\w+)", enum[1]) if enum[2] != "CUresult" else ():
            yield f"value {name} %lld", [name]
    elif record := re.fullmatch(r"(typedef )?(struct|union) (\w*) ?\{(.*)\} ?(\w*)", statement):
        name, c_type = record[5] or record[3], record[5] or f"{record[2]} {record[3]}"
        yield f"struct {name} size %lld", [f"sizeof({c_type})"]
        for member, kind in _members(record[4]):
            yield f"struct {name} {member} at %lld: {kind}", [f"offsetof({c_type}, {member})"]
    elif not statement.startswith("typedef") and (function := re.fullmatch(r"([^(]*)\((.*)\)", statement)):
        head, parameters = parse(function[1]), map(_unnamed, parse_parameters(function[2]))
        yield f"function {head.name}({', '.join(parameters)}): {head.type}", []


def declarations():
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), [INCLUDES, "#include <stdio.h>", "int main(void) {"]
        for statement in _statements(folder):
            for text, numbers in _facts(statement):
                lines.append(f'printf("{text}\\n"{"".join(f", (long long){each}" for each in numbers)});')
        (folder / "facts.c").write_text("\n".join([*lines, "}"]))
        output_of(["cc", "-std=c11", "-I", PACKAGE / "include", "facts.c", "-o", "facts"], cwd=folder)
        return output_of([folder / "facts"]).splitlines()
