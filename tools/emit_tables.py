"""Writes the tables that drive the Python bindings. src/python/bindings/tables.h declares their rows."""

from collections.abc import Iterator

from declaration import Declaration, DescriptionError, join, parameter_list
from description import Enum, Function, Library, Record, Typedef
from emit_c import NOTICE
from rules import POINTER_TYPES, Binding, Field, Rules, raises

# An integer type of C's own is made of these words.
_INTEGER_WORDS = {
    *("signed", "unsigned", "char", "short", "int", "long", "size_t", "ssize_t", "off_t", "loff_t"),
    *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}
_BUILTIN_KINDS = {"void": "VOID", "bool": "BOOL", "char": "CHAR", "float": "FLOAT", "double": "FLOAT"}
_TYPEDEF_KINDS = {"handle": "HANDLE", "callback": "HANDLE", "scalar": "SCALAR"}

# Notes that become a flag of a field.
_FLAGS = {
    "written": "is_written",
    "optional": "is_optional",
    "or_address": "takes_address",
    "device": "takes_device",
    "added": "is_added",
    "keeps": "keeps_inputs",
    "filled": "is_filled_by_driver",
    "text": "is_text",
    "hex": "shows_hex",
}

# Notes that become a number in a parameter's row.
_LENGTHS = {"padded": "padded_length", "needs": "needed_bytes"}

_NAME_SIZE = 80

Row = dict[str, object]


def _row(**fields: object) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "}"


def _inline(name: str) -> str:
    """The initialiser of an api_name. C would silently drop the NUL of a name that just fits."""
    if len(name) >= _NAME_SIZE:
        raise DescriptionError(f"the name {name} is too long for an api_name")
    return f'"{name}"'


def _layout(c_type: str) -> Row:
    return {"size": f"sizeof({c_type})", "alignment": f"_Alignof({c_type})"}


class Tables:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._bindings = [binding for library in rules.libraries for binding in rules.bindings(library)]
        self._function_index = {binding.function.name: index for index, binding in enumerate(self._bindings)}
        self._type_index: dict[str, int] = {}
        self._type_rows: list[str] = []
        self._definitions: dict[str, str] = {}

    def text(self) -> str:
        functions = [self._function(binding) for binding in self._bindings]
        modules = [self._module(library) for library in self._rules.libraries]
        buffer_options = ", ".join([*self._buffer_options(), "{0}"])
        wrappers = sorted(
            {b.function.notes["wrapper"] for b in self._bindings if "wrapper" in b.function.notes}
        )
        lines = [
            NOTICE,
            '#include "python/bindings/tables.h"',
            *(f"api_wrapper {name};" for name in wrappers),
        ]
        lines += [text.replace("@", name) for text, name in self._definitions.items()]
        for kind, rows in (("type", self._type_rows), ("function", functions), ("module", modules)):
            lines.append(f"const api_{kind} api_{kind}s[] = {{\n    " + ",\n    ".join(rows) + "\n};")
            lines.append(f"const size_t api_{kind}_count = {len(rows)};")
        lines.append(f"const api_buffer_option api_buffer_options[] = {{{buffer_options}}};")
        return "\n".join([*lines, ""])

    def _define(self, text: str) -> str:
        """The name of a definition whose text has @ for it. Equal definitions are made once."""
        return self._definitions.setdefault(text, f"item_{len(self._definitions)}")

    def _array(self, c_type: str, rows: list[str]) -> str:
        body = ",\n    ".join(rows)
        return self._define(f"static const {c_type} @[] = {{\n    {body}\n}};") if rows else "NULL"

    def _names(self, names: list[str]) -> str:
        return self._array("char *const", [f'"{name}"' for name in names])

    def _module_row(self, library: Library) -> str:
        return f"&api_modules[{self._rules.libraries.index(library)}]"

    # Types

    def _type(self, name: str) -> str:
        return f"&api_types[{self._index_of_type(name)}]"

    def _index_of_type(self, name: str) -> int:
        """Its row is added on first use."""
        if isinstance(root := self._rules.root(name), Enum):
            name = root.name
        if name not in self._type_index:
            index = self._type_index[name] = len(self._type_rows)
            self._type_rows.append("")  # a struct may point to itself
            self._type_rows[index] = _row(**(self._named_type(name) if root else self._builtin_type(name)))
        return self._type_index[name]

    def _builtin_type(self, name: str) -> Row:
        if name in POINTER_TYPES:
            return {"name": '"void *"', "kind": f"TYPE_{name}", **_layout("void *")}
        if name not in _BUILTIN_KINDS and not _INTEGER_WORDS.issuperset(name.split()):
            raise DescriptionError(f"unknown type {name!r}")
        row: Row = {"name": f'"{name}"', "kind": f"TYPE_{_BUILTIN_KINDS.get(name, 'INTEGER')}"}
        if name != "void":
            row |= _layout(name)
        return row | ({} if name in ("void", "bool") else {"is_signed": f"IS_SIGNED({name})"})

    def _enum(self, enum: Enum) -> Row:
        rows = []
        for name in sorted(enum.values, key=enum.values.__getitem__):
            selects = enum.value_notes.get(name, {}).get("selects")
            short = name.removeprefix(enum.notes.get("strip", ""))
            rows.append(f"{{{_inline(short)}, {name}, {self._type(selects) if selects else 'NULL'}}}")
        row: Row = {"kind": "TYPE_ENUM", "is_signed": int(max(enum.values.values()) < 2**31)}
        return row | {"enumerators": self._array("api_enumerator", rows), "count": len(rows)}

    def _buffer_options(self) -> Iterator[str]:
        for item, _ in self._rules.items.values():
            for name, notes in item.value_notes.items() if isinstance(item, Enum) else ():
                if "sized_by" in notes:
                    yield _row(keys=self._type(item.name), buffer=name, size=notes["sized_by"])

    def _typedef(self, typedef: Typedef) -> Row:
        row: Row = {"kind": f"TYPE_{_TYPEDEF_KINDS[typedef.kind]}"}
        if typedef.kind == "scalar":
            row["is_signed"] = f"IS_SIGNED({typedef.name})"
        if "stream" in typedef.notes:
            row["is_stream"] = 1
        return row | {
            note: self._type(typedef.notes[note]) for note in ("accepts", "like") if note in typedef.notes
        }

    def _named_type(self, name: str) -> Row:
        item, library = self._rules.items[name]
        root = self._rules.root(name)
        row: Row = {
            "name": f'"{self._rules.class_name(name)}"',
            "module": self._module_row(library),
            **_layout(name),
        }
        if base := self._rules.base(name):
            row["base"] = self._type(base)
        if isinstance(root, Enum):
            return row | self._enum(root)
        if isinstance(root, Typedef):
            return row | self._typedef(root)
        if isinstance(item, Record):
            rows = [self._member(member, name) for member in self._rules.members(item)]
            row |= {"members": self._array("api_field", rows), "count": len(rows)}
            row |= {"is_array": 1} if "array" in item.notes else {}
            if "ones" in item.notes:
                ones = _row(**dict.fromkeys(item.notes["ones"].split(","), 1))
                row["initial"] = "&" + self._define(f"static const {name} @ = {ones};")
        return row | {"kind": "TYPE_RECORD"}

    # Members and parameters

    def _field(self, field: Field) -> Row:
        notes = field.declaration.notes
        row: Row = {"name": f'"{field.name}"', "role": f"ROLE_{field.role}", "type": self._type(field.type)}
        row |= {flag: 1 for note, flag in _FLAGS.items() if note in notes}
        return row | {note: f"SIBLING({index})" for note, index in field.siblings.items()}

    def _member(self, member: Field, record: str) -> str:
        row, declaration = self._field(member), member.declaration
        if declaration.dimensions:
            (row["array_length"],) = declaration.dimensions
        elif member.type == "ADDRESS" and declaration.stars == 1:
            row["shows_hex"] = 1
        return _row(**row, in_union=int(member.in_union), offset=f"offsetof({record}, {declaration.name})")

    def _parameter(self, parameter: Field) -> str:
        row, declaration = self._field(parameter), parameter.declaration
        row |= {key: declaration.notes[note] for note, key in _LENGTHS.items() if note in declaration.notes}
        if "sized_by" in declaration.notes:
            row["sized_by"] = self._function_index[declaration.notes["sized_by"]]
        if parameter.role in ("POINTER", "LIST") and not declaration.points_to_const:
            row["is_written"] = 1
        return _row(**row)

    # Functions and modules

    def _thunk(self, function: Function) -> str:
        unnamed = [Declaration(p.type, parameters=p.parameters) for p in function.parameters]
        arguments = []
        for at, parameter in enumerate(unnamed):
            by_address = not parameter.stars and isinstance(self._rules.root(parameter.base), Record)
            arguments.append(f"*(__typeof__({parameter.as_c()}) *){'' if by_address else '&'}a[{at}].pointer")
        result = function.result.type
        call = f"(({result} (*)({parameter_list(unnamed)}))f)({', '.join(arguments)})"
        if result != "void":
            call = f'_Static_assert(sizeof({result}) <= sizeof *r, ""); *({result} *)r = {call}'
        head = "static void @(any_function f, const api_word *a, api_result *r)"
        fits = f'_Static_assert({len(unnamed)} <= API_MAX_PARAMETERS, "");'
        return self._define(f"{head} {{ (void)a, (void)r; {fits} {call}; }}")

    def _handle_tracking(self, binding: Binding) -> Row:
        for index, field in enumerate(binding.fields):
            handle = self._rules.root(field.declaration.base)
            if handle and "tracked" in handle.notes:
                use = "DESTROYED" if "destroys" in field.declaration.notes else "USED"
                return {
                    "tracked_handle": f"SIBLING({index})",
                    "handle_use": f"HANDLE_{'CREATED' if field.is_output else use}",
                    "tracked_type": self._type(handle.name),
                }
        return {}

    def _function(self, binding: Binding) -> str:
        function, inputs = binding.function, binding.inputs
        optional = ["default" in field.declaration.notes for field in inputs]
        shown = [field.name + "=0" * has_default for field, has_default in zip(inputs, optional, strict=True)]
        prototype = f"{join(function.result.type, function.name)}({parameter_list(function.parameters)})"
        row: Row = {
            "name": f'"{binding.name}"',
            "doc": f'"{binding.name}({", ".join(["$self", *shown])})\\n--\\n\\nCalls {prototype}."',
            "module": self._module_row(binding.library),
            "symbol": f"SYMBOL_{function.name}",
            "thunk": self._thunk(function),
            "parameters": self._array("api_field", [self._parameter(field) for field in binding.fields]),
            "count": len(binding.fields),
            "input_names": self._names([field.name for field in inputs]),
            "input_count": len(inputs),
            "output_count": sum(field.is_output for field in binding.fields),
            "optional": sum(has_default << at for at, has_default in enumerate(optional)),
            "has_status": int(function.result.type == binding.library.notes["status"]),
        }
        if binding.result:
            row |= {"result": self._type(binding.result), "has_errno": int("errno" in function.notes)}
        if old := binding.old_names:
            row |= {"old_names": self._names(old), "old_count": len(old)}
        if "instant" in function.notes:
            row["is_instant"] = 1
        if "wrapper" in function.notes:
            row["wrapper"] = function.notes["wrapper"]
        if any("keeps" in field.declaration.notes for field in binding.fields):
            row["keeps_inputs"] = 1
        return _row(**row, **self._handle_tracking(binding))

    def _module(self, library: Library) -> str:
        exports: dict[str, Row] = {
            name: {"kind": "EXPORT_FUNCTION", "index": self._function_index[binding.function.name]}
            for binding in self._bindings
            if binding.library is library
            for name in binding.names
        }
        for name, c_name in self._rules.exported_types(library).items():
            exports[name] = {"kind": "EXPORT_TYPE", "index": self._index_of_type(c_name)}
        for name, c_name in self._rules.exported_dtypes(library).items():
            exports[name] = {"kind": "EXPORT_DTYPE", "index": self._index_of_type(c_name)}
        row: Row = {"name": f'"cupric.bindings.{library.name}"'}
        if raises(library):
            exports[library.notes["error"]] = {"kind": "EXPORT_ERROR"}
            row |= {"raises": 1, "error": f'"{library.notes["error"]}"'}
        else:
            for constant in library.constants:
                exports[constant.name] = {"kind": "EXPORT_CONSTANT", "constant": constant.value}
        status = self._rules.root(library.notes["status"])
        if isinstance(status, Record):
            row["status_has_cuda_code"] = 1
        row["status"] = self._type(
            status.members[0].type if isinstance(status, Record) else library.notes["status"]
        )
        rows = [_row(name=_inline(name), **exports[name]) for name in sorted(exports)]
        return _row(**row, exports=self._array("api_export", rows), count=len(rows))
