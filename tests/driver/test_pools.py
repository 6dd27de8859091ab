"""Memory that is allocated and freed in stream order, and its pools."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, in_new_process, location, pool_properties, read, start
from tests.support import ok

MIB = 1 << 20
PINNED = CU.MEM_ALLOCATION_TYPE_PINNED


@pytest.fixture
def pool(scope):
    return scope.own(driver.cuMemPoolCreate(pool_properties()), driver.cuMemPoolDestroy)


def get(pool, name):
    return int(ok(driver.cuMemPoolGetAttribute(pool, getattr(CU, f"MEMPOOL_ATTR_{name}"))))


def put(pool, name, value):
    value = value if name.startswith("REUSE") else driver.cuuint64_t(value)
    return driver.cuMemPoolSetAttribute(pool, getattr(CU, f"MEMPOOL_ATTR_{name}"), value)


def pool_of(address):
    return ok(driver.cuPointerGetAttribute(CU.POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address))


def test_memory_lasts_until_its_stream_frees_it(scope):
    stream, host = scope.stream(), scope.pinned(12)
    address = ok(driver.cuMemAllocAsync(12, stream))
    assert pool_of(address) == ok(driver.cuDeviceGetDefaultMemPool(0))
    assert int(ok(driver.cuPointerGetAttribute(CU.POINTER_ATTRIBUTE_CONTEXT, address))) == 0
    gate = scope.gate(stream)
    ok(driver.cuMemsetD8Async(address, ord("x"), 12, stream))
    ok(driver.cuMemcpyDtoHAsync(host, address, 12, stream))
    ok(driver.cuMemFreeAsync(address, stream))
    gate.open()
    ok(driver.cuStreamSynchronize(stream))
    assert ctypes.string_at(host, 12) == b"x" * 12


def test_what_can_be_allocated_and_freed(scope):
    stream = scope.stream()
    assert int(ok(driver.cuMemAllocAsync(0, stream))) == 0
    assert_status(driver.cuMemAllocAsync(2**50, stream), "OUT_OF_MEMORY")
    assert_status(driver.cuMemFreeAsync(0, stream), "SUCCESS")
    assert_status(driver.cuMemFreeAsync(ok(driver.cuMemAlloc(16)), stream), "SUCCESS")
    assert_status(driver.cuMemFreeAsync(scope.pinned(16), stream), "INVALID_VALUE")
    address = int(ok(driver.cuMemAllocAsync(1000, stream)))
    ok(driver.cuStreamSynchronize(stream))
    assert_status(driver.cuMemFreeAsync(address + 512, stream), "INVALID_VALUE")
    assert_status(driver.cuMemFree(address), "SUCCESS")
    assert_status(driver.cuMemFreeAsync(address, stream), "INVALID_VALUE")


def test_accounts(scope, pool):
    stream = scope.stream()
    ok(put(pool, "RELEASE_THRESHOLD", 2**64 - 1))
    first, second = (ok(driver.cuMemAllocFromPoolAsync(size * MIB, pool, stream)) for size in (1, 2))
    assert pool_of(first) == pool
    ok(driver.cuMemFreeAsync(first, stream))
    ok(driver.cuStreamSynchronize(stream))
    assert (get(pool, "USED_MEM_CURRENT"), get(pool, "USED_MEM_HIGH")) == (2 * MIB, 3 * MIB)
    ok(driver.cuMemFreeAsync(second, stream))
    ok(driver.cuStreamSynchronize(stream))
    ok(put(pool, "USED_MEM_HIGH", 0))
    assert (get(pool, "USED_MEM_CURRENT"), get(pool, "USED_MEM_HIGH")) == (0, 0)
    assert get(pool, "RESERVED_MEM_CURRENT") >= 3 * MIB
    ok(driver.cuMemPoolTrimTo(pool, 0))
    assert get(pool, "RESERVED_MEM_CURRENT") == 0
    assert get(pool, "RESERVED_MEM_HIGH") >= 3 * MIB


def test_pool_gives_back_what_is_over_its_threshold(scope, pool):
    stream = scope.stream()
    ok(driver.cuMemFreeAsync(ok(driver.cuMemAllocFromPoolAsync(MIB, pool, stream)), stream))
    ok(driver.cuStreamSynchronize(stream))
    assert (get(pool, "RELEASE_THRESHOLD"), get(pool, "RESERVED_MEM_CURRENT")) == (0, 0)


def test_settings(pool):
    for name in ("FOLLOW_EVENT_DEPENDENCIES", "ALLOW_OPPORTUNISTIC", "ALLOW_INTERNAL_DEPENDENCIES"):
        assert get(pool, f"REUSE_{name}") == 1
        ok(put(pool, f"REUSE_{name}", 0))
        assert get(pool, f"REUSE_{name}") == 0
    assert_status(put(pool, "USED_MEM_CURRENT", 0), "INVALID_VALUE")
    assert_status(put(pool, "USED_MEM_HIGH", 1), "INVALID_VALUE")


def test_limit(scope):
    small = scope.own(driver.cuMemPoolCreate(pool_properties(maxSize=64 * MIB)), driver.cuMemPoolDestroy)
    assert_status(driver.cuMemAllocFromPoolAsync(256 * MIB, small, 0), "OUT_OF_MEMORY")
    ok(driver.cuMemFreeAsync(ok(driver.cuMemAllocFromPoolAsync(MIB, small, 0)), 0))


@in_new_process()
def test_current_pool():
    """In its own process: once a pool in use is destroyed, NVIDIA's driver 580 can crash in later ones."""
    start()
    default, device = ok(driver.cuDeviceGetDefaultMemPool(0)), location("DEVICE")
    assert ok(driver.cuMemGetDefaultMemPool(device, PINNED)) == default
    made = ok(driver.cuMemPoolCreate(pool_properties()))
    ok(driver.cuDeviceSetMemPool(0, made))
    assert ok(driver.cuMemGetMemPool(device, PINNED)) == made
    address = ok(driver.cuMemAllocAsync(4, 0))
    assert pool_of(address) == made
    ok(driver.cuMemSetMemPool(device, PINNED, default))
    assert ok(driver.cuDeviceGetMemPool(0)) == default
    ok(driver.cuDeviceSetMemPool(0, made))
    ok(driver.cuMemPoolDestroy(made))
    assert ok(driver.cuDeviceGetMemPool(0)) == default
    ok(driver.cuMemsetD8(address, 1, 4))
    assert read(address, 4) == b"\1" * 4
    ok(driver.cuMemFreeAsync(address, 0))


def test_bad_pools():
    assert_status(driver.cuMemPoolCreate(driver.CUmemPoolProps()), "INVALID_VALUE")
    assert_status(driver.cuMemPoolCreate(pool_properties("DEVICE", 99)), "INVALID_VALUE")
    assert_status(driver.cuMemPoolDestroy(ok(driver.cuDeviceGetDefaultMemPool(0))), "INVALID_VALUE")
    assert_status(driver.cuMemPoolDestroy(0), "INVALID_VALUE")
    assert_status(driver.cuMemPoolTrimTo(0, 0), "INVALID_VALUE")
    assert_status(driver.cuMemAllocFromPoolAsync(16, 0, 0), "INVALID_VALUE")
    assert_status(driver.cuDeviceGetDefaultMemPool(99), "INVALID_DEVICE")
    assert_status(driver.cuDeviceGetMemPool(99), "INVALID_VALUE")


def test_access(scope, pool):
    device = location("DEVICE")
    everything, nothing = CU.MEM_ACCESS_FLAGS_PROT_READWRITE, CU.MEM_ACCESS_FLAGS_PROT_NONE
    assert ok(driver.cuMemPoolGetAccess(pool, device)) == everything
    shut = driver.CUmemAccessDesc(location=device, flags=nothing)
    assert_status(driver.cuMemPoolSetAccess(pool, [shut], 1), "INVALID_DEVICE")

    host = scope.own(driver.cuMemPoolCreate(pool_properties("HOST_NUMA")), driver.cuMemPoolDestroy)
    assert ok(driver.cuMemPoolGetAccess(host, device)) == nothing
    ok(driver.cuMemPoolSetAccess(host, [driver.CUmemAccessDesc(location=device, flags=everything)], 1))
    assert ok(driver.cuMemPoolGetAccess(host, device)) == everything
    address = int(ok(driver.cuMemAllocFromPoolAsync(4, host, 0)))
    ok(driver.cuMemsetD8Async(address, 1, 4, 0))
    ok(driver.cuStreamSynchronize(0))
    assert ctypes.string_at(address, 4) == b"\1" * 4
    ok(driver.cuMemFreeAsync(address, 0))
