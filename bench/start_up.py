"""What the start-up hook costs a Python program that never uses Cupric."""

import site
import statistics
import tempfile
import venv
from pathlib import Path

import cupric
from race import Race, Row, output_of

INSTALLED = ("cupric", "cupric.pth", "_cupric_hook.py")
# Python is started with -S, so that this call does, and times, all of the work of `site`.
PROBE = "import site, time; t = time.perf_counter(); site.main(); print((time.perf_counter() - t) * 1e3)"


def _environment(folder: Path, files: list[Path]) -> Path:
    venv.create(folder, symlinks=True)
    for file in files:
        Path(site.getsitepackages([str(folder)])[0], file.name).symlink_to(file)
    return folder / "bin/python"


def hook(race: Race) -> list[Row]:
    """Python's start-up in an empty environment, minus the same without Cupric"""
    package = Path(cupric.__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        pythons = [
            _environment(Path(scratch, "with"), [package.with_name(name) for name in INSTALLED]),
            _environment(Path(scratch, "without"), []),
        ]
        runs = [
            [output_of([each, "-I", "-S", "-c", PROBE]) for each in pythons] for _ in range(30 * race.rounds)
        ]
    return [Row("start-up hook", "ms", statistics.median(ours - bare for ours, bare in runs))]
