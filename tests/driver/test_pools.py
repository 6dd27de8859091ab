"""Memory that is allocated and freed in stream order, and its pools."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, alone, gives, location, pool_properties, read, same, start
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
    same(pool_of(address), ok(driver.cuDeviceGetDefaultMemPool(0)))
    same(int(ok(driver.cuPointerGetAttribute(CU.POINTER_ATTRIBUTE_CONTEXT, address))), 0)
    gate = scope.gate(stream)
    ok(driver.cuMemsetD8Async(address, ord("x"), 12, stream))
    ok(driver.cuMemcpyDtoHAsync(host, address, 12, stream))
    ok(driver.cuMemFreeAsync(address, stream))
    gate.open()
    ok(driver.cuStreamSynchronize(stream))
    same(ctypes.string_at(host, 12), b"x" * 12)


def test_what_can_be_allocated_and_freed(scope):
    stream = scope.stream()
    same(int(ok(driver.cuMemAllocAsync(0, stream))), 0)
    gives(driver.cuMemAllocAsync(2**50, stream), "OUT_OF_MEMORY")
    gives(driver.cuMemFreeAsync(0, stream), "SUCCESS")
    gives(driver.cuMemFreeAsync(ok(driver.cuMemAlloc(16)), stream), "SUCCESS")
    gives(driver.cuMemFreeAsync(scope.pinned(16), stream), "INVALID_VALUE")
    address = int(ok(driver.cuMemAllocAsync(1000, stream)))
    ok(driver.cuStreamSynchronize(stream))
    gives(driver.cuMemFreeAsync(address + 512, stream), "INVALID_VALUE")
    gives(driver.cuMemFree(address), "SUCCESS")
    gives(driver.cuMemFreeAsync(address, stream), "INVALID_VALUE")


def test_accounts(scope, pool):
    stream = scope.stream()
    ok(put(pool, "RELEASE_THRESHOLD", 2**64 - 1))
    first, second = (ok(driver.cuMemAllocFromPoolAsync(size * MIB, pool, stream)) for size in (1, 2))
    same(pool_of(first), pool)
    ok(driver.cuMemFreeAsync(first, stream))
    ok(driver.cuStreamSynchronize(stream))
    same((get(pool, "USED_MEM_CURRENT"), get(pool, "USED_MEM_HIGH")), (2 * MIB, 3 * MIB))
    ok(driver.cuMemFreeAsync(second, stream))
    ok(driver.cuStreamSynchronize(stream))
    ok(put(pool, "USED_MEM_HIGH", 0))
    same((get(pool, "USED_MEM_CURRENT"), get(pool, "USED_MEM_HIGH")), (0, 0))
    assert get(pool, "RESERVED_MEM_CURRENT") >= 3 * MIB
    ok(driver.cuMemPoolTrimTo(pool, 0))
    same(get(pool, "RESERVED_MEM_CURRENT"), 0)
    assert get(pool, "RESERVED_MEM_HIGH") >= 3 * MIB


def test_pool_gives_back_what_is_over_its_threshold(scope, pool):
    stream = scope.stream()
    ok(driver.cuMemFreeAsync(ok(driver.cuMemAllocFromPoolAsync(MIB, pool, stream)), stream))
    ok(driver.cuStreamSynchronize(stream))
    same((get(pool, "RELEASE_THRESHOLD"), get(pool, "RESERVED_MEM_CURRENT")), (0, 0))


def test_settings(pool):
    for name in ("FOLLOW_EVENT_DEPENDENCIES", "ALLOW_OPPORTUNISTIC", "ALLOW_INTERNAL_DEPENDENCIES"):
        same(get(pool, f"REUSE_{name}"), 1)
        ok(put(pool, f"REUSE_{name}", 0))
        same(get(pool, f"REUSE_{name}"), 0)
    gives(put(pool, "USED_MEM_CURRENT", 0), "INVALID_VALUE")
    gives(put(pool, "USED_MEM_HIGH", 1), "INVALID_VALUE")


def test_limit(scope):
    small = scope.own(driver.cuMemPoolCreate(pool_properties(maxSize=64 * MIB)), driver.cuMemPoolDestroy)
    gives(driver.cuMemAllocFromPoolAsync(256 * MIB, small, 0), "OUT_OF_MEMORY")
    ok(driver.cuMemFreeAsync(ok(driver.cuMemAllocFromPoolAsync(MIB, small, 0)), 0))


@alone
def test_current_pool():
    """After this, which destroys a pool that is in use, NVIDIA's driver 580 can crash in later pools."""
    start()
    default, device = ok(driver.cuDeviceGetDefaultMemPool(0)), location("DEVICE")
    same(ok(driver.cuMemGetDefaultMemPool(device, PINNED)), default)
    made = ok(driver.cuMemPoolCreate(pool_properties()))
    ok(driver.cuDeviceSetMemPool(0, made))
    same(ok(driver.cuMemGetMemPool(device, PINNED)), made)
    address = ok(driver.cuMemAllocAsync(4, 0))
    same(pool_of(address), made)
    ok(driver.cuMemSetMemPool(device, PINNED, default))
    same(ok(driver.cuDeviceGetMemPool(0)), default)
    ok(driver.cuDeviceSetMemPool(0, made))
    ok(driver.cuMemPoolDestroy(made))
    same(ok(driver.cuDeviceGetMemPool(0)), default)
    ok(driver.cuMemsetD8(address, 1, 4))
    same(read(address, 4), b"\1" * 4)
    ok(driver.cuMemFreeAsync(address, 0))


def test_bad_pools():
    gives(driver.cuMemPoolCreate(driver.CUmemPoolProps()), "INVALID_VALUE")
    gives(driver.cuMemPoolCreate(pool_properties("DEVICE", 99)), "INVALID_VALUE")
    gives(driver.cuMemPoolDestroy(ok(driver.cuDeviceGetDefaultMemPool(0))), "INVALID_VALUE")
    gives(driver.cuMemPoolDestroy(0), "INVALID_VALUE")
    gives(driver.cuMemPoolTrimTo(0, 0), "INVALID_VALUE")
    gives(driver.cuMemAllocFromPoolAsync(16, 0, 0), "INVALID_VALUE")
    gives(driver.cuDeviceGetDefaultMemPool(99), "INVALID_DEVICE")
    gives(driver.cuDeviceGetMemPool(99), "INVALID_VALUE")


def test_access(scope, pool):
    device = location("DEVICE")
    everything, nothing = CU.MEM_ACCESS_FLAGS_PROT_READWRITE, CU.MEM_ACCESS_FLAGS_PROT_NONE
    same(ok(driver.cuMemPoolGetAccess(pool, device)), everything)
    shut = driver.CUmemAccessDesc(location=device, flags=nothing)
    gives(driver.cuMemPoolSetAccess(pool, [shut], 1), "INVALID_DEVICE")

    host = scope.own(driver.cuMemPoolCreate(pool_properties("HOST_NUMA")), driver.cuMemPoolDestroy)
    same(ok(driver.cuMemPoolGetAccess(host, device)), nothing)
    ok(driver.cuMemPoolSetAccess(host, [driver.CUmemAccessDesc(location=device, flags=everything)], 1))
    same(ok(driver.cuMemPoolGetAccess(host, device)), everything)
    address = int(ok(driver.cuMemAllocFromPoolAsync(4, host, 0)))
    ok(driver.cuMemsetD8Async(address, 1, 4, 0))
    ok(driver.cuStreamSynchronize(0))
    same(ctypes.string_at(address, 4), b"\1" * 4)
    ok(driver.cuMemFreeAsync(address, 0))
