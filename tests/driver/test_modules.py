"""Modules, and the kinds of image that they are loaded from."""

import ctypes
import struct

import pytest
from cuda.bindings import driver

from tests.driver.helpers import assert_status, compiled, packed, read
from tests.driver.images import (
    COMPRESSIONS,
    COUNTER,
    HEADER,
    JIT,
    answering,
    error_log,
    fatbin,
    load_library,
    managed_number,
    no_context,
    result_in,
    result_of,
)
from tests.support import ok

FORMS = {
    "ptx": lambda: compiled(COUNTER, form="PTX"),
    "older ptx": lambda: compiled(COUNTER, "-arch=compute_75", form="PTX"),
    "cubin": lambda: compiled(COUNTER),
    "cubin for one architecture": lambda: compiled(COUNTER, "-arch=sm_90a"),
    "cubin for debugging": lambda: compiled(COUNTER, "-G"),
}


@pytest.fixture
def module():
    loaded = ok(driver.cuModuleLoadData(compiled(COUNTER)))
    yield loaded
    ok(driver.cuModuleUnload(loaded))


@pytest.mark.parametrize("form", FORMS)
def test_images(form, tmp_path):
    assert result_in(FORMS[form](), b"count") == 102
    (tmp_path / "image").write_bytes(FORMS[form]().removesuffix(b"\0" if "ptx" in form else b""))
    module = ok(driver.cuModuleLoad(bytes(tmp_path / "image")))
    assert result_of(ok(driver.cuModuleGetFunction(module, b"count"))) == 102
    ok(driver.cuModuleUnload(module))


@pytest.mark.parametrize("form", ["ptx", "cubin"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_fatbins(form, compression):
    image = fatbin(("90", FORMS[form]()), options=COMPRESSIONS[compression])
    (flags,) = struct.unpack_from("Q", image, 56)
    assert flags & 0xA000 == {"plain": 0, "zstd": 0x8000, "lz4": 0x2000}[compression]
    assert result_in(image, b"count") == 102
    module = ok(driver.cuModuleLoadFatBinary(image))
    assert result_of(ok(driver.cuModuleGetFunction(module, b"count"))) == 102
    ok(driver.cuModuleUnload(module))


def test_fatbin_behind_the_compilers_wrapper():
    image = ctypes.create_string_buffer(fatbin(("90", answering(5))))
    wrapper = struct.pack("IIPP", 0x466243B1, 1, ctypes.addressof(image), 0)
    assert_status(driver.cuModuleLoadData(wrapper), "INVALID_IMAGE")
    library = ok(load_library(wrapper))
    assert result_of(ok(driver.cuLibraryGetKernel(library, b"answer"))) == 5
    ok(driver.cuLibraryUnload(library))
    assert_status(driver.cuModuleLoadFatBinary(wrapper), "INVALID_IMAGE")


def test_choice_among_a_fatbins_entries():
    def entry(target, value):
        source = f'extern "C" __global__ void answer(int *out) {{ *out = {value}; }}'
        form = "PTX" if target.startswith("compute") else "CUBIN"
        return target.split("_")[1], compiled(source, f"-arch={target}", form=form)

    def chosen(*targets):
        return targets[result_in(fatbin(*(entry(each, i) for i, each in enumerate(targets))), b"answer")]

    assert chosen("compute_75", "compute_80", "compute_100") == "compute_80"
    assert chosen("compute_90", "sm_90", "sm_80") == "sm_90"
    assert chosen("sm_80", "compute_75", "sm_100") == "compute_75"
    assert chosen("sm_90", "sm_90a") == "sm_90a"
    assert_status(
        driver.cuModuleLoadData(fatbin(entry("sm_80", 0), entry("compute_100", 1))), "NO_BINARY_FOR_GPU"
    )


def test_images_that_do_not_load(tmp_path):
    assert_status(driver.cuModuleLoadData(0), "INVALID_VALUE")
    assert_status(driver.cuModuleLoadData(b"this is no image of any kind\0"), "INVALID_IMAGE")
    assert_status(driver.cuModuleLoadData(HEADER + b".entry k() { nonsense; }\0"), "INVALID_PTX")
    assert_status(
        driver.cuModuleLoadData(HEADER + b".extern .func f(); .entry k() { call f; }\0"), "INVALID_PTX"
    )
    assert_status(driver.cuModuleLoadData(compiled(COUNTER, "-arch=compute_100", form="PTX")), "INVALID_PTX")
    assert_status(driver.cuModuleLoadData(compiled(COUNTER, "-arch=sm_80")), "NO_BINARY_FOR_GPU")
    assert_status(driver.cuModuleLoadData(compiled(COUNTER, "-arch=sm_100")), "NO_BINARY_FOR_GPU")
    assert_status(driver.cuModuleLoad(bytes(tmp_path / "absent")), "FILE_NOT_FOUND")
    (tmp_path / "text").write_text("this is no image of any kind")
    assert_status(driver.cuModuleLoad(bytes(tmp_path / "text")), "INVALID_IMAGE")
    with no_context():
        assert_status(driver.cuModuleLoadData(answering(1)), "INVALID_CONTEXT")


def test_options():
    log, options = error_log()
    assert_status(
        driver.cuModuleLoadDataEx(HEADER + b".entry k() { bra nowhere; }\0", *options), "INVALID_PTX"
    )
    assert b"nowhere" in log, log.rstrip(b"\0")
    info = bytearray(2000)
    names = [JIT.CU_JIT_INFO_LOG_BUFFER, JIT.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, JIT.CU_JIT_LOG_VERBOSE]
    names += [JIT.CU_JIT_CACHE_MODE, JIT.CU_JIT_OPTIMIZATION_LEVEL]
    values = [info, len(info), 1, driver.CUjit_cacheMode.CU_JIT_CACHE_OPTION_NONE, 1]
    module = ok(driver.cuModuleLoadDataEx(answering(3), len(names), names, values))
    assert result_of(ok(driver.cuModuleGetFunction(module, b"answer"))) == 3
    ok(driver.cuModuleUnload(module))


def test_functions(module):
    assert ok(driver.cuModuleGetFunctionCount(module)) == 2
    functions = ok(driver.cuModuleEnumerateFunctions(2, module))
    by_name = {ok(driver.cuFuncGetName(each)): each for each in functions}
    assert sorted(by_name) == [b"count", b"double_it"]
    assert ok(driver.cuModuleGetLoadingMode()).name == "CU_MODULE_LAZY_LOADING"
    assert ok(driver.cuFuncIsLoaded(by_name[b"double_it"])).name == "CU_FUNCTION_LOADING_STATE_UNLOADED"
    assert_status(driver.cuFuncLoad(by_name[b"double_it"]), "SUCCESS")
    assert ok(driver.cuFuncIsLoaded(by_name[b"double_it"])).name == "CU_FUNCTION_LOADING_STATE_LOADED"
    assert ok(driver.cuModuleGetFunction(module, b"count")) == by_name[b"count"]
    assert ok(driver.cuFuncIsLoaded(by_name[b"count"])).name == "CU_FUNCTION_LOADING_STATE_LOADED"
    assert ok(driver.cuFuncGetModule(by_name[b"count"])) == module
    assert_status(driver.cuModuleGetFunction(module, b"absent"), "NOT_FOUND")
    assert_status(driver.cuModuleGetFunction(module, b"total"), "NOT_FOUND")
    assert_status(driver.cuModuleEnumerateFunctions(1, module), "SUCCESS")


def test_variables(module):
    count = ok(driver.cuModuleGetFunction(module, b"count"))
    total, size = ok(driver.cuModuleGetGlobal(module, b"total"))
    assert (size, read(total, 4)) == (4, struct.pack("i", 100))
    assert read(*ok(driver.cuModuleGetGlobal(module, b"where"))) == struct.pack("Q", int(total))
    steps, size = ok(driver.cuModuleGetGlobal(module, b"steps"))
    assert read(steps, size) == struct.pack("3h", 1, 2, 3)
    ok(driver.cuMemcpyHtoD(steps, struct.pack("3h", 0, -30, 0), 6))
    assert [result_of(count), result_of(count)] == [70, 40]
    assert result_in(compiled(COUNTER), b"count") == 102
    assert_status(driver.cuModuleGetGlobal(module, b"absent"), "NOT_FOUND")
    assert_status(driver.cuModuleGetGlobal(module, b"count"), "INVALID_VALUE")
    assert_status(driver.cuMemFree(total), "INVALID_VALUE")


def test_managed_variable(module):
    address, size = ok(driver.cuModuleGetGlobal(module, b"shared_with_host"))
    assert (managed_number(address).value, size) == (7, 8)
    managed_number(address).value = 21
    assert result_of(ok(driver.cuModuleGetFunction(module, b"double_it"))) == 42
    assert managed_number(address).value == 42


def test_unloading_waits_for_queued_kernels():
    module = ok(driver.cuModuleLoadData(compiled(COUNTER)))
    count = ok(driver.cuModuleGetFunction(module, b"count"))
    out = ok(driver.cuMemAlloc(4))
    for _ in range(10):
        ok(driver.cuLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, 0, packed(out), 0))
    ok(driver.cuModuleUnload(module))
    assert read(out, 4) == struct.pack("i", 120)
    ok(driver.cuMemFree(out))


def test_null_handles():
    assert_status(driver.cuModuleUnload(0), "INVALID_HANDLE")
    assert_status(driver.cuModuleGetFunction(0, b"count"), "INVALID_HANDLE")
    assert_status(driver.cuModuleGetGlobal(0, b"total"), "INVALID_HANDLE")
    assert_status(driver.cuModuleGetFunctionCount(0), "INVALID_HANDLE")
    assert_status(driver.cuModuleEnumerateFunctions(1, 0), "INVALID_HANDLE")
