"""Runs a RawKernel, which needs NVRTC, and a matrix product, which needs cuBLAS."""

from cuda import pathfinder

found = {}
load = pathfinder.load_nvidia_dynamic_lib


def load_and_note(name):
    found[name] = load(name).abs_path
    return load(name)


pathfinder.load_nvidia_dynamic_lib = load_and_note

import cupy  # noqa: E402
import reporting  # noqa: E402

SOURCE = 'extern "C" __global__ void square(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }'
squares = cupy.zeros(64, "int32")
cupy.RawKernel(SOURCE, "square")((1,), (64,), (squares,))
matrix = cupy.arange(4, dtype="float32").reshape(2, 2)

reporting.report(squares=squares.tolist(), product=(matrix @ matrix).tolist(), found=found)
