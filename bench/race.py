"""What the sections of the benchmark share: the contestants, and the rows of the report."""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

PROBES = Path(__file__).parent / "probes"


@dataclass
class Row:
    name: str
    unit: str  # more is better only for GB/s
    ours: float
    theirs: float | None = None
    peer: str = "NVIDIA"  # or a limit, such as the bus
    # Half of the interquartile range, where there are samples enough to give one.
    our_spread: float | None = None
    their_spread: float | None = None

    @property
    def speedup(self) -> float | None:
        if self.theirs is None:
            return None
        return self.ours / self.theirs if self.unit == "GB/s" else self.theirs / self.ours


def output_of(command: list[str | Path], environment: dict[str, str] | None = None) -> Any:
    """What a command prints, read as JSON."""
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr.strip()}")
    return json.loads(done.stdout)


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


@dataclass
class Race:
    build: Path
    peers: Path  # holds the peers' packages, unless the interpreter has them
    rounds: int
    scratch: Path  # a folder that is removed afterwards
    file_size: int
    patience: float  # the seconds after which a contestant that prints nothing counts as hung
    turns: int = 40  # the samples of each call in a round
    notes: list[str] = field(default_factory=list)  # to print under the current section's table

    @cached_property
    def environments(self) -> list[dict[str, str]]:
        """The variables that give Python Cupric's packages, and then NVIDIA's if they are installed."""
        report = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
        ours = output_of([sys.executable, "-m", "cupric", "run", *report])
        theirs = dict(os.environ, PYTHONPATH=str(self.peers))
        ask = "import cuda.core; print(int(not cuda.core.__name__.startswith('cupric')))"
        answer = subprocess.run([sys.executable, "-c", ask], env=theirs, capture_output=True, text=True)
        return [ours, theirs] if answer.stdout.strip() == "1" else [ours]

    def nvidia_releases(self) -> str | None:
        if len(self.environments) < 2:
            return None
        ask = (
            "import json; from cuda import bindings, core; "
            "print(json.dumps([bindings.__version__, core.__version__]))"
        )
        bindings, core = output_of([sys.executable, "-c", ask], self.environments[1])
        return f"cuda-bindings {bindings} and cuda-core {core}"
