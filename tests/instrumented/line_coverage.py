"""Sums gcov's counters for src/ by folder, and lists each file's missed lines in the build's missed.txt."""

import itertools
import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LEAST_PERCENT = 90


def read_counters(build):
    """How often each line ran, by file. An object that was never loaded counts, with zeros."""
    command = ["gcov", "--json-format", "--stdout", *build.rglob("*.gcno")]
    runs = defaultdict(Counter)
    for text in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        report = json.loads(text)
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            if path.is_relative_to(ROOT / "src"):
                for line in file["lines"]:
                    runs[path.relative_to(ROOT)][line["line_number"]] += line["count"]
    return runs


def percent(counts):
    return 100 * sum(map(bool, counts)) / len(counts)


def row(name, counts):
    return f"{name!s:40}{sum(map(bool, counts)):6} of {len(counts):5} lines {percent(counts):6.1f}%"


def missed(lines):
    for ran, group in itertools.groupby(sorted(lines), lambda number: bool(lines[number])):
        first, *others = group
        if not ran:
            yield f"{first}-{others[-1]}" if others else str(first)


def main(build):
    runs = sorted(read_counters(build).items())
    listing = [f"{row(path, lines.values())}  {' '.join(missed(lines))}\n" for path, lines in runs]
    (build / "missed.txt").write_text("".join(listing))
    folders = defaultdict(list)
    for path, lines in runs:
        folders[Path(*path.parts[:2])] += lines.values()
    total = list(itertools.chain(*folders.values()))
    for name, counts in (*folders.items(), ("all", total)):
        print(row(name, counts))
    print(f"The lines that did not run are in {build}/missed.txt")
    if percent(total) < LEAST_PERCENT:
        sys.exit(f"Line coverage is under {LEAST_PERCENT}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
