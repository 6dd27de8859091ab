"""The interpreter forks or exits while its threads are at work, and its finalizers still use Cupric."""

import os
import time

import pytest

from tests.support import python, run

pytestmark = [pytest.mark.slow_under_tsan, pytest.mark.races]

START = """
    import ctypes, os, random, sys, threading, time
    import cupric.core as core
    from cupric import io
    from cupric.bindings import cufile, driver, nvjitlink, nvrtc

    contents = random.randbytes(1 << 20)
    with open("file", "wb") as file:
        file.write(contents)
    device = core.Device()
    device.set_current()
    description = cufile.Descr()
    description.type, description.handle.fd = cufile.FileHandleType.OPAQUE_FD, os.open("file", os.O_RDWR)
    handle = cufile.handle_register(description.ptr)
"""

# Memory that a daemon thread uses by address is kept alive here, since Python cannot see that use.
DAEMONS = """
    def lasting(thing):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
        return thing

    def read_new(stream, buffer):
        io.read("file", stream=stream)

    def read_bytes(stream, buffer):
        assert io.read("file", bytearray(len(contents))) == contents

    def write(stream, buffer):
        io.write("file", buffer, stream=stream)

    def read_blocking(stream, buffer):
        assert cufile.read(handle, buffer.handle, len(contents), 0, 0) == len(contents)

    def write_in_stream(stream, buffer, words=lasting([ctypes.c_ssize_t(n) for n in (9999, 0, 0, 0)])):
        cufile.write_async(handle, buffer.handle, *map(ctypes.addressof, words), stream.handle)
        stream.sync()
        assert words[3].value == 9999

    def read_in_batch(stream, buffer, batch=cufile.batch_io_set_up(1), events=lasting(cufile.IOEvents())):
        entry = cufile.IOParams(mode=cufile.BatchMode.BATCH, fh=handle)
        entry.u.batch.dev_ptr_base, entry.u.batch.size_ = buffer.handle, len(contents)
        cufile.batch_io_submit(batch, 1, entry.ptr, 0)
        cufile.batch_io_get_status(batch, 1, ctypes.addressof(one), events.ptr, 0)
        assert events.ret == len(contents)

    def compile_and_load(stream, buffer):
        core.Program('extern "C" __global__ void k() {}', "c++").compile("cubin").get_kernel("k")

    def compile_raw(stream, buffer):
        program = nvrtc.nvrtcCreateProgram(b"__global__ void k() {}", b"k.cu", 0, [], [])[1]
        assert nvrtc.nvrtcCompileProgram(program, 0, [])[0] == nvrtc.nvrtcDestroyProgram(program)[0] == 0

    def keep_at(work, started):
        device.set_current()
        stream = device.create_stream()
        buffer = lasting(io.read("file", stream=stream))
        while not resting.is_set():
            work(stream, buffer)
            started.set()
        rested.release()
        threading.Event().wait()

    def start(*works):
        for work in works:
            started = threading.Event()
            threading.Thread(target=keep_at, args=(work, started), daemon=True).start()
            assert started.wait(200)

    resting, rested = threading.Event(), threading.Semaphore(0)
    one = lasting(ctypes.c_uint(1))
    TRANSFERS = read_new, read_bytes, write, read_blocking, write_in_stream, read_in_batch
"""


def check(code, folder, output, shares=3):
    """Once, or again and again for a share of DURATION."""
    end = time.monotonic() + float(os.environ.get("DURATION", 0)) / shares
    while True:
        done = run(python(START + code), cwd=folder)
        assert (done.returncode, done.stderr, done.stdout.split()) == (0, "", output.split())
        if time.monotonic() > end:
            return


def test_exit_with_daemon_threads_in_transfers(tmp_path):
    code = """
    class Last:
        def __del__(self, read=io.read, contents=contents, memory=bytearray(len(contents)), say=os.write):
            say(1, b"%r" % (read("file", memory) == contents))

    sys.last = Last()  # the daemons keep this module's own globals alive
    start(*TRANSFERS)
    time.sleep(random.random() / 100)
    """
    check(DAEMONS + code, tmp_path, "True")


def test_exit_with_daemon_threads_in_the_compiler(tmp_path):
    code = """
    start(compile_and_load, compile_raw)
    time.sleep(random.random() / 20)
    """
    check(DAEMONS + code, tmp_path, "")


def test_fork_among_transfers(tmp_path):
    code = """
    import signal, warnings
    warnings.simplefilter("ignore")
    start(*TRANSFERS)
    linker = nvjitlink.create(1, ["-arch=sm_90"])
    # ThreadSanitizer gives up if a child's thread gets the stack of one of the parent's, so none may fit.
    libc, attributes = ctypes.CDLL(None), (ctypes.c_long * 16)()
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 27))
    # AddressSanitizer's malloc, unlike glibc's, may be left locked in the child.
    if hasattr(libc, "__asan_init"):
        resting.set()
        assert all(rested.acquire() for _ in TRANSFERS)
    for _ in range(3):
        if os.fork() == 0:
            signal.alarm(200)
            libc.pthread_setattr_default_np(attributes)
            nvjitlink.destroy(nvjitlink.create(1, ["-arch=sm_90"]))
            nvjitlink.destroy(linker)
            memory = io.read("file", bytearray(len(contents)))
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            count = cufile.write(handle, address, len(contents), 0, 0)
            cufile.handle_deregister(handle)
            cufile.driver_close()
            os._exit(not (memory == contents and count == len(contents)))
        print(os.wait()[1])
    """
    check(DAEMONS + code, tmp_path, "0 " * 3)


def test_finalizer_at_shutdown_is_the_first_to_ask(tmp_path):
    """Nothing can be imported by then, and the classes of handles, enums and errors have yet to be built."""
    code = """
    class Last:
        def __init__(self):
            program = core.Program('extern "C" __global__ void k() {}', "c++")
            code, stream = program.compile("cubin"), device.create_stream()
            builder = device.create_graph_builder().begin_building().end_building()
            self.buffer, self.stream = device.allocate(9, stream=stream), stream
            self.things = [program, code, code.get_kernel("k"), stream, stream.record(), stream.context]
            self.things += [builder.complete(), device.memory_resource, self.buffer]
            self.more = sys, cufile, driver, handle, contents, bytearray(9)

        def __del__(self):
            sys, cufile, driver, handle, contents, host = self.more
            print(sys.meta_path, *(type(thing.handle).__name__ for thing in self.things if int(thing.handle)))
            self.stream.sync()
            print(cufile.read(handle, self.buffer.handle, 9, 5, 0))
            print(driver.cuMemcpyDtoH(host, self.buffer.handle, 9)[0].name, host == contents[5:14])
            cufile.handle_deregister(handle)
            try:
                cufile.read(handle, self.buffer.handle, 9, 0, 0)
            except cufile.cuFileError as error:
                print(error.status)
            try:
                self.stream.record() - self.stream.record()
            except RuntimeError:
                print("untimed")

    last = Last()
    """
    names = "nvrtcProgram CUlibrary CUkernel CUstream CUevent CUcontext CUgraphExec CUmemoryPool int"
    check(code, tmp_path, f"None {names} 9 CUDA_SUCCESS True 5027 untimed", shares=float("inf"))
