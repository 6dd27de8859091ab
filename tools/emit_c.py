"""Writes one library's types and functions as a C header."""

from declaration import Declaration, join, parameter_list
from description import Enum, Function, Library, Record, Typedef

NOTICE = "/* Generated from api/. Do not edit. */"

# The notes on functions that hand-written C needs. Each becomes a list of the functions that have it.
_LISTED_NOTES = ("entry", "earlier", "cuda12", "inspected")


def _macro(head: str, rows: list[str]) -> str:
    return " \\\n    ".join([f"#define {head}", *rows])


def _record_body(record: Record, records: dict[str, Record]) -> str:
    members = []
    for member in record.members:
        alignment = f"_Alignas({member.notes['align']}) " if "align" in member.notes else ""
        if member.name:
            members.append(f"{alignment}{member.as_c()};")
        else:
            inner = records[member.type]
            members.append(f"{inner.keyword} {_record_body(inner, records)};")
    return "{ " + " ".join(members) + " }"


def _function_row(function: Function, library: Library) -> str:
    arguments = ", ".join(parameter.name for parameter in function.parameters)
    since = function.notes.get("since", "0")
    parameters = parameter_list(function.parameters)
    head = f"{function.result.type}, {function.name}, {since}"
    return f"X({head}, ({parameters}), ({arguments}), {library.name.upper()})"


def _symbol_rows(function: Function) -> list[str]:
    symbol = function.name + function.notes.get("links", "")
    arguments = ", ".join(parameter.name for parameter in function.parameters)
    since = function.notes.get("since", "0")
    rest = f"{function.name}, {since}, ({parameter_list(function.parameters)}), ({arguments})"
    rows = [f"LEGACY({symbol}, {rest})"]
    if "per_thread" in function.notes:
        rows.append(f"PER_THREAD({symbol}{function.notes['per_thread']}, {rest})")
    return rows


def _facts(library: Library) -> list[str]:
    """Macros for the notes and lines that hand-written C reads."""
    upper, lines = library.name.upper(), []
    for note in _LISTED_NOTES:
        if rows := [f"X({f.name}, {f.notes[note]})" for f in library.functions if note in f.notes]:
            lines += ["/* X(name, the note's value) */", _macro(f"{upper}_{note.upper()}_NOTES(X)", rows)]
    for item in library.types:
        if item.name == library.notes["status"] and "strip" in item.notes:
            lines.append(f'#define {upper}_STATUS_PREFIX "{item.notes["strip"]}"')
    if rows := [f'X("{ptx}", {cuda})' for ptx, cuda in library.ptx_versions.items()]:
        lines += ["/* X(PTX version, CUDA version) */", _macro(f"{upper}_PTX_VERSIONS(X)", rows)]
    return lines


def _constants_and_types(library: Library) -> list[str]:
    records = {item.name: item for item in library.types if isinstance(item, Record)}
    lines = []
    for constant in library.constants:
        lines.append(
            f"#define {constant.name} ({f'({constant.cast})' if constant.cast else ''}{constant.value})"
        )
    lines += [f"typedef {record.keyword} {record.name} {record.name};" for record in records.values()]

    for item in library.types:
        if isinstance(item, Typedef):
            lines.append(f"typedef {item.declaration.as_c()};")
        elif isinstance(item, Enum):
            values = ", ".join(f"{name} = {value}" for name, value in item.values.items())
            lines.append(f"typedef enum {item.name} {{ {values} }} {item.name};")
            lines.append(_macro(f"{item.name}_VALUES(X)", [f"X({name})" for name in item.values]))
        else:
            lines.append(f"{item.keyword} {item.name} {_record_body(item, records)};")
    return lines


def declarations(library: Library) -> str:
    """The body of a header for other people's programs."""
    prototypes = [
        f"{join(function.result.type, function.name)}({parameter_list(function.parameters)});"
        for function in library.functions
    ]
    return "\n".join([NOTICE, *_constants_and_types(library), *prototypes, ""])


def header(library: Library) -> str:
    upper = library.name.upper()
    lines = [NOTICE, f"#ifndef CUPRIC_GENERATED_{upper}_API_H", f"#define CUPRIC_GENERATED_{upper}_API_H"]
    lines += [f"#include <{name}.h>" for name in ("stdbool", "stddef", "stdint", "sys/types", "time")]
    if "uses" in library.notes:
        lines.append(f'#include "generated/{library.notes["uses"]}_api.h"')
    lines += _constants_and_types(library)
    for function in library.functions:
        pointer = Declaration(function.result.type, f"PFN_{function.name}", parameters=function.parameters)
        lines.append(f"typedef {pointer.as_c()};")
    lines.append("/* X(result, name, version, (parameters), (arguments), LIBRARY) */")
    lines.append(_macro(f"{upper}_FUNCTIONS(X)", [_function_row(f, library) for f in library.functions]))
    checked = [f for f in library.functions if f.result.type == library.notes["status"]]
    lines.append(_macro(f"{upper}_STATUS_FUNCTIONS(X)", [_function_row(f, library) for f in checked]))
    if "versions" in library.notes:
        lines.append("/* Each takes (symbol, name, version, (parameters), (arguments)) */")
        rows = [row for function in library.functions for row in _symbol_rows(function)]
        lines.append(_macro(f"{upper}_SYMBOLS(LEGACY, PER_THREAD)", rows))
    return "\n".join([*lines, *_facts(library), "#endif", ""])
