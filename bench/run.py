"""Runs Cupric beside its peers, and prints each figure with its ratio."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import file_speed
import python_costs
import report
import start_up
from cupric.core import Device
from race import Race

SECTIONS = {
    section.__name__: section
    for section in (
        python_costs.calls,
        python_costs.imports,
        python_costs.first_result,
        start_up.hook,
        *file_speed.SECTIONS,
    )
}


def run(race: Race, sections: list[str]) -> int:
    machine = f"{Device().name}, {len(os.sched_getaffinity(0))} cores, Python {sys.version.split()[0]}"
    releases = race.nvidia_releases()
    print(f"{machine}, against {releases}\n" if releases else f"{machine}\n")
    failed = False
    for name in sections:
        try:
            if results := SECTIONS[name](race):
                print(report.table(SECTIONS[name].__doc__ or name, results), flush=True)
        except (RuntimeError, OSError) as error:
            print(f"{name}: {error}\n", file=sys.stderr)
            failed = True
        if race.notes:
            print(*(f"- {note}" for note in race.notes), "", sep="\n", flush=True)
            race.notes.clear()
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/venv"), help="where Cupric was built")
    parser.add_argument(
        "--peers", type=Path, default=Path("build/peers"), help="a folder of the peers' packages"
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="how many times to repeat each measure in new processes"
    )
    parser.add_argument("--turns", type=int, default=Race.turns, help="the samples of each call in a round")
    parser.add_argument("--folder", type=Path, help="where to put two scratch files; by default in --build")
    parser.add_argument("--mib", type=int, default=2048, help="the size of each, a multiple of 64")
    parser.add_argument(
        "--patience", type=float, default=120, help="the seconds that a file measure may take"
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of: {' '.join(SECTIONS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.turns < 2:
        parser.error("--turns must be at least 2")
    if arguments.mib < 64 or arguments.mib % 64:
        parser.error("--mib must be a positive multiple of 64")
    if not 0 < arguments.patience <= 86400:
        parser.error("--patience must be more than 0, and at most a day")
    folder = arguments.folder or arguments.build
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        parser.error(f"{folder} is not a folder that can be written")

    with tempfile.TemporaryDirectory(prefix="bench-", dir=folder.resolve()) as scratch:
        race = Race(
            arguments.build.resolve(),
            arguments.peers.resolve(),
            arguments.rounds,
            Path(scratch),
            arguments.mib << 20,
            arguments.patience,
            arguments.turns,
        )
        return run(race, arguments.sections or list(SECTIONS))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
