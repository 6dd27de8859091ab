"""What the tests of the driver API, the runtime API and PTX share."""

import ctypes
import functools
import inspect
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from cuda.bindings import driver, nvrtc, runtime

from tests.support import ok, output_of, python

_IS_CHILD = "TEST_IS_IN_ITS_OWN_PROCESS"


def _enumerators(module, prefix):
    kinds = [getattr(getattr(module, name), "__members__", {}) for name in dir(module)]
    members = {name: member for kind in kinds for name, member in kind.items()}
    return SimpleNamespace(**{name.removeprefix(prefix): member for name, member in members.items()})


CU, RT = _enumerators(driver, "CU_"), _enumerators(runtime, "cuda")


def assert_status(result, status):
    """Checks a call's status, named without `CUDA_ERROR_`, `CUDA_`, `cudaError` or `cuda`."""
    __tracebackhide__ = True
    spellings = [prefix + status for prefix in ("CUDA_ERROR_", "CUDA_", "cudaError", "cuda")]
    assert result[0].name in spellings, f"{result[0].name}, not {status}"


def assert_error(result, status, words):
    """Also checks the driver's message. Only for the CPU device, whose wording is ours."""
    __tracebackhide__ = True
    assert_status(result, status)
    message = ok(driver.cuGetErrorString(result[0])).decode()
    assert words in message, message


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


def in_new_process(**variables):
    """A decorator that runs a test in a process of its own, with these variables set and CUDA not started.

    That process runs pytest on the one test, with no conftest.py and so no fixture.
    """

    def decorate(test):
        if _IS_CHILD in os.environ:
            return test

        @functools.wraps(test)
        def run_child():
            code = "import sys, cupric, pytest; cupric.activate(); sys.exit(pytest.main(sys.argv[1:]))"
            options = ["-q", "--capture=no", "--noconftest", "-p", "no:cacheprovider"]
            command = [*python(code), *options, f"{inspect.getfile(test)}::{test.__name__}"]
            output_of(command, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **{_IS_CHILD: 1}, **variables)

        return run_child

    return decorate


on_cpu_device = in_new_process(CUPRIC_DEVICE="cpu")
# With so long a delay, no work runs until something waits for it.
on_lazy_cpu_device = in_new_process(CUPRIC_DEVICE="cpu", CUPRIC_CPU_DELAY_MS=3600000)


def start():
    ok(driver.cuInit(0))
    primary = ok(driver.cuDevicePrimaryCtxRetain(0))
    ok(driver.cuCtxSetCurrent(primary))
    return primary


def on_new_thread(function, context=None):
    def call():
        ok(driver.cuCtxSetCurrent(context or 0))
        return function()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call).result()


def location(kind, number=0):
    return driver.CUmemLocation(type=getattr(CU, f"MEM_LOCATION_TYPE_{kind}"), id=number)


def pool_properties(kind="DEVICE", number=0, **more):
    return driver.CUmemPoolProps(
        allocType=CU.MEM_ALLOCATION_TYPE_PINNED, location=location(kind, number), **more
    )


def copy_description(kind, source, destination, **members):
    """Each end is a dictionary of members without their prefix, with one of Host, Device and Array."""
    for prefix, end in (("src", source), ("dst", destination)):
        (place,) = {"Host", "Device", "Array"} & set(end)
        members[f"{prefix}MemoryType"] = getattr(CU, f"MEMORYTYPE_{place.upper()}")
        members |= {prefix + name: value for name, value in end.items()}
    return kind(**members)


def row_copy(destination, source, size):
    ends = {"Device": source}, {"Device": destination}
    return copy_description(driver.CUDA_MEMCPY3D, *ends, WidthInBytes=size, Height=1, Depth=1)


def launch(executable):
    ok(driver.cuGraphLaunch(executable, 0))
    ok(driver.cuStreamSynchronize(0))


def result_of(executable, number):
    number.value = 0
    launch(executable)
    return number.value
