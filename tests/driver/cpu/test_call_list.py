"""The manual's list of the calls that the CPU device serves is current, and the tests use each of them."""

import re

import list_cpu_calls
import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow_under_asan


def test_table_of_calls_is_current(programs):
    page = list_cpu_calls.page(programs.parent / "lib/libcupric_cpu.so.0")
    assert (ROOT / "docs/reference/cpu-calls.md").read_text() == page


def test_suite_uses_every_call(programs):
    files = [path for folder in ("driver", "runtime") for path in (ROOT / "tests" / folder).glob("*.py")]
    used = set(re.findall(r"\bcu\w+", "".join(path.read_text() for path in files)))
    present = list_cpu_calls.implemented(programs.parent / "lib/libcupric_cpu.so.0")
    assert len(present) > 300
    assert present - used == set()
