"""What cuda.core shares with NVIDIA's. Each test passes unchanged on both packages.

To run them on NVIDIA's: pytest --confcutdir=tests/python/core tests/python/core
"""

from importlib.util import find_spec

import pytest
from cuda.core import Device

_has_gpu = "CPU device" not in Device().name
collect_ignore = [
    f"test_{name}.py"
    for name, needs in [("on_gpu", "numpy"), ("with_torch", "torch"), ("with_cupy", "cupy")]
    if not (_has_gpu and find_spec(needs))
]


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
