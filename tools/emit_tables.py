"""Writes the tables that drive the Python bindings. src/python/bindings/tables.h declares their rows."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import replace

from declaration import Declaration, DescriptionError, join, parameter_list
from description import Enum, Function, Library, Record, Type, Typedef
from emit_c import NOTICE

_INTEGER = re.compile(r"((un)?signed|char|short|int|long| )+|u?int\d+_t|s?size_t|l?off_t")
_BUILTIN_KINDS = {"void": "VOID", "char": "CHAR", "float": "FLOAT", "double": "FLOAT"}
_TYPEDEF_KINDS = {"handle": "HANDLE", "callback": "HANDLE", "scalar": "SCALAR"}


def _raises(library: Library) -> bool:
    return library.notes["style"] == "raise"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _python_name(name: str, library: Library) -> str:
    if _raises(library):
        name = _snake_case(name)
    if name == "len":
        return "length"
    return f"{name}_" if keyword.iskeyword(name) or name == "input" else name


def _row(**fields: object) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "}"


def _layout(c_type: str) -> dict[str, str]:
    return {"size": f"sizeof({c_type})", "alignment": f"_Alignof({c_type})"}


class Tables:
    def __init__(self, libraries: list[Library]) -> None:
        self._libraries = libraries
        self._items = {item.name: (item, library) for library in libraries for item in library.types}
        self._type_index: dict[str, int] = {}
        self._type_rows: list[str] = []
        functions = [
            f.name for library in libraries for f in library.functions if f.notes.get("python") != "none"
        ]
        self._function_index = {name: index for index, name in enumerate(functions)}
        self._function_rows: list[str] = []
        self._thunks: dict[str, str] = {}
        self._definitions: list[str] = []

    def text(self) -> str:
        modules = [self._module(library) for library in self._libraries]
        lines = [
            NOTICE,
            '#include "python/bindings/tables.h"',
            '#include "loader/symbols.h"',
            *self._definitions,
        ]
        for kind, rows in (("type", self._type_rows), ("function", self._function_rows), ("module", modules)):
            lines.append(f"const api_{kind} api_{kind}s[] = {{\n    " + ",\n    ".join(rows) + "\n};")
            lines.append(f"const size_t api_{kind}_count = {len(rows)};")
        return "\n".join([*lines, ""])

    def _array(self, c_type: str, rows: list[str]) -> str:
        if not rows:
            return "NULL"
        name = f"rows_{len(self._definitions)}"
        self._definitions.append(f"static const {c_type} {name}[] = {{\n    " + ",\n    ".join(rows) + "\n};")
        return name

    # Types

    def _root(self, name: str) -> Type | None:
        """The item behind a chain of aliases; None for a type of C's own."""
        item = self._items[name][0] if name in self._items else None
        if isinstance(item, Typedef) and item.kind == "alias":
            return self._root(item.declaration.type)
        return item

    def _type(self, name: str) -> str:
        """A C expression for the type's row, which is added on first use."""
        if isinstance(root := self._root(name), Enum):
            name = root.name
        if name not in self._type_index:
            index = self._type_index[name] = len(self._type_rows)
            self._type_rows.append("")  # a struct may point to itself
            fields = self._named_type(name) if root else self._builtin_type(name)
            self._type_rows[index] = _row(**fields)
        return f"&api_types[{self._type_index[name]}]"

    def _builtin_type(self, name: str) -> dict[str, object]:
        if name in ("ADDRESS", "RAW_ADDRESS", "STRING"):
            return {"name": '"void *"', "kind": f"TYPE_{name}", **_layout("void *")}
        if name not in _BUILTIN_KINDS and not _INTEGER.fullmatch(name):
            raise DescriptionError(f"unknown type {name!r}")
        fields: dict[str, object] = {
            "name": f'"{name}"',
            "kind": f"TYPE_{_BUILTIN_KINDS.get(name, 'INTEGER')}",
        }
        return fields if name == "void" else {**fields, **_layout(name), "is_signed": f"IS_SIGNED({name})"}

    def _named_type(self, name: str) -> dict[str, object]:
        item, library = self._items[name]
        root = self._root(name)
        fields: dict[str, object] = {"name": f'"{item.notes.get("python", name)}"', **_layout(name)}
        fields["module"] = self._module_row(library)
        if isinstance(item, Typedef) and item.kind == "alias":
            fields["base"] = self._type(item.declaration.type)
        if isinstance(root, Enum):
            strip = root.notes.get("strip", "")
            rows = [
                f'{{"{value.removeprefix(strip)}", {value}}}'
                for value in sorted(root.values, key=root.values.__getitem__)
            ]
            fields |= {"kind": "TYPE_ENUM", "is_signed": int(max(root.values.values()) < 2**31)}
            fields |= {"enumerators": self._array("api_enumerator", rows), "count": len(rows)}
        elif isinstance(root, Typedef):
            fields["kind"] = f"TYPE_{_TYPEDEF_KINDS[root.kind]}"
            if root.kind == "scalar":
                fields["is_signed"] = f"IS_SIGNED({name})"
            if "accepts" in root.notes:
                fields["accepts"] = self._type(root.notes["accepts"])
        else:
            fields["kind"] = "TYPE_RECORD"
            if isinstance(item, Record):
                members = list(self._flattened(item))
                rows = [self._member(member, members, name, library) for member in members]
                fields |= {"members": self._array("api_field", rows), "count": len(rows)}
        return fields

    def _flattened(self, record: Record) -> Iterator[Declaration]:
        for member in record.members:
            inner = self._root(member.type)
            if not member.name and isinstance(inner, Record):
                yield from self._flattened(inner)
            else:
                yield member

    # Members and parameters

    def _value_type(self, declaration: Declaration, library: Library) -> str | None:
        """The row for a declaration that converts as one value; None for a pointer that needs a role."""
        root = self._root(declaration.base)
        is_pointer = declaration.stars > 0 or declaration.parameters is not None
        if _raises(library):
            if is_pointer or (isinstance(root, Typedef) and root.kind == "handle"):
                return self._type("RAW_ADDRESS")
            return self._type("int" if isinstance(root, Enum) else declaration.base)
        if not is_pointer:
            return self._type(declaration.base)
        if declaration.base == "void" or declaration.parameters is not None:
            return self._type("ADDRESS")
        return self._type("STRING") if (declaration.base, declaration.stars) == ("char", 1) else None

    def _pointee(self, declaration: Declaration, library: Library) -> str:
        pointee = replace(declaration, type=declaration.type.rpartition("*")[0])
        if not declaration.stars or not (row := self._value_type(pointee, library)):
            raise DescriptionError(f"no rule converts what {declaration.name} points to")
        return row

    def _field(self, field: Declaration, siblings: list[Declaration], library: Library) -> dict[str, object]:
        notes = field.notes
        fields: dict[str, object] = {"name": f'"{_python_name(field.name, library)}"', "count": -1}
        if "count" in notes:
            names = [sibling.name for sibling in siblings]
            if notes["count"] not in names:
                raise DescriptionError(f"{field.name} is counted by {notes['count']}, which is not beside it")
            fields["count"] = names.index(notes["count"])
        if not field.points_to_const and field.stars:
            fields["is_written"] = 1

        value = self._value_type(field, library)
        is_bytes = field.stars == 1 and field.base in ("void", "char")
        if "kernel_params" in notes:
            return fields | {"role": "ROLE_KERNEL_PARAMS", "type": value}
        if "sized_by" in notes:
            return fields | {
                "role": "ROLE_FILL",
                "type": value,
                "sized_by": self._function_row(notes["sized_by"]),
            }
        if "out" in notes:
            if "count" in notes and not is_bytes:
                raise DescriptionError(f"no rule returns the list {field.name}; name a wrapper")
            role = "ROLE_OUT_TEXT" if "count" in notes else "ROLE_OUT"
            return fields | {"role": role, "type": self._pointee(field, library)}
        if "count" in notes and not is_bytes:
            return fields | {"role": "ROLE_LIST", "type": self._pointee(field, library)}
        if value:
            return fields | {"role": "ROLE_VALUE", "type": value}
        return fields | {"role": "ROLE_POINTER", "type": self._pointee(field, library)}

    def _member(self, member: Declaration, siblings: list[Declaration], record: str, library: Library) -> str:
        fields = self._field(member, siblings, library)
        if member.dimensions:
            (length,) = member.dimensions
            fields |= {"role": "ROLE_FIXED_ARRAY", "length": length}
        elif fields["role"] == "ROLE_POINTER":
            fields["role"] = "ROLE_LIST"
        if "hex" in member.notes or (member.base, member.stars) == ("void", 1):
            fields["shows_hex"] = 1
        return _row(**fields, offset=f"offsetof({record}, {member.name})")

    def _parameter(self, parameter: Declaration, function: Function, library: Library) -> str:
        fields = self._field(parameter, function.parameters, library)
        if fields["role"] == "ROLE_POINTER":
            if not isinstance(self._root(parameter.base), (Record, Typedef)):
                raise DescriptionError(f"{parameter.name} needs a role: out or count")
            if not parameter.points_to_const and "in" not in parameter.notes:
                raise DescriptionError(f"{parameter.name} needs a role: out, in or count")
        if "sized_by" in parameter.notes:
            shapes = {f.name: [p.type for p in f.parameters] for f in library.functions}
            if shapes.get(parameter.notes["sized_by"]) != [function.parameters[0].type, "size_t *"]:
                raise DescriptionError("sized_by must name a function of the same handle and a size_t *")
        return _row(**fields)

    # Functions and modules

    def _module_row(self, library: Library) -> str:
        return f"&api_modules[{self._libraries.index(library)}]"

    def _function_row(self, name: str) -> str:
        if name not in self._function_index:
            raise DescriptionError(f"{name} is not a function of the bindings")
        return f"&api_functions[{self._function_index[name]}]"

    def _thunk(self, function: Function) -> str:
        unnamed = [Declaration(p.type, parameters=p.parameters) for p in function.parameters]
        signature = f"{function.result.type} (*)({parameter_list(unnamed)})"
        if signature not in self._thunks:
            name = self._thunks[signature] = f"thunk_{len(self._thunks)}"
            arguments = []
            for at, parameter in enumerate(unnamed):
                by_address = not parameter.stars and isinstance(self._root(parameter.base), Record)
                arguments.append(
                    f"*(__typeof__({parameter.as_c()}) *){'' if by_address else '&'}a[{at}].pointer"
                )
            store = "" if function.result.type == "void" else f"*({function.result.type} *)r = "
            self._definitions.append(
                f"static void {name}(any_function f, const api_word *a, api_word *r) "
                f"{{ (void)a, (void)r; {store}(({signature})f)({', '.join(arguments)}); }}"
            )
        return self._thunks[signature]

    def _result(self, function: Function, library: Library) -> dict[str, object]:
        if function.result.type == library.notes["status"]:
            return {"returns": "RETURNS_CUFILE_STATUS" if _raises(library) else "RETURNS_STATUS"}
        if function.result.type == "void":
            return {"returns": "RETURNS_VALUE"}
        kind = "RETURNS_CUFILE_COUNT" if function.result.type == "ssize_t" else "RETURNS_VALUE"
        return {"returns": kind, "result": self._value_type(function.result, library)}

    def _function(self, function: Function, name: str, library: Library) -> str:
        rows = [self._parameter(parameter, function, library) for parameter in function.parameters]
        inputs = [_python_name(p.name, library) for p in function.parameters if "out" not in p.notes]
        prototype = f"{join(function.result.type, function.name)}({parameter_list(function.parameters)})"
        doc = f"{name}({', '.join(['$self', *inputs])})\\n--\\n\\nCalls {prototype}."
        fields = self._result(function, library)
        if wrapper := function.notes.get("wrapper"):
            self._definitions.append(f"api_wrapper {wrapper};")
            fields["wrapper"] = wrapper
        fields |= {"name": f'"{name}"', "doc": f'"{doc}"', "symbol": f"SYMBOL_{function.name}"}
        fields |= {"thunk": self._thunk(function), "parameters": self._array("api_field", rows)}
        fields["input_names"] = self._array("char *const", [f'"{name}"' for name in inputs])
        fields["module"] = self._module_row(library)
        self._definitions.append(f'_Static_assert({len(rows)} <= API_MAX_PARAMETERS, "{function.name}");')
        self._function_rows.append(_row(**fields, count=len(rows), input_count=len(inputs)))
        return self._function_row(function.name)

    def _module(self, library: Library) -> str:
        exports: dict[str, dict[str, object]] = {}
        for function in library.functions:
            default = _snake_case(function.name[len(library.name) :]) if _raises(library) else function.name
            if (name := function.notes.get("python", default)) != "none":
                try:
                    exports[name] = {"function": self._function(function, name, library)}
                except DescriptionError as error:
                    raise DescriptionError(f"{library.name}.api: {function.name}: {error}") from None
        for item in library.types:
            if "python" in item.notes or not (
                _raises(library) or (isinstance(item, Record) and item.is_nested)
            ):
                exports[item.notes.get("python", item.name)] = {"type": self._type(item.name)}
        if not _raises(library):
            exports |= {constant.name: {"value": constant.value} for constant in library.constants}
        rows = [_row(name=f'"{name}"', **exports[name]) for name in sorted(exports)]
        return _row(
            name=f'"cupric.bindings.{library.name}"',
            status="NULL" if _raises(library) else self._type(library.notes["status"]),
            exports=self._array("api_export", rows),
            count=len(rows),
        )
