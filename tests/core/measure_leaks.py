"""Makes that many mixed calls, right and wrong, and prints as JSON how much each measure has grown meanwhile.

usage: python -m tests.core.measure_leaks COUNT
"""

import copy
import ctypes
import gc
import json
import pickle
import sys
from pathlib import Path

import numpy as np
from cupric import _native, core
from cupric.bindings import cufile, driver, nvjitlink, nvrtc, runtime, utils

from tests.core.valid_calls import CALLS, NAMES, ONLY_STREAM, Things
from tests.support import awkward

WRONG = [None, 2**70, -1, 2.5, "text", b"bytes", [1], awkward.Index("2"), awkward.Raising(), np.zeros(4)[::2]]
# These run a compiler, which would take all the time.
SLOW = ("compile", "link", "Linker", "Program")


def binding_calls(things):
    """Functions with their arguments. None of them leaves anything to destroy."""
    stream, address, host = things.stream.handle, things.buffer.handle, bytearray(8)
    function = driver.cuKernelGetFunction(things.kernel.handle)[1]
    params, copy_2d, array = driver.CUDA_KERNEL_NODE_PARAMS(), driver.CUDA_MEMCPY2D(), cufile.IOParams(2)
    config, attribute = driver.CUlaunchConfig(), driver.CUlaunchAttribute()
    kinds = driver.CUpointer_attribute
    both = [kinds.CU_POINTER_ATTRIBUTE_CONTEXT, kinds.CU_POINTER_ATTRIBUTE_RANGE_SIZE]

    def program(source, name):
        made = nvrtc.nvrtcCreateProgram(source, name, 1, [b"int x;"], [b"x.h"])[1]
        nvrtc.nvrtcGetProgramLog(made, bytearray(1))
        address = int(made)
        nvrtc.nvrtcDestroyProgram(made)
        # A destroyed handle is remembered until its address is used again, which ASan's allocator prevents.
        _native.forget_handle(address)

    def event(flags):
        driver.cuEventDestroy(driver.cuEventCreate(flags)[1])

    def assign(record, name):
        return lambda value: (setattr(record, name, value), getattr(record, name))

    return [
        (driver.cuCtxGetCurrent,),
        (driver.cuDeviceGetAttribute, driver.CUdevice_attribute(1), 0),
        (driver.cuDeviceGetName, 32, 0),
        (driver.cuDeviceGetUuid, driver.CUdevice(0)),
        (driver.cuGetErrorName, driver.CUresult(1)),
        (driver.cuStreamQuery, stream),
        (lambda source: driver.cuMemcpyHtoD(address, source, 8), b"12345678"),
        (lambda target: driver.cuMemcpyDtoH(dstHost=target, srcDevice=address, ByteCount=8), host),
        (driver.cuPointerGetAttributes, 2, both, address),
        (
            lambda value: driver.cuLaunchKernel(
                function, 1, 1, 1, 1, 1, 1, 0, stream, ((value,), (ctypes.c_int,)), 0
            ),
            7,
        ),
        (event, 2),
        (runtime.cudaGetDevice,),
        (runtime.make_cudaExtent, 1, 2, 3),
        (program, b"int y;", b"name"),
        (nvjitlink.get_error_log_size, 0),
        (driver.CUstream, 0x1230),
        (driver.CUresult, 1),
        (utils.get_cuda_native_handle, stream),
        (assign(copy_2d, "srcHost"), host),
        (assign(copy_2d, "dstDevice"), address),
        (assign(params, "kernelParams"), ((1.5, copy_2d), (ctypes.c_float, None))),
        (assign(config, "attrs"), [attribute, attribute]),
        (assign(driver.CUuuid(), "bytes"), bytes(16)),
        (assign(array, "opcode"), [0, 1]),
        (lambda index: repr(array[index]), 1),
        (lambda value: repr(driver.CUmemLocation(id=value)), 1),
    ]


def core_work():
    """Each call of the table, on objects that are made and dropped for it."""
    for make in CALLS:
        things = Things()
        function, right = make(things)
        if getattr(function, "func", function).__name__ in SLOW and right.get("code_type") != "c++":
            continue
        for change in [{}, *({name: value} for name in right for value in (2**70, "a\0b", WRONG[7]))]:

            def work(make=make, change=change):
                things = Things()
                function, right = make(things)
                function(**right | change)

            yield (work,)


def cheap_core_calls(things):
    for made in (getattr(things, name) for name in NAMES if name not in ("properties", "linker", "program")):
        yield repr, made
        for name in dir(made):
            if not name.startswith("__"):
                yield (lambda made=made, name=name: getattr(made, name),)
    yield lambda value: core.launch(things.stream, things.config, things.kernel, value), np.int32(1)
    yield lambda size: things.device.allocate(size, stream=things.stream), 8
    yield np.from_dlpack, things.legacy_pinned.allocate(8)
    yield lambda code: pickle.loads(pickle.dumps(code)), things.code
    yield copy.copy, things.config
    yield (things.stream.sync,)


def with_mistakes(calls):
    for function, *right in calls:
        yield function, *right
        for at in range(len(right)) if function is not repr else ():
            for value in WRONG:
                yield function, *right[:at], value, *right[at + 1 :]


def run(calls):
    failed = 0
    for function, *arguments in calls:
        try:
            function(*arguments)
        except Exception:
            failed += 1
    return failed


def measures(watched):
    ONLY_STREAM.sync()
    sys._clear_type_cache()
    gc.collect()
    references = [sys.getrefcount(each) for each in watched]
    return references, sys.getallocatedblocks(), len(gc.get_objects())


def main(count):
    sys.unraisablehook = lambda report: None
    core.Device().set_current()
    Path("data").write_bytes(bytes(1024))
    things = Things()
    cheap = list(with_mistakes([*binding_calls(things), *cheap_core_calls(things)]))
    calls = [*cheap * 8, *core_work()]
    arguments = [argument for _, *each in cheap for argument in each]
    classes = [
        each for each in gc.get_objects() if isinstance(each, type) and each.__module__.startswith("cupric")
    ]
    watched = list({id(each): each for each in [True, False, (), 0, *arguments, *classes]}.values())
    rounds = max(4, -(-count // len(calls)))
    for _ in range(2):
        run(calls)
        before = measures(watched)
    failed = sum(run(calls) for _ in range(rounds))
    after = measures(watched)
    references = {
        awkward.shown(each): b - a for each, a, b in zip(watched, before[0], after[0], strict=True) if a != b
    }
    report = {"rounds": rounds, "calls": rounds * len(calls), "failed": failed, "watched": len(watched)}
    print(
        json.dumps(
            report
            | {"references": references, "blocks": after[1] - before[1], "objects": after[2] - before[2]}
        )
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
