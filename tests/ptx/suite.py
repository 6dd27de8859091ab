"""Compiles and runs the kernels in kernels/."""

import ast
import re
from pathlib import Path

import numpy as np
from cuda.bindings import driver
from cuda.pathfinder import find_nvidia_header_directory

from tests.driver.helpers import compiled, packed, read
from tests.ptx.edges import noise
from tests.support import ok

FOLDER = Path(__file__).with_name("kernels")
SIZE, DYNAMIC_SHARED = 65536, 4096
BUILDS = {"optimised": (), "debug": ("-G",)}


def _extents(text):
    value = ast.literal_eval(text)
    return value if isinstance(value, tuple) else (value, 1, 1)


_EXTENTS = r"(\d+|\([\d, ]+\))"
KERNELS = {
    name: (path.name, _extents(grid) + _extents(block))
    for path in sorted(FOLDER.glob("*.cu"))
    for name, grid, block in re.findall(rf"^KERNEL\((\w+), {_EXTENTS}, {_EXTENTS}\)", path.read_text(), re.M)
}


def include_options():
    folders = [FOLDER, find_nvidia_header_directory("cudart"), find_nvidia_header_directory("cccl")]
    return [f"-I{each}" for each in folders]


def image(file, build="optimised", form="CUBIN"):
    options = [*include_options(), "--device-int128", *BUILDS[build]]
    return compiled(f'#include "{file}"', *options, form=form)


def run(name, build):
    """The words that the kernel leaves."""
    file, shape = KERNELS[name]
    module = ok(driver.cuModuleLoadData(image(file, build)))
    given, out = ok(driver.cuMemAlloc(SIZE)), ok(driver.cuMemAlloc(SIZE))
    ok(driver.cuMemcpyHtoD(given, noise("input", SIZE // 8), SIZE))
    ok(driver.cuMemsetD8(out, 0, SIZE))
    function = ok(driver.cuModuleGetFunction(module, name.encode()))
    (status,) = driver.cuLaunchKernel(function, *shape, DYNAMIC_SHARED, 0, packed(given, out), 0)
    status = status or driver.cuCtxSynchronize()[0]
    assert not status, driver.cuGetErrorString(status)[1]
    words = np.frombuffer(read(out, SIZE), np.uint32)
    ok(driver.cuMemFree(given))
    ok(driver.cuMemFree(out))
    ok(driver.cuModuleUnload(module))
    return words
