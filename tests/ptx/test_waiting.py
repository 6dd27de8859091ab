"""Kernels that sleep, and blocks that wait for each other."""

import time

import numpy as np
import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, on_cpu_device, packed, read, start
from tests.driver.scope import Scope
from tests.ptx.kernel import load, run, zeros
from tests.support import ok

TIMER = """__device__ long long now() {
    long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }"""


def attribute(name):
    return ok(driver.cuDeviceGetAttribute(getattr(CU, f"DEVICE_ATTRIBUTE_{name}"), 0))


def test_attributes_that_programs_compute_with():
    names = "CLOCK_RATE MEMORY_CLOCK_RATE GLOBAL_MEMORY_BUS_WIDTH L2_CACHE_SIZE SURFACE_ALIGNMENT"
    names += " SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO MEM_SYNC_DOMAIN_COUNT"
    assert [name for name in names.split() if attribute(name) <= 0] == []


def test_clock_rate_is_that_of_the_clock(scope):
    body = f"""long long start = now(), first = clock64();
        while (clock64() - first < 20ll * {attribute("CLOCK_RATE")});
        *out = (now() - start) / 1000;"""
    assert run(load(scope, body, TIMER), zeros(scope, 1))[0] >= 19000


@pytest.mark.parametrize(
    "between", ["", "if (*(volatile unsigned *)out) return;", "++*(volatile int *)(out + 1);"]
)
def test_nanosleep_sleeps(scope, between):
    body = f"""long long start = now();
        for (int i = 0; i < 40; i++) {{ {between} __nanosleep(500000); }}
        *out = (now() - start) / 1000;"""
    assert run(load(scope, body, TIMER), zeros(scope, 2))[0] >= 5000


def test_warps_sleep_side_by_side_and_for_a_millisecond_at_most(scope):
    """If they slept one after another, no two would begin within a sleep of each other."""
    body = """out[threadIdx.x] = now() / 1000;
        for (int i = threadIdx.x % 2; i < 200; i++) __nanosleep(~0u);"""
    begun = run(load(scope, body, TIMER), zeros(scope, 1024), threads=1024)[::32]
    assert min(np.diff(np.sort(begun))) < 500


@on_cpu_device
def test_loop_that_backs_off_wakes_when_its_word_changes():
    """The second warp counts its turns until the first has seen the flag."""
    body = """__shared__ volatile unsigned flag, seen;
        flag = seen = 0; __syncthreads();
        if (threadIdx.x < 32) { while (!flag) __nanosleep(1000000); seen = 1; }
        else for (flag = 1; !seen; __nanosleep(0)) ++*out;"""
    start()
    scope = Scope()
    assert run(load(scope, body), zeros(scope, 1), threads=33)[0] <= 2


MEET = """unsigned *arrived = out + GROUP;
    if (!threadIdx.x)
        for (atomicAdd(arrived, 1); *(volatile unsigned *)arrived < MEMBERS;);
    __syncthreads();"""


def meeting_grid(scope):
    kernel = load(scope, MEET, options=("-DGROUP=0", "-DMEMBERS=gridDim.x"))
    each = ok(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(kernel, 128, 0))
    return kernel, each * attribute("MULTIPROCESSOR_COUNT")


def launch_with(kernel, stream, grid, out, name, **value):
    given = driver.CUlaunchAttribute(id=getattr(CU, f"LAUNCH_ATTRIBUTE_{name}"))
    for member, setting in value.items():
        if member == "clusterDim":
            given.value.clusterDim.x, given.value.clusterDim.y, given.value.clusterDim.z = setting
        else:
            setattr(given.value, member, setting)
    shape = dict(zip(("gridDimX", "gridDimY", "gridDimZ"), grid, strict=True), blockDimY=1, blockDimZ=1)
    config = driver.CUlaunchConfig(**shape, blockDimX=128, hStream=stream, attrs=[given], numAttrs=1)
    return driver.cuLaunchKernelEx(config, kernel, packed(out), 0)


def test_cooperative_grid_is_resident_by_every_route(scope):
    (kernel, blocks), stream = meeting_grid(scope), scope.stream()
    counts = [scope.memory(4) for _ in range(3)]
    assert_status(
        launch_with(kernel, stream, (blocks + 1, 1, 1), counts[0], "COOPERATIVE", cooperative=1),
        "COOPERATIVE_LAUNCH_TOO_LARGE",
    )
    ok(driver.cuLaunchCooperativeKernel(kernel, blocks, 1, 1, 128, 1, 1, 0, stream, packed(counts[0])))
    ok(launch_with(kernel, stream, (blocks, 1, 1), counts[1], "COOPERATIVE", cooperative=1))
    ok(driver.cuStreamBeginCapture(stream, CU.STREAM_CAPTURE_MODE_GLOBAL))
    ok(launch_with(kernel, stream, (blocks, 1, 1), counts[2], "COOPERATIVE", cooperative=1))
    graph = scope.own(driver.cuStreamEndCapture(stream), driver.cuGraphDestroy)
    ok(driver.cuGraphLaunch(scope.executable(graph), stream))
    ok(driver.cuStreamSynchronize(stream))
    assert [int.from_bytes(read(each, 4), "little") for each in counts] == [blocks] * 3


@on_cpu_device
def test_cooperative_grid_is_resident_while_another_has_the_cores():
    start()
    scope, cores = Scope(), attribute("MULTIPROCESSOR_COUNT")
    (kernel, _), out, stream = meeting_grid(scope), zeros(scope, 2), scope.stream()
    spinner = load(scope, "for (atomicAdd(out + 1, 1); *(volatile unsigned *)out < gridDim.x;);")
    ok(driver.cuLaunchKernel(spinner, cores, 1, 1, 1, 1, 1, 0, scope.stream(), packed(out.ctypes.data), 0))
    while out[1] < cores:
        time.sleep(0.001)
    ok(launch_with(kernel, stream, (cores, 1, 1), out.ctypes.data, "COOPERATIVE", cooperative=1))
    ok(driver.cuCtxSynchronize())
    assert out[0] == cores


def test_blocks_of_a_cluster_are_resident(scope):
    group = "-DGROUP=blockIdx.x/2+blockIdx.y/2*50+blockIdx.z/2*100"
    kernel, out = load(scope, MEET, options=(group, "-DMEMBERS=8")), scope.memory(800)
    ok(launch_with(kernel, 0, (100, 4, 4), out, "CLUSTER_DIMENSION", clusterDim=(2, 2, 2)))
    assert read(out, 800) == (8).to_bytes(4, "little") * 200
