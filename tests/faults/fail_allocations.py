"""Fails each of CPython's allocations in turn, in calls of the extension. See test_extension.py.

The calls run as little Python code as they can, because CPython itself leaks when that is out of memory.
"""

import ctypes
import gc
import os
import pickle
import sys
from functools import partial
from itertools import pairwise

from cupric import _native, core, io
from cupric.bindings import cufile, driver, nvjitlink, runtime
from cupric.core.utils import StridedMemoryView

library = ctypes.PyDLL(sys.argv[1])
library.call_failing_at.argtypes = [ctypes.c_long, ctypes.py_object, ctypes.py_object]
library.call_failing_at.restype = ctypes.py_object
library.has_fired.restype = ctypes.c_bool

PTX = b""".version 8.0\n.target sm_75\n.address_size 64
.visible .entry put(.param .u64 to, .param .u32 value) {
.reg .b32 %r; .reg .b64 %a; ld.param.u64 %a, [to]; ld.param.u32 %r, [value]; st.u32 [%a], %r; }"""
runs = 0


def outcome(n, function, arguments, check, raises):
    """Makes one call. Gives whether it met the fault."""
    global runs
    runs += 1
    try:
        result = library.call_failing_at(n, function, arguments)
    except MemoryError:
        assert library.has_fired()
    except raises:
        pass
    else:
        assert not raises and check(result), result
    return library.has_fired()


def sweep(function, *arguments, check=lambda result: True, raises=()):
    """Every n, several times over: what a failure leaks would add up."""
    outcome(10**9, function, arguments, check, raises)  # builds the enums that it needs
    blocks = []
    for _ in range(8):
        n = 1
        while outcome(n, function, arguments, check, raises):
            n += 1
        gc.collect()
        sys._clear_type_cache()
        blocks.append(sys.getallocatedblocks())
    growth = [later - earlier for earlier, later in pairwise(blocks)]
    assert min(growth) <= 1, f"{function} {arguments} leaks {growth} blocks"  # one is the number itself


def sweep_first_use(module, name, check):
    """Every n, each in a process where nothing has asked for that name."""
    global runs
    for n in range(1, 10**6):
        runs += 1
        if not (child := os.fork()):
            has_fired = outcome(n, getattr, (module, name), check, ())
            assert check(getattr(module, name))
            os._exit(100 + has_fired)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (100, 101), f"{name} ends with {status} at {n}"
        if status == 100:
            return


def first_uses():
    sweep_first_use(nvjitlink, "add_data", lambda found: found.__name__ == "add_data")
    sweep_first_use(driver, "CUstream", lambda found: int(found(5)) == 5)
    sweep_first_use(driver, "CUmemAccessDesc", lambda found: found().location.id == 0)
    sweep_first_use(cufile, "IOParams", lambda found: len(found(2)) == 2)


def bindings():
    core.Device(0).set_current()
    succeeds = {"check": lambda result: result[0] == 0}
    sweep(driver.cuDeviceGetName, 99, 0, check=lambda result: b"CPU device" in result[1])
    sweep(driver.cuDeviceGet, 1000, check=lambda result: result[0] == 101)
    sweep(driver.cuDeviceGet, "first", raises=TypeError)
    sweep(driver.cuMemGetInfo, check=lambda result: result[1] <= result[2])
    sweep(runtime.cudaGetDeviceProperties, 0, check=lambda result: result[1].warpSize == 32)
    sweep(nvjitlink.create, 1, ["-arch=sm_9"], raises=nvjitlink.nvJitLinkError)
    sweep(cufile.buf_deregister, 4096, raises=cufile.cuFileError)

    config, attribute = driver.CUlaunchConfig(), driver.CUlaunchAttribute()
    sweep(setattr, config, "attrs", [attribute] * 3, check=lambda _: len(config.attrs) in (0, 3))
    sweep(getattr, attribute, "value", check=lambda value: value.priority == 0)
    sweep(repr, attribute, check=lambda text: "priority" in text)

    address, host = driver.cuMemAlloc(4)[1], bytearray(4)
    function = driver.cuModuleGetFunction(driver.cuModuleLoadData(PTX)[1], b"put")[1]
    values = ((address, 7), (None, ctypes.c_int))
    sweep(driver.cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, 0, values, 0, **succeeds)
    sweep(driver.cuMemcpyDtoH, host, address, 4, check=lambda _: host == b"\7\0\0\0")
    asked = [driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_RANGE_SIZE] * 2
    sweep(driver.cuPointerGetAttributes, 2, asked, address, check=lambda result: result[1] == [4, 4])
    sweep(_native.pathfinder_catalogue, "header", check=len)
    sweep(_native.pathfinder_search, "header", "absent", (b"/",), raises=(ValueError, RuntimeError))


def objects():
    device = core.Device(0)
    device.set_current()
    stream = device.create_stream()
    code = core.ObjectCode.from_ptx(PTX)
    kernel, config = code.get_kernel("put"), core.LaunchConfig(grid=1, block=1)
    buffer = device.allocate(1024, stream=stream)
    sweep(device.create_stream, check=lambda made: int(made.handle))
    sweep(stream.record, check=lambda event: event.sync() is None)
    sweep(partial(device.allocate, 1000, stream=stream), check=lambda made: made.size == 1000)
    sweep(core.DeviceMemoryResource, device, check=lambda pool: pool.device_id == 0)
    sweep(core.Program, "", "c++", check=lambda made: made.backend == "NVRTC")
    sweep(core.ObjectCode.from_ptx, PTX, check=lambda made: made.code == PTX)
    sweep(code.__reduce__, check=lambda _: pickle.loads(pickle.dumps(code)).code == PTX)
    with_lists = partial(_native.program_create, flags=["-g", b"-O0"], extra_sources=[("a", "b")])
    sweep(lambda: with_lists("source", _native.Program(), language=_native.LANGUAGE_NVVM))
    sweep(_native.Hold, buffer)
    sweep(code.get_kernel, "put", check=lambda made: made.num_arguments == 2)
    # Through a Python frame, CPython itself can lose an exception when it is out of memory.
    sweep(_native.kernel_create, code, "absent", raises=_native.CUDAError)
    sweep(partial(core.LaunchConfig, grid=(1, 2), block=300), check=lambda made: made.block == (300, 1, 1))
    sweep(core.launch, stream, config, kernel, buffer, ctypes.c_int(7))
    sweep(StridedMemoryView.from_dlpack, buffer, -1, check=lambda view: view.shape == (1024,))

    stream.sync()
    path, host = "faults.bin", bytearray(8)
    sweep(io.write, path, buffer, check=lambda _: os.path.getsize(path) == 1024)
    sweep(io.read, path, check=lambda made: made.size == 1024)
    sweep(partial(io.read, path, host, ranges=[(0, 4), (0, 4)]), check=lambda _: host == b"\7\0\0\0" * 2)
    sweep(io.read, "absent", raises=FileNotFoundError)

    builder = device.create_graph_builder().begin_building()
    core.launch(builder, config, kernel, buffer, ctypes.c_int(7))
    builder.callback(lambda: None)
    builder.end_building()
    sweep(device.create_graph_builder)
    sweep(builder.complete, check=lambda graph: graph.launch(stream) is None)


descriptors = len(os.listdir("/proc/self/fd"))
gc.freeze()
globals()[sys.argv[2]]()
assert len(os.listdir("/proc/self/fd")) == descriptors
print(runs)
