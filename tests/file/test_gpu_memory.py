"""File I/O on memory that only a GPU has."""

import ctypes
import os
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest
from cuda.bindings import cufile, driver

from tests.support import ok

pytestmark = pytest.mark.gpu

PART = 2 << 20
PAST_THE_END = -5016
DEVICE, HOST = 1, 3
READ, READ_WRITE = 1, 3


@pytest.fixture
def file(tmp_path, device):
    """A descriptor and its handle."""
    cufile.driver_open()
    fd = os.open(tmp_path / "file", os.O_RDWR | os.O_CREAT)
    os.unlink(tmp_path / "file")
    description = cufile.Descr(type=cufile.FileHandleType.OPAQUE_FD)
    description.handle.fd = fd
    yield fd, cufile.handle_register(description.ptr)
    cufile.driver_close()
    os.close(fd)


def in_stream(stream, call, handle, address, *numbers):
    words = [ctypes.c_ssize_t(number) for number in (*numbers, -1)]
    call(handle, address, *map(ctypes.addressof, words), int(stream))
    ok(driver.cuStreamSynchronize(stream))
    return words[-1].value


@pytest.fixture(params=["blocking", "stream"])
def way(request, stream):
    """Reads and writes that give the count, or PAST_THE_END."""

    def blocking(call, *arguments):
        try:
            return call(*arguments)
        except cufile.cuFileError as error:
            return PAST_THE_END if error.status == 5014 else error

    if request.param == "blocking":
        return SimpleNamespace(read=partial(blocking, cufile.read), write=partial(blocking, cufile.write))
    queue = partial(in_stream, stream.handle)
    return SimpleNamespace(read=partial(queue, cufile.read_async), write=partial(queue, cufile.write_async))


def fetch(address, size):
    host = bytearray(size)
    ok(driver.cuMemcpyDtoH(host, address, size))
    return host


@pytest.fixture
def later(device):
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def reserve(later):
    def make(size, at=0):
        base = int(ok(driver.cuMemAddressReserve(size, 0, at, 0)))
        later(driver.cuMemAddressFree, base, size)
        return base

    return make


@pytest.fixture
def map_part(later):
    def make(address, where=DEVICE, users=(DEVICE,), access=READ_WRITE):
        properties = driver.CUmemAllocationProp(type=1, location=driver.CUmemLocation(type=where, id=0))
        allocation = ok(driver.cuMemCreate(PART, properties, 0))
        ok(driver.cuMemMap(address, PART, 0, allocation, 0))
        ok(driver.cuMemRelease(allocation))
        later(driver.cuMemUnmap, address, PART)
        for user in users:
            wanted = driver.CUmemAccessDesc(location=driver.CUmemLocation(type=user, id=0), flags=access)
            ok(driver.cuMemSetAccess(address, PART, [wanted], 1))

    return make


def check_round_trip(file, way, base, offset, size):
    contents = os.urandom(size)
    os.pwrite(file[0], contents, 0)
    assert way.read(file[1], base, size, 0, offset) == size
    assert fetch(base + offset, 9) + fetch(base + offset + size - 9, 9) == contents[:9] + contents[-9:]
    assert way.write(file[1], base, size, size, offset) == size
    assert os.pread(file[0], size + 1, size) == contents


ON_DEVICE, HIDDEN_HOST, SHARED_HOST = (DEVICE, [DEVICE]), (HOST, [DEVICE]), (HOST, [DEVICE, HOST])


@pytest.mark.parametrize("first", [ON_DEVICE, HIDDEN_HOST, SHARED_HOST])
@pytest.mark.parametrize("second", [ON_DEVICE, HIDDEN_HOST, SHARED_HOST])
def test_transfer_spans_mappings_and_stops_at_a_gap(file, way, reserve, map_part, first, second):
    base = reserve(4 * PART)
    map_part(base, *first)
    map_part(base + PART, *second)
    check_round_trip(file, way, base, 70001, 2 * PART - 70003)
    for start, offset, size in [(0, 0, 2 * PART + 1), (0, 2 * PART, 1), (2 * PART, 0, 1), (0, 1 << 40, 1)]:
        assert way.read(file[1], base + start, size, 0, offset) == PAST_THE_END
        assert way.write(file[1], base + start, size, 0, offset) == PAST_THE_END
    ok(driver.cuCtxSynchronize())


def test_virtual_memory_of_the_host_alone(file, way, reserve, map_part):
    base = reserve(2 * PART)
    map_part(base, HOST, [HOST])
    os.pwrite(file[0], contents := os.urandom(PART + 1), 0)
    assert way.read(file[1], base, PART + 1, 0, 0) == PAST_THE_END
    assert way.read(file[1], base, PART, 0, 0) == PART
    assert ctypes.string_at(base, PART) == contents[:PART]


def test_virtual_memory_during_a_capture(file, reserve, map_part):
    map_part(base := reserve(PART))
    stream = ok(driver.cuStreamCreate(0))
    ok(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    count = cufile.write(file[1], base, PART, 0, 0)
    ok(driver.cuGraphDestroy(ok(driver.cuStreamEndCapture(stream))))
    ok(driver.cuStreamDestroy(stream))
    assert count == PART


def test_rights_of_access(file, way, reserve, map_part, stream):
    base = reserve(3 * PART)
    map_part(base)
    map_part(base + PART, access=READ)
    map_part(base + 2 * PART, users=())
    assert way.write(file[1], base, 2 * PART, 0, 0) == 2 * PART
    assert way.write(file[1], base, 2 * PART + 1, 0, 0) == PAST_THE_END
    assert way.read(file[1], base, PART + 1, 0, 0) == PAST_THE_END
    assert way.read(file[1], base + PART, 1, 0, 0) == PAST_THE_END
    with pytest.raises(cufile.cuFileError, match="cannot access the buffer"):
        in_stream(stream.handle, cufile.read_async, file[1], base + 2 * PART, 1, 0, 0)
    ok(driver.cuCtxSynchronize())


def test_buffer_that_has_grown_into_the_next_reservation(file, way, reserve, map_part):
    size = 16 * PART
    spot = int(ok(driver.cuMemAddressReserve(4 * size, 0, 0, 0)))
    ok(driver.cuMemAddressFree(spot, 4 * size))
    assert (reserve(size, spot), reserve(size, spot + size)) == (spot, spot + size)
    base = spot + size - PART
    map_part(base)
    map_part(base + PART)
    check_round_trip(file, way, base, PART + 5, 1000)
    cufile.buf_register(base, 2 * PART, 0)
    check_round_trip(file, way, base, 5, 2 * PART - 5)
    cufile.buf_deregister(base)


def test_memory_of_a_graph(file, way, stream):
    ok(driver.cuStreamBeginCapture(stream.handle, 2))
    address = int(ok(driver.cuMemAllocAsync(PART, stream.handle)))
    graph = ok(driver.cuStreamEndCapture(stream.handle))
    ok(driver.cuGraphLaunch(ready := ok(driver.cuGraphInstantiate(graph, 0)), stream.handle))
    stream.sync()
    check_round_trip(file, way, address, 0, PART)
    assert way.read(file[1], address, PART, 0, 1) == PAST_THE_END
    for status in driver.cuMemFree(address), driver.cuGraphExecDestroy(ready), driver.cuGraphDestroy(graph):
        ok(status)


def test_green_contexts_come_and_go(file):
    whole = ok(driver.cuDeviceGetDevResource(0, driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM))
    for _ in range(3):
        green = ok(driver.cuGreenCtxCreate(ok(driver.cuDevResourceGenerateDesc([whole], 1)), 0, 1))
        stream = ok(driver.cuGreenCtxStreamCreate(green, 1, 0))
        outside = int(ok(driver.cuMemAlloc(PART)))
        ok(driver.cuCtxPushCurrent(ok(driver.cuCtxFromGreenCtx(green))))
        inside, pooled = int(ok(driver.cuMemAlloc(PART))), int(ok(driver.cuMemAllocAsync(PART, stream)))
        ok(driver.cuStreamSynchronize(stream))
        for address in (outside, inside, pooled):
            check_round_trip(file, cufile, address, 0, PART)
            for queue in (partial(in_stream, stream), partial(in_stream, driver.CUstream(1))):
                way = SimpleNamespace(
                    read=partial(queue, cufile.read_async), write=partial(queue, cufile.write_async)
                )
                check_round_trip(file, way, address, 0, PART)
            ok(driver.cuMemFree(address))
        ok(driver.cuCtxPopCurrent())
        ok(driver.cuStreamDestroy(stream))
        ok(driver.cuGreenCtxDestroy(green))


def test_beyond_4_gib_in_one_call(file, way):
    size = 2**32 + 12345
    address = int(ok(driver.cuMemAlloc(size)))
    os.pwrite(file[0], b"start", 0)
    os.pwrite(file[0], b"end", size - 3)
    assert way.read(file[1], address, size, 0, 0) == size
    assert fetch(address, 5) + fetch(address + size - 3, 3) == b"startend"
    ok(driver.cuMemFree(address))
