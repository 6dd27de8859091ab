"""Nanoseconds a call, as JSON, through whichever packages answer for `cuda.*`."""

import ctypes
import json
import timeit

import numpy
from cuda import core
from cuda.bindings import driver

BATCHES = CALLS = 200

KERNELS = """
extern "C" __global__ void idle() {}
extern "C" __global__ void axpy(float a, float *x, float *y, float *z, size_t n) {}
"""

# What follows a comma names the row of call_floor.c that lies under this one.
STATEMENTS = {
    "cuCtxGetCurrent": "driver.cuCtxGetCurrent()",
    "cuDeviceGetAttribute": "driver.cuDeviceGetAttribute(multiprocessors, ordinal)",
    "cuPointerGetAttribute": "driver.cuPointerGetAttribute(memory_type, address)",
    "cuStreamQuery": "driver.cuStreamQuery(handle)",
    "cuEventRecord": "driver.cuEventRecord(event, handle)",
    "cuLaunchKernel, no arguments": "driver.cuLaunchKernel(c_idle, 1, 1, 1, 1, 1, 1, 0, handle, 0, 0)",
    "cuLaunchKernel, five arguments": "driver.cuLaunchKernel(c_axpy, 1, 1, 1, 1, 1, 1, 0, handle, typed, 0)",
    "new struct": "driver.CUDA_MEMCPY3D()",
    "set a member": "record.srcDevice = address",
    "Device()": "Device()",
    "LaunchConfig()": "LaunchConfig(grid=1, block=1)",
    "launch, no arguments": "launch(stream, shape, idle)",
    "launch, five arguments": "launch(stream, shape, axpy, scale, buffer, buffer, buffer, count)",
    "allocate and close": "device.memory_resource.allocate(1024, stream=stream).close()",
    "Stream.record": "stream.record()",
}


def make_names() -> dict[str, object]:
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    code = core.Program(KERNELS, "c++", core.ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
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


def measure(statement: str, names: dict[str, object]) -> float:
    if statement.startswith("driver.cu") and (status := eval(statement, names)[0]):
        raise RuntimeError(f"{statement} gave {status!r}")
    return (
        min(timeit.repeat(statement, "stream.sync()", repeat=BATCHES, number=CALLS, globals=names))
        / CALLS
        * 1e9
    )


if __name__ == "__main__":
    shared = make_names()
    print(json.dumps({row: measure(statement, shared) for row, statement in STATEMENTS.items()}))
