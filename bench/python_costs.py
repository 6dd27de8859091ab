"""What the Python packages cost: a call, an import, and a new process's first result.

A machine's speed drifts, so nothing here measures one contestant or one row to the end before the next. They
take short turns, and each figure is the median of its samples, given with their spread.
"""

import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from race import PROBES, Race, Row, output_of

MODULES = [
    *(
        f"bindings.{name}"
        for name in ("driver", "runtime", "nvrtc", "nvjitlink", "nvfatbin", "nvvm", "cufile")
    ),
    "core",
]

WARM_UP_TURNS = 3  # of the calls, in each new process
PROCESSES_PER_ROUND = 3  # where a sample is a whole process
# An overhead below this is noise in the C time that was subtracted, and would distort the geometric mean.
LEAST_NANOSECONDS = 15.0

Samples = dict[str, list[float]]  # of one contestant, by row


def _spread(samples: list[float]) -> float:
    """Half of the range that holds the middle half of the samples."""
    lower, _, upper = statistics.quantiles(samples, n=4, method="inclusive")
    return (upper - lower) / 2


def _rows(race: Race, unit: str, contestants: list[Samples]) -> list[Row]:
    ours, theirs = [*contestants, {}][:2]
    rows, ties = [], []
    for name, samples in ours.items():
        row = Row(name, unit, statistics.median(samples), our_spread=_spread(samples))
        if theirs:
            row.theirs, row.their_spread = statistics.median(theirs[name]), _spread(theirs[name])
            if abs(row.ours - row.theirs) <= _spread(samples) + row.their_spread:
                ties.append(name)
        rows.append(row)
    if ties:
        race.notes.append(f"Too close to call, given the spreads: {'; '.join(ties)}")
    return rows


def _compile_floor(race: Race) -> Path:
    library = race.scratch / "call_floor.so"
    compiler = shlex.split(os.environ.get("CC", "cc"))
    options = ["-O2", "-shared", "-fPIC", f"-I{race.build}", f"-o{library}"]
    done = subprocess.run([*compiler, *options, PROBES / "call_floor.c"], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"call_floor.c did not compile:\n{done.stderr.strip()}")
    return library


class _CallProbe:
    """A running probes/calls.py. It sleeps between samples, so the contestants can share a core."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.rows: list[str] = json.loads(self._answer())

    def _answer(self) -> str:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"probes/calls.py ended with status {self._process.wait()}")
        return line

    def sample(self, row: str) -> float:
        print(row, file=self._process.stdin, flush=True)
        return max(float(self._answer()), LEAST_NANOSECONDS)


@contextmanager
def _call_probe(floor: Path, environment: dict[str, str]) -> Iterator[_CallProbe]:
    core = max(os.sched_getaffinity(0))  # the first core tends to take the interrupts
    command: list[str | Path] = [sys.executable, PROBES / "calls.py", floor, str(core)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
        yield _CallProbe(process)


def _take_turn(probes: list[_CallProbe], order: random.Random) -> list[dict[str, float]]:
    """One sample of each row from each probe, shuffled so that none always follows the same work."""
    rows = probes[0].rows
    turn = [dict.fromkeys(rows, 0.0) for _ in probes]
    for row in order.sample(rows, len(rows)):
        for number in order.sample(range(len(probes)), len(probes)):
            turn[number][row] = probes[number].sample(row)
    return [costs | {"geometric mean": statistics.geometric_mean(costs.values())} for costs in turn]


def calls(race: Race) -> list[Row]:
    """Python's overhead on a call: its time from Python, minus that of the same driver calls from C"""
    floor, order = _compile_floor(race), random.Random(0)
    contestants: list[Samples] = [defaultdict(list) for _ in race.environments]
    for _ in range(race.rounds):
        with ExitStack() as stack:
            probes = [stack.enter_context(_call_probe(floor, each)) for each in race.environments]
            turns = [_take_turn(probes, order) for _ in range(WARM_UP_TURNS + race.turns)]
        for turn in turns[WARM_UP_TURNS:]:
            for samples, costs in zip(contestants, turn, strict=True):
                for row, cost in costs.items():
                    samples[row].append(cost)
    return _rows(race, "ns", contestants)


def imports(race: Race) -> list[Row]:
    """Importing, in a new process"""
    times: list[Samples] = [defaultdict(list) for _ in race.environments]
    sizes: list[list[float]] = [[] for _ in race.environments]
    for turn in range(1 + PROCESSES_PER_ROUND * race.rounds):
        for module in MODULES:
            for number, environment in enumerate(race.environments):
                command: list[str | Path] = [sys.executable, PROBES / "importing.py", f"cuda.{module}"]
                milliseconds, megabytes = output_of(command, environment)
                if turn:  # the first only fills the page cache and the bytecode cache
                    times[number][module].append(milliseconds)
                    sizes[number].append(megabytes)
    ours, *theirs = map(max, sizes)
    return [*_rows(race, "ms", times), Row("most added memory", "MB", ours, theirs[0] if theirs else None)]


def first_result(race: Race) -> list[Row]:
    """From a new process to a kernel's result, excluding the start of the driver and its context"""
    times: list[Samples] = [defaultdict(list) for _ in race.environments]
    for turn in range(1 + PROCESSES_PER_ROUND * race.rounds):
        for samples, environment in zip(times, race.environments, strict=True):
            start = time.monotonic()
            end = output_of([sys.executable, PROBES / "first_result.py"], environment)
            if turn:  # the first only fills the caches
                samples["first result"].append((end - start) * 1e3)
    return _rows(race, "ms", times)
