"""Python objects are closed or changed while other threads use them. DURATION makes the races long."""

import contextlib
import ctypes
import itertools
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import cufile, driver, nvjitlink
from cuda.core import DeviceMemoryResource, LegacyPinnedMemoryResource, Linker, Program, launch
from cupric import io

from tests.bindings.compilers import PTX, TOOLS
from tests.core.helpers import ONE, adder, compiled, fetch, zeros
from tests.support import download, ok

pytestmark = [pytest.mark.slow_under_tsan, pytest.mark.races]

CASES = 14
SECONDS = float(os.environ.get("DURATION", 0)) / CASES
rng = random.Random(os.environ.get("SEED", 1))
CONTENTS = rng.randbytes(1 << 19)
CLOSED = (RuntimeError, "closed")


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(CONTENTS)
    return tmp_path / "file"


def rounds(fewest):
    end = time.monotonic() + SECONDS
    yield from range(fewest)
    while time.monotonic() < end:
        yield


def race(device, make, use, close=lambda thing: thing.close(), refusal=CLOSED, fewest=5, users=3):
    """Two threads close what `make` gave, once it is in use. Each user goes on until it is refused."""

    def keep_using(thing, in_use):
        device.set_current()
        try:
            while True:
                use(thing)
                in_use.set()
        except refusal[0] as error:
            return error, in_use.is_set()
        finally:
            in_use.set()

    def close_soon(thing, in_use):
        in_use.wait()
        time.sleep(rng.random() / 1000)
        close(thing)

    with ThreadPoolExecutor(users + 2) as pool:
        for _ in rounds(fewest):
            arguments = make(), threading.Event()
            at_work = [pool.submit(keep_using, *arguments) for _ in range(users)]
            for closer in [pool.submit(close_soon, *arguments) for _ in range(2)]:
                closer.result()
            for user in at_work:
                error, was_served = user.result()
                assert refusal[1] in str(error) and was_served, error


# cuda.core and cupric.io. A launch's stream and buffer race in test_lifetimes.py.


def test_event(device, stream):
    def use(event):
        stream.record(event)
        stream.wait(event)
        event.sync()

    race(device, device.create_event, use)


def test_pool(device, stream):
    def use(pool):
        buffer = pool.allocate(4, stream=stream)
        buffer.fill(np.int32(7), stream=stream)
        assert fetch(buffer, stream) == [7]

    race(device, lambda: DeviceMemoryResource(device, {"max_size": 1 << 25}), use)


def test_program_in_a_compile(device):
    def use(program):
        assert program.compile("cubin").code.startswith(b"\x7fELF")

    race(device, lambda: Program("__global__ void k() {}", "c++"), use, fewest=1)


def test_linker(device):
    code = compiled("__global__ void k() {}", "ptx")

    def use(linker):
        assert linker.link("cubin").code.startswith(b"\x7fELF")
        assert linker.get_error_log() == ""

    race(device, lambda: Linker(code), use, fewest=3)


def test_linker_passes_from_thread_to_thread():
    """nvJitLink alone crashes in a thread's next link once another has ended the last one."""
    steps = [
        lambda handle: nvjitlink.add_data(handle, nvjitlink.InputType.PTX, PTX, len(PTX), "nothing"),
        nvjitlink.complete,
        nvjitlink.get_linked_cubin_size,
        nvjitlink.destroy,
    ]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for threads in itertools.product([first, second], repeat=len(steps)):
            handle = first.submit(nvjitlink.create, 1, ["-arch=sm_90"]).result()
            results = [
                thread.submit(step, handle).result() for thread, step in zip(threads, steps, strict=True)
            ]
            assert results[2] > 0


def captured(device, out):
    builder = device.create_graph_builder().begin_building()
    launch(builder, ONE, adder(), out, 1)
    builder.callback(lambda: None)
    return builder.end_building()


def test_graph(device, stream):
    out, launched = zeros(device, stream), []

    def use(graph):
        graph.launch(stream)
        launched.append(1)
        stream.sync()

    race(device, lambda: captured(device, out).complete(), use)
    assert fetch(out, stream) == [len(launched)]


def test_graph_builder(device, stream):
    out, launched = zeros(device, stream), []

    def use(builder):
        builder.complete().launch(stream)
        launched.append(1)

    race(device, lambda: captured(device, out), use)
    assert fetch(out, stream) == [len(launched)]


@pytest.mark.parametrize("pinned", [False, True], ids=["device", "pinned"])
def test_buffer_in_a_transfer(pinned, device, stream, path):
    resource = LegacyPinnedMemoryResource() if pinned else device.memory_resource

    def use(buffer):
        copy = path.with_name("copy")
        io.read(path, buffer, stream=stream)
        io.write(copy, buffer, stream=stream)
        assert copy.read_bytes() == CONTENTS

    race(device, lambda: resource.allocate(len(CONTENTS), stream=stream), use, users=1)


def test_stream_of_a_transfer(device, stream, path):
    def use(own):
        buffer = io.read(path, stream=own)
        assert download(buffer, stream) == CONTENTS

    race(device, device.create_stream, use)


def test_bytes_in_a_transfer(device, path):
    def use(memory):
        io.read(path, memory, ranges=[(0, len(CONTENTS))])
        assert bytes(memory) in (CONTENTS, b"")
        time.sleep(0.001)

    def empty(memory):
        while memory:
            with contextlib.suppress(BufferError):
                memory.clear()
            time.sleep(0.0001)

    race(device, lambda: bytearray(len(CONTENTS)), use, empty, (ValueError, "the memory has 0"), users=1)


# The bindings


@pytest.mark.parametrize("tool", TOOLS)
def test_compiler_handle(tool, device):
    make, get_size, get, destroy, expected = TOOLS[tool]

    def use(handle):
        result = bytearray(get_size(handle))
        get(handle, result)
        assert expected in result

    def close(handle):
        with contextlib.suppress(ValueError):
            destroy(handle)

    race(device, make, use, close, (ValueError, "has been destroyed"), fewest=2)


def test_struct_whose_list_is_replaced(device, stream):
    """The call reads the struct and its list without the GIL."""
    function = ok(driver.cuModuleGetFunction(module := ok(driver.cuModuleLoadData(PTX)), b"nothing"))
    priority = driver.CUlaunchAttribute()
    priority.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PRIORITY

    def make():
        config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream, config.attrs, config.numAttrs = stream.handle, [priority], 1
        return [config]

    def replace_and_drop(box):
        with contextlib.suppress(IndexError):
            for _ in range(100):
                box[0].attrs = [priority]
                time.sleep(0)
        box.clear()

    def use(box):
        ok(driver.cuLaunchKernelEx(box[0], function, 0, 0))
        stream.sync()

    race(device, make, use, replace_and_drop, (IndexError, "out of range"))
    ok(driver.cuModuleUnload(module))


def test_cufile_handle(device, path):
    """The users need the GIL between their reads, while deregistering waits for those."""

    def make():
        description = cufile.Descr()
        description.type, description.handle.fd = cufile.FileHandleType.OPAQUE_FD, os.open(path, os.O_RDONLY)
        return cufile.handle_register(description.ptr), [description.handle.fd]

    def use(file):
        memory = ctypes.create_string_buffer(len(CONTENTS))
        assert cufile.read(file[0], ctypes.addressof(memory), len(CONTENTS), 0, 0) == len(CONTENTS)
        assert memory.raw == CONTENTS

    def close(file):
        cufile.handle_deregister(file[0])
        with contextlib.suppress(IndexError):
            os.close(file[1].pop())

    race(device, make, use, close, (cufile.cuFileError, "HANDLE_NOT_REGISTERED"))
    cufile.driver_close()
