"""What the CPU device fixes and a GPU leaves open: its version, and the contents of new memory."""

import pytest
from cuda.bindings import driver, nvrtc, runtime

from tests.driver.helpers import CU, on_cpu_device, read, start
from tests.support import ok

pytestmark = pytest.mark.slow_under_asan


@on_cpu_device
def test_version_is_no_older_than_the_compiler():
    major, minor = ok(nvrtc.nvrtcVersion())
    assert ok(driver.cuDriverGetVersion()) == ok(runtime.cudaRuntimeGetVersion()) >= 1000 * major + 10 * minor


@on_cpu_device
def test_new_memory_is_not_zeroed():
    start()
    managed = driver.cuMemAllocManaged(64, CU.MEM_ATTACH_GLOBAL)
    for result in (driver.cuMemAlloc(64), driver.cuMemAllocAsync(64, 0), driver.cuMemAllocHost(64), managed):
        assert read(ok(result), 64) == b"\xcd" * 64
