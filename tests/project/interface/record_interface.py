"""`make record-api`: writes recorded.txt again, and a pickle if there is none yet of today's format."""

import pickle
from pathlib import Path

from cupric.core import Program

from tests.project.interface import c_interface, python_interface

HERE = Path(__file__).parent
RECORD = HERE / "recorded.txt"
KERNEL = "template <int N> __global__ void add(int *total) { *total += N; }"


def facts():
    sources = [
        c_interface.symbols,
        c_interface.declarations,
        python_interface.names,
        python_interface.commands,
        python_interface.variables,
    ]
    return {fact for source in sources for fact in source()}


def pickle_path(code):
    version = code.__reduce__()[1][0]
    return HERE / f"object_code_{version}.pickle"


def main():
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(facts())))
    code = Program(KERNEL, "c++", {"name": "adder", "arch": "compute_75"}).compile("ptx", ["add<7>"])
    if not pickle_path(code).exists():
        pickle_path(code).write_bytes(pickle.dumps(code, protocol=4))


if __name__ == "__main__":
    main()
