"""Calls every function of a package through the recorder, and prints a report as JSON.

usage: record_calls.py PACKAGE FOLDER all|once
"""

import functools
import json
import sys
from pathlib import Path

from tests.conformance import cases
from tests.conformance.harness import Harness, in_child
from tests.conformance.helpers import LIBRARIES, MODULES, OURS, RULES


def call(harness, package, binding, name, labels):
    report = {"expected": {}, "observed": {}}
    function = getattr(harness.modules[binding.library.name], name)
    for label in labels:
        # Where a pointer stands for several values, NVIDIA's bindings make room for one.
        case = cases.Case(
            binding, label, harness.samples[binding.library.name], has_room_for_padding=package == OURS
        )
        harness.expect(binding.function.name, case.arrive)
        report["expected"][label] = case.expected()
        report["observed"][label] = case.observed(function)
    return report | {"symbol": harness.symbol, "lookup": harness.lookups.get(binding.function.name)}


def main(package, folder, extent):
    harness = Harness(package, Path(folder))
    # Loading makes calls of its own, and need not be repeated in each fork.
    harness.modules["driver"].cuInit(0)
    harness.modules["nvrtc"].nvrtcVersion()
    reports = {}
    for module in MODULES:
        for binding in RULES.bindings(LIBRARIES[module]):
            labels = cases.labels(binding) if extent == "all" else ["position"]
            for name in binding.names:
                if hasattr(harness.modules[module], name):
                    work = functools.partial(call, harness, package, binding, name, labels)
                    reports[f"{module}.{name}"] = in_child(work)
    print(json.dumps(reports))


if __name__ == "__main__":
    main(*sys.argv[1:])
