"""What only the CPU device does: saying where a kernel goes wrong, refusing by name, and Ctrl-C."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.ptx import suite
from tests.ptx.launcher import command
from tests.support import output_of

pytestmark = pytest.mark.slow_under_asan


def outcome(body, **how):
    return output_of(command(body, **how), CUPRIC_DEVICE="cpu")


@pytest.mark.parametrize(
    "how",
    [{}, {"form": "PTX"}, {"options": ("-G",)}, {"options": ("-rdc=true",)}],
    ids=["cubin", "ptx", "debug", "relocatable"],
)
def test_message_names_kernel_block_thread_and_both_lines(how):
    body = "out[threadIdx.x] = 1;\nif (blockIdx.x == 2 && threadIdx.x == 41)\nout[100] = 2;\nout[3] = 3;"
    assert re.fullmatch(
        r"CUDA_ERROR_ILLEGAL_ADDRESS kernel k, block \(2,0,0\), thread \(41,0,0\), PTX line \d+ "
        r"\(test.cu:4\): 4-byte write at global address 0x\w+, which is out of bounds: "
        r"offset 400 in 400 bytes",
        outcome(body, blocks=4, **how),
    )


@pytest.mark.parametrize("form", ["CUBIN", "PTX"])
@pytest.mark.parametrize(
    ("qualifier", "place"), [("", "(test.cu:1, inlined at test.cu:3)"), ("__noinline__", "(test.cu:1)")]
)
def test_fault_in_a_device_function(form, qualifier, place):
    before = f"__device__ {qualifier} void put(int *p) {{ *p = 1; }}"
    assert place in outcome("out[0] = 1;\nput(out - 1);", before=before, form=form)


def test_fault_in_the_second_of_two_linked_units():
    then = """
        from tests.driver.images import jit_linked
        caller = '__device__ void f(int *); extern "C" __global__ void k(int *p) { f(p); }'
        callee = "\\n" * 20 + "__device__ void f(int *p) { p[-1] = 0; }"
        units = [compiled(each, "-rdc=true") for each in (caller, callee)]
        module = ok(driver.cuModuleLoadData(jit_linked(*units)))
        finish(launch())
    """
    assert "(test.cu:21): 4-byte write" in outcome("", then=then)


@pytest.mark.parametrize(
    ("body", "status", "part"),
    [
        ("assert(threadIdx.x != 37);", "ASSERT", "assertion `threadIdx.x != 37` failed at test.cu:2"),
        ('printf("%s", (char *)out + 400);', "ILLEGAL_ADDRESS", "1-byte read"),
        ("int *volatile p = new int; delete p; *p = 1;", "ILLEGAL_ADDRESS", "4 bytes that was freed"),
        ("int *volatile p = new int; delete p; delete p;", "ILLEGAL_ADDRESS", "freed already"),
        ('int own; asm("red.add.u32 [%0], 1;" :: "l"(&own));', "INVALID_ADDRESS_SPACE", "local address"),
        (
            "*out = ((volatile int *)alloca(*out + 8))[*out + 4];",
            "ILLEGAL_ADDRESS",
            "local address",
        ),
        (
            "*out = *(volatile int *)alloca(*out + 600000);",
            "ILLEGAL_ADDRESS",
            "with an alloca of 600000",
        ),
        (
            "__shared__ volatile int a[8], b[8]; a[*out + 8] = 1; *out = b[*out];",
            "ILLEGAL_ADDRESS",
            "write at shared address 0x20, which is out of bounds: offset 32 in 32 bytes",
        ),
        (
            "__shared__ volatile int a[8], b[9]; a[*out] = 1; *out = b[*out + 9];",
            "ILLEGAL_ADDRESS",
            "offset 36 in 36 bytes",
        ),
        (
            "__shared__ volatile int a[8]; extern __shared__ volatile int b[]; a[0] = 1; *out = b[*out - 1];",
            "ILLEGAL_ADDRESS",
            "4-byte read at shared address",
        ),
        ("free(out);", "ILLEGAL_ADDRESS", "which malloc did not give"),
        ("*out = deep(out);", "ILLEGAL_ADDRESS", "the stack overflows"),
        ("((void (*)())out)();", "INVALID_PC", "no device function"),
        (
            "auto volatile f = deep; ((void (*)(int, int))f)(1, 2);",
            "LAUNCH_FAILED",
            "parameters or result differ",
        ),
        ("__syncwarp(*out + 1);", "ILLEGAL_INSTRUCTION", "leaves out lane 1"),
        (
            "if (threadIdx.x % 2) __syncthreads(); else *out = __shfl_sync(~0u, *out, 1);",
            "LAUNCH_FAILED",
            "(test.cu:2): shfl.sync.idx with mask 0xffffffff can never complete: "
            "other threads wait at barrier 0",
        ),
        ('asm("bar.sync 1, 96;");', "LAUNCH_FAILED", "barrier 1 can never complete: it expects more threads"),
        (
            '__shared__ long b; asm("mbarrier.init.b64 [%0], 1; mbarrier.arrive.b64 _, [%0], 2;"'
            ' :: "l"(&b));',
            "LAUNCH_FAILED",
            "a count of 2",
        ),
    ],
)
def test_faults(body, status, part):
    before = "__device__ int deep(int *p) { return *p ? 0 : deep(p) * deep(p) + 1; }"
    message = outcome(body, before=before)
    assert message.startswith(f"CUDA_ERROR_{status} kernel k, block (0,0,0), thread (")
    assert part in message


def test_mbarrier_that_can_never_complete():
    body = """__shared__ cuda::barrier<cuda::thread_scope_block> b;
        if (!threadIdx.x) init(&b, 64);
        __syncthreads();
        if (threadIdx.x < 60) b.arrive_and_wait();
        __syncthreads();"""
    message = outcome(body, before="\n#include <cuda/barrier>\n", options=suite.include_options())
    assert message.startswith("CUDA_ERROR_LAUNCH_FAILED kernel k, block (0,0,0)")
    assert "an mbarrier can never complete: it lacks 4 of 64 arrivals" in message


@pytest.mark.parametrize(
    ("waiter", "arriver"),
    [
        ("*(volatile int *)out", "closed(&b)"),
        ("__syncthreads()", "__syncthreads()"),
        ("", "__nanosleep(9999)"),
    ],
    ids=["watching global memory", "working in step with the waiter", "sleeping"],
)
def test_mbarrier_that_completes_late(waiter, arriver):
    before = """__device__ int closed(long *b) { int c; asm volatile("{ .reg .pred p;"
        "mbarrier.test_wait.parity.b64 p, [%1], 0; selp.b32 %0, 0, 1, p; }" : "=r"(c) : "l"(b));
        return c; }"""
    body = f"""__shared__ long b;
        if (!threadIdx.x) asm volatile("mbarrier.init.b64 [%0], 32;" :: "l"(&b));
        __syncthreads();
        if (threadIdx.x >= 32) while (closed(&b)) {waiter};
        else {{
            for (long long end = clock64() + 300000000; clock64() < end;) {arriver};
            asm volatile("mbarrier.arrive.b64 _, [%0];" :: "l"(&b));
        }}"""
    assert outcome(body, before=before).startswith("CUDA_SUCCESS")


def test_wait_with_a_limit_of_its_own():
    body = """__shared__ cuda::barrier<cuda::thread_scope_block> b;
        init(&b, 2);
        assert(!b.try_wait_for(b.arrive(), cuda::std::chrono::milliseconds(500)));
        for (long long end = clock64() + 2200000000; clock64() < end;)
            asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%0], 0; }" :: "l"(&b));"""
    how = {"before": "\n#include <cuda/barrier>\n", "options": suite.include_options(), "threads": 1}
    assert outcome(body, **how).startswith("CUDA_SUCCESS")


def test_grid_synchronisation_is_refused():
    then = """
        kernel = ok(driver.cuModuleGetFunction(module, b"k"))
        finish(driver.cuLaunchCooperativeKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, packed(out))[0])
    """
    message = outcome('asm("mov.u32 %0, %%envreg1;" : "=r"(*out));', then=then)
    assert re.match(r"CUDA_ERROR_NOT_SUPPORTED kernel k, PTX line \d+: .* grid synchronisation", message)


def test_clocks_advance():
    assert "SUCCESS" in outcome(
        "long long start = clock64(); while (clock64() < start + 1000000); assert(clock());"
    )


@contextmanager
def running(body, then, **how):
    """Goes on once the kernel has run long enough for the device to handle Ctrl-C."""
    arguments = command(body, then=then, **how)
    env = {**os.environ, "CUPRIC_DEVICE": "cpu"}
    with subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            yield child
        finally:
            child.kill()


# The address changes when the device installs its own handler of SIGINT.
START = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def handler():
        action = (ctypes.c_size_t * 32)()
        ctypes.CDLL(None).sigaction(signal.SIGINT, None, action)
        return action[0]
    pythons = handler()
    launch()
    while handler() == pythons:
        time.sleep(0.01)
"""


@pytest.mark.parametrize(
    ("body", "blocks", "wait"),
    [
        ("while (!*(volatile int *)out);", 4, "driver.cuCtxSynchronize()"),
        ("while (!*(volatile int *)out) __syncthreads();", 1, "time.sleep(100)"),
        ("*out = 1;", 2**31 - 1, "driver.cuMemcpyDtoH(bytearray(4), out, 4)"),
    ],
    ids=["spinning", "while the program sleeps", "a vast grid"],
)
def test_ctrl_c(body, blocks, wait):
    then = f"""{START}
    try:
        print("running", flush=True)
        {wait}
        time.sleep(100)
    except KeyboardInterrupt:
        finish(0)
        print(handler() == pythons)
    """
    with running(body, then, blocks=blocks) as child:
        time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        message, restored = child.communicate(timeout=60)[0].splitlines()
    assert re.fullmatch(r"CUDA_ERROR_LAUNCH_FAILED kernel k, .*PTX line \d+.*: stopped by Ctrl-C", message)
    assert restored == "True"


def test_kernel_that_ends_soon_after_ctrl_c_keeps_its_context():
    then = f"""
    out = ok(driver.cuMemHostAlloc(4, 0))
    flag = ctypes.c_int.from_address(out)
    flag.value = 0{START}
    try:
        print("running", flush=True)
        time.sleep(100)
    except KeyboardInterrupt:
        flag.value = 1
        finish(0)
    """
    with running("while (!*(volatile int *)out);", then) as child:
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].startswith("CUDA_SUCCESS")
