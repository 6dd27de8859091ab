"""Writes the header that a C file with `///` declarations includes after its functions.

It matches each call's arguments to the C function's parameters, and has the tables of methods and properties
with their doc strings. DECLARED_Name fills a core_class, and DECLARED_FUNCTIONS an array of PyMethodDef.
"""

import ast
import copy
import json

from emit_c import NOTICE

from extension.declarations import Callable, Class, SourceFile, decorators


def _c_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _doc(node: ast.FunctionDef | ast.ClassDef) -> str:
    return ast.get_docstring(node) or ""


def _text_signature(declared: Callable, name: str, first: str) -> str:
    """The start of a doc string, from which CPython gives inspect.signature."""
    arguments = copy.deepcopy(declared.node.args)
    if declared.is_member:
        del (arguments.posonlyargs or arguments.args)[0]
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    return f"{name}({', '.join(filter(None, [first, ast.unparse(arguments)]))})\n--\n\n"


def _matching(declared: Callable, name: str) -> str:
    """The body of a function that has `self`, `args`, `nargs` and `keywords`."""
    names, positional = declared.names, len(declared.positional)
    optional = sum(is_optional << at for at, is_optional in enumerate(declared.optional))
    named = f"Py_MIN(nargs, {positional})" if declared.rest else "nargs"
    values = ["self", *(f"bound[{at}]" for at in range(len(names)))]
    values += ["args + named", "(size_t)(nargs - named)"] if declared.rest else []
    return f"""\
    static const char *const names[] = {{{", ".join([*map(_c_string, names), "NULL"])}}};
    static const signature expected = {{"{name}", names, {len(names)}, {positional}, {optional:#x}}};
    PyObject *bound[{len(names) + 1}];
    Py_ssize_t named = {named};
    if (arguments_match(&expected, args, named, args + nargs, keywords, bound))
        return NULL;
    return {declared.c_name}({", ".join(values)});"""


def _method(declared: Callable, lines: list[str]) -> str:
    """Adds its wrapper to `lines`, and gives its row."""
    name, wrapper = declared.node.name, f"call_{declared.c_name}"
    is_class_method = "classmethod" in decorators(declared.node)
    if declared.names or declared.rest:
        flags, body = "METH_FASTCALL | METH_KEYWORDS", _matching(declared, name)
        parameters = "PyObject *const *args, Py_ssize_t nargs, PyObject *keywords"
    else:
        flags, body = "METH_NOARGS", f"    (void)unused;\n    return {declared.c_name}(self);"
        parameters = "PyObject *unused"
    lines.append(f"static PyObject *{wrapper}(PyObject *self, {parameters}) {{\n{body}\n}}")
    first = "$type" if is_class_method else "$self" if declared.is_member else "$module"
    doc = _c_string(_text_signature(declared, name, first) + _doc(declared.node))
    return f'{{"{name}", METHOD({wrapper}), {flags}{" | METH_CLASS" * is_class_method}, {doc}}}'


def _constructor(declared: Callable, class_name: str, lines: list[str]) -> str:
    wrapper = f"call_{declared.c_name}"
    parameters = "PyObject *self, PyObject *const *args, size_t flagged, PyObject *keywords"
    body = f"    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);\n{_matching(declared, class_name)}"
    lines.append(f"static PyObject *{wrapper}({parameters}) {{\n{body}\n}}")
    return wrapper


def _property(getter: Callable, setter: Callable | None, lines: list[str]) -> str:
    lines.append(
        f"static PyObject *call_{getter.c_name}(PyObject *self, void *unused) "
        f"{{\n    (void)unused;\n    return {getter.c_name}(self);\n}}"
    )
    if setter:
        lines.append(
            f"static int call_{setter.c_name}(PyObject *self, PyObject *value, void *unused) "
            f"{{\n    (void)unused;\n    return {setter.c_name}(self, value);\n}}"
        )
    doc = _c_string(_doc(getter.node)) if _doc(getter.node) else "NULL"
    assign = f"call_{setter.c_name}" if setter else "NULL"
    return f'{{"{getter.node.name}", call_{getter.c_name}, {assign}, {doc}, NULL}}'


def _module_of(node: ast.ClassDef) -> str:
    """What the class's body assigns to `__module__`."""
    for each in node.body:
        if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == "__module__":
            return str(ast.literal_eval(each.value))
    return "cupric._native"


def _class(cls: Class, lines: list[str]) -> None:
    name, signature, construct = cls.node.name, "", "NULL"
    setters = {each.node.name: each for each in cls.members if "setter" in decorators(each.node)}
    methods, properties = [], []
    for member in cls.members:
        if member.node.name == "__new__":
            signature, construct = _text_signature(member, name, ""), _constructor(member, name, lines)
        elif "property" in decorators(member.node):
            properties.append(_property(member, setters.get(member.node.name), lines))
        elif member not in setters.values():
            methods.append(_method(member, lines))
    fields = {
        "name": _c_string(f"{_module_of(cls.node)}.{name}"),
        "base": _c_string(ast.unparse(cls.node.bases[0])) if cls.node.bases else "NULL",
        "doc": _c_string(signature + _doc(cls.node)),
        "methods": f"(PyMethodDef[]){{{', '.join([*methods, '{0}'])}}}",
        "properties": f"(PyGetSetDef[]){{{', '.join([*properties, '{0}'])}}}",
        "construct": construct,
        "is_final": str(int("final" in decorators(cls.node))),
    }
    lines.append(f"#define DECLARED_{name} {', '.join(f'.{key} = {value}' for key, value in fields.items())}")


def header(source: SourceFile) -> str:
    lines = [NOTICE, '#include "python/common/arguments.h"']
    for cls in source.classes:
        _class(cls, lines)
    rows = [_method(function, lines) for function in source.functions]
    return "\n".join([*lines, f"#define DECLARED_FUNCTIONS {', '.join([*rows, '{0}'])}", ""])
