"""Runs a kernel that is not expected to fault, in the calling process."""

import ctypes

import numpy as np
from cuda.bindings import driver
from kit import compiled, packed
from launcher import ALLOCA
from support import ok


def load(bench, body, before="", options=(), form="CUBIN"):
    source = f'{ALLOCA}\n{before}\nextern "C" __global__ void k(unsigned *out) {{\n{body}\n}}'
    module = bench.own(driver.cuModuleLoadData(compiled(source, *options, form=form)), driver.cuModuleUnload)
    return ok(driver.cuModuleGetFunction(module, b"k"))


def zeros(bench, count):
    """Words that the host and the device can both reach."""
    return np.ctypeslib.as_array((ctypes.c_uint32 * count).from_address(bench.pinned(4 * count)))


def run(kernel, out, blocks=1, threads=1, shared=0):
    ok(driver.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared, 0, packed(out.ctypes.data), 0))
    (status,) = driver.cuCtxSynchronize()
    assert not status, driver.cuGetErrorString(status)[1]
    return out
