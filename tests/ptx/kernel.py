"""Runs a kernel that is not expected to fault, in the calling process."""

import ctypes

import numpy as np
from cuda.bindings import driver

from tests.driver.helpers import compiled, packed
from tests.ptx.launcher import ALLOCA
from tests.support import ok


def load(scope, body, before="", options=(), form="CUBIN"):
    source = f'{ALLOCA}\n{before}\nextern "C" __global__ void k(unsigned *out) {{\n{body}\n}}'
    module = scope.own(driver.cuModuleLoadData(compiled(source, *options, form=form)), driver.cuModuleUnload)
    return ok(driver.cuModuleGetFunction(module, b"k"))


def zeros(scope, count):
    """Words that the host and the device can both reach."""
    return np.ctypeslib.as_array((ctypes.c_uint32 * count).from_address(scope.pinned(4 * count)))


def run(kernel, out, blocks=1, threads=1, shared=0):
    ok(driver.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared, 0, packed(out.ctypes.data), 0))
    (status,) = driver.cuCtxSynchronize()
    assert not status, driver.cuGetErrorString(status)[1]
    return out
