"""Compiles the same kernels on one thread and on several, with whichever package provides cuda.core.

Prints both times and their ratio. It needs no GPU.
"""

import argparse
import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

from cuda.core import Program, ProgramOptions

# Each number gives other code, so that no cache can answer for the compiler.
SOURCE = """
extern "C" __global__ void waves(double *values) {
    double x = values[threadIdx.x];
#pragma unroll
    for (int i = 1; i <= 12; i++)
        x = sin(x * i + NUMBER) + exp(x / (i + NUMBER)) * log(fabs(x) + i);
    values[threadIdx.x] = x;
}
"""


def build(number: int) -> bytes:
    options = ProgramOptions(arch="sm_90", define_macro=("NUMBER", str(number)), no_cache=True)
    code = Program(SOURCE, "c++", options).compile("cubin").code
    assert isinstance(code, bytes)
    return hashlib.sha256(code).digest()


def timed(threads: int, programs: int) -> tuple[float, list[bytes]]:
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        digests = list(pool.map(build, range(1, programs + 1)))
        return time.perf_counter() - start, digests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--programs", type=int, default=32)
    chosen = parser.parse_args()
    build(0)  # loads the compiler
    serial, expected = timed(1, chosen.programs)
    parallel, digests = timed(chosen.threads, chosen.programs)
    if digests != expected or len(set(digests)) != chosen.programs:
        raise SystemExit("the threads did not make the same cubins")
    package = Program.__module__.partition(".")[0]
    print(
        f"{package}: {chosen.programs} programs take {serial:.2f} s on one thread "
        f"and {parallel:.2f} s on {chosen.threads}; ratio {parallel / serial:.2f}"
    )


if __name__ == "__main__":
    main()
