"""Prints as JSON the word that C gets for each option with each kind of value.

usage: record_options.py PACKAGE FOLDER
"""

import ctypes
import json
import sys
from pathlib import Path

from tests.conformance.harness import Harness
from tests.conformance.samples import pointer_at

# The function, the enum of its keys, and the position in C of the keys' values.
LISTS = [
    ("driver", "cuLibraryLoadData", "CUjit_option", 3),
    ("driver", "cuLibraryLoadData", "CUlibraryOption", 6),
    ("runtime", "cudaLibraryLoadData", "cudaJitOption", 3),
    ("runtime", "cudaLibraryLoadData", "cudaLibraryOption", 6),
]


def arrival(harness, module, name, at, key, value):
    words = []
    harness.expect(name, lambda slots, result: words.append(pointer_at(pointer_at(slots[at])) or 0))
    given, unused = ([key], [value], 1), ([], [], 0)
    try:
        getattr(harness.modules[module], name)(0, *(given + unused if at == 3 else unused + given))
    except (TypeError, AttributeError):
        return "refused"
    return words[0]


def main(package, folder):
    harness = Harness(package, Path(folder))
    buffer = bytearray(8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
    member = harness.modules["driver"].CUjit_target.CU_TARGET_COMPUTE_90
    values = {"int": 37, "bool": True, "float": 12.0, "member": member, "buffer": buffer, "None": None}
    report = {}
    for module, name, enum, at in LISTS:
        for key in getattr(harness.modules[module], enum):
            words = {kind: arrival(harness, module, name, at, key, value) for kind, value in values.items()}
            report[key.name] = {kind: "address" if word == address else word for kind, word in words.items()}
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
