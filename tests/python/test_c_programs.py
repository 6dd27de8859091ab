"""Runs each program in tests/c."""

import os

import pytest
from support import ROOT, output_of


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/c").glob("*.c")))
def test_program(name, programs):
    device = "cpu" if name.startswith("cpu_") else os.environ["CUPRIC_DEVICE"]
    output_of([programs / name], cwd=programs, CUPRIC_DEVICE=device)


def test_read_benchmark_checks_its_bytes_and_cleans_up(programs, tmp_path):
    report = output_of(
        [programs / "bench_read", programs.parent / "lib/libcufile.so.0", tmp_path / "scratch", 64]
    )
    assert "cached read" in report
    assert not list(tmp_path.iterdir())


def test_saxpy_benchmark_checks_its_results(programs):
    assert "as fast as one" in output_of([programs / "bench_saxpy", 100001])


def test_small_files_benchmark_checks_its_bytes_and_cleans_up(programs, tmp_path):
    library = programs.parent / "lib/libcufile.so.0"
    assert output_of([programs / "bench_small_files", library, tmp_path / "scratch", 50]).count("times") == 2
    assert not list(tmp_path.iterdir())


def test_library_loaded_by_a_relative_path(programs):
    output_of([programs / "file_public"], cwd=programs, LD_PRELOAD="../lib/libcupric.so.0")
