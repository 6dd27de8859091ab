"""Runs a kernel in a process of its own, since a fault may outlast its context and printf uses stdout."""

import sys

from tests.support import python

# nvcc has this function, and NVRTC does not.
ALLOCA = (
    "static __device__ __forceinline__ void *alloca(size_t n) {"
    'asm volatile("alloca.u64 %0, %0, 16;" : "+l"(n)); return __cvta_local_to_generic(n); }'
)
PROGRAM = """
    import ctypes, signal, sys, time
    import cupric
    cupric.activate()
    sys.path[:0] = {path!r}
    from cuda.bindings import driver
    from tests.driver.helpers import compiled, packed
    from tests.support import ok

    ok(driver.cuInit(0))
    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(0))))
    module = ok(driver.cuModuleLoadData({image}))
    out = ok(driver.cuMemAlloc(400))
    ok(driver.cuMemsetD8(out, 0, 400))
    ok(driver.cuCtxSynchronize())

    def launch():
        kernel = ok(driver.cuModuleGetFunction(module, b"k"))
        return driver.cuLaunchKernel(kernel, {blocks}, 1, 1, {threads}, 1, 1, 0, 0, packed(out), 0)[0]

    def finish(status):
        status = status or driver.cuCtxSynchronize()[0]
        print(status.name, driver.cuGetErrorString(status)[1].decode())
"""


def command(body, *, before="", blocks=1, threads=64, options=(), form="CUBIN", then="finish(launch())"):
    """The kernel's body starts on the second line of test.cu. `out` has 100 words of zeros."""
    source = f'{ALLOCA} {before} extern "C" __global__ void k(int *out) {{\n{body}\n}}'
    image = f"compiled({source!r}, *{options!r}, form={form!r})"
    program = python(PROGRAM.format(path=sys.path, image=image, blocks=blocks, threads=threads))
    return [*program[:-1], program[-1] + python(then)[-1]]
