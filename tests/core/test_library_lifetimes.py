"""An ObjectCode's library is unloaded exactly once, whoever has read its handle."""

import gc
import weakref

import pytest
from cuda.bindings import driver

from tests.core.helpers import TEMPLATE, compiled, result_of
from tests.support import build_library, ok, output_of, python

# As NVIDIA's may, it gives a library the address of one that has been unloaded.
DRIVER = r"""
    #include <stdio.h>
    #include <string.h>
    static char is_loaded[8];
    static int load(char **library) {
        *library = strchr(is_loaded, 0);
        **library = 1;
        printf("load %d, ", (int)(*library - is_loaded));
        return 0;
    }
    static int unload(char *library) {
        printf("%s %d, ", *library ? "unload" : "unload again", (int)(library - is_loaded));
        return *library = 0;
    }
    static int count(int *devices) { return *devices = 1, 0; }
    static int version(int *number) { return *number = 13000, 0; }
    static int nothing(void) { return 0; }
    int cuGetProcAddress_v2(const char *name, void **f, int since, unsigned long flags, int *found) {
        *f = !strcmp(name, "cuLibraryLoadData") ? (void *)load
           : !strcmp(name, "cuLibraryUnload") ? (void *)unload
           : !strcmp(name, "cuDeviceGetCount") ? (void *)count
           : !strcmp(name, "cuDriverGetVersion") ? (void *)version : (void *)nothing;
        return 0;
    }"""


@pytest.mark.parametrize(
    "read", [lambda code: code.handle, lambda code: code.get_module()], ids=["library", "module"]
)
def test_handle_keeps_its_code_and_no_longer(device, read):
    code = compiled(TEMPLATE, names=["k<4>"])
    handle, address, is_alive = read(code), int(code.handle), weakref.ref(code)
    del code
    gc.collect()
    assert ok(driver.cuLibraryGetKernelCount(address)) == 1
    del handle
    assert is_alive() is None


def test_kernels_handle_keeps_the_library(device):
    handle = compiled(TEMPLATE, names=["k<4>"]).get_kernel("k<4>").handle
    gc.collect()
    assert ok(driver.cuKernelGetName(handle)) == b"_Z1kILi4EEvPi"


def test_code_is_loaded_again_after_the_program_unloads_it(device):
    code = compiled(TEMPLATE, names=["k<4>"])
    ok(driver.cuLibraryUnload(code.handle))
    assert result_of(code, "k<4>") == 4


def test_what_the_driver_sees(tmp_path):
    code = """
        from cupric.bindings import driver
        from cupric.core import ObjectCode
        ObjectCode.from_ptx(b"").handle

        # As numba-cuda does.
        first = ObjectCode.from_ptx(b"").handle
        driver.cuLibraryUnload(first)
        _, foreign = driver.cuLibraryLoadData(b"", [], [], 0, [], [], 0)
        del first
        ObjectCode.from_ptx(b"").handle
        driver.cuLibraryUnload(foreign)
    """
    library = build_library(tmp_path / "libcuda.so.1", DRIVER)
    seen = output_of(python(code), CUPRIC_DEVICE="gpu", CUPRIC_DRIVER_LIBRARY=library)
    assert seen == "load 0, unload 0, load 0, unload 0, load 0, load 1, unload 1, unload 0,"
