"""Brings a description in api/ up to date with the vendor's headers, keeping its notes."""

import argparse
import re
import sys
from pathlib import Path

import description
from declaration import Declaration, DescriptionError
from description import Enum, Function, Library, Record
from vendor_header import Header, version_of

# What NVIDIA's bindings usually call a parameter that has the name of one of Python's built-ins.
_USUAL_RENAMES = {
    "len": "length",
    "type": "typename",
    "format": "pformat",
    "bytes": "numbytes",
    "input": "input_",
}


def _keep_notes(old: list[Declaration], new: list[Declaration]) -> None:
    notes = {declaration.name: declaration.notes for declaration in old}
    for declaration in new:
        declaration.notes |= notes.get(declaration.name, {})


def _guess_notes(function: Function, library: Library) -> None:
    """For a new line only. Whoever adds the function checks them."""
    for parameter in function.parameters:
        is_buffer = parameter.base in ("void", "char") and parameter.stars == 1
        if parameter.stars and not is_buffer and not parameter.points_to_const:
            parameter.notes["out"] = ""
        if parameter.name in _USUAL_RENAMES:
            parameter.notes["python"] = _USUAL_RENAMES[parameter.name]
    if "versions" in library.notes and (match := re.fullmatch(r"(\w+)_v\d", function.name)):
        function.notes["entry"] = match[1]


def _import_function(name: str, header: Header, library: Library, old: Function | None) -> Function:
    declared = header.function(name)
    if declared is None:
        raise DescriptionError(f"the header does not declare {name}")
    parameters = [Declaration(p.type, p.name, p.dimensions, p.parameters) for p in declared.parameters]
    function = Function(name, declared.result, parameters)
    if old:
        function.notes = dict(old.notes)
        _keep_notes(old.parameters, function.parameters)
    else:
        _guess_notes(function, library)
    return function


def _note_versions(library: Library, header: Header, folder: Path) -> None:
    """Works out `since`, `links` and `per_thread` for each of the driver's functions."""
    typedefs = "".join((folder / name).read_text() for name in library.notes["versions"].split(","))
    names = [function.name for function in library.functions]
    legacy = header.symbols(names, per_thread_stream=False)
    per_thread = header.symbols(names, per_thread_stream=True)
    for function in library.functions:
        # A later `since` is kept: the header dates a few functions before the release that has them.
        function.notes["since"] = max(
            version_of(function, typedefs), function.notes.get("since", "0"), key=int
        )
        suffixes = {
            "links": legacy[function.name].removeprefix(function.name),
            "per_thread": per_thread[function.name].removeprefix(legacy[function.name]),
        }
        for note, suffix in suffixes.items():
            function.notes.pop(note, None)
            if suffix:
                function.notes[note] = suffix


def imported(old: Library, used: Library | None, folder: Path, added: list[str]) -> Library:
    """All of the header's constants and types, with the functions in `old` and those named in `added`."""
    header = Header(folder, old.notes)
    library = Library(old.name, old.notes, header.constants, header.types, ptx_versions=old.ptx_versions)

    inherited = {item.name for item in used.types} if used else set()
    library.shared = [item.name for item in header.types if item.name in inherited]
    library.types = [item for item in header.types if item.name not in inherited]

    old_types = {item.name: item for item in old.types}
    for item in library.types:
        if before := old_types.get(item.name):
            item.notes.update(before.notes)
            if isinstance(item, Record) and isinstance(before, Record):
                _keep_notes(before.members, item.members)
            if isinstance(item, Enum) and isinstance(before, Enum):
                item.value_notes = before.value_notes

    old_functions = {function.name: function for function in old.functions}
    for name in dict.fromkeys([*old_functions, *added]):
        library.functions.append(_import_function(name, header, library, old_functions.get(name)))
    if "versions" in old.notes:
        _note_versions(library, header, folder)
    return library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="the file to rewrite, such as api/driver.api")
    parser.add_argument("headers", type=Path, help="the folder that holds the vendor's headers")
    parser.add_argument("functions", nargs="*", help="functions to add; check the notes guessed for them")
    arguments = parser.parse_args()
    try:
        old = description.read(arguments.description)
        used = (
            description.read(arguments.description.with_stem(old.notes["uses"]))
            if "uses" in old.notes
            else None
        )
        library = imported(old, used, arguments.headers, arguments.functions)
        arguments.description.write_text(library.text())
    except (DescriptionError, OSError) as error:
        sys.exit(f"import_api: {error}")


if __name__ == "__main__":
    main()
