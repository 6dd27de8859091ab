"""What the Python packages cost: a call, an import, and a new process's first result."""

import statistics
import sys
import time

from race import PROBES, Race, Row, medians, output_of

MODULES = [
    *(
        f"bindings.{name}"
        for name in ("driver", "runtime", "nvrtc", "nvjitlink", "nvfatbin", "nvvm", "cufile")
    ),
    "core",
]

# An overhead below this is noise in the figure that was taken off it.
LEAST_NANOSECONDS = 15.0


def _rows(unit: str, results: list[dict[str, float]]) -> list[Row]:
    ours, theirs = [*results, {}][:2]
    return [Row(name, unit, ours[name], theirs.get(name)) for name in ours]


def calls(race: Race) -> list[Row]:
    """Time a call, above the same calls from C"""
    environments = race.environments()
    floors, runs = [], []
    for _ in range(race.rounds):
        floors.append(output_of([race.build / "bin/bench_call_floor"]))
        runs.append([output_of([sys.executable, PROBES / "calls.py"], each) for each in environments])
    floor, results = medians(floors), []
    for own in zip(*runs, strict=True):
        above = {
            name: max(cost - floor.get(name.split(", ")[-1], 0), LEAST_NANOSECONDS)
            for name, cost in medians(list(own)).items()
        }
        results.append(above | {"geometric mean": statistics.geometric_mean(above.values())})
    return _rows("ns", results)


def imports(race: Race) -> list[Row]:
    """Importing, in a new process"""
    times, sizes = [], []
    for environment in race.environments():
        runs = {
            module: [
                output_of([sys.executable, PROBES / "importing.py", f"cuda.{module}"], environment)
                for _ in range(race.rounds)
            ]
            for module in MODULES
        }
        times.append({module: statistics.median(run[0] for run in runs[module]) for module in MODULES})
        sizes.append({"most added memory": max(run[1] for module in MODULES for run in runs[module])})
    return _rows("ms", times) + _rows("MB", sizes)


def first_result(race: Race) -> list[Row]:
    """From a new process to a kernel's result, less the start of the driver and its context"""

    def run(environment: dict[str, str]) -> dict[str, float]:
        start = time.monotonic()
        return {
            "first result": (output_of([sys.executable, PROBES / "first_result.py"], environment) - start)
            * 1e3
        }

    return _rows("ms", [medians([run(each) for _ in range(race.rounds)]) for each in race.environments()])
