"""printf, assert, and the errors of kernels that go wrong in ways that a GPU notices too."""

import pytest

from tests.ptx.launcher import command
from tests.support import output_of

pytestmark = pytest.mark.slow_under_asan

PRINTED = {
    '"%d %i %u %x %#X %o|", -5, 7, -1, 255, 255, 8': "-5 7 4294967295 ff 0XFF 10|",
    '"%5d|%-5d|%05d|%+d|% d|%.3d|", 1, 2, 3, 4, 5, 6': "    1|2    |00003|+4| 5|006|",
    '"%c %lld %lu %hd %llx|", 65, -1ll << 40, 1ul << 63, 70000, ~0ull': (
        "A -1099511627776 9223372036854775808 4464 ffffffffffffffff|"
    ),
    '"%f %.2e %g %10.3f %a|", 1.5f, 12345.678, 1e-5, -2.0, 0.75': (
        "1.500000 1.23e+04 1e-05     -2.000 0x1.8p-1|"
    ),
    '"%s|%8s|%-4s|%.2s|", "one", "two", "x", "three"': "one|     two|x   |th|",
    '"%p 100%% %*d|", (void *)0x1234, 4, 7': "0x1234 100%    7|",
    '"%f %f|", 1.0 / out[0], -1.0 / out[0]': "inf -inf|",
    '"nothing to convert"': "nothing to convert",
}


@pytest.mark.parametrize("options", [(), ("-G",)], ids=["optimised", "debug"])
def test_printf(options):
    body = "".join(f'printf({arguments}); printf("\\n");' for arguments in PRINTED)
    body += 'printf("%d\\n", printf("%d%d", 8, 9));'
    lines = output_of(command(body, threads=1, options=options)).splitlines()
    assert lines[:-1] == [*PRINTED.values(), "892"]


def test_printf_from_many_threads_keeps_lines_whole():
    lines = output_of(
        command('printf("block %d thread %d\\n", blockIdx.x, threadIdx.x);', blocks=9)
    ).splitlines()
    assert sorted(lines[:-1]) == sorted(f"block {b} thread {t}" for b in range(9) for t in range(64))


def test_alloca():
    before = """
        __device__ __noinline__ int sum(const int *above, int count) {
            int *own = (int *)alloca(4 * count + 4);
            for (int i = 0; i <= count; i++) own[i] = above[i] + 1;
            return (count ? sum(own, count - 1) : 0) + own[count];
        }"""
    body = """
        int count = threadIdx.x % 4, *zeros = (int *)alloca(4 * count + 4);
        for (int i = 0; i <= count; i++) zeros[i] = out[i];
        assert(sum(zeros, count) == (count + 1) * (count + 2) / 2 && !zeros[count]);
        for (int i = 0; i < 10000; i++)
            asm volatile("{ .reg .u64 s, p; stacksave.u64 s; alloca.u64 p, 64; stackrestore.u64 s; }");"""
    assert output_of(command(body, before=before)).startswith("CUDA_SUCCESS")


def test_heap_has_the_contexts_limit():
    body = "for (int i = 0; i < 9; i++) free(malloc(4 << 20));"
    body += 'printf("%d %d\\n", !malloc(4 << 20), !malloc(40 << 20));'
    assert output_of(command(body, threads=1)).splitlines()[0] == "0 1"
    then = "ok(driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_MALLOC_HEAP_SIZE, 128 << 20)); finish(launch())"
    assert output_of(command(body, threads=1, then=then)).splitlines()[0] == "0 0"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert(threadIdx.x < 64);", "SUCCESS"),
        ("assert(threadIdx.x != 37);", "ERROR_ASSERT"),
        ("out[1ll << 36] = 1;", "ERROR_ILLEGAL_ADDRESS"),
        ("*(int *)((char *)out + 2 + out[1]) = 1;", "ERROR_MISALIGNED_ADDRESS"),
        ("__shared__ int s[4]; s[out[0]] = 1; out[0] = s[out[1] + 100000];", "ERROR_ILLEGAL_ADDRESS"),
        ("if (threadIdx.x == 5) __trap();", "ERROR_LAUNCH_FAILED"),
        ("__brkpt();", "ERROR_LAUNCH_FAILED"),
    ],
)
def test_faults(body, status):
    assert output_of(command(body)).split()[0] == f"CUDA_{status}"
