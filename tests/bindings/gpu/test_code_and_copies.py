"""Option arrays, launches and arrays of copies, on a real driver."""

import ctypes
import gc
import struct

import numpy as np
import pytest
from cuda.bindings import driver, runtime
from cuda.core import Program

from tests.support import download, ok

pytestmark = pytest.mark.gpu

OPTION = driver.CUjit_option


@pytest.fixture
def ptx(device):
    source = 'extern "C" __global__ void store(int *out, int value) { out[blockIdx.x] = value; }'
    return Program(source, "c++").compile("ptx").code


def test_log_buffers_are_filled(device):
    log = bytearray(1000)
    options = [OPTION.CU_JIT_ERROR_LOG_BUFFER, OPTION.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
    text = b".version 8.0\n.target sm_80\nnonsense\0"
    assert driver.cuModuleLoadDataEx(text, 2, options, [log, len(log)])[1] is None
    assert b"nonsense" in log


def test_link_state_keeps_its_options(ptx):
    log = bytearray(4000)
    options = [
        OPTION.CU_JIT_INFO_LOG_BUFFER,
        OPTION.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        OPTION.CU_JIT_LOG_VERBOSE,
        OPTION.CU_JIT_WALL_TIME,
    ]
    state = ok(driver.cuLinkCreate(4, options, [log, len(log), True, 0.0]))
    gc.collect()
    with pytest.raises(BufferError):
        log.clear()
    ok(
        driver.cuLinkAddData(
            state, driver.CUjitInputType.CU_JIT_INPUT_PTX, ptx, len(ptx), b"store", 0, None, None
        )
    )
    address, size = ok(driver.cuLinkComplete(state))
    assert ctypes.string_at(address, size).startswith(b"\x7fELF")
    assert b"store" in log
    ok(driver.cuLinkDestroy(state))


def test_enumeration(api, ptx, tmp_path):
    (tmp_path / "store.ptx").write_bytes(ptx[:-1])
    library = ok(api.LibraryLoadFromFile(bytes(tmp_path / "store.ptx"), None, None, 0, None, None, 0))
    (kernel,) = ok(api.LibraryEnumerateKernels(1, library))
    assert ok(driver.cuKernelGetName(kernel)) == b"store"
    (function,) = ok(driver.cuModuleEnumerateFunctions(1, ok(driver.cuLibraryGetModule(library))))
    assert ok(driver.cuFuncGetName(function)) == b"store"
    ok(api.LibraryUnload(library))


def test_every_kind_of_launch(ptx, device, stream):
    module = ok(driver.cuModuleLoadData(ptx))
    store = ok(driver.cuModuleGetFunction(module, b"store"))
    out = device.allocate(8, stream=stream)

    def arguments(value):
        return (out.handle, value), (ctypes.c_void_p, ctypes.c_int)

    def check(value):
        assert download(out, stream) == struct.pack("2i", value, value)

    shape = {"gridDimX": 2, "gridDimY": 1, "gridDimZ": 1, "blockDimX": 1, "blockDimY": 1, "blockDimZ": 1}
    ok(driver.cuLaunchCooperativeKernel(store, *shape.values(), 0, stream.handle, arguments(1)))
    check(1)

    cluster = driver.CUlaunchAttribute(id=driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    cluster.value.clusterDim.x, cluster.value.clusterDim.y, cluster.value.clusterDim.z = 2, 1, 1
    config = driver.CUlaunchConfig(**shape, hStream=stream.handle, attrs=[cluster], numAttrs=1)
    ok(driver.cuLaunchKernelEx(config, store, arguments(2), 0))
    check(2)

    graph = ok(driver.cuGraphCreate(0))
    ok(
        driver.cuGraphAddKernelNode(
            graph, None, 0, driver.CUDA_KERNEL_NODE_PARAMS(func=store, **shape, kernelParams=arguments(3))
        )
    )
    executable = ok(driver.cuGraphInstantiate(graph, 0))
    ok(driver.cuGraphLaunch(executable, stream.handle))
    check(3)
    ok(driver.cuGraphExecDestroy(executable))
    ok(driver.cuGraphDestroy(graph))
    ok(driver.cuModuleUnload(module))


def test_batch_of_copies(api, device, stream):
    source, target = (device.allocate(4, stream=stream) for _ in range(2))
    source.fill(b"abcd", stream=stream)
    in_order = api.pick("CUmemcpyAttributes", "cudaMemcpyAttributes")(srcAccessOrder=1)
    targets, sources = [target.handle, target.handle + 1], [source.handle + 3, source.handle]
    ok(api.MemcpyBatchAsync(targets, sources, [1, 3], 2, [in_order], [0], 1, stream.handle))
    assert download(target, stream) == b"dabc"


def test_runtime_copies_rows_and_arrays(device):
    rows = np.arange(12, dtype=np.uint8).reshape(3, 4)
    kind = runtime.cudaMemcpyKind.cudaMemcpyDefault
    array = ok(runtime.cudaMallocArray(ok(runtime.cudaCreateChannelDesc(8, 0, 0, 0, 1)), 4, 3, 0))
    ok(runtime.cudaMemcpy2DToArray(array, 0, 0, rows, 4, 4, 3, kind))
    back = np.zeros_like(rows)
    copy = runtime.cudaMemcpy3DParms(
        srcArray=array, dstPtr=runtime.make_cudaPitchedPtr(back, 4, 4, 3), kind=kind
    )
    copy.extent = runtime.make_cudaExtent(4, 3, 1)
    ok(runtime.cudaMemcpy3D(copy))
    assert back.tolist() == rows.tolist()
    ok(runtime.cudaFreeArray(array))


def test_tensor_maps(device, stream):
    memory = device.allocate(1 << 20, stream=stream)
    sizes, strides = [driver.cuuint64_t(64)] * 3, [driver.cuuint64_t(64), 4096]
    tiled = ok(
        driver.cuTensorMapEncodeTiled(0, 3, memory.handle, sizes, strides, [16, 4, 4], [1, 1, 1], 0, 0, 0, 0)
    )
    columns = ok(
        driver.cuTensorMapEncodeIm2col(
            0, 3, memory.handle, sizes, strides, [0], [0], 16, 4, [1, 1, 1], 0, 0, 0, 0
        )
    )
    assert int(tiled.opaque[0]) == int(columns.opaque[0]) == memory.handle
    ok(driver.cuTensorMapReplaceAddress(tiled, memory.handle + 1024))
    assert int(tiled.opaque[0]) == memory.handle + 1024
