"""What cuda.core shares with NVIDIA's. Each test passes unchanged on both packages.

To run them on NVIDIA's: pytest --confcutdir=tests/core/compatible tests/core/compatible
"""

import pytest
from cuda.core import Device

from tests.support.selection import deselect_for_this_machine, mark_as_compiling

pytest_itemcollected = mark_as_compiling


def pytest_collection_modifyitems(config, items):
    """With --confcutdir, tests/conftest.py is not there to do this."""
    deselect_for_this_machine(config, items, has_gpu="CPU device" not in Device().name)


@pytest.fixture(autouse=True)
def device():
    first = Device(0)
    first.set_current()
    return first


@pytest.fixture
def stream(device):
    made = device.create_stream()
    yield made
    made.close()
