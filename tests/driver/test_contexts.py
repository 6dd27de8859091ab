"""Start-up, the device, and the lives and settings of contexts."""

import ctypes
import mmap
import os

from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, in_new_process, on_new_thread, packed, start
from tests.driver.scope import Scope
from tests.support import ok


def attribute(name):
    return ok(driver.cuDeviceGetAttribute(getattr(CU, f"DEVICE_ATTRIBUTE_{name}"), 0))


def current():
    return ok(driver.cuCtxGetCurrent())


def memory_type(address):
    return ok(driver.cuPointerGetAttributes(1, [CU.POINTER_ATTRIBUTE_MEMORY_TYPE], address))[0]


@in_new_process()
def test_before_initialisation():
    assert ok(driver.cuDriverGetVersion()) >= 13000
    assert_status(driver.cuDeviceGetCount(), "NOT_INITIALIZED")
    assert_status(driver.cuCtxGetCurrent(), "NOT_INITIALIZED")
    assert_status(driver.cuMemAlloc(1), "NOT_INITIALIZED")
    assert_status(driver.cuStreamCreate(0), "NOT_INITIALIZED")
    assert_status(driver.cuInit(99), "INVALID_VALUE")
    assert_status(driver.cuInit(0), "SUCCESS")


@in_new_process()
def test_forked_child_is_refused():
    start()
    if not (child := os.fork()):
        os._exit(driver.cuMemAlloc(1)[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == CU.CUDA_ERROR_NOT_INITIALIZED


def test_error_words():
    assert ok(driver.cuGetErrorName(CU.CUDA_ERROR_NOT_READY)) == b"CUDA_ERROR_NOT_READY"
    assert ok(driver.cuGetErrorString(CU.CUDA_SUCCESS)) == b"no error"
    assert ok(driver.cuGetErrorString(driver.cuDeviceGet(99)[0])) == b"invalid device ordinal"
    assert ok(driver.cuGetErrorString(driver.cuMemAlloc(2**50)[0])).startswith(b"out of memory")
    assert_status(driver.cuGetErrorName(998), "INVALID_VALUE")
    assert_status(driver.cuGetErrorString(998), "INVALID_VALUE")


def test_looking_up_a_call():
    address, found = ok(driver.cuGetProcAddress(b"cuDeviceGetCount", 13000, 0))
    count = ctypes.c_int()
    assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(address)(ctypes.byref(count)) == 0
    assert (found, count.value) == (CU.GET_PROC_ADDRESS_SUCCESS, ok(driver.cuDeviceGetCount()))
    assert driver.cuGetProcAddress(b"cuNothing", 13000, 0) == (0, 0, CU.GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)
    assert (
        driver.cuGetProcAddress(b"cuLibraryUnload", 11000, 0)[2] == CU.GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
    )
    assert_status(driver.cuGetProcAddress(b"cuInit", 99000, 0), "INVALID_VALUE")


def test_device():
    count = ok(driver.cuDeviceGetCount())
    assert int(ok(driver.cuDeviceGet(count - 1))) == count - 1
    assert len(ok(driver.cuDeviceGetName(100, 0)).split(b"\0")[0]) > 4
    assert any(ok(driver.cuDeviceGetUuid(0)).bytes)
    assert ok(driver.cuDeviceTotalMem(0)) == ok(driver.cuMemGetInfo())[1]
    assert ok(driver.cuDeviceComputeCapability(0)) == (9, 0)
    assert ok(driver.cuDeviceCanAccessPeer(0, 0)) == 0
    bus = ok(driver.cuDeviceGetPCIBusId(20, 0)).split(b"\0")[0]
    assert int(ok(driver.cuDeviceGetByPCIBusId(bus))) == 0
    assert_status(driver.cuDeviceGetByPCIBusId(b"0fff:ff:1f.0"), "INVALID_DEVICE")
    assert_status(driver.cuDeviceGetByPCIBusId(b"nonsense"), "INVALID_VALUE")
    assert_status(driver.cuDeviceGet(count), "INVALID_DEVICE")
    assert_status(driver.cuDeviceGetName(100, count), "INVALID_DEVICE")
    assert_status(driver.cuDeviceGetUuid(count), "INVALID_DEVICE")
    assert_status(driver.cuDeviceTotalMem(count), "INVALID_DEVICE")
    assert_status(driver.cuDeviceGetAttribute(CU.DEVICE_ATTRIBUTE_WARP_SIZE, count), "INVALID_DEVICE")
    assert_status(driver.cuDeviceCanAccessPeer(0, count), "INVALID_DEVICE")
    assert_status(driver.cuDevicePrimaryCtxRetain(count), "INVALID_DEVICE")
    assert_status(driver.cuCtxCreate(None, 0, count), "INVALID_DEVICE")


def test_limits_of_compute_capability_9():
    limits = {
        "WARP_SIZE": 32,
        "MAX_THREADS_PER_BLOCK": 1024,
        "MAX_BLOCK_DIM_Z": 64,
        "MAX_GRID_DIM_X": 2**31 - 1,
        "MAX_GRID_DIM_Y": 65535,
        "MAX_SHARED_MEMORY_PER_BLOCK": 48 * 1024,
        "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 227 * 1024,
        "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 228 * 1024,
        "RESERVED_SHARED_MEMORY_PER_BLOCK": 1024,
        "MAX_THREADS_PER_MULTIPROCESSOR": 2048,
        "MAX_BLOCKS_PER_MULTIPROCESSOR": 32,
        "MAX_REGISTERS_PER_BLOCK": 65536,
        "TOTAL_CONSTANT_MEMORY": 65536,
        "TEXTURE_ALIGNMENT": 512,
        "MAXIMUM_TEXTURE2D_WIDTH": 131072,
        "MAXIMUM_TEXTURE2D_HEIGHT": 65536,
        "MAXIMUM_TEXTURE3D_DEPTH": 16384,
    }
    features = "UNIFIED_ADDRESSING MANAGED_MEMORY MEMORY_POOLS_SUPPORTED CLUSTER_LAUNCH COOPERATIVE_LAUNCH"
    for name, value in (limits | dict.fromkeys(features.split(), 1)).items():
        assert attribute(name) == value, name
    assert attribute("MULTIPROCESSOR_COUNT") >= 1
    assert_status(driver.cuDeviceGetAttribute(255, 0), "INVALID_VALUE")


def test_thread_without_a_context():
    def calls():
        assert int(current()) == 0
        assert_status(driver.cuMemAlloc(16), "INVALID_CONTEXT")
        assert_status(driver.cuMemGetInfo(), "INVALID_CONTEXT")
        assert_status(driver.cuStreamCreate(0), "INVALID_CONTEXT")
        assert_status(driver.cuStreamQuery(0), "INVALID_CONTEXT")
        assert_status(driver.cuEventCreate(0), "INVALID_CONTEXT")
        assert_status(driver.cuCtxGetDevice(), "INVALID_CONTEXT")
        assert_status(driver.cuCtxGetFlags(), "INVALID_CONTEXT")
        assert_status(driver.cuCtxSynchronize(), "INVALID_CONTEXT")
        assert_status(driver.cuCtxPopCurrent(), "INVALID_CONTEXT")

    on_new_thread(calls)


def test_stack(context):
    first = ok(driver.cuCtxCreate(None, 0, 0))
    second = ok(driver.cuCtxCreate(None, 0, 0))
    assert current() == second
    ok(driver.cuCtxPushCurrent(first))
    assert (ok(driver.cuCtxPopCurrent()), current()) == (first, second)
    ok(driver.cuCtxSetCurrent(first))
    ok(driver.cuCtxSetCurrent(0))
    assert current() == first
    assert len({ok(driver.cuCtxGetId(each)) for each in (context, first, second)}) == 3
    assert ok(driver.cuCtxGetId(0)) == ok(driver.cuCtxGetId(first))
    assert ok(driver.cuCtxGetApiVersion(second)) == 3020
    assert (int(ok(driver.cuCtxGetDevice())), int(ok(driver.cuCtxGetDevice_v2(second)))) == (0, 0)
    assert_status(driver.cuCtxSynchronize_v2(second), "SUCCESS")
    ok(driver.cuCtxDestroy(second))
    assert current() == first
    ok(driver.cuCtxDestroy(first))
    assert current() == context
    assert_status(driver.cuCtxPushCurrent(0), "INVALID_VALUE")
    assert_status(driver.cuCtxDestroy(0), "INVALID_VALUE")
    assert_status(driver.cuCtxCreate(None, 0x8000, 0), "INVALID_VALUE")


def test_context_destroyed_by_another_thread():
    made = ok(driver.cuCtxCreate(None, 0, 0))
    on_new_thread(lambda: ok(driver.cuCtxDestroy(made)))
    assert_status(driver.cuMemAlloc(16), "CONTEXT_IS_DESTROYED")
    assert ok(driver.cuCtxPopCurrent()) == made


def test_settings():
    made = ok(driver.cuCtxCreate(None, CU.CTX_SCHED_BLOCKING_SYNC, 0))
    assert ok(driver.cuCtxGetFlags()) & CU.CTX_SCHED_MASK == CU.CTX_SCHED_BLOCKING_SYNC
    ok(driver.cuCtxSetFlags(CU.CTX_SCHED_YIELD))
    assert ok(driver.cuCtxGetFlags()) & CU.CTX_SCHED_MASK == CU.CTX_SCHED_YIELD
    assert_status(driver.cuCtxSetFlags(0x8000), "INVALID_VALUE")
    assert ok(driver.cuCtxGetCacheConfig()) == CU.FUNC_CACHE_PREFER_NONE
    ok(driver.cuCtxSetCacheConfig(CU.FUNC_CACHE_PREFER_L1))
    assert ok(driver.cuCtxGetCacheConfig()) == CU.FUNC_CACHE_PREFER_L1
    assert_status(driver.cuCtxSetCacheConfig(99), "INVALID_VALUE")
    assert ok(driver.cuCtxGetLimit(CU.LIMIT_STACK_SIZE)) == 1024
    assert ok(driver.cuCtxGetLimit(CU.LIMIT_MALLOC_HEAP_SIZE)) == 8 << 20
    ok(driver.cuCtxSetLimit(CU.LIMIT_STACK_SIZE, 2048))
    assert ok(driver.cuCtxGetLimit(CU.LIMIT_STACK_SIZE)) == 2048
    assert_status(driver.cuCtxSetLimit(CU.LIMIT_STACK_SIZE, 1 << 30), "INVALID_VALUE")
    assert_status(driver.cuCtxGetLimit(99), "INVALID_VALUE")
    assert_status(driver.cuProfilerStart(), "SUCCESS")
    assert_status(driver.cuProfilerStop(), "SUCCESS")
    ok(driver.cuCtxDestroy(made))


@in_new_process()
def test_core_dump_settings():
    ok(driver.cuInit(0))
    assert not ok(driver.cuCoredumpGetAttributeGlobal(CU.COREDUMP_ENABLE_ON_EXCEPTION))
    ok(driver.cuCoredumpSetAttributeGlobal(CU.COREDUMP_FILE, b"somewhere"))
    assert ok(driver.cuCoredumpGetAttributeGlobal(CU.COREDUMP_FILE)) == b"somewhere"


@in_new_process()
def test_primary_context_is_counted():
    ok(driver.cuInit(0))
    ok(driver.cuDevicePrimaryCtxSetFlags(0, CU.CTX_SCHED_YIELD))
    assert_status(driver.cuDevicePrimaryCtxSetFlags(0, 0x8000), "INVALID_VALUE")
    assert ok(driver.cuDevicePrimaryCtxGetState(0)) == (CU.CTX_SCHED_YIELD, 0)
    assert ok(driver.cuDevicePrimaryCtxRetain(0)) == ok(driver.cuDevicePrimaryCtxRetain(0))
    assert int(current()) == 0
    ok(driver.cuDevicePrimaryCtxRelease(0))
    assert ok(driver.cuDevicePrimaryCtxGetState(0)) == (CU.CTX_SCHED_YIELD, 1)
    ok(driver.cuDevicePrimaryCtxRelease(0))
    assert ok(driver.cuDevicePrimaryCtxGetState(0))[1] == 0
    assert_status(driver.cuDevicePrimaryCtxRelease(0), "INVALID_CONTEXT")


@in_new_process()
def test_memory_ends_with_its_context():
    primary = start()
    host = ctypes.addressof(ctypes.c_char.from_buffer(pages := mmap.mmap(-1, 65536)))
    made = ok(driver.cuCtxCreate(None, 0, 0))
    for end in (lambda: driver.cuCtxDestroy(made), lambda: driver.cuDevicePrimaryCtxReset(0)):
        address = ok(driver.cuMemAlloc(100))
        ok(driver.cuMemHostRegister(host, len(pages), driver.CU_MEMHOSTREGISTER_PORTABLE))
        assert (memory_type(address), memory_type(host)) == (CU.MEMORYTYPE_DEVICE, CU.MEMORYTYPE_HOST)
        ok(end())
        assert (memory_type(address), memory_type(host)) == (0, 0)
    assert ok(driver.cuDevicePrimaryCtxGetState(0))[1] == 0
    assert start() == primary
    assert_status(driver.cuMemAlloc(100), "SUCCESS")


@in_new_process()
def test_fault_stays_with_the_context():
    start()
    scope = Scope()
    stream, event, address = scope.stream(), scope.event(), scope.memory(8)
    assert_status(
        driver.cuLaunchKernel(scope.count_kernel, 1, 1, 1, 1, 1, 1, 0, stream, packed(8), 0), "SUCCESS"
    )
    assert_status(driver.cuStreamSynchronize(stream), "ILLEGAL_ADDRESS")
    assert_status(driver.cuCtxSynchronize(), "ILLEGAL_ADDRESS")
    assert_status(driver.cuStreamQuery(0), "ILLEGAL_ADDRESS")
    assert_status(driver.cuEventRecord(event, stream), "ILLEGAL_ADDRESS")
    assert_status(driver.cuMemAlloc(1), "ILLEGAL_ADDRESS")
    assert_status(driver.cuMemsetD8(address, 0, 1), "ILLEGAL_ADDRESS")
    assert_status(driver.cuDeviceGetCount(), "SUCCESS")
