"""Libraries, which belong to no context, and their kernels."""

import struct

import pytest
from cuda.bindings import driver

from tests.driver.helpers import assert_status, compiled, read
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
    assert [result_of(each) for each in kernels] == [1, 2]
    with no_context():
        for each in libraries:
            assert_status(driver.cuLibraryUnload(each), "SUCCESS")


def test_images_that_do_not_load(tmp_path):
    assert_status(load_library(0), "INVALID_VALUE")
    # A GPU's driver looks at the image only when a kernel is wanted.
    status, library = load_library(b"this is no image of any kind\0")
    assert_status((status,) if status else driver.cuLibraryGetKernel(library, b"count"), "INVALID_IMAGE")
    assert_status(
        driver.cuLibraryLoadFromFile(bytes(tmp_path / "absent"), [], [], 0, [], [], 0), "FILE_NOT_FOUND"
    )


def test_kernels(library, kernel):
    assert ok(driver.cuLibraryGetKernelCount(library)) == 2
    by_name = {
        ok(driver.cuKernelGetName(each)): each for each in ok(driver.cuLibraryEnumerateKernels(2, library))
    }
    assert sorted(by_name) == [b"count", b"double_it"]
    assert by_name[b"count"] == kernel
    assert ok(driver.cuKernelGetLibrary(kernel)) == library
    assert ok(driver.cuKernelGetParamInfo(kernel, 0)) == (0, 8)
    assert_status(driver.cuKernelGetParamInfo(kernel, 1), "INVALID_VALUE")
    assert_status(driver.cuLibraryGetKernel(library, b"absent"), "NOT_FOUND")
    assert_status(driver.cuLibraryGetUnifiedFunction(library, b"absent"), "INVALID_VALUE")


def test_module_of_a_library(library, kernel):
    module = ok(driver.cuLibraryGetModule(library))
    function = ok(driver.cuKernelGetFunction(kernel))
    assert ok(driver.cuModuleGetFunction(module, b"count")) == function
    assert ok(driver.cuFuncGetModule(function)) == module
    assert ok(driver.cuLibraryGetGlobal(library, b"total")) == ok(driver.cuModuleGetGlobal(module, b"total"))
    assert_status(driver.cuModuleUnload(module), "NOT_PERMITTED")
    assert [result_of(kernel), result_of(function)] == [102, 104]


def test_each_context_has_its_own_variables_but_for_managed_ones(library, kernel):
    managed, size = ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))
    double_it = ok(driver.cuLibraryGetKernel(library, b"double_it"))
    assert (result_of(kernel), result_of(double_it), size) == (102, 14, 8)
    function = ok(driver.cuKernelGetFunction(kernel))
    with other_context():
        assert read(*ok(driver.cuLibraryGetGlobal(library, b"total"))) == struct.pack("i", 100)
        assert (result_of(kernel), result_of(double_it)) == (102, 28)
        assert ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))[0] == managed
        assert ok(driver.cuKernelGetFunction(kernel)) != function
    assert (result_of(kernel), managed_number(managed).value) == (104, 28)
    assert_status(driver.cuLibraryGetGlobal(library, b"absent"), "NOT_FOUND")
    assert_status(driver.cuLibraryGetManaged(library, b"absent"), "NOT_FOUND")
    assert_status(driver.cuLibraryGetManaged(library, b"total"), "NOT_FOUND")


def test_calls_without_a_context(library, kernel):
    with no_context():
        assert_status(driver.cuLibraryGetModule(library), "INVALID_CONTEXT")
        assert_status(driver.cuLibraryGetGlobal(library, b"total"), "INVALID_CONTEXT")
        assert managed_number(ok(driver.cuLibraryGetManaged(library, b"shared_with_host"))[0]).value == 7
        assert_status(driver.cuKernelGetFunction(kernel), "INVALID_CONTEXT")
        assert_status(driver.cuKernelGetParamInfo(kernel, 0), "INVALID_CONTEXT")
        assert_status(driver.cuKernelGetName(kernel), "SUCCESS")
        assert_status(driver.cuLibraryGetKernelCount(library), "SUCCESS")
        assert_status(driver.cuKernelGetAttribute(DYNAMIC, kernel, 0), "SUCCESS")


def test_a_functions_setting_overrides_its_kernels(kernel):
    function = ok(driver.cuKernelGetFunction(kernel))

    def both():
        return ok(driver.cuKernelGetAttribute(DYNAMIC, kernel, 0)), ok(
            driver.cuFuncGetAttribute(DYNAMIC, function)
        )

    assert both() == (49152, 49152)
    ok(driver.cuKernelSetAttribute(DYNAMIC, 60000, kernel, 0))
    assert both() == (60000, 60000)
    ok(driver.cuFuncSetAttribute(function, DYNAMIC, 1000))
    ok(driver.cuKernelSetAttribute(DYNAMIC, 70000, kernel, 0))
    assert both() == (70000, 1000)
    assert_status(driver.cuKernelSetAttribute(DYNAMIC, 1 << 20, kernel, 0), "INVALID_VALUE")
    assert_status(
        driver.cuKernelSetAttribute(ATTRIBUTE.CU_FUNC_ATTRIBUTE_NUM_REGS, 8, kernel, 0), "INVALID_VALUE"
    )
    assert_status(driver.cuKernelSetCacheConfig(kernel, PREFER_L1, 0), "SUCCESS")
    assert_status(driver.cuKernelGetAttribute(DYNAMIC, kernel, 99), "INVALID_DEVICE")
    assert_status(driver.cuKernelSetAttribute(DYNAMIC, 0, kernel, 99), "INVALID_DEVICE")
    assert_status(driver.cuKernelSetCacheConfig(kernel, PREFER_L1, 99), "INVALID_DEVICE")


def test_null_handles():
    assert_status(driver.cuLibraryUnload(0), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetKernel(0, b"count"), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetKernelCount(0), "INVALID_HANDLE")
    assert_status(driver.cuLibraryEnumerateKernels(1, 0), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetModule(0), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetGlobal(0, b"total"), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetManaged(0, b"total"), "INVALID_HANDLE")
    assert_status(driver.cuLibraryGetUnifiedFunction(0, b"count"), "INVALID_HANDLE")
    assert_status(driver.cuKernelGetFunction(0), "INVALID_HANDLE")
    assert_status(driver.cuKernelGetLibrary(0), "INVALID_HANDLE")
    assert_status(driver.cuKernelGetName(0), "INVALID_VALUE")
    assert_status(driver.cuKernelGetParamInfo(0, 0), "INVALID_VALUE")
    assert_status(driver.cuKernelGetAttribute(DYNAMIC, 0, 0), "INVALID_HANDLE")
    assert_status(driver.cuKernelSetAttribute(DYNAMIC, 0, 0, 0), "INVALID_HANDLE")
    assert_status(driver.cuKernelSetCacheConfig(0, PREFER_L1, 0), "INVALID_HANDLE")
