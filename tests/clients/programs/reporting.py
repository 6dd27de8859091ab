"""How a client's program reports its results, and who served it."""

import json
import sys
from pathlib import Path

from cuda.bindings import cufile


def count_transfers():
    cufile.driver_open()
    cufile.set_stats_level(1)
    cufile.stats_start()


def transferred():
    """The bytes that Cupric's engine has moved since count_transfers."""
    stats = cufile.StatsLevel1()
    cufile.get_stats_l1(stats.ptr)
    return {"read": stats.read_bytes, "written": stats.write_bytes}


def report(**results):
    families = ("bindings", "core", "pathfinder")
    prefixes = tuple(f"{top}.{family}" for top in ("cuda", "cupric") for family in families)
    mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    served = {
        "modules": sorted(
            {module.__name__ for name, module in sys.modules.items() if name.startswith(prefixes)}
        ),
        "libcufile": sorted(path for path in mapped if Path(path).name.startswith("libcufile.so")),
    }
    print(json.dumps({"results": results, **served}))
