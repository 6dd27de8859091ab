"""calls.py LIBRARY CORE: what a call costs above the same from C, with whichever packages provide `cuda.*`.

LIBRARY is call_floor.c, compiled. The probe pins its thread to CORE and prints the names of its rows as JSON.
Then, for each name that it reads, it takes one sample and prints the nanoseconds.
"""

import ctypes
import json
import os
import sys
import timeit
from typing import Any

import numpy
from cuda import core
from cuda.bindings import driver

BATCHES = 5  # in a sample
CALLS = 200  # in a batch

KERNELS = """
extern "C" __global__ void idle() {}
extern "C" __global__ void axpy(float a, float *x, float *y, float *z, size_t n) {}
"""

# Each row's statement, and the function of call_floor.c that makes the same driver calls, if it makes any.
ROWS = {
    "cuCtxGetCurrent": ("driver.cuCtxGetCurrent()", "time_get_context"),
    "cuDeviceGetAttribute": (
        "driver.cuDeviceGetAttribute(multiprocessors, ordinal)",
        "time_device_attribute",
    ),
    "cuPointerGetAttribute": ("driver.cuPointerGetAttribute(memory_type, address)", "time_pointer_attribute"),
    "cuStreamQuery": ("driver.cuStreamQuery(handle)", "time_query_stream"),
    "cuEventRecord": ("driver.cuEventRecord(event, handle)", "time_record_event"),
    "cuLaunchKernel, no arguments": (
        "driver.cuLaunchKernel(c_idle, 1, 1, 1, 1, 1, 1, 0, handle, 0, 0)",
        "time_launch_idle",
    ),
    "cuLaunchKernel, five arguments": (
        "driver.cuLaunchKernel(c_axpy, 1, 1, 1, 1, 1, 1, 0, handle, typed, 0)",
        "time_launch_axpy",
    ),
    "new struct": ("driver.CUDA_MEMCPY3D()", None),
    "set a member": ("record.srcDevice = address", None),
    "Device()": ("Device()", None),
    "LaunchConfig()": ("LaunchConfig(grid=1, block=1)", None),
    "launch, no arguments": ("launch(stream, shape, idle)", "time_launch_idle"),
    "launch, five arguments": (
        "launch(stream, shape, axpy, scale, buffer, buffer, buffer, count)",
        "time_launch_axpy",
    ),
    "allocate and close": (
        "device.memory_resource.allocate(1024, stream=stream).close()",
        "time_allocate_and_free",
    ),
    "Stream.record": ("stream.record()", "time_record_new_event"),
}

FindFunction = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
HANDLES = ("handle", "event", "c_idle", "c_axpy", "address")


class Fixture(ctypes.Structure):
    """The `fixture` of call_floor.c."""

    _fields_ = (("find_function", FindFunction), *((name, ctypes.c_void_p) for name in HANDLES))


def make_names() -> dict[str, Any]:
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    # lineinfo keeps the PTX in the cubin, so that NVIDIA's packages can be tried on the CPU device too.
    options = core.ProgramOptions(arch=f"sm_{device.arch}", lineinfo=True)
    code = core.Program(KERNELS, "c++", options).compile("cubin")
    module = driver.cuModuleLoadData(code.code)[1]
    address = driver.cuMemAlloc(1024)[1]
    return {
        **{name: getattr(core, name) for name in ("Device", "LaunchConfig", "launch")},
        **{name: code.get_kernel(name) for name in ("idle", "axpy")},
        **{f"c_{name}": driver.cuModuleGetFunction(module, name.encode())[1] for name in ("idle", "axpy")},
        "driver": driver,
        "device": device,
        "ordinal": driver.cuDeviceGet(0)[1],
        "stream": stream,
        "handle": stream.handle,
        "event": driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)[1],
        "address": address,
        "buffer": device.memory_resource.allocate(1024, stream=stream),
        "multiprocessors": driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        "memory_type": driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        "typed": ((2.0, *[address] * 3, 0), (ctypes.c_float, *[None] * 3, ctypes.c_size_t)),
        "record": driver.CUDA_MEMCPY3D(),
        "shape": core.LaunchConfig(grid=1, block=1),
        "scale": numpy.float32(2),
        "count": numpy.uint64(0),
    }


def find_function(name: bytes) -> int:
    """The driver's own entry point, so that nothing of either package is timed with it."""
    return int(driver.cuGetProcAddress(name, 12000, 0)[1])


class Sampler:
    def __init__(self, library: str) -> None:
        self.names = make_names()
        self.floor = ctypes.CDLL(library)
        fixture = Fixture(FindFunction(find_function), *(int(self.names[name]) for name in HANDLES))
        self.floor.prepare(ctypes.byref(fixture))
        self.timers = {}
        for row, (statement, in_c) in ROWS.items():
            if statement.startswith("driver.cu"):
                self.names["stream"].sync()
                if status := eval(statement, self.names)[0]:
                    raise RuntimeError(f"{statement} gave {status!r}")
            if in_c:
                getattr(self.floor, in_c).restype = ctypes.c_double
            self.timers[row] = timeit.Timer(statement, "stream.sync()", globals=self.names)

    def time_c(self, function: str) -> float:
        self.names["stream"].sync()
        nanoseconds: float = getattr(self.floor, function)(CALLS)
        if nanoseconds < 0:
            raise RuntimeError(f"a driver call failed in {function}")
        return nanoseconds

    def sample(self, row: str) -> float:
        """Python's fastest batch less C's, for one call. They alternate, each from an empty stream."""
        in_c = ROWS[row][1]
        python, c = [], []
        for _ in range(BATCHES):
            c.append(self.time_c(in_c) if in_c else 0)
            python.append(self.timers[row].timeit(CALLS) * 1e9)
        return (min(python) - min(c)) / CALLS


if __name__ == "__main__":
    sampler = Sampler(sys.argv[1])
    # This pins only the calling thread, so the threads that the driver has started keep the other cores.
    os.sched_setaffinity(0, {int(sys.argv[2])})
    print(json.dumps(list(ROWS)), flush=True)
    for line in sys.stdin:
        print(sampler.sample(line.strip()), flush=True)
