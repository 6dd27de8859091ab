"""Device, pinned, registered and managed memory, and what is known of an address."""

import ctypes
import errno
import mmap
import os

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, location, read
from tests.support import ok

PAGE = 65536


def check_attributes(address, **expected):
    for name, value in expected.items():
        kind = getattr(CU, f"POINTER_ATTRIBUTE_{name}")
        assert int(ok(driver.cuPointerGetAttribute(kind, address))) == int(value), name
        assert int(ok(driver.cuPointerGetAttributes(1, [kind], address))[0]) == int(value), name


@pytest.fixture
def pageable():
    pages = mmap.mmap(-1, 2 * PAGE)
    yield ctypes.addressof(ctypes.c_char.from_buffer(pages))


@pytest.fixture
def managed(scope):
    return int(scope.own(driver.cuMemAllocManaged(4 * PAGE, CU.MEM_ATTACH_GLOBAL), driver.cuMemFree))


def test_allocating_and_freeing(pageable):
    free, total = ok(driver.cuMemGetInfo())
    assert 0 < free <= total
    assert_status(driver.cuMemAlloc(0), "INVALID_VALUE")
    assert_status(driver.cuMemAlloc(2 * total), "OUT_OF_MEMORY")
    address = int(ok(driver.cuMemAlloc(1000)))
    assert address % 256 == 0
    assert ok(driver.cuMemGetAddressRange(address + 999)) == (driver.CUdeviceptr(address), 1000)
    assert_status(driver.cuMemGetAddressRange(pageable), "NOT_FOUND")
    assert_status(driver.cuMemFree(address + 16), "INVALID_VALUE")
    assert_status(driver.cuMemFreeHost(address), "INVALID_VALUE")
    assert_status(driver.cuMemFree(pageable), "INVALID_VALUE")
    assert_status(driver.cuMemFree(address), "SUCCESS")
    assert_status(driver.cuMemFree(address), "INVALID_VALUE")
    assert_status(driver.cuMemFree(0), "SUCCESS")


def test_pitch():
    address, pitch = ok(driver.cuMemAllocPitch(600, 3, 4))
    assert (pitch, ok(driver.cuMemGetAddressRange(address))[1]) == (1024, 3072)
    ok(driver.cuMemFree(address))
    assert_status(driver.cuMemAllocPitch(600, 3, 3), "INVALID_VALUE")
    assert_status(driver.cuMemAllocPitch(0, 3, 4), "INVALID_VALUE")
    assert_status(driver.cuMemAllocPitch(600, 0, 4), "INVALID_VALUE")


def test_freeing_waits_for_the_work(scope):
    address = ok(driver.cuMemAlloc(16))
    gate = scope.gate(scope.stream())
    gate.open_soon()
    ok(driver.cuMemFree(address))
    assert gate.is_open


def test_host_cannot_reach_device_memory(scope):
    view = (ctypes.c_char * 1).from_address(scope.memory(16))
    ends = os.pipe()
    for end in ends:
        scope.callback(os.close, end)
    with pytest.raises(OSError, check=lambda error: error.errno == errno.EFAULT):
        os.write(ends[1], view)


def test_attributes_of_device_memory(scope, context):
    address, other = scope.memory(1000), scope.memory(1000)
    check_attributes(
        address + 9,
        CONTEXT=context,
        MEMORY_TYPE=CU.MEMORYTYPE_DEVICE,
        DEVICE_POINTER=address + 9,
        IS_MANAGED=False,
        DEVICE_ORDINAL=0,
        RANGE_START_ADDR=address,
        RANGE_SIZE=1000,
        MAPPED=True,
        MEMPOOL_HANDLE=0,
        SYNC_MEMOPS=False,
        ACCESS_FLAGS=CU.POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE,
    )
    identify = CU.POINTER_ATTRIBUTE_BUFFER_ID
    ids = [ok(driver.cuPointerGetAttribute(identify, each)) for each in (address, address + 9, other)]
    assert ids[0] == ids[1] != ids[2]
    ok(driver.cuPointerSetAttribute(True, CU.POINTER_ATTRIBUTE_SYNC_MEMOPS, address))
    check_attributes(address, SYNC_MEMOPS=True)
    assert_status(
        driver.cuPointerSetAttribute(True, CU.POINTER_ATTRIBUTE_IS_MANAGED, address), "INVALID_VALUE"
    )
    assert_status(driver.cuPointerGetAttribute(CU.POINTER_ATTRIBUTE_HOST_POINTER, address), "INVALID_VALUE")


def test_attributes_of_unknown_memory(pageable):
    kinds = [CU.POINTER_ATTRIBUTE_CONTEXT, CU.POINTER_ATTRIBUTE_MEMORY_TYPE, CU.POINTER_ATTRIBUTE_IS_MANAGED]
    assert list(map(int, ok(driver.cuPointerGetAttributes(3, kinds, pageable)))) == [0, 0, 0]
    assert ok(driver.cuPointerGetAttributes(1, [CU.POINTER_ATTRIBUTE_DEVICE_ORDINAL], pageable)) == [-2]
    assert_status(driver.cuPointerGetAttribute(kinds[0], pageable), "INVALID_VALUE")
    assert_status(
        driver.cuPointerSetAttribute(True, CU.POINTER_ATTRIBUTE_SYNC_MEMOPS, pageable), "INVALID_VALUE"
    )


def test_pinned_memory(context, pageable):
    plain = ok(driver.cuMemAllocHost(5000))
    portable = ok(
        driver.cuMemHostAlloc(5000, driver.CU_MEMHOSTALLOC_PORTABLE | driver.CU_MEMHOSTALLOC_WRITECOMBINED)
    )
    check_attributes(
        plain + 7,
        CONTEXT=context,
        MEMORY_TYPE=CU.MEMORYTYPE_HOST,
        HOST_POINTER=plain + 7,
        DEVICE_POINTER=plain + 7,
        RANGE_START_ADDR=plain,
        RANGE_SIZE=5000,
    )
    # A GPU's driver may report the portability of a neighbouring allocation.
    assert [ok(driver.cuMemHostGetFlags(each)) | 1 for each in (plain, portable)] == [3, 7]
    assert int(ok(driver.cuMemHostGetDevicePointer(plain + 7, 0))) == plain + 7
    assert_status(driver.cuMemHostGetDevicePointer(plain, 1), "INVALID_VALUE")
    assert_status(driver.cuMemHostGetDevicePointer(pageable, 0), "INVALID_VALUE")
    assert_status(driver.cuMemHostGetFlags(pageable), "INVALID_VALUE")
    assert_status(driver.cuMemHostAlloc(5000, 0x100), "INVALID_VALUE")
    assert driver.cuMemAllocHost(0) == (0, 0)
    assert_status(driver.cuMemFreeHost(pageable), "INVALID_VALUE")
    assert_status(driver.cuMemHostUnregister(plain), "INVALID_VALUE")
    assert_status(driver.cuMemFreeHost(plain), "SUCCESS")
    assert_status(driver.cuMemFreeHost(portable), "SUCCESS")
    assert_status(driver.cuMemFreeHost(portable), "INVALID_VALUE")
    assert_status(driver.cuMemFreeHost(0), "SUCCESS")


def test_registered_memory(scope, context, pageable):
    assert_status(driver.cuMemHostUnregister(pageable), "HOST_MEMORY_NOT_REGISTERED")
    assert_status(driver.cuMemHostRegister(pageable, 0, 0), "INVALID_VALUE")
    assert_status(driver.cuMemHostRegister(0, PAGE, 0), "INVALID_VALUE")
    assert_status(driver.cuMemHostRegister(pageable, PAGE, 0x100), "INVALID_VALUE")
    ok(driver.cuMemHostRegister(pageable, PAGE, driver.CU_MEMHOSTREGISTER_DEVICEMAP))
    assert_status(driver.cuMemHostRegister(pageable + 4096, 4096, 0), "HOST_MEMORY_ALREADY_REGISTERED")
    check_attributes(pageable + 7, CONTEXT=context, MEMORY_TYPE=CU.MEMORYTYPE_HOST, HOST_POINTER=pageable + 7)
    mapped = int(ok(driver.cuMemHostGetDevicePointer(pageable, 0)))
    ok(scope.append(0, ctypes.c_uint64.from_address(mapped), 7))
    ok(driver.cuCtxSynchronize())
    assert ctypes.string_at(pageable, 2) == b"\7\0"
    assert_status(driver.cuMemHostUnregister(pageable + 4096), "INVALID_VALUE")
    assert_status(driver.cuMemFreeHost(pageable), "INVALID_VALUE")
    assert_status(driver.cuMemHostUnregister(pageable), "SUCCESS")
    assert_status(driver.cuMemHostUnregister(pageable), "HOST_MEMORY_NOT_REGISTERED")


def test_managed_memory_is_shared_with_the_host(scope, managed):
    number = ctypes.c_uint64.from_address(managed)
    number.value = 4
    ok(scope.append(0, number, 2))
    ok(driver.cuCtxSynchronize())
    assert (number.value, read(managed, 1)) == (42, b"*")
    check_attributes(
        managed, IS_MANAGED=True, MEMORY_TYPE=CU.MEMORYTYPE_DEVICE, HOST_POINTER=managed, SYNC_MEMOPS=True
    )
    assert_status(driver.cuMemAllocManaged(0, CU.MEM_ATTACH_GLOBAL), "INVALID_VALUE")
    assert_status(driver.cuMemAllocManaged(16, 0), "INVALID_VALUE")
    assert_status(driver.cuMemAllocManaged(16, CU.MEM_ATTACH_SINGLE), "INVALID_VALUE")


def range_attribute(name, address, size=PAGE, width=4):
    return ok(driver.cuMemRangeGetAttribute(width, getattr(CU, f"MEM_RANGE_ATTRIBUTE_{name}"), address, size))


def advise(name, address, place):
    return driver.cuMemAdvise(address, PAGE, getattr(CU, f"MEM_ADVISE_{name}"), place)


def test_advice_holds_for_its_pages(managed):
    device, host = location("DEVICE"), location("HOST")
    ok(advise("SET_READ_MOSTLY", managed, device))
    assert [range_attribute("READ_MOSTLY", managed, size) for size in (PAGE, 2 * PAGE)] == [1, 0]
    ok(advise("UNSET_READ_MOSTLY", managed, device))
    assert range_attribute("READ_MOSTLY", managed) == 0
    ok(advise("SET_PREFERRED_LOCATION", managed, device))
    ok(advise("SET_PREFERRED_LOCATION", managed + PAGE, host))
    assert [range_attribute("PREFERRED_LOCATION", managed + i * PAGE) for i in range(3)] == [0, -1, -2]
    assert range_attribute("PREFERRED_LOCATION", managed, 2 * PAGE) == -2
    assert range_attribute("PREFERRED_LOCATION_TYPE", managed + PAGE) == host.type
    ok(advise("SET_ACCESSED_BY", managed, device))
    kinds = [CU.MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, CU.MEM_RANGE_ATTRIBUTE_ACCESSED_BY]
    assert ok(driver.cuMemRangeGetAttributes([4, 8], kinds, 2, managed, PAGE)) == [0, [0, -2]]
    ok(advise("UNSET_ACCESSED_BY", managed, device))
    ok(advise("UNSET_PREFERRED_LOCATION", managed, device))
    assert range_attribute("ACCESSED_BY", managed, width=8) == [-2, -2]
    assert range_attribute("PREFERRED_LOCATION", managed) == -2


def test_bad_advice(scope, managed):
    device, read_mostly = location("DEVICE"), CU.MEM_RANGE_ATTRIBUTE_READ_MOSTLY
    assert_status(advise("SET_READ_MOSTLY", scope.memory(PAGE), device), "INVALID_VALUE")
    assert_status(advise("SET_PREFERRED_LOCATION", managed, location("DEVICE", 99)), "INVALID_VALUE")
    assert_status(driver.cuMemAdvise(managed, 0, CU.MEM_ADVISE_SET_READ_MOSTLY, device), "INVALID_VALUE")
    assert_status(
        driver.cuMemAdvise(managed, 1 << 30, CU.MEM_ADVISE_SET_READ_MOSTLY, device), "INVALID_VALUE"
    )
    assert_status(driver.cuMemAdvise(managed, PAGE, 99, device), "INVALID_VALUE")
    assert_status(driver.cuMemRangeGetAttribute(8, read_mostly, managed, PAGE), "INVALID_VALUE")
    assert_status(driver.cuMemRangeGetAttribute(4, read_mostly, scope.memory(PAGE), PAGE), "INVALID_VALUE")


def test_prefetching_and_attaching(scope, managed):
    stream, device = scope.stream(), location("DEVICE")
    assert range_attribute("LAST_PREFETCH_LOCATION", managed) == -2
    for place, number in ((device, 0), (location("HOST"), -1)):
        ok(driver.cuMemPrefetchAsync(managed, PAGE, place, 0, stream))
        ok(driver.cuStreamSynchronize(stream))
        assert range_attribute("LAST_PREFETCH_LOCATION", managed) == number
        assert range_attribute("LAST_PREFETCH_LOCATION_TYPE", managed) == place.type
    assert_status(driver.cuMemPrefetchAsync(managed, PAGE, device, 1, stream), "INVALID_VALUE")
    assert_status(driver.cuMemPrefetchAsync(scope.memory(PAGE), PAGE, device, 0, stream), "INVALID_VALUE")
    assert_status(driver.cuStreamAttachMemAsync(stream, managed, 0, CU.MEM_ATTACH_SINGLE), "SUCCESS")
    assert_status(driver.cuStreamAttachMemAsync(stream, managed, 16, CU.MEM_ATTACH_GLOBAL), "INVALID_VALUE")
    assert_status(driver.cuStreamAttachMemAsync(0, managed, 0, CU.MEM_ATTACH_SINGLE), "INVALID_VALUE")
    assert_status(driver.cuStreamAttachMemAsync(stream, managed, 0, 0x100), "INVALID_VALUE")
