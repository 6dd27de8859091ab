"""Values whose type depends on a selector, and other irregular outputs, from a real driver."""

import os
import re

import pytest
from cuda.bindings import driver, runtime

from tests.support import ok, output_of, python

pytestmark = pytest.mark.gpu


@pytest.fixture
def managed(device):
    address = ok(driver.cuMemAllocManaged(4096, 1))
    yield address
    ok(driver.cuMemFree(address))


def test_pointer_attributes(managed):
    kinds = driver.CUpointer_attribute
    for value in (True, False):
        ok(driver.cuPointerSetAttribute(value, kinds.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, managed))
        assert ok(driver.cuPointerGetAttribute(kinds.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, managed)) is value
    asked = [
        kinds.CU_POINTER_ATTRIBUTE_IS_MANAGED,
        kinds.CU_POINTER_ATTRIBUTE_HOST_POINTER,
        kinds.CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
    ]
    assert ok(driver.cuPointerGetAttributes(3, asked, managed)) == [
        True,
        int(managed),
        driver.CUmemoryPool(0),
    ]


def test_range_attributes_after_advice_in_both_forms(api, managed):
    set_preferred, set_accessed_by, preferred, accessed_by = 3, 5, 2, 3
    location = api.pick("CUmemLocation", "cudaMemLocation")(type=1, id=0)
    ok(api.MemAdvise(managed, 4096, set_preferred, location))
    assert ok(api.MemRangeGetAttribute(4, preferred, managed, 4096)) == 0
    ok(api.MemAdvise(managed, 4096, set_preferred, device=driver.CU_DEVICE_CPU))
    ok(api.MemAdvise(managed, 4096, set_accessed_by, driver.CUdevice(0)))
    assert ok(api.MemRangeGetAttribute(8, accessed_by, managed, 4096)) == [0, -2]
    assert ok(api.MemRangeGetAttributes([4, 12], [preferred, accessed_by], 2, managed, 4096)) == [
        -1,
        [0, -2, -2],
    ]
    assert api.MemRangeGetAttribute(3, preferred, managed, 4096)[1] is None


def test_prefetch_in_both_forms(api, managed, stream):
    last_prefetch = 4
    location = api.pick("CUmemLocation", "cudaMemLocation")(type=1, id=0)
    for arguments, expected in [((location, 0), 0), ((driver.CU_DEVICE_CPU,), -1), ((0,), 0)]:
        ok(api.MemPrefetchAsync(managed, 4096, *arguments, stream.handle))
        stream.sync()
        assert ok(api.MemRangeGetAttribute(4, last_prefetch, managed, 4096)) == expected
    host = type(location)(type=2)
    ok(api.MemPrefetchBatchAsync([managed], [4096], 1, [host], [0], 1, 0, stream.handle))
    stream.sync()
    assert ok(api.MemRangeGetAttribute(4, last_prefetch, managed, 4096)) == -1
    ok(api.MemDiscardBatchAsync([managed], [4096], 1, 0, stream.handle))
    stream.sync()


def test_pool_attributes_and_export(api):
    opportunistic, threshold, file_descriptor = 2, 4, 1
    properties = api.pick("CUmemPoolProps", "cudaMemPoolProps")(allocType=1, handleTypes=file_descriptor)
    properties.location.type = 1
    pool = ok(api.MemPoolCreate(properties))
    ok(api.MemPoolSetAttribute(pool, opportunistic, 0))
    ok(api.MemPoolSetAttribute(pool, threshold, driver.cuuint64_t(2**40)))
    assert (
        repr([ok(api.MemPoolGetAttribute(pool, kind)) for kind in (opportunistic, threshold)])
        == f"[0, <cuuint64_t {2**40}>]"
    )
    fd = ok(api.MemPoolExportToShareableHandle(pool, file_descriptor, 0))
    assert os.readlink(f"/proc/self/fd/{fd}").startswith("/dev/nvidia")
    os.close(fd)
    ok(api.MemPoolDestroy(pool))


def test_allocation_export(device):
    properties = driver.CUmemAllocationProp(
        type=1, requestedHandleTypes=1, location=driver.CUmemLocation(type=1)
    )
    handle = ok(driver.cuMemCreate(ok(driver.cuMemGetAllocationGranularity(properties, 0)), properties, 0))
    fd = ok(driver.cuMemExportToShareableHandle(handle, 1, 0))
    ok(driver.cuMemRelease(ok(driver.cuMemImportFromShareableHandle(fd, 1))))
    os.close(fd)
    ok(driver.cuMemRelease(handle))


def test_graph_memory_attributes(api):
    used_high = 1
    ok(api.DeviceSetGraphMemAttribute(0, used_high, driver.cuuint64_t(0)))
    assert isinstance(ok(api.DeviceGetGraphMemAttribute(0, used_high)), driver.cuuint64_t)


def test_core_dump_settings():
    code = """
        from cupric.bindings import driver as d
        kinds = d.CUcoredumpSettings
        d.cuInit(0)
        d.cuCoredumpSetAttributeGlobal(kinds.CU_COREDUMP_PIPE, b"a pipe")
        d.cuCoredumpSetAttributeGlobal(kinds.CU_COREDUMP_GENERATION_FLAGS, 6)
        print(*(d.cuCoredumpGetAttributeGlobal(kind)[1] for kind in (6, 7, 1)))
        d.cuCtxCreate(0, 0)
        d.cuCoredumpSetAttribute(kinds.CU_COREDUMP_FILE, b"a file")
        d.cuCoredumpSetAttribute(kinds.CU_COREDUMP_TRIGGER_HOST, False)
        print(*(d.cuCoredumpGetAttribute(kind)[1] for kind in (5, 2)))
    """
    assert output_of(python(code)).splitlines() == ["b'a pipe' 6 False", "b'a file' False"]


def test_text_outputs(api, device):
    assert re.fullmatch(rb"\w{4}:\w\w:\w\w\.\w\0 *", ok(api.DeviceGetPCIBusId(20, 0)))
    assert ok(runtime.cudaGetDeviceProperties(0)).name.decode() == device.name


def test_log_is_dumped_into_a_buffer(api):
    iterator = ok(api.LogsCurrent(0))
    assert driver.cuDeviceGet(999)[0] != 0
    text = bytearray(4096)
    moved, size = ok(api.LogsDumpToMemory(iterator, text, len(text), 0))
    assert moved == iterator
    assert b"cuDeviceGet" in text[:size]
    assert ok(api.LogsDumpToMemory(None, text, len(text), 0))[0] is None


def test_log_that_does_not_fit_stays_in_its_buffer(api):
    for _ in range(300):
        assert driver.cuDeviceGet(999)[0] != 0
    for size in [*range(1, 600), *range(4000, 4200), 25599, 25600]:
        text = bytearray(b"#" * (size + 32))
        status, _, written = api.LogsDumpToMemory(None, memoryview(text)[:size], size, 0)
        assert text[size:] == b"#" * 32
        assert size < 4000 or (status == 0 and 2000 < written < size)


def test_list_of_capabilities(api):
    capabilities = ok(api.DeviceGetHostAtomicCapabilities([0, 1, 2], 2, 0))
    assert [type(item) for item in capabilities] == [int, int]


def test_list_of_resources(device):
    whole = ok(driver.cuDeviceGetDevResource(0, 1))
    nothing, possible, _ = ok(driver.cuDevSmResourceSplitByCount(0, whole, 0, 16))
    groups, made, rest = ok(driver.cuDevSmResourceSplitByCount(2, whole, 0, 16))
    assert (nothing, made, [group.sm.smCount for group in groups]) == ([], 2, [16, 16])
    assert rest.sm.smCount == whole.sm.smCount - 32
    assert possible > 2


def test_functions_with_no_status():
    assert runtime.cudaGetErrorName(1) == (runtime.cudaError_t.cudaSuccess, b"cudaErrorInvalidValue")
    description = ok(runtime.cudaCreateChannelDesc(8, 16, 0, 32, 2))
    assert (description.x, description.y, description.w, description.f.name) == (
        8,
        16,
        32,
        "cudaChannelFormatKindFloat",
    )
    assert ok(runtime.getLocalRuntimeVersion()) // 1000 == 13
