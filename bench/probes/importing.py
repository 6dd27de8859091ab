"""Prints the milliseconds and the megabytes that importing a module takes, as JSON."""

import sys
import time


def resident() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmRSS")) * 1024 / 1e6


before, start = resident(), time.perf_counter()
__import__(sys.argv[1])
print([(time.perf_counter() - start) * 1e3, resident() - before])
