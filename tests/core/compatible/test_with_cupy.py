"""CuPy's arrays, with no copy."""

import numpy as np
import pytest
from cuda.core import LaunchConfig, launch
from cuda.core.utils import StridedMemoryView

from tests.core.helpers import adder, zeros
from tests.support.selection import import_if_installed

pytestmark = [pytest.mark.gpu, pytest.mark.needs("cupy")]

cupy = import_if_installed("cupy")


@pytest.mark.parametrize("way", ["from_dlpack", "from_cuda_array_interface"])
def test_array_goes_through_a_kernel(stream, way):
    array = cupy.asarray(np.arange(6, dtype=np.int32))
    view = getattr(StridedMemoryView, way)(array, int(stream.handle))
    assert (view.ptr, view.shape, view.dtype, view.device_id) == (array.data.ptr, (6,), np.int32, 0)
    launch(stream, LaunchConfig(grid=1, block=6), adder(), view.ptr, 10)
    stream.sync()
    assert array.tolist() == [*range(10, 16)]


def test_buffer_becomes_an_array(device, stream):
    buffer = zeros(device, stream, 2)
    buffer.fill(5, stream=stream)
    stream.sync()
    array = cupy.from_dlpack(buffer)
    assert (array.data.ptr, array.tolist()) == (buffer.handle, [5] * 8)
