"""Turns the descriptions in api/ into C headers and the tables behind the Python bindings."""

import argparse
import sys
from pathlib import Path

import description
import emit_c
from declaration import DescriptionError
from emit_tables import Tables
from rules import Rules


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write into")
    parser.add_argument("--api", type=Path, default=description.API_FOLDER, help="the folder of descriptions")
    arguments = parser.parse_args()
    try:
        libraries = description.read_all(arguments.api)
        files = {f"{library.name}_api.h": emit_c.header(library) for library in libraries}
        files["python_tables.c"] = Tables(Rules(libraries)).text()
        arguments.output.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (arguments.output / name).write_text(text)
    except (DescriptionError, OSError) as error:
        sys.exit(f"generate: {error}")


if __name__ == "__main__":
    main()
