"""Making images of each kind, and running what is in them."""

import ctypes
import struct
from contextlib import contextmanager

from cuda.bindings import driver, nvfatbin, nvjitlink

from tests.driver.helpers import packed, read
from tests.support import ok, output_of

HEADER = b".version 8.0\n.target sm_90\n.address_size 64\n"
JIT = driver.CUjit_option
COMPRESSIONS = {
    "plain": ["-compress=false"],
    "zstd": ["-compress-all", "-compress-mode=size"],
    "lz4": ["-compress-all", "-compress-mode=speed"],
}

COUNTER = """
__device__ int total = 100;
__device__ int *where = &total;
__constant__ short steps[3] = {1, 2, 3};
__managed__ long long shared_with_host = 7;
extern "C" __global__ void count(int *out) { *out = *where += steps[1]; }
extern "C" __global__ void double_it(int *out) { *out = shared_with_host *= 2; }
"""


def fatbin(*entries, options=()):
    """Each entry is an architecture and an image."""
    handle = nvfatbin.create(list(options), len(options))
    for architecture, image in entries:
        if image.startswith(b"\x7fELF"):
            nvfatbin.add_cubin(handle, image, len(image), architecture, "test")
        else:
            nvfatbin.add_ptx(handle, image, len(image), architecture, "test", "")
    made = bytearray(nvfatbin.size(handle))
    nvfatbin.get(handle, made)
    nvfatbin.destroy(handle)
    return bytes(made)


def jit_linked(*inputs, options=()):
    options = ["-arch=sm_90", *options]
    handle = nvjitlink.create(len(options), options)
    for number, image in enumerate(inputs):
        nvjitlink.add_data(handle, nvjitlink.InputType.ANY, image, len(image), f"unit{number}")
    nvjitlink.complete(handle)
    made = bytearray(nvjitlink.get_linked_cubin_size(handle))
    nvjitlink.get_linked_cubin(handle, made)
    nvjitlink.destroy(handle)
    return bytes(made)


def host_object(folder, name, image):
    """An object file that holds a fatbin where `nvcc -dc` puts it."""
    (folder / f"{name}.c").write_text(f"""
        #define IN(name) __attribute__((section(name), aligned(8), used)) static
        IN("__nv_module_id") const char id[] = "{name}";
        IN("__nv_relfatbin") const unsigned char image[] = {{{",".join(map(str, image))}}};
        IN(".nvFatBinSegment") struct {{ int a, b; const void *c, *d; }} wrapper = {{0x466243b1, 1, image}};
    """)
    output_of(["cc", "-c", f"{name}.c"], cwd=folder)
    return folder / f"{name}.o"


def answering(value):
    """PTX whose kernel `answer` gives that number."""
    body = b".reg .b64 %%a; ld.param.u64 %%a, [out]; st.u32 [%%a], %d;" % value
    return HEADER + b".visible .entry answer(.param .u64 out) {" + body + b"}\0"


def result_of(function):
    """Runs one thread of a kernel that writes an int through its only parameter."""
    out = ok(driver.cuMemAlloc(4))
    ok(driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, packed(out), 0))
    (value,) = struct.unpack("i", read(out, 4))
    ok(driver.cuMemFree(out))
    return value


def result_in(image, name):
    module = ok(driver.cuModuleLoadData(image))
    value = result_of(ok(driver.cuModuleGetFunction(module, name)))
    ok(driver.cuModuleUnload(module))
    return value


def load_library(image):
    return driver.cuLibraryLoadData(image, [], [], 0, [], [], 0)


def error_log():
    """A buffer, and the count, names and values of the options that ask for errors in it."""
    log = bytearray(2000)
    return log, (2, [JIT.CU_JIT_ERROR_LOG_BUFFER, JIT.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES], [log, len(log)])


def managed_number(address):
    return ctypes.c_longlong.from_address(int(address))


@contextmanager
def no_context():
    held = ok(driver.cuCtxPopCurrent())
    try:
        yield
    finally:
        ok(driver.cuCtxPushCurrent(held))


@contextmanager
def other_context():
    made = ok(driver.cuCtxCreate(None, 0, 0))
    try:
        yield
    finally:
        ok(driver.cuCtxDestroy(made))
