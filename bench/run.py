"""Runs Cupric beside its peers, and prints each figure with its ratio."""

import argparse
import os
import sys
from pathlib import Path

import python_costs
import report
import start_up
from cupric.core import Device
from race import Race

SECTIONS = {
    section.__name__: section
    for section in (python_costs.calls, python_costs.imports, python_costs.first_result, start_up.hook)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/venv"), help="where Cupric was built")
    parser.add_argument(
        "--peers", type=Path, default=Path("build/peers"), help="a folder of the peers' packages"
    )
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many runs")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of: {' '.join(SECTIONS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    race = Race(arguments.build.resolve(), arguments.peers.resolve(), arguments.rounds)
    print(f"{Device().name}, {len(os.sched_getaffinity(0))} cores, Python {sys.version.split()[0]}\n")
    rows, failed = [], False
    for name in arguments.sections or SECTIONS:
        try:
            rows += (results := SECTIONS[name](race))
            print(report.table(SECTIONS[name].__doc__ or name, results), flush=True)
        except RuntimeError as error:
            print(f"{name}: {error}\n", file=sys.stderr)
            failed = True
    if arguments.chart:
        arguments.chart.write_text(report.chart(rows))
    return failed


if __name__ == "__main__":
    sys.exit(main())
