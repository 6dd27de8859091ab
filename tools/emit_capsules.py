"""Writes the functions that Cython code calls, and the tables of src/cython/tables.h."""

from cython_names import CythonNames, exported_names
from declaration import join, parameter_list
from description import Function, Library
from emit_c import NOTICE
from rules import Rules


def _created_handle(function: Function, rules: Rules) -> str | None:
    for parameter in function.parameters:
        item = rules.root(parameter.base)
        if "out" in parameter.notes and item and "tracked" in item.notes:
            return parameter.name
    return None


def _body(function: Function, names: CythonNames) -> list[str]:
    result, arguments = function.result.type, ", ".join(parameter.name for parameter in function.parameters)
    if "inline" in function.notes:
        return [f"return ({result}){{{arguments}}};"]
    lines = [
        f"PFN_{function.name} target_ = (PFN_{function.name})resolve_or_raise(SYMBOL_{function.name});",
        f"if (!target_) return {names.failure(function).in_c};",
    ]
    if handle := _created_handle(function, names.rules):
        noting = f"if (status_ == 0) note_new_handle(*{handle});"
        return [*lines, f"{result} status_ = target_({arguments});", noting, "return status_;"]
    return [*lines, f"{'' if result == 'void' else 'return '}target_({arguments});"]


def _library(rules: Rules, library: Library) -> list[str]:
    names, lines, rows = CythonNames(rules, library), [], []
    for function in library.functions:
        head = join(function.result.type, f"forward_{function.name}")
        lines.append(f"static {head}({parameter_list(function.parameters)}) {{")
        lines += [*(f"    {line}" for line in _body(function, names)), "}"]
        rest = f'"{names.signature(function)}", (any_function)forward_{function.name}, SYMBOL_{function.name}'
        rows += [f'    {{"{name}", {rest}}},' for name in exported_names(function)]
    return [*lines, f"static const cython_function {library.name}_functions[] = {{", *rows, "    {0},", "};"]


def text(rules: Rules) -> str:
    lines = [NOTICE, '#include "cython/tables.h"']
    for library in rules.libraries:
        lines += _library(rules, library)
    rows = [f'    {{"{library.name}", {library.name}_functions}},' for library in rules.libraries]
    return "\n".join([*lines, "const cython_library cython_libraries[] = {", *rows, "    {0},", "};", ""])
