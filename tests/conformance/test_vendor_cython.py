"""Cupric's Cython interface beside NVIDIA's."""

import re
from pathlib import Path

import cupric
import pytest

from tests.conformance.helpers import LIBRARIES, OURS, THEIRS, VENDOR, report_of

pytestmark = [pytest.mark.uninstrumented, pytest.mark.downloads]


def test_every_function_has_their_signature():
    ours, theirs = report_of(OURS, "inventory_capsules"), report_of(THEIRS, "inventory_capsules")
    assert len(theirs) > 950
    assert {name: ours.get(name) for name in theirs} == theirs


def failures(folder, name):
    text = (folder / f"cuda/bindings/cy{name}.pxd").read_text()
    return dict(re.findall(r"^cdef .*?(\w+)\(.*except *\?? *(\S+) nogil", text, re.M))


@pytest.mark.parametrize("name", [name for name in LIBRARIES if name != "cufile"])
def test_every_function_fails_with_their_value(name):
    """An extension looks for an exception only after it has seen that value. cuFile's is a struct."""
    ours, theirs = failures(Path(cupric.__file__).with_name(".stubs"), name), failures(VENDOR / "site", name)
    assert theirs
    assert {function: ours.get(function) for function in theirs} == theirs
