"""Libraries, which belong to no context, and their kernels."""

import struct

import pytest
from cuda.bindings import driver

from tests.driver.helpers import compiled, gives, read, same
from tests.driver.images import (
    COUNTER,
    answering,
    fatbin,
    load_library,
    managed_number,
    no_context,
    other_context,
    result_of,
)
from tests.support import ok

ATTRIBUTE = driver.CUfunction_attribute
DYNAMIC = ATTRIBUTE.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
PREFER_L1 = driver.CUfunc_cache.CU_FUNC_CACHE_PREFER_L1


@pytest.fixture
def library():
    loaded = ok(load_library(compiled(COUNTER)))
    yield loaded
    ok(driver.cuLibraryUnload(loaded))


@pytest.fixture
def kernel(library):
    return ok(driver.cuLibraryGetKernel(library, b"count"))


def test_loading_needs_no_context(tmp_path):
    (tmp_path / "image").write_bytes(fatbin(("90", answering(2))))
    preserved = [driver.CUlibraryOption.CU_LIBRARY_BINARY_IS_PRESERVED]
    image = answering(1)
    with no_context():
        libraries = [
            ok(driver.cuLibraryLoadData(image, [], [], 0, preserved, [1], 1)),
            ok(driver.cuLibraryLoadFromFile(bytes(tmp_path / "image"), [], [], 0, [], [], 0)),
        ]
        kernels = [ok(driver.cuLibraryGetKernel(each, b"answer")) for each in libraries]
    same([result_of(each) for each in kernels], [1, 2])
    with no_context():
        for each in libraries:
            gives(driver.cuLibraryUnload(each), "SUCCESS")


def test_images_that_do_not_load(tmp_path):
    gives(load_library(0), "INVALID_VALUE")
    # A GPU's driver looks at the image only when a kernel is wanted.
    status, library = load_library(b"this is no image of any kind\0")
    gives((status,) if status else driver.cuLibraryGetKernel(library, b"count"), "INVALID_IMAGE")
    gives(driver.cuLibraryLoadFromFile(bytes(tmp_path / "absent"), [], [], 0, [], [], 0), "FILE_NOT_FOUND")


def test_kernels(library, kernel):
    same(ok(driver.cuLibraryGetKernelCount(library)), 2)
    by_name = {
        ok(driver.cuKernelGetName(each)): each for each in ok(driver.cuLibraryEnumerateKernels(2, library))
    }
    same(sorted(by_name), [b"count", b"double_it"])
    same(by_name[b"count"], kernel)
    same(ok(driver.cuKernelGetLibrary(kernel)), library)
    same(ok(driver.cuKernelGetParamInfo(kernel, 0)), (0, 8))
    gives(driver.cuKernelGetParamInfo(kernel, 1), "INVALID_VALUE")
    gives(driver.cuLibraryGetKernel(library, b"absent"), "NOT_FOUND")
    gives(driver.cuLibraryGetUnifiedFunction(library, b"absent"), "INVALID_VALUE")


def test_module_of_a_library(library, kernel):
    module = ok(driver.cuLibraryGetModule(library))
    function = ok(driver.cuKernelGetFunction(kernel))
    same(ok(driver.cuModuleGetFunction(module, b"count")), function)
    same(ok(driver.cuFuncGetModule(function)), module)
    same(ok(driver.cuLibraryGetGlobal(library, b"total")), ok(driver.cuModuleGetGlobal(module, b"total")))
    gives(driver.cuModuleUnload(module), "NOT_PERMITTED")
    same([result_of(kernel), result_of(function)], [102, 104])


def test_each_context_has_its_own_variables_but_for_managed_ones(library, kernel):
    managed, size = ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))
    double_it = ok(driver.cuLibraryGetKernel(library, b"double_it"))
    same((result_of(kernel), result_of(double_it), size), (102, 14, 8))
    function = ok(driver.cuKernelGetFunction(kernel))
    with other_context():
        same(read(*ok(driver.cuLibraryGetGlobal(library, b"total"))), struct.pack("i", 100))
        same((result_of(kernel), result_of(double_it)), (102, 28))
        same(ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))[0], managed)
        same(ok(driver.cuKernelGetFunction(kernel)) == function, False)
    same((result_of(kernel), managed_number(managed).value), (104, 28))
    gives(driver.cuLibraryGetGlobal(library, b"absent"), "NOT_FOUND")
    gives(driver.cuLibraryGetManaged(library, b"absent"), "NOT_FOUND")
    gives(driver.cuLibraryGetManaged(library, b"total"), "NOT_FOUND")


def test_calls_without_a_context(library, kernel):
    with no_context():
        gives(driver.cuLibraryGetModule(library), "INVALID_CONTEXT")
        gives(driver.cuLibraryGetGlobal(library, b"total"), "INVALID_CONTEXT")
        same(managed_number(ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))[0]).value, 7)
        gives(driver.cuKernelGetFunction(kernel), "INVALID_CONTEXT")
        gives(driver.cuKernelGetParamInfo(kernel, 0), "INVALID_CONTEXT")
        gives(driver.cuKernelGetName(kernel), "SUCCESS")
        gives(driver.cuLibraryGetKernelCount(library), "SUCCESS")
        gives(driver.cuKernelGetAttribute(DYNAMIC, kernel, 0), "SUCCESS")


def test_a_functions_setting_overrides_its_kernels(kernel):
    function = ok(driver.cuKernelGetFunction(kernel))

    def both():
        return ok(driver.cuKernelGetAttribute(DYNAMIC, kernel, 0)), ok(
            driver.cuFuncGetAttribute(DYNAMIC, function)
        )

    same(both(), (49152, 49152))
    ok(driver.cuKernelSetAttribute(DYNAMIC, 60000, kernel, 0))
    same(both(), (60000, 60000))
    ok(driver.cuFuncSetAttribute(function, DYNAMIC, 1000))
    ok(driver.cuKernelSetAttribute(DYNAMIC, 70000, kernel, 0))
    same(both(), (70000, 1000))
    gives(driver.cuKernelSetAttribute(DYNAMIC, 1 << 20, kernel, 0), "INVALID_VALUE")
    gives(driver.cuKernelSetAttribute(ATTRIBUTE.CU_FUNC_ATTRIBUTE_NUM_REGS, 8, kernel, 0), "INVALID_VALUE")
    gives(driver.cuKernelSetCacheConfig(kernel, PREFER_L1, 0), "SUCCESS")
    gives(driver.cuKernelGetAttribute(DYNAMIC, kernel, 99), "INVALID_DEVICE")
    gives(driver.cuKernelSetAttribute(DYNAMIC, 0, kernel, 99), "INVALID_DEVICE")
    gives(driver.cuKernelSetCacheConfig(kernel, PREFER_L1, 99), "INVALID_DEVICE")


def test_null_handles():
    gives(driver.cuLibraryUnload(0), "INVALID_HANDLE")
    gives(driver.cuLibraryGetKernel(0, b"count"), "INVALID_HANDLE")
    gives(driver.cuLibraryGetKernelCount(0), "INVALID_HANDLE")
    gives(driver.cuLibraryEnumerateKernels(1, 0), "INVALID_HANDLE")
    gives(driver.cuLibraryGetModule(0), "INVALID_HANDLE")
    gives(driver.cuLibraryGetGlobal(0, b"total"), "INVALID_HANDLE")
    gives(driver.cuLibraryGetManaged(0, b"total"), "INVALID_HANDLE")
    gives(driver.cuLibraryGetUnifiedFunction(0, b"count"), "INVALID_HANDLE")
    gives(driver.cuKernelGetFunction(0), "INVALID_HANDLE")
    gives(driver.cuKernelGetLibrary(0), "INVALID_HANDLE")
    gives(driver.cuKernelGetName(0), "INVALID_VALUE")
    gives(driver.cuKernelGetParamInfo(0, 0), "INVALID_VALUE")
    gives(driver.cuKernelGetAttribute(DYNAMIC, 0, 0), "INVALID_HANDLE")
    gives(driver.cuKernelSetAttribute(DYNAMIC, 0, 0, 0), "INVALID_HANDLE")
    gives(driver.cuKernelSetCacheConfig(0, PREFER_L1, 0), "INVALID_HANDLE")
