"""When CPython is out of memory, a call raises MemoryError or works, and leaks nothing."""

import sys
from pathlib import Path

import pytest
from support import output_of


@pytest.mark.parametrize("part", ["first_uses", "bindings", "objects"])
def test_each_allocation_may_fail(part, programs, tmp_path):
    script = Path(__file__).with_name("extension_faults.py")
    command = [sys.executable, "-X", "faulthandler", script, programs / "../lib/libpython_memory.so", part]
    assert int(output_of(command, cwd=tmp_path, CUPRIC_DEVICE="cpu")) > 100
