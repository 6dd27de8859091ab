"""Images that the CPU device refuses, and what it says about them."""

import struct

from cuda.bindings import driver

from tests.driver.helpers import assert_error, assert_status, compiled, on_cpu_device, start
from tests.driver.images import COMPRESSIONS, COUNTER, fatbin, jit_linked, load_library, result_of
from tests.support import ok


def without_ptx(cubin):
    return cubin.replace(b".nv_debug_ptx_txt", b".nv_debug_any_txt")


@on_cpu_device
def test_code_with_no_ptx_says_how_to_rebuild_it():
    start()
    bare = without_ptx(compiled(COUNTER))
    for load in [driver.cuModuleLoadData, load_library]:
        assert_error(load(bare), "NO_BINARY_FOR_GPU", "rebuild it with -lineinfo")
        assert_error(
            load(fatbin(("90", bare))), "NO_BINARY_FOR_GPU", "-gencode arch=compute_90,code=compute_90"
        )
        assert_error(
            load(compiled(COUNTER, "-arch=sm_80")), "NO_BINARY_FOR_GPU", "rebuild it with -arch=sm_90"
        )
    beside = fatbin(("90", bare), ("75", compiled(COUNTER, "-arch=compute_75", form="PTX")))
    assert result_of(ok(driver.cuLibraryGetKernel(ok(load_library(beside)), b"count"))) == 102


@on_cpu_device
def test_linked_cubin_with_ptx_for_only_some_parts():
    start()
    caller = compiled('__device__ void f(); extern "C" __global__ void k() { f(); }', "-rdc=true")
    callee = compiled('__device__ void f() {} extern "C" __global__ void other() {}', "-rdc=true")
    advice = "rebuild each of its parts with -lineinfo"
    assert_error(
        driver.cuModuleLoadData(jit_linked(caller, without_ptx(callee))), "NO_BINARY_FOR_GPU", advice
    )
    assert_error(driver.cuModuleLoadData(caller), "INVALID_IMAGE", "link the cubin first")
    module = ok(driver.cuModuleLoadData(jit_linked(without_ptx(caller), callee)))
    assert_status(driver.cuModuleGetFunction(module, b"other"), "SUCCESS")
    assert_error(driver.cuModuleGetFunction(module, b"k"), "NO_BINARY_FOR_GPU", advice)


@on_cpu_device
def test_damaged_fatbins():
    start()
    expanded_size_at = 72
    for name in ["zstd", "lz4"]:
        image = bytearray(fatbin(("90", compiled(COUNTER)), options=COMPRESSIONS[name]))
        (size,) = struct.unpack_from("Q", image, expanded_size_at)
        for claimed, words in [(size - 1, "damaged"), (size + 1, "damaged"), (2**28 + 1, "the limit")]:
            struct.pack_into("Q", image, expanded_size_at, claimed)
            assert_error(driver.cuModuleLoadData(image), "INVALID_IMAGE", words)
