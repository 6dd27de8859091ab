"""A kernel's attributes, parameters and occupancy, and the launches that they allow."""

import ctypes
import struct

import pytest
from cuda.bindings import driver

from tests.driver.helpers import assert_status, compiled, packed, read
from tests.driver.images import no_context
from tests.support import ok

SOURCE = """
struct __align__(16) wide { char bytes[40]; };
__constant__ int table[25];
#define KERNEL extern "C" __global__ void
KERNEL plain(int *out) { *out = 1; }
KERNEL mixed(char a, double b, short c, wide d, int e) {}
KERNEL __launch_bounds__(96) bounded(int *out) {
    __shared__ int ours[1000];
    int mine[500];
    for (int i = 0; i < 500; i++) mine[i] = ours[out[i]] = table[out[i + 500]];
    __syncthreads();
    *out = mine[*out] + ours[threadIdx.x];
}
KERNEL greedy(float *out) {
    float held[90];
    _Pragma("unroll") for (int i = 0; i < 90; i++) held[i] = ((volatile float *)out)[i];
    _Pragma("unroll") for (int i = 90; i--;) ((volatile float *)out)[i] = held[i];
}
KERNEL last_byte(int *out) {
    extern __shared__ char dynamic[];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    ((volatile char *)dynamic)[size - 1] = 1;
    *out = size;
}
__device__ void place(int *out) {
    out[blockIdx.x] = 100 * __clusterIdx().x + 10 * __clusterSizeInBlocks() + __clusterRelativeBlockRank();
}
KERNEL any_cluster(int *out) { place(out); }
KERNEL __cluster_dims__(2, 1, 1) pairs(int *out) { place(out); }
"""
CACHE = driver.CUfunc_cache


@pytest.fixture
def get():
    module = ok(driver.cuModuleLoadData(compiled(SOURCE)))
    yield lambda name: ok(driver.cuModuleGetFunction(module, name.encode()))
    ok(driver.cuModuleUnload(module))


@pytest.fixture
def out():
    address = ok(driver.cuMemAlloc(4096))
    yield address
    ok(driver.cuCtxSynchronize())
    ok(driver.cuMemFree(address))


def attribute(function, name):
    return ok(
        driver.cuFuncGetAttribute(getattr(driver.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}"), function)
    )


def assign(function, name, value):
    return driver.cuFuncSetAttribute(
        function, getattr(driver.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}"), value
    )


def configuration(grid=4, block=1, shared=0, cluster=None):
    config = driver.CUlaunchConfig(gridDimX=grid, gridDimY=1, gridDimZ=1, sharedMemBytes=shared)
    config.blockDimX, config.blockDimY, config.blockDimZ = block, 1, 1
    if cluster:
        dimension = driver.CUlaunchAttribute(
            id=driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
        )
        extents = dimension.value.clusterDim
        extents.x, extents.y, extents.z = cluster, 1, 1
        config.attrs, config.numAttrs = [dimension], 1
    return config


def launch(function, out, **shape):
    return driver.cuLaunchKernelEx(configuration(**shape), function, packed(out), 0)


def multiprocessors():
    return ok(
        driver.cuDeviceGetAttribute(driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0)
    )


def test_compiled_attributes(get):
    expected = {
        "MAX_THREADS_PER_BLOCK": (1024, 96),
        "SHARED_SIZE_BYTES": (0, 4000),
        "CONST_SIZE_BYTES": (100, 100),
        "LOCAL_SIZE_BYTES": (0, 2000),
        "PTX_VERSION": (90, 90),
        "BINARY_VERSION": (90, 90),
        "CACHE_MODE_CA": (0, 0),
        "MAX_DYNAMIC_SHARED_SIZE_BYTES": (49152, 45152),
        "PREFERRED_SHARED_MEMORY_CARVEOUT": (-1, -1),
        "CLUSTER_SIZE_MUST_BE_SET": (0, 0),
        "REQUIRED_CLUSTER_WIDTH": (0, 0),
        "REQUIRED_CLUSTER_HEIGHT": (0, 0),
        "REQUIRED_CLUSTER_DEPTH": (0, 0),
        "NON_PORTABLE_CLUSTER_SIZE_ALLOWED": (0, 0),
        "CLUSTER_SCHEDULING_POLICY_PREFERENCE": (0, 0),
    }
    for name, values in expected.items():
        assert (attribute(get("plain"), name), attribute(get("bounded"), name)) == values, name
    assert_status(
        driver.cuFuncGetAttribute(driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX, get("plain")),
        "INVALID_VALUE",
    )


def test_versions_of_older_ptx():
    module = ok(driver.cuModuleLoadData(compiled("__global__ void k() {}", "-arch=compute_75", form="PTX")))
    function = ok(driver.cuModuleGetFunction(module, b"_Z1kv"))
    assert (attribute(function, "PTX_VERSION"), attribute(function, "BINARY_VERSION")) == (75, 90)
    ok(driver.cuModuleUnload(module))


def test_registers_limit_the_block(get, out):
    greedy = get("greedy")
    assert attribute(get("plain"), "NUM_REGS") <= 16
    assert 88 < attribute(greedy, "NUM_REGS") <= 96, attribute(greedy, "NUM_REGS")
    assert attribute(greedy, "MAX_THREADS_PER_BLOCK") == 640
    assert_status(launch(greedy, out, block=640), "SUCCESS")
    assert_status(launch(greedy, out, block=641), "LAUNCH_OUT_OF_RESOURCES")
    assert_status(launch(get("bounded"), out, block=97), "INVALID_VALUE")


def test_parameters(get):
    layout = [ok(driver.cuFuncGetParamInfo(get("mixed"), index)) for index in range(5)]
    assert layout == [(0, 1), (8, 8), (16, 2), (32, 48), (80, 4)]
    assert_status(driver.cuFuncGetParamInfo(get("mixed"), 5), "INVALID_VALUE")


def test_more_shared_memory(get, out):
    function = get("last_byte")
    assert_status(launch(function, out, shared=49153), "INVALID_VALUE")
    assert_status(assign(function, "MAX_DYNAMIC_SHARED_SIZE_BYTES", 232449), "INVALID_VALUE")
    assert_status(assign(function, "MAX_DYNAMIC_SHARED_SIZE_BYTES", -1), "INVALID_VALUE")
    ok(assign(function, "MAX_DYNAMIC_SHARED_SIZE_BYTES", 232448))
    ok(launch(function, out, shared=232448))
    assert read(out, 4) == struct.pack("i", 232448)
    ok(assign(function, "MAX_DYNAMIC_SHARED_SIZE_BYTES", 100))
    assert_status(launch(function, out, shared=101), "INVALID_VALUE")
    assert_status(assign(get("bounded"), "MAX_DYNAMIC_SHARED_SIZE_BYTES", 228449), "INVALID_VALUE")
    assert_status(assign(get("bounded"), "MAX_DYNAMIC_SHARED_SIZE_BYTES", 228448), "SUCCESS")


def test_settings(get):
    function = get("plain")
    for name, good, bad in [
        ("PREFERRED_SHARED_MEMORY_CARVEOUT", 33, 101),
        ("PREFERRED_SHARED_MEMORY_CARVEOUT", -1, -2),
        ("CLUSTER_SCHEDULING_POLICY_PREFERENCE", 2, 3),
        ("REQUIRED_CLUSTER_WIDTH", 2, -1),
    ]:
        ok(assign(function, name, good))
        assert assign(function, name, bad)[0].name == "CUDA_ERROR_INVALID_VALUE", name
        assert attribute(function, name) == good, name
    assert_status(assign(function, "NUM_REGS", 8), "INVALID_VALUE")
    assert_status(assign(function, "CLUSTER_SIZE_MUST_BE_SET", 1), "INVALID_VALUE")
    assert_status(driver.cuFuncSetCacheConfig(function, CACHE.CU_FUNC_CACHE_PREFER_EQUAL), "SUCCESS")
    banks = driver.CUsharedconfig.CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE
    assert_status(driver.cuFuncSetSharedMemConfig(function, banks), "SUCCESS")


def test_clusters(get, out):
    free, pairs = get("any_cluster"), get("pairs")

    def places(function, **shape):
        ok(launch(function, out, **shape))
        return struct.unpack("4i", read(out, 16))

    assert places(free) == (10, 110, 210, 310)
    assert places(free, cluster=4) == (40, 41, 42, 43)
    assert places(pairs) == (20, 21, 120, 121)
    assert places(pairs, cluster=2) == (20, 21, 120, 121)
    names = ["CLUSTER_SIZE_MUST_BE_SET", "REQUIRED_CLUSTER_WIDTH", "REQUIRED_CLUSTER_HEIGHT"]
    assert [attribute(pairs, name) for name in names] == [1, 2, 1]
    assert_status(launch(pairs, out, cluster=4), "INVALID_CLUSTER_SIZE")
    assert_status(launch(pairs, out, grid=3), "INVALID_CLUSTER_SIZE")
    assert_status(launch(free, out, cluster=3), "INVALID_CLUSTER_SIZE")
    assert_status(assign(pairs, "REQUIRED_CLUSTER_WIDTH", 4), "INVALID_VALUE")
    assert_status(launch(free, out, grid=16, cluster=16), "INVALID_CLUSTER_SIZE")
    ok(assign(free, "NON_PORTABLE_CLUSTER_SIZE_ALLOWED", 1))
    assert_status(launch(free, out, grid=16, cluster=16), "SUCCESS")
    assert_status(launch(free, out, grid=17, cluster=17), "INVALID_CLUSTER_SIZE")
    ok(assign(free, "REQUIRED_CLUSTER_WIDTH", 2))
    assert_status(launch(free, out), "INVALID_CLUSTER_SIZE")
    ok(assign(free, "REQUIRED_CLUSTER_HEIGHT", 1))
    ok(assign(free, "REQUIRED_CLUSTER_DEPTH", 1))
    assert places(free) == (20, 21, 120, 121)


def test_active_blocks(get):
    def blocks(name, *shapes):
        return [ok(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(get(name), *each)) for each in shapes]

    assert blocks("plain", (1, 0), (65, 0), (1024, 0), (1025, 0)) == [32, 21, 2, 0]
    assert blocks("plain", (32, 6272), (32, 6273), (32, 49152), (32, 49153)) == [32, 31, 4, 0]
    assert blocks("greedy", (32, 0), (200, 0), (640, 0), (641, 0)) == [20, 2, 1, 0]
    assert blocks("bounded", (32, 10000), (128, 30000)) == [15, 6]
    ok(driver.cuFuncSetCacheConfig(get("plain"), CACHE.CU_FUNC_CACHE_PREFER_L1))
    assert blocks("plain", (32, 0), (32, 10000)) == [8, 1]
    ok(assign(get("plain"), "PREFERRED_SHARED_MEMORY_CARVEOUT", 25))
    assert blocks("plain", (32, 0), (32, 10000)) == [32, 5]
    with_flags = driver.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    assert ok(with_flags(get("greedy"), 32, 0, 1)) == 20
    assert_status(with_flags(get("plain"), 32, 0, 2), "INVALID_VALUE")
    assert_status(with_flags(get("plain"), 0, 0, 0), "INVALID_VALUE")


def test_best_block_size(get):
    def best(name, shared=0, limit=0, shared_for=0):
        grid, block = ok(driver.cuOccupancyMaxPotentialBlockSize(get(name), shared_for, shared, limit))
        return grid / multiprocessors(), block

    assert [best("plain"), best("plain", limit=100), best("plain", shared=49153)] == [
        (2, 1024),
        (32, 64),
        (0, 0),
    ]
    assert [best("greedy"), best("bounded", shared=30000)] == [(1, 640), (6, 96)]
    needed = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(lambda threads: 100 * threads)
    assert best("plain", shared_for=ctypes.cast(needed, ctypes.c_void_p).value) == (8, 256)
    with_flags = driver.cuOccupancyMaxPotentialBlockSizeWithFlags
    assert ok(with_flags(get("plain"), 0, 0, 0, 1))[1] == 1024
    assert_status(with_flags(get("plain"), 0, 0, 0, 2), "INVALID_VALUE")
    assert_status(with_flags(get("plain"), 0, 0, -1, 0), "INVALID_VALUE")


def test_available_shared_memory(get):
    available = driver.cuOccupancyAvailableDynamicSMemPerBlock
    assert [ok(available(get("plain"), blocks, 64)) for blocks in (1, 5, 32)] == [49152, 46592, 7296]
    assert [ok(available(get("bounded"), blocks, 32)) for blocks in (1, 8)] == [45152, 25184]
    assert_status(available(get("plain"), 3, 1024), "INVALID_VALUE")
    assert_status(available(get("plain"), 0, 32), "INVALID_VALUE")
    assert_status(available(get("plain"), 1, 0), "INVALID_VALUE")


def test_occupancy_of_clusters(get):
    free, pairs = get("any_cluster"), get("pairs")
    assert ok(driver.cuOccupancyMaxPotentialClusterSize(free, configuration(128, 64))) == 8
    assert ok(driver.cuOccupancyMaxPotentialClusterSize(pairs, configuration(128, 64))) == 8
    ok(assign(free, "NON_PORTABLE_CLUSTER_SIZE_ALLOWED", 1))
    assert ok(driver.cuOccupancyMaxPotentialClusterSize(free, configuration(128, 64))) == 16
    assert (
        ok(driver.cuOccupancyMaxActiveClusters(free, configuration(128, 1024, cluster=2)))
        == multiprocessors()
    )
    assert ok(driver.cuOccupancyMaxActiveClusters(pairs, configuration(128, 1024))) == multiprocessors()
    assert_status(driver.cuOccupancyMaxActiveClusters(free, configuration(128, 64)), "SUCCESS")
    assert_status(
        driver.cuOccupancyMaxActiveClusters(pairs, configuration(128, 64, cluster=4)), "INVALID_CLUSTER_SIZE"
    )
    assert ok(driver.cuOccupancyMaxActiveClusters(free, configuration(128, 64, cluster=32))) == 0


def test_calls_without_a_context(get):
    function = get("plain")
    with no_context():
        assert_status(driver.cuFuncGetAttribute(0, function), "SUCCESS")
        assert_status(driver.cuFuncGetParamInfo(function, 0), "SUCCESS")
        assert_status(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(function, 32, 0), "INVALID_CONTEXT")
        assert_status(driver.cuFuncGetName(function), "SUCCESS")


def test_null_handles():
    assert_status(driver.cuFuncGetAttribute(0, 0), "INVALID_HANDLE")
    assert_status(assign(0, "MAX_DYNAMIC_SHARED_SIZE_BYTES", 0), "INVALID_HANDLE")
    assert_status(driver.cuFuncSetCacheConfig(0, 0), "INVALID_HANDLE")
    assert_status(driver.cuFuncSetSharedMemConfig(0, 0), "INVALID_HANDLE")
    assert_status(driver.cuFuncGetModule(0), "INVALID_VALUE")
    assert_status(driver.cuFuncGetName(0), "INVALID_VALUE")
    assert_status(driver.cuFuncGetParamInfo(0, 0), "INVALID_VALUE")
    assert_status(driver.cuFuncIsLoaded(0), "INVALID_HANDLE")
    assert_status(driver.cuFuncLoad(0), "INVALID_HANDLE")
    assert_status(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(0, 32, 0), "INVALID_HANDLE")
    assert_status(driver.cuOccupancyMaxPotentialBlockSize(0, 0, 0, 0), "INVALID_HANDLE")
    assert_status(driver.cuOccupancyAvailableDynamicSMemPerBlock(0, 1, 32), "INVALID_HANDLE")
    assert_status(driver.cuOccupancyMaxPotentialClusterSize(0, configuration()), "INVALID_VALUE")
    assert_status(driver.cuOccupancyMaxActiveClusters(0, configuration()), "INVALID_VALUE")
