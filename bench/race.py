"""What the sections of the benchmark share: the contestants, and the rows of the report."""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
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

    def environments(self) -> list[dict[str, str]]:
        """For Python on Cupric's packages, and then on NVIDIA's if they are there."""
        report = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
        ours = output_of([sys.executable, "-m", "cupric", "run", *report])
        theirs = dict(os.environ, PYTHONPATH=str(self.peers))
        ask = "import cuda.core; print(int(not cuda.core.__name__.startswith('cupric')))"
        answer = subprocess.run([sys.executable, "-c", ask], env=theirs, capture_output=True, text=True)
        return [ours, theirs] if answer.stdout.strip() == "1" else [ours]
