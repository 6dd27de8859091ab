"""Ctrl-C ends any wait for the CPU device, and a program that ends leaves its endless work behind."""

import contextlib
import os
import signal
import subprocess
import sys

from tests.support import IMPORT_PATH, python

START = f"""
    import atexit, ctypes, signal, sys, time
    import cupric
    cupric.activate()
    sys.path[:0] = {IMPORT_PATH!r}
    from cuda.bindings import driver
    from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, ObjectCode, launch
    from tests.support import ok

    signal.signal(signal.SIGINT, signal.default_int_handler)
    device = Device()
    device.set_current()
    stream, pinned = device.create_stream(), LegacyPinnedMemoryResource().allocate(4)
    kernel = ObjectCode.from_ptx(b'''.version 8.0 .target sm_90 .address_size 64
        .visible .entry nap(.param .u64 milliseconds) {{
        .reg .u64 %left; .reg .pred %p; ld.param.u64 %left, [milliseconds];
        again: nanosleep.u32 1000000; sub.u64 %left, %left, 1; setp.ne.u64 %p, %left, 0; @%p bra again; }}
    ''').get_kernel("nap")

    def nap(milliseconds):
        launch(stream, LaunchConfig(grid=1, block=1), kernel, ctypes.c_uint64(milliseconds))
"""


@contextlib.contextmanager
def side_by_side(programs, **variables):
    """Runs the programs at the same time, since they mostly sleep."""
    env = {**os.environ, "CUPRIC_DEVICE": "cpu", **variables}
    with contextlib.ExitStack() as stack:
        children = []
        for program in programs:
            command = [sys.executable, "-c", python(START)[-1] + python(program)[-1]]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            children.append(stack.enter_context(subprocess.Popen(command, env=env, text=True, **pipes)))
            stack.callback(children[-1].kill)
        yield children


def test_ctrl_c_ends_a_wait_for_queued_work():
    kernels = "[nap(5) for _ in range(30000)]"
    host_functions = """address, _ = ok(driver.cuGetProcAddress(b"cuLaunchHostFunc", 13000, 0))
        add = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(address)
        assert not any(add(None, ctypes.CDLL(None).usleep, 5000) for _ in range(30000))"""
    cases = [
        (kernels, "driver.cuStreamSynchronize(stream.handle)"),
        (kernels, "driver.cuEventSynchronize((event := stream.record()).handle)"),
        (kernels, "driver.cuMemFree(ok(driver.cuMemAlloc(1)))"),
        (host_functions, "driver.cuCtxSynchronize()"),
        (
            "driver.cuStreamWaitValue32(0, pinned.handle, 1, 1)",
            "driver.cuMemcpyDtoH(bytearray(4), pinned.handle, 4)",
        ),
    ]
    # The address changes when the device installs its own handler of SIGINT.
    program = """
        import threading
        def handler():
            ctypes.CDLL(None).sigaction(signal.SIGINT, None, action := (ctypes.c_size_t * 32)())
            return action[0]
        def announce():
            while not is_waiting or handler() == pythons:
                time.sleep(0.01)
            time.sleep(0.2)
            print("waiting", flush=True)
        pythons, is_waiting = handler(), False
        threading.Thread(target=announce).start()
        {}
        try:
            is_waiting = True
            {}
        except KeyboardInterrupt:
            print(driver.cuGetErrorString(driver.cuCtxSynchronize()[0])[1].decode(), handler() == pythons)
    """
    with side_by_side([program.format(*case) for case in cases], CUPRIC_CPU_DELAY_MS="3600000") as children:
        for child in children:
            assert child.stdout.readline() == "waiting\n"
            child.send_signal(signal.SIGINT)
        for child in children:
            assert child.communicate(timeout=60)[0].endswith("stopped by Ctrl-C True\n")


def test_python_exits_behind_endless_work():
    endings = {
        "nap(10**9)": 0,
        "nap(10**9); sys.exit(3)": 3,
        "def main(own=pinned): nap(10**9); raise ValueError\nmain()": 1,
        "def main(own): nap(10**9); sys.exit(4)\nmain(LegacyPinnedMemoryResource().allocate(4))": 4,
        "own = LegacyPinnedMemoryResource().allocate(4, stream=stream); nap(10**9)": 0,
        "atexit.register(driver.cuMemFree, ok(driver.cuMemAlloc(1))); nap(10**9)": 0,
        "driver.cuStreamWaitValue32(stream.handle, pinned.handle, 1, 1)": 0,
    }
    with side_by_side(endings) as children:
        assert [child.wait(60) for child in children] == [*endings.values()]
        assert all("has stopped its unfinished work" in child.stdout.read() for child in children)


def test_work_that_the_program_may_want_is_not_stopped():
    saver = """
        class Saver:
            def __del__(self, wait=stream.sync, write=sys.stdout.write):
                wait()
                write("saved\\n")
        saver = Saver()
        [nap(5) for _ in range(600)]
    """
    own_handler = """
        import os, threading
        signal.signal(signal.SIGINT, lambda *_: None)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        [nap(5) for _ in range(400)]
        stream.sync()
        print("saved")
    """
    late = "nap(2500); atexit.register(lambda: (stream.sync(), print('saved')))"
    free_before_the_end = "nap(2500); pinned.close(); stream.sync(); print('saved')"
    with side_by_side([saver, own_handler, late, free_before_the_end]) as children:
        assert [child.communicate(timeout=60)[0] for child in children] == ["saved\n"] * 4


def test_second_ctrl_c_overrules_the_programs_own_handler():
    program = """
        import os, threading
        def press():
            while True:
                time.sleep(0.2)
                os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, lambda *_: None)
        [nap(5) for _ in range(30000)]
        threading.Thread(target=press, daemon=True).start()
        print(driver.cuGetErrorString(driver.cuCtxSynchronize()[0])[1].decode(), flush=True)
    """
    with side_by_side([program]) as (child,):
        assert child.stdout.readline().endswith("stopped by Ctrl-C\n")
