"""Turns the descriptions in api/ into C headers, the bindings' tables, type stubs and .pxd files."""

import argparse
import sys
from pathlib import Path

import description
import emit_aliases
import emit_c
import emit_capsules
import emit_pxd
from declaration import DescriptionError
from emit_stubs import Stub
from emit_tables import Tables
from rules import Rules

PACKAGE = Path(__file__).resolve().parent.parent / "python" / "cupric"


def _c_files(rules: Rules) -> dict[str, str]:
    files = {f"{library.name}_api.h": emit_c.header(library) for library in rules.libraries}
    for library in rules.libraries:
        if library.name == "cufile":
            files["cufile_declarations.h"] = emit_c.declarations(library)
    return files | {"python_tables.c": Tables(rules).text(), "cython_tables.c": emit_capsules.text(rules)}


def _stub_files(rules: Rules) -> dict[str, str]:
    files = {
        f"bindings/{library.name}.pyi": Stub(rules, library, PACKAGE).text() for library in rules.libraries
    }
    generated = [f"cupric.bindings.{library.name}" for library in rules.libraries]
    return files | emit_aliases.files(PACKAGE, generated) | emit_pxd.files(rules, ".stubs/cuda/bindings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write into")
    parser.add_argument("--api", type=Path, default=description.API_FOLDER, help="the folder of descriptions")
    parser.add_argument("--stubs", action="store_true", help="write type stubs and .pxd files instead of C")
    arguments = parser.parse_args()
    try:
        rules = Rules(description.read_all(arguments.api))
        for name, text in (_stub_files if arguments.stubs else _c_files)(rules).items():
            (arguments.output / name).parent.mkdir(parents=True, exist_ok=True)
            (arguments.output / name).write_text(text)
    except (DescriptionError, OSError) as error:
        sys.exit(f"generate: {error}")


if __name__ == "__main__":
    main()
