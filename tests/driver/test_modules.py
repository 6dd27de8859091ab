"""Modules, and the kinds of image that they are loaded from."""

import ctypes
import struct

import pytest
from cuda.bindings import driver

from tests.driver.helpers import compiled, gives, packed, read, same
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
    same(result_in(FORMS[form](), b"count"), 102)
    (tmp_path / "image").write_bytes(FORMS[form]().removesuffix(b"\0" if "ptx" in form else b""))
    module = ok(driver.cuModuleLoad(bytes(tmp_path / "image")))
    same(result_of(ok(driver.cuModuleGetFunction(module, b"count"))), 102)
    ok(driver.cuModuleUnload(module))


@pytest.mark.parametrize("form", ["ptx", "cubin"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_fatbins(form, compression):
    image = fatbin(("90", FORMS[form]()), options=COMPRESSIONS[compression])
    (flags,) = struct.unpack_from("Q", image, 56)
    same(flags & 0xA000, {"plain": 0, "zstd": 0x8000, "lz4": 0x2000}[compression])
    same(result_in(image, b"count"), 102)
    module = ok(driver.cuModuleLoadFatBinary(image))
    same(result_of(ok(driver.cuModuleGetFunction(module, b"count"))), 102)
    ok(driver.cuModuleUnload(module))


def test_fatbin_behind_the_compilers_wrapper():
    image = ctypes.create_string_buffer(fatbin(("90", answering(5))))
    wrapper = struct.pack("IIPP", 0x466243B1, 1, ctypes.addressof(image), 0)
    gives(driver.cuModuleLoadData(wrapper), "INVALID_IMAGE")
    library = ok(load_library(wrapper))
    same(result_of(ok(driver.cuLibraryGetKernel(library, b"answer"))), 5)
    ok(driver.cuLibraryUnload(library))
    gives(driver.cuModuleLoadFatBinary(wrapper), "INVALID_IMAGE")


def test_choice_among_a_fatbins_entries():
    def entry(target, value):
        source = f'extern "C" __global__ void answer(int *out) {{ *out = {value}; }}'
        form = "PTX" if target.startswith("compute") else "CUBIN"
        return target.split("_")[1], compiled(source, f"-arch={target}", form=form)

    def chosen(*targets):
        return targets[result_in(fatbin(*(entry(each, i) for i, each in enumerate(targets))), b"answer")]

    same(chosen("compute_75", "compute_80", "compute_100"), "compute_80")
    same(chosen("compute_90", "sm_90", "sm_80"), "sm_90")
    same(chosen("sm_80", "compute_75", "sm_100"), "compute_75")
    same(chosen("sm_90", "sm_90a"), "sm_90a")
    gives(driver.cuModuleLoadData(fatbin(entry("sm_80", 0), entry("compute_100", 1))), "NO_BINARY_FOR_GPU")


def test_images_that_do_not_load(tmp_path):
    gives(driver.cuModuleLoadData(0), "INVALID_VALUE")
    gives(driver.cuModuleLoadData(b"this is no image of any kind\0"), "INVALID_IMAGE")
    gives(driver.cuModuleLoadData(HEADER + b".entry k() { nonsense; }\0"), "INVALID_PTX")
    gives(driver.cuModuleLoadData(HEADER + b".extern .func f(); .entry k() { call f; }\0"), "INVALID_PTX")
    gives(driver.cuModuleLoadData(compiled(COUNTER, "-arch=compute_100", form="PTX")), "INVALID_PTX")
    gives(driver.cuModuleLoadData(compiled(COUNTER, "-arch=sm_80")), "NO_BINARY_FOR_GPU")
    gives(driver.cuModuleLoadData(compiled(COUNTER, "-arch=sm_100")), "NO_BINARY_FOR_GPU")
    gives(driver.cuModuleLoad(bytes(tmp_path / "absent")), "FILE_NOT_FOUND")
    (tmp_path / "text").write_text("this is no image of any kind")
    gives(driver.cuModuleLoad(bytes(tmp_path / "text")), "INVALID_IMAGE")
    with no_context():
        gives(driver.cuModuleLoadData(answering(1)), "INVALID_CONTEXT")


def test_options():
    log, options = error_log()
    gives(driver.cuModuleLoadDataEx(HEADER + b".entry k() { bra nowhere; }\0", *options), "INVALID_PTX")
    same(b"nowhere" in log, True, log.rstrip(b"\0"))
    info = bytearray(2000)
    names = [JIT.CU_JIT_INFO_LOG_BUFFER, JIT.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, JIT.CU_JIT_LOG_VERBOSE]
    names += [JIT.CU_JIT_CACHE_MODE, JIT.CU_JIT_OPTIMIZATION_LEVEL]
    values = [info, len(info), 1, driver.CUjit_cacheMode.CU_JIT_CACHE_OPTION_NONE, 1]
    module = ok(driver.cuModuleLoadDataEx(answering(3), len(names), names, values))
    same(result_of(ok(driver.cuModuleGetFunction(module, b"answer"))), 3)
    ok(driver.cuModuleUnload(module))


def test_functions(module):
    same(ok(driver.cuModuleGetFunctionCount(module)), 2)
    functions = ok(driver.cuModuleEnumerateFunctions(2, module))
    by_name = {ok(driver.cuFuncGetName(each)): each for each in functions}
    same(sorted(by_name), [b"count", b"double_it"])
    same(ok(driver.cuModuleGetLoadingMode()).name, "CU_MODULE_LAZY_LOADING")
    same(ok(driver.cuFuncIsLoaded(by_name[b"double_it"])).name, "CU_FUNCTION_LOADING_STATE_UNLOADED")
    gives(driver.cuFuncLoad(by_name[b"double_it"]), "SUCCESS")
    same(ok(driver.cuFuncIsLoaded(by_name[b"double_it"])).name, "CU_FUNCTION_LOADING_STATE_LOADED")
    same(ok(driver.cuModuleGetFunction(module, b"count")), by_name[b"count"])
    same(ok(driver.cuFuncIsLoaded(by_name[b"count"])).name, "CU_FUNCTION_LOADING_STATE_LOADED")
    same(ok(driver.cuFuncGetModule(by_name[b"count"])), module)
    gives(driver.cuModuleGetFunction(module, b"absent"), "NOT_FOUND")
    gives(driver.cuModuleGetFunction(module, b"total"), "NOT_FOUND")
    gives(driver.cuModuleEnumerateFunctions(1, module), "SUCCESS")


def test_variables(module):
    count = ok(driver.cuModuleGetFunction(module, b"count"))
    total, size = ok(driver.cuModuleGetGlobal(module, b"total"))
    same((size, read(total, 4)), (4, struct.pack("i", 100)))
    same(read(*ok(driver.cuModuleGetGlobal(module, b"where"))), struct.pack("Q", int(total)))
    steps, size = ok(driver.cuModuleGetGlobal(module, b"steps"))
    same(read(steps, size), struct.pack("3h", 1, 2, 3))
    ok(driver.cuMemcpyHtoD(steps, struct.pack("3h", 0, -30, 0), 6))
    same([result_of(count), result_of(count)], [70, 40])
    same(result_in(compiled(COUNTER), b"count"), 102)
    gives(driver.cuModuleGetGlobal(module, b"absent"), "NOT_FOUND")
    gives(driver.cuModuleGetGlobal(module, b"count"), "INVALID_VALUE")
    gives(driver.cuMemFree(total), "INVALID_VALUE")


def test_managed_variable(module):
    address, size = ok(driver.cuModuleGetGlobal(module, b"shared_with_host"))
    same((managed_number(address).value, size), (7, 8))
    managed_number(address).value = 21
    same(result_of(ok(driver.cuModuleGetFunction(module, b"double_it"))), 42)
    same(managed_number(address).value, 42)


def test_unloading_waits_for_queued_kernels():
    module = ok(driver.cuModuleLoadData(compiled(COUNTER)))
    count = ok(driver.cuModuleGetFunction(module, b"count"))
    out = ok(driver.cuMemAlloc(4))
    for _ in range(10):
        ok(driver.cuLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, 0, packed(out), 0))
    ok(driver.cuModuleUnload(module))
    same(read(out, 4), struct.pack("i", 120))
    ok(driver.cuMemFree(out))


def test_null_handles():
    gives(driver.cuModuleUnload(0), "INVALID_HANDLE")
    gives(driver.cuModuleGetFunction(0, b"count"), "INVALID_HANDLE")
    gives(driver.cuModuleGetGlobal(0, b"total"), "INVALID_HANDLE")
    gives(driver.cuModuleGetFunctionCount(0), "INVALID_HANDLE")
    gives(driver.cuModuleEnumerateFunctions(1, 0), "INVALID_HANDLE")
