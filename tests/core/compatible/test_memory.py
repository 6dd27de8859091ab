"""Buffer and the memory resources."""

import gc
import struct
import weakref

import numpy as np
import pytest
from cuda.bindings import driver
from cuda.core import (
    Buffer,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    Host,
    LegacyPinnedMemoryResource,
    ManagedBuffer,
    ManagedMemoryResource,
    ManagedMemoryResourceOptions,
    MemoryResource,
    PinnedMemoryResource,
    PinnedMemoryResourceOptions,
    launch,
)
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.utils import CopyOptions, copy_batch, prefetch_batch

from tests.core.helpers import ONE, adder, fetch, zeros
from tests.support import ok


def test_fill_and_copy(device, stream):
    first, second = (device.allocate(8, stream=stream) for _ in range(2))
    for value, expected in [(7, b"\7" * 8), (b"ab", b"ab" * 4), (np.float32(1), struct.pack("2f", 1, 1))]:
        first.fill(value, stream=stream)
        second.copy_from(first, stream=stream)
        assert (
            fetch(second, stream, np.uint8)
            == fetch(first.copy_to(stream=stream), stream, np.uint8)
            == [*expected]
        )
    assert first.copy_to(second, stream=stream, options=CopyOptions()) is second
    for call, error in [
        (lambda: first.fill(256, stream=stream), OverflowError),
        (lambda: first.fill(b"12345678", stream=stream), ValueError),
        (lambda: first.fill("a", stream=stream), TypeError),
        (lambda: first.fill(0), TypeError),
        (lambda: first.fill(0, stream=None), TypeError),
        (lambda: first.copy_from(device.allocate(4, stream=stream), stream=stream), ValueError),
        (lambda: Buffer.from_handle(first.handle, 8).copy_to(stream=stream), ValueError),
        (lambda: device.allocate(1 << 46, stream=stream), CUDAError),
    ]:
        with pytest.raises(error):
            call()


def test_copy_batch(device, stream):
    sources, targets = ([zeros(device, stream) for _ in range(2)] for _ in range(2))
    for value, source in enumerate(sources, 1):
        source.fill(np.int32(value), stream=stream)
    with pytest.raises(ValueError, match="mismatch"):
        copy_batch(stream, sources, [targets[0], zeros(device, stream, 2)])
    assert fetch(targets[0], stream) == [0]
    copy_batch(stream, sources, targets)
    assert [fetch(target, stream) for target in targets] == [[1], [2]]


def test_closing(device, stream):
    with device.allocate(4, stream=stream) as buffer:
        assert (buffer.size, buffer.memory_resource, buffer.is_closed) == (4, device.memory_resource, False)
    buffer.close()
    assert (buffer.handle, buffer.size, buffer.memory_resource, buffer.is_closed) == (0, 0, None, True)
    with pytest.raises(RuntimeError, match="has been closed"):
        buffer.fill(0, stream=stream)
    assert device.allocate(0, stream=stream).handle == 0


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: DeviceMemoryResource(0), (False, False, (2, 0))),
        (
            lambda: DeviceMemoryResource(0, DeviceMemoryResourceOptions(max_size=1 << 25)),
            (False, False, (2, 0)),
        ),
        (PinnedMemoryResource, (True, False, (3, 0))),
        (lambda: PinnedMemoryResource(PinnedMemoryResourceOptions(max_size=1 << 25)), (True, False, (3, 0))),
        (LegacyPinnedMemoryResource, (True, False, (3, 0))),
        (ManagedMemoryResource, (True, True, (13, 0))),
        (lambda: ManagedMemoryResource(ManagedMemoryResourceOptions(0)), (True, True, (13, 0))),
    ],
    ids=["device", "own device", "pinned", "own pinned", "legacy", "managed", "managed on device"],
)
def test_each_resource_feeds_a_kernel(stream, make, expected):
    resource = make()
    if isinstance(resource, PinnedMemoryResource):  # NVIDIA's leaves this to the program
        access = driver.CUmemAccessDesc()
        access.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        ok(driver.cuMemPoolSetAccess(resource.handle, [access], 1))
    buffer = resource.allocate(4, stream=stream)
    assert (buffer.memory_resource, buffer.is_device_accessible) == (resource, True)
    del resource
    gc.collect()
    buffer.fill(np.int32(40), stream=stream)
    launch(stream, ONE, adder(), buffer, 2)
    assert fetch(buffer, stream) == [42]
    for each in (buffer, Buffer.from_handle(buffer.handle, 4)):
        assert (each.is_host_accessible, each.is_managed, each.__dlpack_device__()) == expected
    if buffer.is_host_accessible:
        assert np.from_dlpack(buffer).view(np.int32).tolist() == [42]


def test_own_pool(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
    assert (pool.is_handle_owned, pool.device_id, pool.is_ipc_enabled) == (True, 0, False)
    assert (device.memory_resource.is_handle_owned, set(pool.peer_accessible_by)) == (False, set())
    assert device.memory_resource.handle == ok(driver.cuDeviceGetMemPool(0)) != pool.handle
    assert device.memory_resource.attributes.release_threshold == 2**64 - 1
    first, second = (pool.allocate(1024, stream=stream) for _ in range(2))
    first.close()
    stream.sync()
    facts = pool.attributes
    assert (facts.used_mem_current, facts.used_mem_high, facts.reuse_allow_opportunistic) == (
        1024,
        2048,
        True,
    )
    with pytest.raises(CUDAError, match="OUT_OF_MEMORY"):
        pool.allocate(1 << 30, stream=stream)
    pool.close()
    pool.close()
    second.fill(1, stream=stream)
    assert fetch(second, stream, np.uint8) == [1] * 1024
    with pytest.raises(RuntimeError, match="has been closed"):
        pool.allocate(4, stream=stream)


def test_deallocating_by_hand(stream):
    pool = DeviceMemoryResource(0, {"max_size": 1 << 25})
    address = int(ok(driver.cuMemAllocFromPoolAsync(512, pool.handle, stream.handle)))
    Buffer.from_handle(address, 512, pool, stream=stream).close()
    stream.sync()
    assert (pool.attributes.used_mem_high, pool.attributes.used_mem_current) == (512, 0)


def test_host_resources_have_no_device(stream):
    assert (PinnedMemoryResource().device_id, PinnedMemoryResource().numa_id) == (-1, -1)
    assert np.from_dlpack(LegacyPinnedMemoryResource().allocate(3)).shape == (3,)
    with pytest.raises(RuntimeError, match="not bound to any GPU"):
        _ = LegacyPinnedMemoryResource().device_id


def test_managed_preferences():
    for options, expected in [
        (None, None),
        ({"preferred_location": 0}, ("device", 0)),
        ({"preferred_location": -1}, ("host", None)),
        ({"preferred_location_type": "host"}, ("host", None)),
    ]:
        resource = ManagedMemoryResource(options)
        assert (resource.preferred_location, resource.is_handle_owned) == (expected, options is not None)
    for options in ({"preferred_location": -2}, {"preferred_location_type": "device"}):
        with pytest.raises(ValueError, match="preferred_location"):
            ManagedMemoryResource(options)


def test_managed_advice(device, stream):
    address = int(ok(driver.cuMemAllocManaged(1 << 16, 1)))
    buffer = ManagedBuffer.from_handle(address, 1 << 16)
    assert (buffer.read_mostly, buffer.preferred_location, set(buffer.accessed_by)) == (False, None, set())
    buffer.read_mostly = True
    assert buffer.read_mostly is True
    buffer.read_mostly = False
    for place in (device, Host(), None):
        buffer.preferred_location = place
        assert buffer.preferred_location == place
    buffer.accessed_by.add(device)
    assert device in buffer.accessed_by
    buffer.accessed_by = [Host()]
    assert set(buffer.accessed_by) == {Host()}
    last = driver.CUmem_range_attribute.CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION
    buffer.prefetch(device, stream=stream)
    stream.sync()
    assert ok(driver.cuMemRangeGetAttribute(4, last, address, buffer.size)) == 0
    buffer.prefetch(Host(), stream=stream)
    stream.sync()
    assert ok(driver.cuMemRangeGetAttribute(4, last, address, buffer.size)) == -1
    with pytest.raises(ValueError, match="managed"):
        prefetch_batch(stream, [zeros(device, stream)], device)
    ok(driver.cuMemFree(address))
    assert isinstance(ManagedMemoryResource().allocate(4, stream=stream), ManagedBuffer)


def test_host():
    assert Host() is Host() is not Host(0)
    assert (Host(1).numa_id, Host().numa_id, Host.numa_current().is_numa_current) == (1, None, True)
    with pytest.raises(ValueError, match=r"(?i)numa"):
        Host(-1)


class Counting(MemoryResource):
    is_device_accessible, is_host_accessible, device_id = True, False, 0

    def __init__(self):
        self.freed = []

    def allocate(self, size, *, stream):
        return Buffer.from_handle(ok(driver.cuMemAlloc(size)), size, self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        self.freed.append((ptr, size, stream.handle))
        ok(driver.cuMemFree(ptr))


def test_resource_written_in_python(device, stream):
    usual, mine = device.memory_resource, Counting()
    device.memory_resource = mine
    try:
        buffers = [zeros(device, stream) for _ in range(3)]
    finally:
        device.memory_resource = usual
    launch(stream, ONE, adder(), buffers[0], 2)
    assert (fetch(buffers[0], stream), buffers[0].memory_resource, buffers[0].device_id) == ([2], mine, 0)
    other, addresses = device.create_stream(), [int(buffer.handle) for buffer in buffers]
    buffers[0].close(other)
    buffers[0].close()
    buffers[1].set_deallocation_stream(other)
    buffers[1].close()
    del buffers
    assert mine.freed == [(a, 4, s.handle) for a, s in zip(addresses, (other, other, stream), strict=True)]
    for call in (lambda: MemoryResource().allocate(4, stream=stream), lambda: MemoryResource().device_id):
        with pytest.raises(TypeError, match="must be implemented by subclasses"):
            call()
    with pytest.raises(TypeError):
        device.memory_resource = 3


def test_borrowed_memory_keeps_its_owner():
    array = np.arange(4, dtype=np.int8)
    alive, buffer = weakref.ref(array), Buffer.from_handle(array.ctypes.data, 4, owner=array)
    del array
    assert buffer.owner is alive() is not None
    assert (buffer.is_host_accessible, buffer.is_device_accessible, buffer.device_id) == (True, False, -1)
    assert np.from_dlpack(buffer).tolist() == [0, 1, 2, 3]
    assert len({buffer, Buffer.from_handle(buffer.handle, 4), Buffer.from_handle(buffer.handle, 3)}) == 2
    with pytest.raises(ValueError, match="owner"):
        Buffer.from_handle(buffer.handle, 4, Counting(), buffer)
    buffer.close()
    assert alive() is None
