"""Runs a client's program under `cupric run`, in the environment that has the clients."""

import json
import os
import sys
from pathlib import Path

import cupric

from tests.support import CUPRIC, ROOT, output_of

PROGRAMS = Path(__file__).resolve().with_name("programs")
PACKAGE = Path(cupric.__file__).resolve().parent

# `make test` fills the first. With OFFLINE=1 the clients are the machine's own.
_FETCHED = ROOT / "build/clients/bin/python"
IS_FETCHED = _FETCHED.exists() and Path(sys.prefix) == ROOT / ".venv"
PYTHON = _FETCHED if IS_FETCHED else Path(sys.executable)


def installed(*modules):
    code = "import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))"
    return output_of([PYTHON, "-c", code, *modules]).split()


def under_cupric(*command):
    return [*CUPRIC, "run", *(["--cpu"] if os.environ["CUPRIC_DEVICE"] == "cpu" else []), *command]


def results_of(program, *arguments, uses, **variables):
    """What the program reports. Cupric must have served `uses`, and every other `cuda.*` module."""
    command = under_cupric(PYTHON, PROGRAMS / program, *arguments)
    report = json.loads(output_of(command, CUPRIC_CUFILE="builtin", **variables).splitlines()[-1])
    assert [name for name in report["modules"] if not name.startswith("cupric.")] == []
    assert [name for name in uses if name.replace("cuda", "cupric", 1) not in report["modules"]] == []
    assert str(PACKAGE / "lib/libcufile.so.0") in report["libcufile"]
    return report["results"]
