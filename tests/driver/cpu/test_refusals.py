"""The CPU device refuses what it lacks, and bad handles and pointers, with a message that names the cause."""

import ctypes
from pathlib import Path

import cupric
import pytest
from cuda.bindings import driver, runtime
from description import API_FOLDER, Typedef
from description import read as read_description

from tests.driver.helpers import CU, assert_error, assert_status, on_cpu_device, packed, start
from tests.driver.scope import Scope
from tests.support import ok

pytestmark = pytest.mark.slow_under_asan

PACKAGE = Path(cupric.__file__).parent


@on_cpu_device
def test_pageable_memory_that_is_not_there():
    start()
    assert_error(driver.cuMemcpyDtoH(4096, ok(driver.cuMemAlloc(8)), 8), "INVALID_VALUE", "not all mapped")


@on_cpu_device
def test_what_is_absent_is_refused_by_name():
    start()
    assert_error(driver.cuMemAddressReserve(1 << 21, 0, 0, 0), "NOT_SUPPORTED", "cuMemAddressReserve")
    assert_status(refusal := runtime.cudaIpcGetMemHandle(1), "NotSupported")
    assert b"cudaIpcGetMemHandle" in ok(runtime.cudaGetErrorString(refusal[0]))
    assert_status(runtime.cudaGetLastError(), "NotSupported")


@on_cpu_device
def test_options_that_are_refused():
    start()
    scope, text = Scope(), b".version 8.0 .target sm_90 .address_size 64\0"
    for option, words in ((CU.JIT_LTO, "use nvJitLink"), (CU.JIT_GLOBAL_SYMBOL_COUNT, "host addresses")):
        assert_error(driver.cuModuleLoadDataEx(text, 1, [option], [1]), "NOT_SUPPORTED", words)
        ok(driver.cuModuleLoadDataEx(text, 1, [option], [0]))
    assert_error(driver.cuModuleLoad(b"/"), "FILE_NOT_FOUND", "not a regular file")

    number, shape = scope.number(), {f"{what}Dim{axis}": 1 for what in ("grid", "block") for axis in "XYZ"}

    def launch_with(name):
        attribute = driver.CUlaunchAttribute(id=getattr(CU, f"LAUNCH_ATTRIBUTE_{name}"))
        config = driver.CUlaunchConfig(**shape, attrs=[attribute], numAttrs=1)
        return driver.cuLaunchKernelEx(config, scope.count_kernel, packed(ctypes.addressof(number)), 0)

    ok(launch_with("PRIORITY"))
    assert_error(launch_with("LAUNCH_COMPLETION_EVENT"), "NOT_SUPPORTED", "launch attribute 12")
    assert_error(launch_with("SYNCHRONIZATION_POLICY"), "INVALID_VALUE", "not an attribute of a launch")
    ok(driver.cuCtxSynchronize())
    assert number.value == 1


@on_cpu_device
def test_words_for_an_error_that_is_not_the_latest():
    start()
    assert_error(driver.cuMemAlloc(0), "INVALID_VALUE", "0 bytes")
    assert_error(driver.cuEventQuery(1), "INVALID_HANDLE", "names no event")
    assert ok(driver.cuGetErrorString(CU.CUDA_ERROR_INVALID_VALUE)) == b"an argument is not acceptable"
    assert ok(driver.cuGetErrorString(CU.CUDA_ERROR_OUT_OF_MEMORY)) == b"out of memory"


def call_everything(handle, with_pointers):
    """Calls each function of the driver as C would, and gives its status and whether it takes a handle."""
    description = read_description(API_FOLDER / "driver.api")
    handles = {item.name for item in description.types if isinstance(item, Typedef) and item.kind == "handle"}
    library = ctypes.CDLL(PACKAGE / "lib/cupric-cpu/libcuda.so.1")

    def argument(parameter):
        if parameter.stars:
            return ctypes.create_string_buffer(4096) if with_pointers else None
        # An empty copy would succeed without a look at its handles.
        return ctypes.c_uint64(handle if parameter.base in handles else parameter.name == "ByteCount")

    for function in description.functions:
        symbol = function.name + function.notes.get("links", "") + function.notes.get("per_thread", "")
        status = library[symbol](*map(argument, function.parameters))
        yield function.name, status, any(each.type in handles for each in function.parameters)


@on_cpu_device
def test_every_call_refuses_a_bad_handle():
    context = start()
    stale = ok(driver.cuEventCreate(0))
    ok(driver.cuEventDestroy(stale))
    for handle in (int(stale), 0xDEADBEEF):
        for name, status, takes_handle in call_everything(handle, with_pointers=True):
            assert not takes_handle or status != 0, name
            assert start() == context


@on_cpu_device
def test_every_call_survives_null_pointers():
    start()
    statuses = []
    for _, status, _ in call_everything(0, with_pointers=False):
        statuses.append(status)
        start()
    assert statuses.count(CU.CUDA_ERROR_INVALID_VALUE) > 100
