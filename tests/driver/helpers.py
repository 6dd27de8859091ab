"""What the driver suite shares. A mismatch does not end its test, so one run on a GPU shows them all."""

import ctypes
import functools
import inspect
from pathlib import Path

from cuda.bindings import driver, nvrtc
from support import ok

mismatches = []


def _note(text):
    caller = inspect.stack()[2]
    mismatches.append(f"{Path(caller.filename).name}:{caller.lineno}: {text}")


def gives(result, status):
    """Checks a call's status, named without `CUDA_ERROR_`, `CUDA_`, `cudaError` or `cuda`."""
    if result[0].name not in (
        f"CUDA_ERROR_{status}",
        f"CUDA_{status}",
        f"cudaError{status}",
        f"cuda{status}",
    ):
        _note(f"{result[0].name}, not {status}")


def same(actual, expected, label=""):
    if actual != expected:
        _note(f"{actual!r:.400}, not {expected!r:.400} {label}")


@functools.cache
def compiled(source, *options, form="CUBIN"):
    """CUDA C++ as a CUBIN or as PTX, for compute capability 9.0 unless an option says otherwise."""
    if not any(option.startswith("-arch") for option in options):
        options += ("-arch=sm_90",)
    program = ok(nvrtc.nvrtcCreateProgram(source.encode(), b"test.cu", 0, [], []))
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    part = "ProgramLog" if status else form
    output = bytearray(ok(getattr(nvrtc, f"nvrtcGet{part}Size")(program)))
    ok(getattr(nvrtc, f"nvrtcGet{part}")(program, output))
    ok(nvrtc.nvrtcDestroyProgram(program))
    assert not status, output.decode()
    return bytes(output)


def packed(*values):
    """`kernelParams` for 64-bit parameters."""
    return tuple(map(int, values)), (ctypes.c_uint64,) * len(values)


def read(address, size):
    """Waits for the legacy stream, and so for every blocking one."""
    host = bytearray(size)
    ok(driver.cuMemcpyDtoH(host, address, size))
    return bytes(host)
