"""Runs each program in tests/c."""

import os

import pytest
from support import ROOT, output_of


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/c").glob("*.c")))
def test_program(name, programs):
    device = "cpu" if name.startswith("cpu_") else os.environ["CUPRIC_DEVICE"]
    output_of([programs / name], cwd=programs, CUPRIC_DEVICE=device)


def test_saxpy_benchmark_checks_its_results(programs):
    assert "as fast as one" in output_of([programs / "bench_saxpy", 100001])


def test_library_loaded_by_a_relative_path(programs):
    output_of([programs / "file_public"], cwd=programs, LD_PRELOAD="../lib/libcupric.so.0")
