"""The model of Cupric's own C API. Types come from include/cupric, and roles from api/cupric."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from declaration import Declaration, DescriptionError, Notes, parse, parse_notes, split_outside_brackets
from description import Function, parse_function

_NOTES = {
    "object": "class written accepts wrapped",
    "struct": "options",
    "function": "compiles zero_if_closed as optional bytes size",
    "parameter": "python optional signed path count room as keeps",
}


@dataclass
class Struct:
    name: str
    members: list[Declaration]
    notes: Notes = field(default_factory=dict)


@dataclass
class Headers:
    """What the public headers declare."""

    functions: dict[str, Function] = field(default_factory=dict)
    structs: dict[str, Struct] = field(default_factory=dict)
    enums: set[str] = field(default_factory=set)
    constants: list[str] = field(default_factory=list)

    def read(self, path: Path) -> None:
        text = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
        for prototype in re.findall(r"^CUPRIC_API\s(.*?);", text, re.M | re.S):
            function = parse_function(" ".join(prototype.split()))
            self.functions[function.name] = function
        for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", text, re.S):
            self.structs[name] = Struct(name, [each for line in body.split(";") for each in _members(line)])
        for body, name in re.findall(r"\benum \{(.*?)\} ?(\w*);", text, re.S):
            self.constants += [each.split()[0] for each in split_outside_brackets(body, ",")]
            self.enums.add(name)


def _members(line: str) -> list[Declaration]:
    """Of a line such as `size_t offset, size`."""
    parts = split_outside_brackets(line, ",")
    first = [parse(part) for part in parts[:1]]
    return first + [parse(f"{first[0].base} {part}") for part in parts[1:]]


@dataclass
class CApi:
    """The part of the API that Python can call."""

    headers: Headers = field(default_factory=Headers)
    objects: dict[str, Notes] = field(default_factory=dict)
    structs: dict[str, Struct] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)


def _notes(text: str, kind: str) -> Notes:
    notes = parse_notes(text)
    if unknown := notes.keys() - set(_NOTES[kind].split()):
        raise DescriptionError(f"unknown note {min(unknown)!r}; a {kind} can take {_NOTES[kind]}")
    return notes


def _annotate(declarations: list[Declaration], text: str) -> None:
    """`text` is `name: notes, …`, for those that have notes."""
    by_name = {each.name: each for each in declarations}
    for part in split_outside_brackets(text, ","):
        name, _, notes = part.partition(":")
        if name not in by_name:
            raise DescriptionError(f"{name!r} is not one of {', '.join(by_name)}")
        by_name[name].notes = _notes(notes, "parameter")


def _read_line(api: CApi, line: str, include: Path) -> None:
    kind, _, rest = line.partition(" ")
    name, inside, after = re.split(r"[()]", rest) if "(" in rest else rest.partition(" ")
    if kind == "headers":
        for header in rest.split():
            api.headers.read(include / header)
    elif kind == "object":
        api.objects[name] = _notes(after, kind)
    elif kind == "struct" and (struct := api.headers.structs.get(name)):
        _annotate(struct.members, inside)
        struct.notes = _notes(after, kind)
        api.structs[name] = struct
    elif kind == "function" and (function := api.headers.functions.get(name)):
        _annotate(function.parameters, inside)
        function.notes = _notes(after, kind)
        api.functions.append(function)
    else:
        raise DescriptionError(f"the headers declare no {kind} named {name}")


def read(path: Path, include: Path) -> CApi:
    api = CApi()
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            if line:
                _read_line(api, line, include)
        except (DescriptionError, ValueError) as error:
            raise DescriptionError(f"{path}:{number}: {error}") from None
    return api
