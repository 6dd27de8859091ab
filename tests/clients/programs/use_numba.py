"""A kernel that calls a device function in CUDA C, a reduction, and an enum of the bindings in a kernel."""

import gc

import numpy as np
import reporting
from cuda.bindings.runtime import cudaRoundMode
from numba import cuda

TRIPLE = 'extern "C" __device__ int triple(long long *result, long long x) { *result = 3 * x; return 0; }'
triple = cuda.declare_device("triple", "int64(int64)", link=cuda.CUSource(TRIPLE))


@cuda.jit
def fill(values, mode):
    i = cuda.grid(1)
    if i < values.size and mode == cudaRoundMode.cudaRoundZero:
        values[i] = triple(i) + 1


@cuda.reduce
def add(a, b):
    return a + b


stream = cuda.stream()
values = cuda.to_device(np.zeros(1000, np.int64), stream=stream)
fill[8, 128, stream](values, cudaRoundMode.cudaRoundZero)
stream.synchronize()

results = {"values": values.copy_to_host().tolist(), "total": int(add(values))}

# It drops its ObjectCodes, and then unloads their libraries itself.
del fill, add, values, stream
gc.collect()
cuda.current_context().reset()

reporting.report(**results)
