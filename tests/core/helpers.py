"""What the tests of cuda.core share."""

import contextlib
import ctypes
import functools
import threading

import numpy as np
from cuda.bindings import driver, nvvm
from cuda.core import Buffer, Device, LaunchConfig, Program, ProgramOptions, launch

from tests.support import ok

ONE = LaunchConfig(grid=1, block=1)
# This keeps the PTX in a cubin, so that NVIDIA's package too can run on the CPU device.
KEEP = {"lineinfo": True}

TEMPLATE = "template <int N> __global__ void k(int *out) { *out = N; }"
CALLER = 'extern "C" __device__ int twice(int); extern "C" __global__ void k(int *out) { *out = twice(21); }'
CALLEE = 'extern "C" __device__ int twice(int x) { return 2 * x; }'

# The first lines of a program that runs in a process of its own.
START = """
        import cupric.core as core
        device = core.Device()
        device.set_current()
        stream = device.create_stream()
        source = 'extern "C" __global__ void k(int *p) { *p = 1; }'
        kernel = core.Program(source, "c++").compile("cubin").get_kernel("k")
        one = core.LaunchConfig(grid=1, block=1)
        buffer = device.allocate(4, stream=stream)
"""


def compiled(source, target="cubin", names=(), **options):
    return Program(source, "c++", ProgramOptions(**KEEP, **options)).compile(target, names)


@functools.cache
def kernel_of(parameters, body, target="cubin", prelude=""):
    source = f'{prelude}\nextern "C" __global__ void k({parameters}) {{ {body} }}'
    return compiled(source, target).get_kernel("k")


def adder():
    return kernel_of("int *values, int step", "values[threadIdx.x] += step;")


def fetch(buffer, stream, dtype=np.int32):
    host = np.empty(buffer.size, np.uint8)
    buffer.copy_to(Buffer.from_handle(host.ctypes.data, host.size), stream=stream)
    stream.sync()
    return host.view(dtype).tolist()


def zeros(device, stream, count=1):
    made = device.allocate(4 * count, stream=stream)
    made.fill(0, stream=stream)
    return made


def nvvm_ir(body, kernel=True):
    major, minor, debug_major, debug_minor = nvvm.ir_version()
    marks = '!nvvm.annotations = !{!1}\n!1 = !{void (i32*)* @k, !"kernel", i32 1}' if kernel else ""
    return f"""target triple = "nvptx64-nvidia-cuda"
        target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-\
f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
        {body}
        !nvvmir.version = !{{!0}}
        !0 = !{{i32 {major}, i32 {minor}, i32 {debug_major}, i32 {debug_minor}}}
        {marks}"""


def result_of(code, name="k"):
    device = Device()
    device.set_current()
    stream = device.create_stream()
    out = zeros(device, stream)
    launch(stream, ONE, code.get_kernel(name), out)
    return fetch(out, stream)[0]


_gates = []


@contextlib.contextmanager
def held(stream):
    """Work that is queued on the stream inside the block cannot start before the block ends."""
    gate = threading.Event()
    _gates.append(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: gate.wait(30) and None))
    ok(driver.cuLaunchHostFunc(stream.handle, ctypes.cast(_gates[-1], ctypes.c_void_p).value, 0))
    try:
        yield
    finally:
        gate.set()


def is_waiting(stream):
    """Whether the stream's work is still not done after a while."""
    event = stream.record()
    for _ in range(10):
        if event.is_done:
            return False
        threading.Event().wait(0.01)
    return True


class Foreign:
    """Another library's stream."""

    def __init__(self, answer):
        self.answer = answer

    def __cuda_stream__(self):
        return self.answer
