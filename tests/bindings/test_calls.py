"""Each rule for arguments and results, through real calls."""

import ctypes
import gc
import inspect
import struct
import sys
import threading

import numpy as np
import pytest
from cuda.bindings import driver, nvrtc, runtime

from tests.support import ok

SOURCE = b"""
struct Pair { short a; int b; };
extern "C" __global__ void gather(double *out, char c, unsigned short s, long long l,
                                  float f, bool b, Pair p, int e) {
    out[0] = c, out[1] = s, out[2] = l, out[3] = f, out[4] = b, out[5] = p.a, out[6] = p.b, out[7] = e;
}
extern "C" __global__ void store(int *out, int value) { *out = value; }
"""


class Pair(ctypes.Structure):
    _fields_ = (("a", ctypes.c_short), ("b", ctypes.c_int))


def create(source=SOURCE):
    return ok(nvrtc.nvrtcCreateProgram(source, b"test.cu", 0, None, None))


@pytest.fixture(scope="module")
def compiled():
    program = create()
    ok(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=compute_80"]))
    yield program
    ok(nvrtc.nvrtcDestroyProgram(program))


@pytest.fixture(scope="module")
def ptx(compiled):
    text = b" " * ok(nvrtc.nvrtcGetPTXSize(compiled))
    ok(nvrtc.nvrtcGetPTX(compiled, text))
    return text


@pytest.fixture
def module(device, ptx):
    loaded = ok(driver.cuModuleLoadData(ptx))
    yield loaded
    ok(driver.cuModuleUnload(loaded))


@pytest.fixture
def memory(device):
    address = ok(driver.cuMemAlloc(64))
    yield address
    ok(driver.cuMemFree(address))


def fetch(memory, layout):
    host = bytearray(struct.calcsize(layout))
    ok(driver.cuMemcpyDtoH(host, memory, len(host)))
    return struct.unpack(layout, host)


def launch(function, parameters):
    return driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, parameters, 0)


def test_result_shapes(device):
    success = driver.CUresult.CUDA_SUCCESS
    assert driver.cuInit(0) == (success,)
    assert driver.cuDeviceGet(0) == (success, driver.CUdevice(0))
    assert driver.cuDeviceGet(999) == (driver.CUresult.CUDA_ERROR_INVALID_DEVICE, None)
    assert driver.cuMemGetAddressRange(8)[1:] == (None, None)
    assert driver.cuGetErrorName(1) == (success, b"CUDA_ERROR_INVALID_VALUE")
    assert len(ok(driver.cuDeviceGetUuid(0)).bytes) == 16
    assert ok(driver.cuDeviceGetName(100, 0)).split(b"\0")[0].decode() == device.name
    assert len(ok(driver.cuDeviceGetName(length=5000, dev=device))) == 5000
    assert nvrtc.nvrtcGetErrorString(6) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"NVRTC_ERROR_COMPILATION")
    assert len(ok(nvrtc.nvrtcGetSupportedArchs())) == ok(nvrtc.nvrtcGetNumSupportedArchs())
    assert 90 in ok(nvrtc.nvrtcGetSupportedArchs())


def test_float_output(stream):
    events = [ok(driver.cuEventCreate(0)) for _ in range(2)]
    for event in events:
        ok(driver.cuEventRecord(event, stream.handle))
        ok(driver.cuEventSynchronize(event))
    assert 0 <= ok(driver.cuEventElapsedTime(*events)) < 60_000
    for event in events:
        ok(driver.cuEventDestroy(event))


def test_keywords_and_signature(memory):
    assert list(inspect.signature(driver.cuMemsetD8).parameters) == ["dstDevice", "uc", "N"]
    ok(driver.cuMemsetD8(memory, N=4.0, uc=np.uint8(7)))
    assert fetch(memory, "4B") == (7, 7, 7, 7)
    for call, message in [
        (lambda: driver.cuMemsetD8(memory, 1), "needs the argument 'N'"),
        (lambda: driver.cuMemsetD8(memory, 1, 1, 1), "at most 3 positional arguments"),
        (lambda: driver.cuMemsetD8(memory, 1, uc=1), "multiple values for argument 'uc'"),
        (lambda: driver.cuMemsetD8(memory, 1, n=1), "unexpected keyword argument 'n'"),
        (lambda: driver.cuCtxGetCurrent(x=1), "unexpected keyword argument 'x'"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()


def test_addresses_and_buffers(memory):
    data = np.arange(4, dtype=np.int32)
    for source in (
        data,
        data.tobytes(),
        data.ctypes.data,
        np.uint64(data.ctypes.data),
        driver.CUdeviceptr(data.ctypes.data),
    ):
        ok(driver.cuMemsetD8(memory, 0xFF, 16))
        ok(driver.cuMemcpyHtoD(int(memory), source, 16))
        assert fetch(memory, "4i") == (0, 1, 2, 3)
    single = np.zeros(1, np.int64)  # converts to an integer, but is a buffer
    ok(driver.cuMemcpyDtoH(single, memory, 8))
    assert single[0] == 1 << 32


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: driver.cuMemAlloc(-1), OverflowError, r"cuMemAlloc\(\) argument 'bytesize' is out of range"),
        (lambda: driver.cuMemsetD8(0, 256, 0), OverflowError, "'uc' is out of range"),
        (
            lambda: driver.cuStreamQuery(driver.CUevent(8)),
            TypeError,
            "'hStream' must be CUstream, not CUevent",
        ),
        (lambda: driver.cuMemFree("1"), TypeError, "'dptr' must be CUdeviceptr"),
        (lambda: driver.cuDeviceGetAttribute(None, 0), TypeError, "'attrib' must be CUdevice_attribute"),
        (lambda: driver.cuDeviceGetName(-1, 0), ValueError, "'length' is negative"),
        (lambda: driver.cuModuleGetFunction(0, "text"), TypeError, "'name' must be bytes, not str"),
        (lambda: driver.cuMemcpyHtoD(0, "text", 4), TypeError, "'srcHost' must be an address"),
        (lambda: driver.cuMemcpyHtoD(0, np.zeros(8)[::2], 4), ValueError, "'srcHost' must be contiguous"),
        (
            lambda: driver.cuMemcpyDtoH(bytearray(3), 0, 4),
            ValueError,
            "'dstHost' has 3 bytes, but ByteCount is 4",
        ),
        (lambda: driver.cuMemcpyDtoH(b" ", 0, 1), TypeError, "interpreter shares"),
        (lambda: driver.cuCtxCreate(driver.CUuuid(), 0, 0), TypeError, "must be CUctxCreateParams"),
        (lambda: driver.cuPointerGetAttribute(999, 0), TypeError, "unknown selector 999"),
        (
            lambda: nvrtc.nvrtcCompileProgram(0, 2, [b"-G"]),
            RuntimeError,
            "'options' has 1 items, but numOptions is 2",
        ),
        (lambda: nvrtc.nvrtcCompileProgram(0, 1, ["-G"]), TypeError, r"'options'\[0\] must be bytes"),
        (lambda: nvrtc.nvrtcCompileProgram(0, 1, b"-G"), TypeError, "'options' must be a list or a tuple"),
        (lambda: launch(0, ((1,), ())), TypeError, "two tuples of the same length"),
        (lambda: launch(0, ((1,), (int,))), TypeError, "not a ctypes scalar"),
        (lambda: launch(0, ((1,), (None,))), TypeError, r"'kernelParams'\[0\] has no type"),
        (lambda: launch(0, ((2**31,), (ctypes.c_int,))), OverflowError, "out of range for int"),
    ],
)
def test_wrong_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_struct_pointer_may_be_none(device):
    context = ok(driver.cuCtxCreate(None, 0, 0))
    assert ok(driver.cuCtxGetCurrent()) == context
    ok(driver.cuCtxDestroy(context))


def test_pointer_attributes(memory):
    kinds = driver.CUpointer_attribute
    expected = {
        kinds.CU_POINTER_ATTRIBUTE_CONTEXT: ok(driver.cuCtxGetCurrent()),
        kinds.CU_POINTER_ATTRIBUTE_MEMORY_TYPE: 2,
        kinds.CU_POINTER_ATTRIBUTE_IS_MANAGED: False,
        kinds.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: 0,
        kinds.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: memory,
        kinds.CU_POINTER_ATTRIBUTE_RANGE_SIZE: 64,
    }
    inside = int(memory) + 8
    assert repr([ok(driver.cuPointerGetAttribute(kind, inside)) for kind in expected]) == repr(
        [*expected.values()]
    )
    assert ok(driver.cuPointerGetAttributes(len(expected), [*expected], inside)) == [*expected.values()]
    assert driver.cuPointerGetAttribute(kinds.CU_POINTER_ATTRIBUTE_CONTEXT, 8)[1] is None


def test_kernel_params_of_every_type(module, memory):
    values = (memory, -3, ctypes.c_ushort(60000), -(2**40), 1.5, True, Pair(-7, 8), driver.CUresult(2))
    types = (
        None,
        ctypes.c_byte,
        ctypes.c_ushort,
        ctypes.c_longlong,
        ctypes.c_float,
        ctypes.c_bool,
        None,
        None,
    )
    ok(launch(ok(driver.cuModuleGetFunction(module, b"gather")), (values, types)))
    assert fetch(memory, "8d") == (-3, 60000, -(2**40), 1.5, 1, -7, 8, 2)


def test_kernel_params_in_every_form(module, memory):
    class Wrapper:
        def getPtr(self):
            return int(memory)

    store = ok(driver.cuModuleGetFunction(module, b"store"))
    value = ctypes.c_int()
    pointers = np.array([memory.getPtr(), ctypes.addressof(value)], np.uint64)
    types = (ctypes.c_void_p, ctypes.c_int)
    targets = (int(memory), ctypes.c_void_p(int(memory)), Wrapper())
    for value.value, form in enumerate(
        [pointers, pointers.ctypes.data, *(((t, value), types) for t in targets)], 1
    ):
        ok(launch(store, form))
        assert fetch(memory, "i") == (value.value,)


def test_library_kernel_stands_in_for_a_function(ptx, memory):
    library = ok(driver.cuLibraryLoadData(ptx, None, None, 0, [], [], 0))
    kernel = ok(driver.cuLibraryGetKernel(library, b"store"))
    assert ok(driver.cuKernelGetParamInfo(kernel, 1)) == (8, 4)
    ok(launch(kernel, ((memory, 5), (None, ctypes.c_int))))
    assert fetch(memory, "i") == (5,)
    ok(driver.cuLibraryUnload(library))


def test_headers_names_and_log():
    headers = [b"#define N%d %d" % (i, i) for i in range(100)]
    names = [b"h%d" % i for i in range(100)]
    source = b'#include "h99"\ntemplate <int> __global__ void k() { int unused; }'
    program = ok(nvrtc.nvrtcCreateProgram(source, b"a.cu", 100, headers, tuple(names)))
    ok(nvrtc.nvrtcAddNameExpression(program, b"k<N99>"))
    ok(nvrtc.nvrtcCompileProgram(program, 1, [bytearray(b"-arch=sm_90")]))
    assert ok(nvrtc.nvrtcGetLoweredName(program, b"k<N99>")) == b"_Z1kILi99EEvv"
    log = bytearray(ok(nvrtc.nvrtcGetProgramLogSize(program)))
    ok(nvrtc.nvrtcGetProgramLog(program, log))
    assert b'"unused" was declared but never referenced' in log
    ok(nvrtc.nvrtcDestroyProgram(program))
    assert nvrtc.nvrtcGetCUBIN(program, log) == (nvrtc.nvrtcResult.NVRTC_ERROR_INVALID_PROGRAM,)


def test_output_buffer_is_checked(compiled, ptx):
    assert b".entry store" in ptx
    with pytest.raises(ValueError, match=f"'ptx' has 8 bytes, but {len(ptx)} are needed"):
        nvrtc.nvrtcGetPTX(compiled, bytearray(8))
    with pytest.raises(TypeError, match="must be writable"):
        nvrtc.nvrtcGetPTX(compiled, memoryview(ptx))
    assert ok(nvrtc.nvrtcGetProgramLogSize(compiled)) == 1
    ok(nvrtc.nvrtcGetProgramLog(compiled, bytes([32])))
    assert bytes([32])[0] == 32


def test_other_threads_run_during_a_call():
    program = create(b"".join(b"__global__ void k%d(float *a) { *a = sinf(*a); }" % i for i in range(30)))
    results = []
    compiler = threading.Thread(
        target=lambda: results.append(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"]))
    )
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only the call itself can let us back in
    try:
        compiler.start()
        assert results == []
    finally:
        sys.setswitchinterval(interval)
        compiler.join()
    ok(results[0])
    ok(nvrtc.nvrtcDestroyProgram(program))


def test_calls_leak_no_objects(module, memory):
    store = ok(driver.cuModuleGetFunction(module, b"store"))
    data = bytes(16)

    def calls():
        for _ in range(500):
            driver.cuMemcpyHtoD(memory, data, 16)
            driver.cuDeviceGetName(1000, 0)
            driver.cuPointerGetAttributes(2, [1, 2], memory)
            launch(store, ((memory, ctypes.c_int(1)), (None, ctypes.c_int)))
            repr(driver.CUlaunchConfig(attrs=[driver.CUlaunchAttribute()]))
            try:  # noqa: SIM105
                nvrtc.nvrtcCompileProgram(0, 9, [data] * 8)
            except RuntimeError:
                pass
        gc.collect()
        sys._clear_type_cache()  # it holds on to attribute names

    calls()
    blocks, references = sys.getallocatedblocks(), sys.getrefcount(data)
    calls()
    assert sys.getallocatedblocks() - blocks < 250
    assert sys.getrefcount(data) == references


def test_context_is_created_in_cuda_12s_form_too(device):
    for create in (lambda: driver.cuCtxCreate(0, device), lambda: driver.cuCtxCreate(dev=0, flags=0)):
        context = ok(create())
        assert ok(driver.cuCtxGetCurrent()) == context
        ok(driver.cuCtxDestroy(context))


def test_outputs_must_be_writable(memory, tmp_path):
    (tmp_path / "file").write_bytes(bytes(8))
    for target, message in [
        (np.memmap(tmp_path / "file", mode="r"), "must be writable"),
        (np.frombuffer(b"z", np.uint8), "must be writable"),
        (np.array([None, None]), "holds Python objects"),
    ]:
        with pytest.raises(TypeError, match=f"'dstHost' {message}"):
            driver.cuMemcpyDtoH(target, memory, 1)
    dates = np.zeros(2, "datetime64[s]")
    ok(driver.cuMemsetD8(memory, 1, 16))
    ok(driver.cuMemcpyDtoH(dates, memory, 16))
    assert dates.tobytes() == b"\1" * 16


def test_too_few_kernel_arguments_never_run_with_stale_ones(module, memory):
    store = ok(driver.cuModuleGetFunction(module, b"store"))
    ok(launch(store, ((memory, 5), (None, ctypes.c_int))))
    assert launch(store, ((memory,), (None,))) == (driver.CUresult.CUDA_ERROR_INVALID_VALUE,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: driver.cuModuleLoadDataEx(0, 2, [5, 6], [bytearray(8), 4096]),
            ValueError,
            r"'optionValues'\[0\] has 8 bytes, but its size is given as 4096",
        ),
        (
            lambda: runtime.cudaLibraryLoadData(0, [4, 3], [9, bytearray(8)], 2, [], [], 0),
            ValueError,
            r"'jitOptionsValues'\[1\] has 8 bytes",
        ),
        (
            lambda: driver.cuCtxCreate(
                driver.CUctxCreateParams(
                    execAffinityParams=[driver.CUexecAffinityParam()], numExecAffinityParams=9
                ),
                0,
                0,
            ),
            RuntimeError,
            "execAffinityParams has 1 items, but numExecAffinityParams is 9",
        ),
        (
            lambda: driver.cuGraphAddEmptyNode(0, [driver.CUgraphNode(8)], 2),
            RuntimeError,
            "'dependencies' has 1 items",
        ),
        (
            lambda: driver.cuGraphAddEmptyNode(0, [driver.CUgraph(8)], 1),
            TypeError,
            "must be CUgraphNode, not CUgraph",
        ),
        (
            lambda: driver.cuGraphicsMapResources(2, driver.CUgraphicsResource(8), 0),
            RuntimeError,
            "has 1 items",
        ),
        (lambda: driver.cuTexRefSetBorderColor(0, [0.0] * 5), ValueError, "takes at most 4"),
        (lambda: driver.cuGraphGetNodes(0, 2**62), MemoryError, None),
        (lambda: driver.cuLogsDumpToMemory(None, bytearray(4), 5, 0), ValueError, "'buffer' has 4 bytes"),
        (lambda: driver.cuMemPoolSetAttribute(0, 999, 0), TypeError, "'attr' has the unknown selector 999"),
        (
            lambda: driver.cuMemRangeGetAttribute(4, 999, 0, 0),
            TypeError,
            "'attribute' has the unknown selector",
        ),
        (lambda: driver.cuLaunchHostFunc(0, print, 0), TypeError, "'fn' must be CUhostFn"),
        (
            lambda: runtime.cudaStreamQuery(runtime.cudaEvent_t(8)),
            TypeError,
            "must be cudaStream_t, not cudaEvent_t",
        ),
        (lambda: runtime.cudaFree(1.5), TypeError, "'devPtr' must be a whole number"),
        (lambda: runtime.cudaMemcpy(bytearray(3), 0, 4, 2), ValueError, "'dst' has 3 bytes, but count is 4"),
        (
            lambda: runtime.cudaMemcpy2D(bytearray(23), 10, 0, 10, 4, 3, 2),
            ValueError,
            "too few for 3 rows of 4",
        ),
    ],
)
def test_mistakes_are_caught_before_the_library_is_reached(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_results_that_are_kept_never_change(device):
    first = driver.cuEventCreate(0)
    number = int(first[1])
    second = driver.cuEventCreate(0)[1]
    later = [int(driver.cuEventCreate(0)[1]) for _ in range(3)]
    assert int(first[1]) == number
    assert len({number, int(second), *later}) == 5
    kinds = driver.CUpointer_attribute
    address = ok(driver.cuMemAlloc(8))
    asked = [kinds.CU_POINTER_ATTRIBUTE_CONTEXT, kinds.CU_POINTER_ATTRIBUTE_DEVICE_POINTER] * 2
    given = [type(driver.cuPointerGetAttribute(kind, address)[1]) for kind in asked]
    assert given == [driver.CUcontext, driver.CUdeviceptr] * 2
