"""When CPython is out of memory, a call raises MemoryError or works, and leaks nothing."""

import pytest

from tests.support import output_of_module

pytestmark = pytest.mark.faults


@pytest.mark.parametrize("part", ["first_uses", "bindings", "objects"])
def test_each_allocation_may_fail(part, programs, tmp_path):
    hook = programs.parent / "lib/libpython_memory.so"
    count = output_of_module("tests.faults.fail_allocations", hook, part, cwd=tmp_path, CUPRIC_DEVICE="cpu")
    assert int(count) > 100
