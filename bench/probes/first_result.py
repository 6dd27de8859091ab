"""Prints the monotonic clock at a kernel's first result, less the time that the driver took to start."""

import ctypes
import time

from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

before = time.monotonic()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(0)
starting = time.monotonic() - before

device = Device()
device.set_current()
stream = device.create_stream()
source = 'extern "C" __global__ void answer(int *out) { *out = 42; }'
code = Program(source, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
address, result = driver.cuMemAlloc(4)[1], ctypes.c_int()
launch(stream, LaunchConfig(grid=1, block=1), code.get_kernel("answer"), int(address))
stream.sync()
driver.cuMemcpyDtoH(ctypes.addressof(result), address, 4)
assert result.value == 42
print(time.monotonic() - starting)
