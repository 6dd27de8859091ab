"""Images that the CPU device refuses, and what it says about them."""

import functools
import struct

from cuda.bindings import driver

from tests.driver.helpers import alone, compiled, gives, start
from tests.driver.images import COMPRESSIONS, COUNTER, fatbin, jit_linked, load_library, result_of
from tests.support import ok

on_cpu = functools.partial(alone, CUPRIC_DEVICE="cpu")


def explains(result, status, words):
    gives(result, status)
    assert words in ok(driver.cuGetErrorString(result[0])).decode()


def without_ptx(cubin):
    return cubin.replace(b".nv_debug_ptx_txt", b".nv_debug_any_txt")


@on_cpu
def test_code_with_no_ptx_says_how_to_rebuild_it():
    start()
    bare = without_ptx(compiled(COUNTER))
    for load in [driver.cuModuleLoadData, load_library]:
        explains(load(bare), "NO_BINARY_FOR_GPU", "rebuild it with -lineinfo")
        explains(load(fatbin(("90", bare))), "NO_BINARY_FOR_GPU", "-gencode arch=compute_90,code=compute_90")
        explains(load(compiled(COUNTER, "-arch=sm_80")), "NO_BINARY_FOR_GPU", "rebuild it with -arch=sm_90")
    beside = fatbin(("90", bare), ("75", compiled(COUNTER, "-arch=compute_75", form="PTX")))
    assert result_of(ok(driver.cuLibraryGetKernel(ok(load_library(beside)), b"count"))) == 102


@on_cpu
def test_linked_cubin_with_ptx_for_only_some_parts():
    start()
    caller = compiled('__device__ void f(); extern "C" __global__ void k() { f(); }', "-rdc=true")
    callee = compiled('__device__ void f() {} extern "C" __global__ void other() {}', "-rdc=true")
    advice = "rebuild each of its parts with -lineinfo"
    explains(driver.cuModuleLoadData(jit_linked(caller, without_ptx(callee))), "NO_BINARY_FOR_GPU", advice)
    explains(driver.cuModuleLoadData(caller), "INVALID_IMAGE", "link the cubin first")
    module = ok(driver.cuModuleLoadData(jit_linked(without_ptx(caller), callee)))
    gives(driver.cuModuleGetFunction(module, b"other"), "SUCCESS")
    explains(driver.cuModuleGetFunction(module, b"k"), "NO_BINARY_FOR_GPU", advice)


@on_cpu
def test_damaged_fatbins():
    start()
    expanded_size_at = 72
    for name in ["zstd", "lz4"]:
        image = bytearray(fatbin(("90", compiled(COUNTER)), options=COMPRESSIONS[name]))
        (size,) = struct.unpack_from("Q", image, expanded_size_at)
        for claimed, words in [(size - 1, "damaged"), (size + 1, "damaged"), (2**28 + 1, "the limit")]:
            struct.pack_into("Q", image, expanded_size_at, claimed)
            explains(driver.cuModuleLoadData(image), "INVALID_IMAGE", words)
