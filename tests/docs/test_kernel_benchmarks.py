"""The benchmarks of kernels and of compiling run, and check their results."""

import sys

import pytest

from tests.support import CUPRIC, ROOT, output_of

pytestmark = pytest.mark.slow_under_asan


@pytest.mark.threads
@pytest.mark.slow_under_tsan
def test_saxpy_benchmark_checks_its_results(programs):
    assert "as fast as one" in output_of([programs / "bench_saxpy", 100001])


def test_compile_benchmark():
    report = output_of(
        [*CUPRIC, "run", sys.executable, ROOT / "bench/compile.py", "--programs=2", "--threads=2"]
    )
    assert report.startswith("cupric: 2 programs take ")
