"""The everyday calls of the runtime."""

import ctypes
import mmap

import numpy
import pytest
from cuda.bindings import driver, runtime

from tests.driver.helpers import CU, RT, assert_status, in_new_process, on_new_thread, read
from tests.driver.scope import CALLBACK
from tests.support import ok

TO_DEVICE, TO_HOST = RT.MemcpyHostToDevice, RT.MemcpyDeviceToHost


def extent(width, height, depth):
    return runtime.cudaExtent(width=width, height=height, depth=depth)


def rows(address, pitch, height):
    return runtime.cudaPitchedPtr(ptr=address, pitch=pitch, xsize=pitch, ysize=height)


@in_new_process()
def test_runtime_starts_and_resets_the_primary_context():
    assert ok(runtime.cudaGetDeviceCount()) >= 1
    assert ok(driver.cuDevicePrimaryCtxGetState(0))[1] == 0
    ok(runtime.cudaSetDeviceFlags(runtime.cudaDeviceScheduleYield))
    address = ok(runtime.cudaMalloc(16))
    assert ok(driver.cuCtxGetCurrent()) == ok(driver.cuDevicePrimaryCtxRetain(0))
    assert ok(runtime.cudaGetDeviceFlags()) == runtime.cudaDeviceScheduleYield | runtime.cudaDeviceMapHost
    ok(runtime.cudaDeviceSetLimit(RT.LimitStackSize, 2048))
    assert ok(runtime.cudaDeviceGetLimit(RT.LimitStackSize)) == 2048
    ok(runtime.cudaDeviceSetCacheConfig(RT.FuncCachePreferL1))
    assert ok(runtime.cudaDeviceGetCacheConfig()) == RT.FuncCachePreferL1
    ok(runtime.cudaDeviceReset())
    assert ok(runtime.cudaDeviceGetLimit(RT.LimitStackSize)) == 1024
    assert ok(runtime.cudaPointerGetAttributes(address)).type == RT.MemoryTypeUnregistered


def test_runtime_works_in_the_current_context(context):
    made = ok(driver.cuCtxCreate(None, 0, 0))
    assert ok(driver.cuPointerGetAttribute(CU.POINTER_ATTRIBUTE_CONTEXT, ok(runtime.cudaMalloc(16)))) == made
    ok(runtime.cudaSetDevice(0))
    assert ok(driver.cuCtxGetCurrent()) == context
    ok(driver.cuCtxDestroy(made))


def test_device():
    assert 13000 <= ok(runtime.cudaRuntimeGetVersion()) < 14000
    assert ok(runtime.cudaDriverGetVersion()) == ok(driver.cuDriverGetVersion())
    assert (ok(runtime.cudaGetDevice()), ok(runtime.cudaDeviceCanAccessPeer(0, 0))) == (0, 0)
    properties = ok(runtime.cudaGetDeviceProperties(0))
    assert properties.name == ok(driver.cuDeviceGetName(256, 0)).split(b"\0")[0]
    assert (properties.major, properties.minor, properties.maxThreadsDim) == (9, 0, [1024, 1024, 64])
    assert properties.totalGlobalMem == ok(runtime.cudaMemGetInfo())[1]
    count = ok(runtime.cudaDeviceGetAttribute(RT.DevAttrMultiProcessorCount, 0))
    assert properties.multiProcessorCount == count
    assert properties.l2CacheSize == ok(runtime.cudaDeviceGetAttribute(RT.DevAttrL2CacheSize, 0))
    assert properties.memoryBusWidth == ok(runtime.cudaDeviceGetAttribute(RT.DevAttrGlobalMemoryBusWidth, 0))
    assert ok(runtime.cudaDeviceGetByPCIBusId(ok(runtime.cudaDeviceGetPCIBusId(20, 0)))) == 0
    assert ok(runtime.cudaDeviceGetStreamPriorityRange()) == ok(driver.cuCtxGetStreamPriorityRange())
    assert_status(runtime.cudaInitDevice(0, 0, 0), "Success")
    assert_status(runtime.cudaProfilerStart(), "Success")
    assert_status(runtime.cudaProfilerStop(), "Success")
    assert_status(runtime.cudaSetDevice(99), "InvalidDevice")
    assert_status(runtime.cudaInitDevice(99, 0, 0), "InvalidDevice")
    assert_status(runtime.cudaGetDeviceProperties(99), "InvalidDevice")
    assert_status(runtime.cudaDeviceGetAttribute(RT.DevAttrWarpSize, 99), "InvalidDevice")


def test_last_error_belongs_to_the_thread(scope):
    runtime.cudaGetLastError()
    assert_status(runtime.cudaMalloc(2**50), "MemoryAllocation")
    ok(runtime.cudaDeviceSynchronize())
    assert_status(on_new_thread(runtime.cudaPeekAtLastError), "Success")
    assert_status(runtime.cudaPeekAtLastError(), "MemoryAllocation")
    assert_status(runtime.cudaGetLastError(), "MemoryAllocation")
    stream = scope.stream()
    scope.gate(stream)
    assert_status(runtime.cudaStreamQuery(stream), "NotReady")
    assert_status(runtime.cudaGetLastError(), "Success")
    assert ok(runtime.cudaGetErrorName(RT.ErrorNotReady)) == b"cudaErrorNotReady"
    assert ok(runtime.cudaGetErrorString(RT.Success)) == b"no error"


def test_kinds_of_memory(scope):
    plain = ctypes.addressof(ctypes.c_char.from_buffer(pages := mmap.mmap(-1, 65536)))
    device = scope.own(runtime.cudaMalloc(16), runtime.cudaFree)
    managed = scope.own(runtime.cudaMallocManaged(16, runtime.cudaMemAttachGlobal), runtime.cudaFree)
    pinned = scope.own(runtime.cudaMallocHost(16), runtime.cudaFreeHost)
    portable = scope.own(runtime.cudaHostAlloc(16, runtime.cudaHostAllocPortable), runtime.cudaFreeHost)

    def describe(address):
        about = ok(runtime.cudaPointerGetAttributes(address))
        return about.type, about.device, about.devicePointer, about.hostPointer

    assert describe(device) == (RT.MemoryTypeDevice, 0, device, 0)
    assert describe(managed) == (RT.MemoryTypeManaged, 0, managed, managed)
    assert describe(pinned) == (RT.MemoryTypeHost, 0, pinned, pinned)
    assert describe(plain) == (RT.MemoryTypeUnregistered, -2, 0, plain)
    assert (ok(runtime.cudaHostGetFlags(portable)) | 1, ok(runtime.cudaHostGetDevicePointer(pinned, 0))) == (
        3,
        pinned,
    )
    ok(runtime.cudaHostRegister(plain, len(pages), 0))
    assert describe(plain)[0] == RT.MemoryTypeHost
    assert_status(runtime.cudaHostRegister(plain, len(pages), 0), "HostMemoryAlreadyRegistered")
    ok(runtime.cudaHostUnregister(plain))
    assert_status(runtime.cudaHostUnregister(plain), "HostMemoryNotRegistered")
    assert runtime.cudaMalloc(0) == (0, 0)
    assert_status(runtime.cudaFree(0), "Success")
    assert_status(runtime.cudaFree(plain), "InvalidValue")
    assert_status(runtime.cudaFreeHost(device), "InvalidValue")


def test_managed_memory(scope):
    managed = scope.own(runtime.cudaMallocManaged(4096, runtime.cudaMemAttachGlobal), runtime.cudaFree)
    stream, device = scope.stream(), runtime.cudaMemLocation(type=RT.MemLocationTypeDevice)
    ok(runtime.cudaMemAdvise(managed, 4096, RT.MemAdviseSetReadMostly, device))
    ok(runtime.cudaStreamAttachMemAsync(stream, managed, 0, runtime.cudaMemAttachSingle))
    ok(runtime.cudaMemPrefetchAsync(managed, 4096, device, 0, stream))
    ok(runtime.cudaStreamSynchronize(stream))
    assert ok(runtime.cudaMemRangeGetAttribute(4, RT.MemRangeAttributeReadMostly, managed, 4096)) == 1
    kinds = [RT.MemRangeAttributeLastPrefetchLocation, RT.MemRangeAttributePreferredLocation]
    assert ok(runtime.cudaMemRangeGetAttributes([4, 4], kinds, 2, managed, 4096)) == [0, -2]


def test_pools():
    properties = runtime.cudaMemPoolProps(allocType=RT.MemAllocationTypePinned)
    properties.location.type = RT.MemLocationTypeDevice
    pool, default = ok(runtime.cudaMemPoolCreate(properties)), ok(runtime.cudaDeviceGetDefaultMemPool(0))
    ok(runtime.cudaMemPoolSetAttribute(pool, RT.MemPoolAttrReleaseThreshold, driver.cuuint64_t(2**40)))
    ok(runtime.cudaDeviceSetMemPool(0, pool))
    assert ok(runtime.cudaDeviceGetMemPool(0)) == pool
    addresses = [ok(runtime.cudaMallocAsync(1024, 0)), ok(runtime.cudaMallocFromPoolAsync(2048, pool, 0))]
    assert int(ok(runtime.cudaMemPoolGetAttribute(pool, RT.MemPoolAttrUsedMemCurrent))) == 3072
    for address in addresses:
        ok(runtime.cudaFreeAsync(address, 0))
    ok(runtime.cudaDeviceSynchronize())
    ok(runtime.cudaMemPoolTrimTo(pool, 0))
    assert int(ok(runtime.cudaMemPoolGetAttribute(pool, RT.MemPoolAttrReservedMemCurrent))) == 0
    ok(runtime.cudaMemPoolDestroy(pool))
    assert ok(runtime.cudaDeviceGetMemPool(0)) == default
    assert_status(runtime.cudaMemPoolDestroy(default), "InvalidValue")


def test_rows(scope):
    address, host = scope.memory(8), bytearray(8)
    ok(runtime.cudaMemset(address, ord("."), 8))
    ok(runtime.cudaMemcpy(address, b"ab", 2, TO_DEVICE))
    ok(runtime.cudaMemcpyAsync(address + 3, address, 2, RT.MemcpyDeviceToDevice, 0))
    ok(runtime.cudaMemsetAsync(address + 6, 0x100 + ord("x"), 1, 0))
    ok(runtime.cudaMemcpy(host, address, 8, RT.MemcpyDefault))
    assert host == b"ab.ab.x."
    assert_status(runtime.cudaMemcpy(address, host, 0, TO_DEVICE), "Success")
    assert_status(runtime.cudaMemcpy(address + 1, host, 8, TO_DEVICE), "InvalidValue")
    assert_status(runtime.cudaMemcpy(host, address, 8, TO_DEVICE), "InvalidValue")
    assert_status(runtime.cudaMemcpy(address, host, 8, 99), "InvalidMemcpyDirection")
    assert_status(runtime.cudaMemset(address, 0, 9), "InvalidValue")


def test_planes(scope):
    address, pitch = ok(runtime.cudaMallocPitch(4, 3))
    scope.callback(runtime.cudaFree, address)
    host = bytearray(12)
    ok(runtime.cudaMemset2D(address, pitch, ord("."), 4, 3))
    ok(runtime.cudaMemset2DAsync(address + 3, pitch, ord("x"), 1, 2, 0))
    ok(runtime.cudaMemcpy2DAsync(address + pitch, pitch, b"ab-cd-", 3, 2, 2, TO_DEVICE, 0))
    ok(runtime.cudaMemcpy2D(host, 4, address, pitch, 4, 3, TO_HOST))
    assert (pitch, host) == (512, b"...xab.xcd..")
    assert_status(runtime.cudaMemcpy2D(host, 3, address, pitch, 4, 3, TO_HOST), "InvalidPitchValue")
    assert_status(runtime.cudaMemcpy2D(host, 3, address, pitch, 3, 4, TO_HOST), "InvalidValue")


def test_solids(scope):
    solid = ok(runtime.cudaMalloc3D(extent(4, 3, 2)))
    scope.callback(runtime.cudaFree, solid.ptr)
    assert (solid.pitch, solid.xsize, solid.ysize) == (512, 4, 3)
    ok(runtime.cudaMemset3D(solid, 1, extent(4, 3, 2)))
    ok(runtime.cudaMemset3DAsync(solid, 2, extent(2, 2, 2), 0))
    result, expected = numpy.zeros((2, 3, 4), numpy.uint8), numpy.ones((2, 3, 4), numpy.uint8)
    expected[:, :2, :2] = 2
    copy = runtime.cudaMemcpy3DParms(
        srcPtr=solid, dstPtr=rows(result.ctypes.data, 4, 3), extent=extent(4, 3, 2), kind=TO_HOST
    )
    ok(runtime.cudaMemcpy3D(copy))
    assert result.tolist() == expected.tolist()
    copy.srcPos.z = 1
    assert_status(runtime.cudaMemcpy3D(copy), "InvalidValue")


@pytest.fixture
def words():
    return ok(runtime.cudaCreateChannelDesc(16, 16, 0, 0, RT.ChannelFormatKindUnsigned))


def test_plane_through_an_array(scope, words):
    array = scope.own(runtime.cudaMallocArray(words, 2, 2, 0), runtime.cudaFreeArray)
    channels, size, flags = ok(runtime.cudaArrayGetInfo(array))
    assert (repr(channels), repr(size), flags) == (repr(words), repr(extent(2, 2, 0)), 0)
    host, address = bytearray(16), scope.memory(8)
    ok(runtime.cudaMemcpy2DToArray(array, 0, 0, b"abcdefghijklmnop", 8, 8, 2, TO_DEVICE))
    ok(runtime.cudaMemcpy2DToArrayAsync(array, 4, 1, b"1234", 4, 4, 1, TO_DEVICE, 0))
    ok(runtime.cudaMemcpy2DFromArrayAsync(address, 4, array, 4, 0, 4, 2, RT.MemcpyDeviceToDevice, 0))
    ok(runtime.cudaMemcpy2DFromArray(host, 8, array, 0, 0, 8, 2, TO_HOST))
    assert (host, read(address, 8)) == (b"abcdefghijkl1234", b"efgh1234")
    assert_status(runtime.cudaMemcpy2DFromArray(host, 8, array, 0, 1, 8, 2, TO_HOST), "InvalidValue")
    words.y = 8
    assert_status(runtime.cudaMallocArray(words, 2, 2, 0), "InvalidChannelDescriptor")
    assert_status(runtime.cudaFreeArray(0), "Success")


def test_solid_array_counts_in_elements(scope, words):
    array = scope.own(runtime.cudaMalloc3DArray(words, extent(3, 2, 2), 0), runtime.cudaFreeArray)
    source, result = numpy.arange(12, dtype=numpy.uint32).reshape(2, 2, 3), scope.memory(32)
    inward = runtime.cudaMemcpy3DParms(
        srcPtr=rows(source.ctypes.data, 12, 2), dstArray=array, extent=extent(3, 2, 2), kind=TO_DEVICE
    )
    ok(runtime.cudaMemcpy3D(inward))
    outward = runtime.cudaMemcpy3DParms(
        srcArray=array, dstPtr=rows(result, 8, 2), extent=extent(2, 2, 2), kind=RT.MemcpyDefault
    )
    outward.srcPos.x = 1
    ok(runtime.cudaMemcpy3DAsync(outward, 0))
    assert read(result, 32) == source[:, :, 1:].tobytes()
    outward.dstArray = array
    assert_status(runtime.cudaMemcpy3D(outward), "InvalidValue")


def test_streams_and_events(scope):
    plain = scope.own(runtime.cudaStreamCreate(), runtime.cudaStreamDestroy)
    free = scope.own(runtime.cudaStreamCreateWithFlags(1), runtime.cudaStreamDestroy)
    urgent = scope.own(runtime.cudaStreamCreateWithPriority(1, -1), runtime.cudaStreamDestroy)
    start = scope.own(runtime.cudaEventCreate(), runtime.cudaEventDestroy)
    end = scope.own(runtime.cudaEventCreateWithFlags(runtime.cudaEventBlockingSync), runtime.cudaEventDestroy)
    assert [ok(runtime.cudaStreamGetFlags(each)) for each in (plain, free)] == [0, 1]
    assert (ok(runtime.cudaStreamGetPriority(urgent)), ok(runtime.cudaStreamGetDevice(urgent))) == (-1, 0)
    assert ok(runtime.cudaStreamGetId(free)) == ok(driver.cuStreamGetId(free))
    seen = []
    gate = scope.gate(free)
    ok(runtime.cudaLaunchHostFunc(free, scope.function(seen.append), 1))
    ok(runtime.cudaEventRecord(start, free))
    ok(runtime.cudaStreamWaitEvent(urgent, start, 0))
    ok(
        runtime.cudaStreamAddCallback(
            urgent, scope.function(lambda *given: seen.append(given), CALLBACK), 2, 0
        )
    )
    ok(runtime.cudaEventRecordWithFlags(end, urgent, 0))
    assert_status(runtime.cudaEventQuery(end), "NotReady")
    gate.open()
    ok(runtime.cudaEventSynchronize(end))
    assert seen == [1, (int(urgent), 0, 2)]
    assert ok(runtime.cudaEventElapsedTime(start, end)) >= 0
    assert_status(runtime.cudaStreamCreateWithFlags(0x100), "InvalidValue")
    assert_status(runtime.cudaEventCreateWithFlags(0x100), "InvalidValue")
    assert_status(runtime.cudaEventQuery(0), "InvalidResourceHandle")


@pytest.mark.parametrize("instantiate", [runtime.cudaGraphInstantiate, runtime.cudaGraphInstantiateWithFlags])
def test_capture(scope, instantiate):
    stream, number = scope.stream(), scope.number()
    assert ok(runtime.cudaThreadExchangeStreamCaptureMode(RT.StreamCaptureModeGlobal)) == 0
    ok(runtime.cudaStreamBeginCapture(stream, RT.StreamCaptureModeGlobal))
    assert ok(runtime.cudaStreamIsCapturing(stream)) == RT.StreamCaptureStatusActive
    ok(scope.append(stream, number, 7))
    graph = scope.own(runtime.cudaStreamEndCapture(stream), runtime.cudaGraphDestroy)
    executable = scope.own(instantiate(graph, 0), runtime.cudaGraphExecDestroy)
    for _ in range(2):
        ok(runtime.cudaGraphLaunch(executable, stream))
    ok(runtime.cudaStreamSynchronize(stream))
    assert number.value == 77
    assert_status(runtime.cudaStreamEndCapture(stream), "IllegalState")
