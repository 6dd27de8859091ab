"""Prints docs/reference/cpu-calls.md, from the symbols of a libcupric_cpu that was built and not stripped."""

import argparse
import re
import subprocess
from pathlib import Path

from description import API_FOLDER, read

# A call is in the first group whose pattern is in its name.
_GROUPS = {
    "Graphics and video": "GL|VDPAU|Graphics",
    "Textures and surfaces": "Tex|Surf|Mipmap|Tensor",
    "Between processes": "Ipc|External|Export(?!Table)|Import|Multicast|Checkpoint|NvSci|LogicalEndpoint",
    "Capture": "Capture|Capturing",
    "Graphs": "Graph|UserObject",
    "Copies": "Memcpy",
    "Memsets": "Memset",
    "Pools": "Pool|AllocAsync|MallocAsync|FreeAsync",
    "Arrays": "Array|ChannelDesc",
    "Code": "Module|Library|Link|Symbol",
    "Launches": "Launch|^cuParam",
    "Kernels": "Func|Kernel|Occupancy",
    "Streams": "Stream(?!PriorityRange)",
    "Events": "Event",
    "Contexts": "Ctx",
    "Devices": "^cu(da)?(Get|Set|Init|Choose)?(Valid)?Dev",
    "Memory": "Mem|Malloc|Free|Host|Pointer",
    "General": "",
}

_HEAD = """\
# Calls on the CPU device

Each call that is absent gives `CUDA_ERROR_NOT_SUPPORTED` or `cudaErrorNotSupported`, with its name in the
message. [The CPU device](cpu-device.md) lists the options that the others refuse. This page is generated:

```sh
python tools/list_cpu_calls.py build/venv/lib/libcupric_cpu.so.0 >docs/reference/cpu-calls.md
```"""


def implemented(library: Path) -> set[str]:
    symbols = subprocess.check_output(["nm", "--defined-only", library], text=True)
    return set(re.findall(r" (?:cpu|runtime)_(cu\w+)$", symbols, re.M))


def _section(api: str, present: set[str]) -> str:
    names = sorted(function.name for function in read(API_FOLDER / f"{api}.api").functions)
    rows = []
    rest = names
    for group, pattern in _GROUPS.items():
        members = [name for name in rest if re.search(pattern, name)]
        rest = [name for name in rest if name not in members]
        if here := [name for name in members if name in present]:
            rows.append(f"| {group} | {len(here)} of {len(members)} | `{' '.join(here)}` |")
        elif members:
            rows.append(f"| {group} | 0 of {len(members)} | |")
    head = f"## The {api}: {len(present & set(names))} of {len(names)}"
    return "\n".join([head, "", "| Group | Present | Calls |", "|---|---|---|", *reversed(rows)])


def page(library: Path) -> str:
    present = implemented(library)
    return "\n\n".join([_HEAD, _section("driver", present), _section("runtime", present)]) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    print(page(parser.parse_args().library), end="")
