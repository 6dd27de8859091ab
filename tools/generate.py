"""Turns the descriptions in api/ into C headers, the extension's tables, type stubs and .pxd files."""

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
from extension import c_api, declarations, emit_c_api, emit_python, emit_wrappers
from rules import Rules

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "python" / "cupric"


def _c_files(rules: Rules) -> dict[str, str]:
    files = {f"{library.name}_api.h": emit_c.header(library) for library in rules.libraries}
    for library in rules.libraries:
        if "implemented" in library.notes:
            files[f"{library.name}_declarations.h"] = emit_c.declarations(library)
    return files | {"python_tables.c": Tables(rules).text(), "cython_tables.c": emit_capsules.text(rules)}


def _own_api() -> c_api.CApi:
    return c_api.read(description.API_FOLDER / "cupric" / "core.api", ROOT / "include" / "cupric")


def _declarations(api: c_api.CApi) -> dict[str, declarations.SourceFile]:
    """Of each C file of the extension, by its path within src/."""
    paths = sorted((ROOT / "src" / "python").rglob("*.c"))
    texts = {str(path.relative_to(ROOT / "src")): path.read_text() for path in paths}
    texts["python/c_api.c"] = emit_c_api.source(api)
    return {name: declarations.read(text, name) for name, text in texts.items()}


def _extension_files() -> dict[str, str]:
    api = _own_api()
    files = {f"{name[:-2]}.h": emit_wrappers.header(source) for name, source in _declarations(api).items()}
    return files | {
        "python/c_api.c": emit_c_api.source(api),
        "python/c_api_classes.h": emit_c_api.class_list(api),
    }


def _package_files(rules: Rules) -> dict[str, str]:
    files = {
        f"bindings/{library.name}.pyi": Stub(rules, library, PACKAGE).text() for library in rules.libraries
    }
    files["_native.pyi"] = emit_python.stub(list(_declarations(_own_api()).values()))
    files["_device_attributes.py"] = emit_python.device_attributes(rules.root("CUdevice_attribute"))
    generated = [f"cupric.bindings.{library.name}" for library in rules.libraries]
    return files | emit_aliases.files(PACKAGE, generated) | emit_pxd.files(rules, ".stubs/cuda/bindings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write into")
    parser.add_argument("--api", type=Path, default=description.API_FOLDER, help="the folder of descriptions")
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "--extension", action="store_true", help="write the C for Cupric's own API and `///` comments"
    )
    part.add_argument(
        "--package", action="store_true", help="write the type stubs, .pxd files and Python source"
    )
    arguments = parser.parse_args()
    try:
        if arguments.extension:
            files = _extension_files()
        else:
            files = (_package_files if arguments.package else _c_files)(
                Rules(description.read_all(arguments.api))
            )
        for name, text in files.items():
            (arguments.output / name).parent.mkdir(parents=True, exist_ok=True)
            (arguments.output / name).write_text(text)
    except (DescriptionError, OSError) as error:
        sys.exit(f"generate: {error}")


if __name__ == "__main__":
    main()
