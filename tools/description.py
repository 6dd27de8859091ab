"""The model of one file in api/, and its text form. api/README.md describes the format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from declaration import (
    Declaration,
    DescriptionError,
    Notes,
    format_notes,
    parse,
    parse_notes,
    parse_parameters,
)

API_FOLDER = Path(__file__).resolve().parent.parent / "api"

# Kinds of item that are one declaration. An alias or a scalar reads as the typedef that it stands for.
TYPEDEF_KINDS = ("handle", "scalar", "alias", "callback")

_NOTES = {
    "library": "header implemented define borrows prefix versions uses status style error strip pointers "
    "cython_headers",
    "enum": "python strip tag cython_own cython_error cython_error_value",
    "enumerator": "selects sized_by property",
    "record": "python array tag ones anonymous cython_own cython_untagged",
    "typedef": "base like accepts tracked stream function_type cython_own",
    "member": "python align count hex text kernel_params written filled as",
    "function": "python also wrapper instant inline errno inspected "
    "since entry earlier links per_thread cuda12",
    "parameter": "python python_type out in inout default hidden as by count rows pitch padded optional "
    "or_address written sized_by kernel_params options keeps destroys added was device each needs "
    "cython_type cython_const",
}


def split_list(note: str) -> list[str]:
    """The items of a note's value, which has commas between them."""
    return note.split(",") if note else []


@dataclass
class Constant:
    name: str
    value: int
    cast: str = ""

    def lines(self) -> list[str]:
        return [f"const {self.name} {self.value} {self.cast}".rstrip()]


@dataclass
class Typedef:
    kind: str
    declaration: Declaration

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def notes(self) -> Notes:
        return self.declaration.notes

    def lines(self) -> list[str]:
        return [f"{self.kind} {self.declaration}"]


@dataclass
class Enum:
    name: str
    values: dict[str, int] = field(default_factory=dict)
    notes: Notes = field(default_factory=dict)
    value_notes: dict[str, Notes] = field(default_factory=dict)

    def lines(self) -> list[str]:
        head = f"enum {self.name}{format_notes(self.notes)}"
        rows = [
            f"    {n} {value}{format_notes(self.value_notes.get(n, {}))}" for n, value in self.values.items()
        ]
        return [head, *rows]


@dataclass
class Record:
    keyword: str  # struct or union
    name: str
    members: list[Declaration] = field(default_factory=list)
    notes: Notes = field(default_factory=dict)

    @property
    def is_nested(self) -> bool:
        """Whether the header leaves it unnamed, so that the importer named it after its parent."""
        return "anonymous" in self.notes

    def lines(self) -> list[str]:
        return [f"{self.keyword} {self.name}{format_notes(self.notes)}", *(f"    {m}" for m in self.members)]


@dataclass
class Function:
    name: str
    result: Declaration
    parameters: list[Declaration]
    notes: Notes = field(default_factory=dict)

    @property
    def other_names(self) -> list[str]:
        return split_list(self.notes.get("also", ""))

    def lines(self) -> list[str]:
        head = Declaration(self.result.type, self.name).as_c()
        return [f"function {head}({', '.join(map(str, self.parameters))}){format_notes(self.notes)}"]


Type = Typedef | Enum | Record


@dataclass
class Library:
    name: str
    notes: Notes
    constants: list[Constant] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    # Types of the library that it uses, which its own headers declare too.
    shared: list[str] = field(default_factory=list)
    # For each version of PTX, the first CUDA version whose driver loads it.
    ptx_versions: dict[str, int] = field(default_factory=dict)

    def text(self) -> str:
        blocks = [[f"library {self.name}{format_notes(self.notes)}"]]
        for items in (self.functions, self.constants, self.types):
            blocks.append([line for item in items for line in item.lines()])
        blocks.append([f"shared {name}" for name in self.shared])
        blocks.append([f"ptx {ptx} {cuda}" for ptx, cuda in self.ptx_versions.items()])
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _known(notes: Notes, place: str) -> Notes:
    if unknown := notes.keys() - set(_NOTES[place].split()):
        allowed = ", ".join(_NOTES[place].split())
        raise DescriptionError(f"unknown note {min(unknown)!r} on a {place}; it can take {allowed}")
    return notes


def parse_function(text: str) -> Function:
    if not (match := re.fullmatch(r"([^(]+)\((.*)\)([^)]*)", text, re.S)):
        raise DescriptionError(f"cannot read the function {text!r}")
    head = parse(match[1])
    parameters = parse_parameters(match[2])
    for parameter in parameters:
        _known(parameter.notes, "parameter")
    return Function(head.name, Declaration(head.type), parameters, _known(parse_notes(match[3]), "function"))


def _read_child(parent: Type | None, line: str) -> None:
    if isinstance(parent, Enum):
        name, value, *notes = line.split()
        parent.values[name] = int(value)
        parent.value_notes[name] = _known(parse_notes(" ".join(notes)), "enumerator")
    elif isinstance(parent, Record):
        parent.members.append(parse(line))
        _known(parent.members[-1].notes, "member")
    else:
        raise DescriptionError("an indented line must follow an enum, a struct or a union")


def _read_item(library: Library, line: str) -> None:
    kind, _, rest = line.partition(" ")
    name, _, tail = rest.partition(" ")
    if kind == "library":
        library.notes = _known(parse_notes(tail), "library")
    elif kind == "function":
        library.functions.append(parse_function(rest))
    elif kind == "shared":
        library.shared.append(name)
    elif kind == "ptx":
        library.ptx_versions[name] = int(tail)
    elif kind == "const":
        value, _, cast = tail.partition(" ")
        library.constants.append(Constant(name, int(value), cast))
    elif kind == "enum":
        library.types.append(Enum(name, notes=_known(parse_notes(tail), "enum")))
    elif kind in ("struct", "union"):
        library.types.append(Record(kind, name, notes=_known(parse_notes(tail), "record")))
    elif kind in TYPEDEF_KINDS:
        library.types.append(Typedef(kind, parse(rest)))
        _known(library.types[-1].notes, "typedef")
    else:
        raise DescriptionError(f"unknown kind of item {kind!r}")


def read(path: Path) -> Library:
    library = Library(path.stem, {})
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            if line.startswith(" "):
                _read_child(library.types[-1] if library.types else None, line)
            elif line:
                _read_item(library, line)
        except (DescriptionError, ValueError) as error:
            raise DescriptionError(f"{path}:{number}: {error}") from None
    return library


def read_all(folder: Path) -> list[Library]:
    """Every library, each after those that it uses."""
    libraries = [read(path) for path in sorted(folder.glob("*.api"))]
    return sorted(libraries, key=lambda library: "uses" in library.notes)
