"""PyTorch's tensors and streams, with no copy."""

import numpy as np
import pytest
from cuda.core import LaunchConfig, launch
from cuda.core.utils import StridedMemoryView

from tests.core.helpers import Foreign, adder, fetch, held, is_waiting, zeros
from tests.support.selection import import_if_installed

pytestmark = [pytest.mark.gpu, pytest.mark.needs("torch")]

torch = import_if_installed("torch")


def test_tensor_goes_through_a_kernel(stream):
    tensor = torch.arange(8, dtype=torch.int32, device="cuda")[2:]
    view = StridedMemoryView.from_dlpack(tensor, int(stream.handle))
    assert (view.ptr, view.shape, view.dtype, view.device_id) == (tensor.data_ptr(), (6,), np.int32, 0)
    launch(stream, LaunchConfig(grid=1, block=6), adder(), view.ptr, 10)
    stream.sync()
    assert tensor.tolist() == [*range(12, 18)]
    weight = torch.nn.Parameter(torch.ones(2, 3, device="cuda").T)
    assert StridedMemoryView.from_any_interface(weight, -1).strides == (1, 3)


def test_buffer_becomes_a_tensor(device, stream):
    buffer = zeros(device, stream, 4)
    stream.sync()
    tensor = torch.from_dlpack(StridedMemoryView.from_buffer(buffer, (2, 2), dtype=np.dtype("i4")))
    assert tensor.data_ptr() == torch.from_dlpack(buffer).data_ptr() == buffer.handle
    tensor += 3
    torch.cuda.synchronize()
    assert fetch(buffer, stream) == [3] * 4


def test_consumer_waits_for_torchs_stream(device, stream):
    tensor, theirs = torch.zeros(1, device="cuda"), torch.cuda.Stream()
    StridedMemoryView.from_dlpack(tensor, int(stream.handle))
    with torch.cuda.stream(theirs), held(device.create_stream(Foreign((0, theirs.cuda_stream)))):
        StridedMemoryView.from_dlpack(tensor, int(stream.handle))
        assert is_waiting(stream)
    stream.sync()
