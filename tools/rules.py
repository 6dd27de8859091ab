"""Works out from the descriptions what Python sees: each module's names, and the rule for each field.

A type is referred to by its C name, or by one of the pointer kinds in POINTER_TYPES.
"""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from declaration import Declaration, DescriptionError
from description import Enum, Function, Library, Record, Type, Typedef

# src/python/bindings/tables.h says what each accepts.
POINTER_TYPES = ("ADDRESS", "RAW_ADDRESS", "STRING", "TEXT", "ANY_TEXT", "OPTION")

_OUTPUT_ROLES = ("INOUT", "OUT", "OUT_SELECTED", "OUT_TEXT", "OUT_LIST", "OUT_BORROWED")
_SIBLING_NOTES = ("count", "rows", "pitch", "by", "options", "each")


@dataclass
class Field:
    """A struct's member or a function's parameter. tables.h describes the roles."""

    name: str
    declaration: Declaration
    role: str
    type: str  # of the value, or of what the role's pointer points to
    siblings: dict[str, int]  # by note, the index of the field that it names
    in_union: bool = False

    @property
    def is_input(self) -> bool:
        return self.role == "INOUT" or self.role not in (*_OUTPUT_ROLES, "HIDDEN")

    @property
    def is_output(self) -> bool:
        return self.role in _OUTPUT_ROLES


@dataclass
class Binding:
    """A function as Python sees it."""

    name: str
    function: Function
    library: Library
    fields: list[Field]
    result: str | None  # the type that the C function returns; None if that is a status or void

    @property
    def names(self) -> list[str]:
        return [self.name, *self.function.other_names]

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.is_input]

    @property
    def old_names(self) -> list[str] | None:
        """The names of its Python parameters in CUDA 12, or None if they are today's."""
        notes = [(field.name, field.declaration.notes) for field in self.inputs]
        names = [note.get("was", name) for name, note in notes if "added" not in note]
        return names if names != [name for name, _ in notes] else None


def raises(library: Library) -> bool:
    """Whether its Python functions raise on failure, and do not return a status."""
    return library.notes["style"] == "raise"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _python_name(declaration: Declaration, library: Library) -> str:
    name = declaration.notes.get(
        "python", _snake_case(declaration.name) if raises(library) else declaration.name
    )
    return f"{name}_" if keyword.iskeyword(name) else name


class Rules:
    def __init__(self, libraries: list[Library]) -> None:
        self.libraries = libraries
        self.items = {item.name: (item, library) for library in libraries for item in library.types}

    def root(self, name: str) -> Type | None:
        """The item behind a chain of aliases; None for a type of C's own."""
        item = self.items[name][0] if name in self.items else None
        if isinstance(item, Typedef) and item.kind == "alias":
            return self.root(item.declaration.type)
        return item

    def class_name(self, name: str) -> str:
        """An enum's aliases share its class."""
        root = self.root(name)
        item = root if isinstance(root, Enum) else self.items[name][0]
        return item.notes.get("python", item.name)

    def base(self, name: str) -> str | None:
        """The type whose class this one's derives from."""
        item = self.items[name][0]
        return (
            item.declaration.type
            if isinstance(item, Typedef) and item.kind == "alias"
            else item.notes.get("base")
        )

    def exported_types(self, library: Library) -> dict[str, str]:
        """C names by Python name."""
        if raises(library):
            return {item.notes["python"]: item.name for item in library.types if "python" in item.notes}
        named = [item for item in library.types if not (isinstance(item, Record) and item.is_nested)]
        return {item.notes.get("python", item.name): item.name for item in named} | {
            n: n for n in library.shared
        }

    def exported_dtypes(self, library: Library) -> dict[str, str]:
        """C names of structs, by the Python name of their NumPy dtype."""
        return {
            f"{_snake_case(name)}_dtype": c_name
            for name, c_name in self.exported_types(library).items()
            if raises(library) and isinstance(self.root(c_name), Record)
        }

    def members(self, record: Record) -> list[Field]:
        library = self.items[record.name][1]
        flattened = list(self._flattened(record, in_union=False))
        siblings = [member for member, _ in flattened]
        fields = []
        for member, in_union in flattened:
            field = replace(self._field(member, siblings, library), in_union=in_union)
            if member.dimensions or field.role == "POINTER":
                field.role = "FIXED_ARRAY" if member.dimensions else "LIST"
            fields.append(field)
        return fields

    def bindings(self, library: Library) -> Iterator[Binding]:
        for function in library.functions:
            short = function.name.removeprefix(library.notes.get("strip", ""))
            default = _snake_case(short) if raises(library) else short
            if (name := function.notes.get("python", default)) == "none":
                continue
            try:
                fields = [self._parameter(parameter, function, library) for parameter in function.parameters]
            except DescriptionError as error:
                raise DescriptionError(f"{library.name}.api: {function.name}: {error}") from None
            has_value = function.result.type not in ("void", library.notes["status"])
            yield Binding(
                name,
                function,
                library,
                fields,
                self._value_type(function.result, library) if has_value else None,
            )

    def _flattened(self, record: Record, in_union: bool) -> Iterator[tuple[Declaration, bool]]:
        in_union |= record.keyword == "union"
        for member in record.members:
            inner = self.root(member.type)
            if not member.name and isinstance(inner, Record):
                yield from self._flattened(inner, in_union)
            elif member.notes.get("python") != "none":
                yield member, in_union

    def _value_type(self, declaration: Declaration, library: Library) -> str | None:
        """The type that converts it as a plain value. None for a pointer that needs a role."""
        root = self.root(declaration.base)
        is_pointer = declaration.stars > 0 or declaration.parameters is not None
        if raises(library) and not is_pointer and isinstance(root, Record):
            return root.name
        if raises(library) and not is_pointer and isinstance(root, (Enum, Typedef)):
            return "int" if isinstance(root, Enum) else "RAW_ADDRESS"
        if not is_pointer:
            return declaration.base
        if library.notes.get("pointers") == "integers":
            return "RAW_ADDRESS"
        if declaration.base == "void" or declaration.parameters is not None:
            return "ADDRESS"
        if (declaration.base, declaration.stars) == ("char", 1):
            if "count" in declaration.notes:
                return "ADDRESS"
            return "TEXT" if raises(library) else "STRING"
        return None

    def _pointee(self, declaration: Declaration, library: Library) -> str:
        pointee = Declaration(declaration.type.rpartition("*")[0])
        if not declaration.stars or not (name := self._value_type(pointee, library)):
            raise DescriptionError(f"no rule converts what {declaration.name} points to")
        return "ANY_TEXT" if name == "TEXT" else name

    def _output_role(self, field: Declaration, library: Library) -> tuple[str, str]:
        notes = field.notes
        if "by" in notes:
            return "OUT_SELECTED", "void"
        if (field.base, field.stars) == ("char", 1):
            if not notes.keys() & {"count", "padded"}:
                raise DescriptionError(f"{field.name} needs a length: count or padded")
            return "OUT_TEXT", "char"
        if "count" not in notes:
            return "OUT", notes.get("as") or self._pointee(field, library)
        return (
            ("OUT_BORROWED", field.base) if field.stars == 2 else ("OUT_LIST", self._pointee(field, library))
        )

    def _role(self, field: Declaration, library: Library) -> tuple[str, str]:
        notes = field.notes
        if "out" in notes:
            return self._output_role(field, library)
        if notes.get("as", "void") != "void":
            return "POINTER", notes["as"]
        for note, role, name in (
            ("hidden", "HIDDEN", "void"),
            ("by", "SELECTED", "void"),
            ("kernel_params", "KERNEL_PARAMS", "ADDRESS"),
            ("sized_by", "CALLER_BUFFER", "ADDRESS"),
            ("options", "LIST", "OPTION"),
            ("as", "VALUE", "ADDRESS"),
        ):
            if note in notes:
                return role, name
        if "inout" in notes or "destroys" in notes:
            return "INOUT" if "inout" in notes else "POINTER", self._pointee(field, library)
        if notes.keys() & {"count", "padded"} and not (field.stars == 1 and field.base in ("void", "char")):
            return "LIST", self._pointee(field, library)
        value = self._value_type(field, library)
        return ("VALUE", value) if value else ("POINTER", self._pointee(field, library))

    def _field(self, field: Declaration, siblings: list[Declaration], library: Library) -> Field:
        names = [sibling.name for sibling in siblings]
        named = {note: field.notes[note] for note in _SIBLING_NOTES if field.notes.get(note)}
        for note, name in named.items():
            if name not in names:
                raise DescriptionError(f"the {note} of {field.name} is {name}, which is not beside it")
        indexes = {note: names.index(name) for note, name in named.items()}
        return Field(_python_name(field, library), field, *self._role(field, library), indexes)

    def _parameter(self, parameter: Declaration, function: Function, library: Library) -> Field:
        if parameter.dimensions:
            raise DescriptionError(f"write the array {parameter.name} as a pointer, with padded or count")
        field = self._field(parameter, function.parameters, library)
        if field.role == "POINTER":
            if not isinstance(self.root(parameter.base), (Record, Typedef)):
                raise DescriptionError(f"{parameter.name} needs a role: out or count")
            if not parameter.points_to_const and not parameter.notes.keys() & {"in", "destroys"}:
                raise DescriptionError(f"{parameter.name} needs a role: out, in or count")
        if field.role == "OUT" and field.type == "void" and "wrapper" not in function.notes:
            raise DescriptionError(f"{parameter.name} needs a type: as or by")
        if field.type in ("STRING", "TEXT") and field.role == "VALUE" and not parameter.points_to_const:
            raise DescriptionError(f"{parameter.name} needs a size: sized_by or count")
        if field.role == "CALLER_BUFFER":
            shapes = {f.name: [p.type for p in f.parameters] for f in library.functions}
            if shapes.get(parameter.notes["sized_by"]) != [function.parameters[0].type, "size_t *"]:
                raise DescriptionError("sized_by must name a function of the same handle and a size_t *")
        return field
