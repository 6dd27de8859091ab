"""cupric.io with PyTorch's and CuPy's arrays, and cuda.core's lifetimes under them."""

import pytest
from cuda.core import DeviceMemoryResource
from cupric import io

from tests.support.selection import import_if_installed

pytestmark = [pytest.mark.gpu, pytest.mark.needs("cupy", "torch")]

cupy = import_if_installed("cupy")
torch = import_if_installed("torch")


def test_torch_to_cupy_through_a_file(tmp_path, stream):
    source = torch.arange(1 << 22, device="cuda", dtype=torch.int32) * 3
    assert io.write(tmp_path / "file", source) == 4 << 22
    array = io.read(tmp_path / "file", cupy.empty(1 << 22, cupy.int32), stream=stream)
    assert torch.equal(torch.from_dlpack(array), source)
    halves = [
        torch.empty(4, dtype=torch.bfloat16, device="cuda"),
        torch.empty(2, dtype=torch.int32).pin_memory(),
    ]
    io.read(tmp_path / "file", halves, ranges=[(8, 8), (0, 8)])
    assert (halves[0].view(torch.int32).tolist(), halves[1].tolist()) == ([6, 9], [0, 3])


def test_tensor_waits_for_a_buffer_and_keeps_it(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 30})
    with pool.allocate(1 << 28, stream=stream) as buffer:
        for value in range(20):
            buffer.fill(value, stream=stream)
        tensor = torch.from_dlpack(buffer)
    assert (tensor[-1].item(), pool.attributes.used_mem_current) == (19, 1 << 28)
    del tensor
    stream.sync()
    assert pool.attributes.used_mem_current == 0
