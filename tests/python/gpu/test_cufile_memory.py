"""File I/O on memory that only a GPU has."""

import ctypes
import os

import pytest
from cuda.bindings import cufile, driver
from support import ok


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


@pytest.fixture(params=["blocking", "stream"])
def read(request, stream):
    def in_stream(handle, address, *numbers):
        words = [ctypes.c_ssize_t(number) for number in (*numbers, -1)]
        cufile.read_async(handle, address, *map(ctypes.addressof, words), stream.handle)
        stream.sync()
        return words[-1].value

    return cufile.read if request.param == "blocking" else in_stream


def fetch(address, size):
    host = bytearray(size)
    ok(driver.cuMemcpyDtoH(host, address, size))
    return host


def test_one_read_spans_two_mappings(file, read):
    properties = driver.CUmemAllocationProp(type=1, location=driver.CUmemLocation(type=1, id=0))
    part = ok(driver.cuMemGetAllocationGranularity(properties, 0))
    base = int(ok(driver.cuMemAddressReserve(4 * part, 0, 0, 0)))
    for address in (base, base + part):
        allocation = ok(driver.cuMemCreate(part, properties, 0))
        ok(driver.cuMemMap(address, part, 0, allocation, 0))
        ok(driver.cuMemRelease(allocation))
    ok(
        driver.cuMemSetAccess(
            base, 2 * part, [driver.CUmemAccessDesc(location=properties.location, flags=3)], 1
        )
    )
    contents = os.urandom(2 * part - 9)
    os.write(file[0], contents)
    assert read(file[1], base, len(contents), 0, 7) == len(contents)
    assert fetch(base + 7, len(contents)) == contents
    with pytest.raises(cufile.cuFileError):
        cufile.read(file[1], base, 4096, 0, 2 * part)
    ok(driver.cuMemUnmap(base, 2 * part))
    ok(driver.cuMemAddressFree(base, 4 * part))


def test_beyond_4_gib_in_one_call(file, read):
    size = 2**32 + 12345
    address = int(ok(driver.cuMemAlloc(size)))
    os.pwrite(file[0], b"start", 0)
    os.pwrite(file[0], b"end", size - 3)
    assert read(file[1], address, size, 0, 0) == size
    assert fetch(address, 5) + fetch(address + size - 3, 3) == b"startend"
    ok(driver.cuMemFree(address))
