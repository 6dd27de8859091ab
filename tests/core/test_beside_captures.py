"""Calls that queue no work on a stream do not invalidate a capture under way, even in the global mode."""

import ctypes
from contextlib import contextmanager

import pytest
from cuda.bindings import cufile, driver
from cuda.core import (
    Buffer,
    DeviceMemoryResource,
    LegacyPinnedMemoryResource,
    ManagedMemoryResource,
    MemoryResource,
    PinnedMemoryResource,
    launch,
)
from cupric import io

from tests.core.helpers import ONE, adder, fetch, zeros
from tests.support import download, ok, output_of, python

GLOBAL = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL


@contextmanager
def global_capture(flags=driver.CUstream_flags.CU_STREAM_NON_BLOCKING):
    stream = ok(driver.cuStreamCreate(flags))
    ok(driver.cuStreamBeginCapture(stream, GLOBAL))
    try:
        yield
    finally:
        ended = driver.cuStreamEndCapture(stream)
        driver.cuStreamDestroy(stream)
    ok(driver.cuGraphDestroy(ok(ended)))
    assert ok(driver.cuThreadExchangeStreamCaptureMode(GLOBAL)) == GLOBAL


class Managed(MemoryResource):
    is_device_accessible = is_host_accessible = True
    device_id = 0

    def allocate(self, size, *, stream=None):
        return Buffer.from_handle(ok(driver.cuMemAllocManaged(size, 1)), size, mr=self)

    def deallocate(self, ptr, size, *, stream=None):
        ok(driver.cuMemFree(ptr))


def test_own_managed_memory_is_known_as_managed(device):
    managed = Managed().allocate(8)
    assert (managed.is_managed, managed.__dlpack_device__()[0]) == (True, 13)

    class Pinned(Managed):
        def deallocate(self, ptr, size, *, stream=None):
            ok(driver.cuMemFreeHost(ptr))

    pinned = Buffer.from_handle(ok(driver.cuMemAllocHost(8)), 8, mr=Pinned())
    assert (pinned.is_managed, pinned.__dlpack_device__()[0]) == (False, 3)


@pytest.mark.parametrize("options", [None, {}])
@pytest.mark.parametrize("kind", [DeviceMemoryResource, PinnedMemoryResource, ManagedMemoryResource])
def test_resources_are_made_examined_and_closed(device, kind, options):
    with global_capture():
        resource = kind(device, options) if kind is DeviceMemoryResource else kind(options)
        assert resource.attributes.used_mem_current >= 0
        resource.close()


def test_releases(device, stream):
    kernel, buffer = adder(), zeros(device, stream)
    builder = device.create_graph_builder().begin_building()
    launch(builder, ONE, kernel, buffer, 1)
    graph = builder.end_building().complete()
    graph.launch(stream)
    assert fetch(buffer, stream) == [1]
    others = [LegacyPinnedMemoryResource().allocate(8), Managed().allocate(8), stream.record()]
    with global_capture():
        del kernel, buffer, builder, graph, others


@pytest.mark.parametrize("flags", list(driver.CUstream_flags))
def test_transfers(tmp_path, device, stream, flags):
    (tmp_path / "file").write_bytes(b"abcd")
    description = cufile.Descr(type=cufile.FileHandleType.OPAQUE_FD)
    with global_capture(flags), open(tmp_path / "file", "rb") as file:
        buffer = io.read(tmp_path / "file", stream=stream)
        io.write(tmp_path / "copy", buffer, stream=stream)
        cufile.driver_open()
        description.handle.fd = file.fileno()
        handle = cufile.handle_register(description.ptr)
        cufile.stream_register(int(stream.handle), 0)
        words = [ctypes.c_ssize_t(number) for number in (2, 2, 0, -1)]
        cufile.read_async(handle, int(buffer.handle), *map(ctypes.addressof, words), int(stream.handle))
        cufile.stream_deregister(int(stream.handle))
        cufile.handle_deregister(handle)
        cufile.driver_close()
    assert ((tmp_path / "copy").read_bytes(), download(buffer, stream)) == (b"abcd", b"cdcd")


def test_own_host_memory_serves_a_forked_child():
    code = """
        import os, numpy as np
        from cupric.core import Buffer, Device, MemoryResource
        class Host(MemoryResource):
            is_host_accessible, is_device_accessible = True, False
            def deallocate(self, ptr, size, *, stream=None): pass
        Device().set_current()
        array = np.arange(3, dtype=np.int8)
        buffer = Buffer.from_handle(array.ctypes.data, 3, mr=Host())
        if os.fork() == 0:
            print(buffer.is_managed, np.from_dlpack(buffer), flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(python(code)) == "False [0 1 2]"
