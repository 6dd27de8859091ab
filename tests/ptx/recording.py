"""What a GPU gave for each instruction and kernel, as digests. `make record` runs this file."""

# ruff: noqa: E402

import functools
import hashlib
import sys
from pathlib import Path

PATH = Path(__file__).with_name("recorded.txt")

if __name__ == "__main__":
    import cupric

    cupric.activate()

from cuda.bindings import driver, nvrtc

from tests.ptx import suite, sweep
from tests.ptx.forms import APPROXIMATE, FAMILIES
from tests.support import ok


def digest(array):
    return hashlib.blake2s(array.tobytes(), digest_size=4).hexdigest()


def digests_of_family(name):
    if name in FAMILIES:
        return [digest(row) for row in sweep.run(FAMILIES[name])]
    forms = APPROXIMATE[name]
    return [digest(sweep.kinds_at_the_edges(*each)) for each in zip(forms, sweep.run(forms), strict=True)]


def digests_of_kernel(name):
    return [digest(suite.run(name, build)) for build in suite.BUILDS]


@functools.cache
def recorded():
    lines = (line.split("\t") for line in PATH.read_text().splitlines() if not line.startswith("#"))
    return {name: digests.split() for name, digests in lines}


def record():
    ok(driver.cuInit(0))
    device = ok(driver.cuDeviceGetName(100, 0)).split(b"\0")[0].decode()
    if "CPU device" in device:
        sys.exit("Results are recorded from a GPU of compute capability 9.0, and this is the CPU device.")
    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(0))))
    results = {name: digests_of_family(name) for name in FAMILIES | APPROXIMATE}
    results |= {name: digests_of_kernel(name) for name in suite.KERNELS}
    major, minor = ok(nvrtc.nvrtcVersion())
    versions = f"driver {ok(driver.cuDriverGetVersion())}, NVRTC {major}.{minor}"
    lines = [f"{name}\t{' '.join(digests)}\n" for name, digests in results.items()]
    PATH.write_text(f"# Written by `make record` on {device}, {versions}.\n" + "".join(lines))
    print(f"Recorded {sum(map(len, results.values()))} results from {device}")


if __name__ == "__main__":
    record()
