"""Runs a probe so that its failure or hang costs one measure, and not the run.

A probe takes the names of measures as its last arguments. It prints "ready", then each name with its figure,
or with "failed:" and a reason.
"""

import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from race import Race

# Starting may import PyTorch, or read the whole file from the disk.
PATIENCE_FOR_START = 3


def _lines(output: IO[bytes], seconds: float) -> Iterator[list[str]]:
    """The words of each line, until the end. Raises TimeoutError if one takes too long."""
    pending, deadline = b"", time.monotonic() + PATIENCE_FOR_START * seconds
    while select.select([output], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (more := os.read(output.fileno(), 65536)):
            return
        *complete, pending = (pending + more).split(b"\n")
        for line in complete:
            yield line.decode(errors="replace").split()
            deadline = time.monotonic() + seconds
    raise TimeoutError


@dataclass
class Contestant:
    name: str
    command: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # the reason, for each measure that has no figure

    def figures(self, race: Race, measures: list[str]) -> dict[str, float]:
        """The median of each measure over the rounds. One that fails is noted, and not tried again."""
        taken: dict[str, list[float]] = {name: [] for name in measures}
        for done in range(race.rounds):
            while left := [each for each in taken if len(taken[each]) == done and each not in self.failures]:
                self._run(race, left, taken)
        return {name: statistics.median(runs) for name, runs in taken.items() if name not in self.failures}

    def _run(self, race: Race, left: list[str], taken: dict[str, list[float]]) -> None:
        is_ready, reason = False, ""
        with (
            tempfile.TemporaryFile("w+", errors="replace") as errors,
            subprocess.Popen(
                [*self.command, *left],
                cwd=race.scratch,  # NVIDIA's library leaves a log
                env=os.environ | self.variables,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            ) as probe,
        ):
            assert probe.stdout
            try:
                for words in _lines(probe.stdout, race.patience):
                    is_ready |= words == ["ready"]
                    if len(words) == 2 and words[0] == left[0]:
                        with suppress(ValueError):  # a library's own output
                            taken[left[0]].append(float(words[1]))
                            del left[0]
                    elif words[:2] == [left[0], "failed:"]:
                        self._note(race, left.pop(0), " ".join(words[2:]))
                    if not left:
                        return
                status = probe.wait(race.patience)
                errors.seek(0)
                reason = (errors.read().strip() or f"it ended with status {status}").splitlines()[-1]
            except (TimeoutError, subprocess.TimeoutExpired):
                reason = f"no answer in {race.patience * (1 if is_ready else PATIENCE_FOR_START):g} s"
            finally:
                with suppress(ProcessLookupError):
                    if probe.returncode is None:
                        os.killpg(probe.pid, signal.SIGKILL)
        if is_ready:
            self._note(race, left[0], reason)
        else:
            self.failures |= dict.fromkeys(left, reason)
            race.notes.append(f"{self.name}: {reason}")

    def _note(self, race: Race, measure: str, reason: str) -> None:
        self.failures[measure] = reason
        race.notes.append(f"{self.name}, {measure}: {reason}")
