"""On the CPU device, what a thread reads before writing holds filler, and nothing of earlier threads'."""

from tests.driver.helpers import on_cpu_device, start
from tests.driver.scope import Scope
from tests.ptx.kernel import load, run, zeros

BEFORE = """
    #define SWAP(place) { unsigned found = *(volatile unsigned *)(place); \\
        *(volatile unsigned *)(place) = 7; out[blockIdx.x * blockDim.x + threadIdx.x] = found; }
    #define SWAP_REGISTER asm volatile("{ .reg .u32 r; st.u32 [%0], r; mov.u32 r, 7; }" \\
        :: "l"(out + blockIdx.x * blockDim.x + threadIdx.x));
    __device__ __noinline__ void in_frame(unsigned *out) { unsigned own[9]; SWAP(own + *zero) }
    __device__ __noinline__ void in_register(unsigned *out) { SWAP_REGISTER }
"""
BODIES = [
    "__shared__ unsigned first[3], second[70]; SWAP(second + threadIdx.x + first[*zero] * *zero)",
    "extern __shared__ unsigned dynamic[]; SWAP(dynamic + threadIdx.x)",
    "unsigned own[9]; SWAP(own + 8 + *zero)",
    "unsigned own[9]; in_frame(out); SWAP(own + 8 + *zero)",
    "in_frame(out); in_frame(out);",
    "SWAP((unsigned *)alloca(40 + *zero) + 9)",
    "SWAP_REGISTER",
    "in_register(out); in_register(out);",
    "void *taken = malloc(4); SWAP(taken) free(taken);",
]


@on_cpu_device
def test_every_thread_finds_filler():
    start()
    scope, blocks, threads = Scope(), 2 * 256, 70
    for body in BODIES:
        kernel = load(scope, body, "__device__ int zero[1];" + BEFORE, form="PTX")
        for _ in range(2):
            found = run(kernel, zeros(scope, blocks * threads), blocks, threads, 4 * threads)
            assert set(found.tolist()) == {0xCDCDCDCD}, body
