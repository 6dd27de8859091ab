"""Memory that a stream has been told to free is there for the next allocation, though the work lags."""

import mmap
import resource
from pathlib import Path

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, location, on_lazy_cpu_device, read, start
from tests.driver.scope import Scope
from tests.support import ok

MIB = 1 << 20


def free_bytes():
    return ok(driver.cuMemGetInfo())[0]


def use_once(stream, size, out, step, pool=None):
    """Passes the step's number through the last byte of an allocation, to `out`."""
    pool = pool or ok(driver.cuDeviceGetMemPool(0))
    address = int(ok(driver.cuMemAllocFromPoolAsync(size, pool, stream)))
    ok(driver.cuMemsetD8Async(address + size - 1, step % 256, 1, stream))
    ok(driver.cuMemcpyAsync(out + step, address + size - 1, 1, stream))
    ok(driver.cuMemFreeAsync(address, stream))
    return address


def check_steps(out, steps):
    ok(driver.cuCtxSynchronize())
    assert read(out, steps) == bytes(step % 256 for step in range(steps))


@pytest.mark.parametrize("stream_count", [1, 3])
def test_loop_behind_a_gate(scope, stream_count):
    streams, event, out = [scope.stream() for _ in range(stream_count)], scope.event(), scope.memory(30)
    size = free_bytes() // 10
    gate = scope.gate(streams[0])
    for step in range(30):
        use_once(streams[step % stream_count], size, out, step)
        ok(driver.cuEventRecord(event, streams[step % stream_count]))
        ok(driver.cuStreamWaitEvent(streams[(step + 1) % stream_count], event, 0))
    gate.open()
    check_steps(out, 30)


def test_loop_in_a_graph(scope):
    stream, out, size = scope.stream(), scope.memory(30), free_bytes() // 10
    ok(driver.cuStreamBeginCapture(stream, CU.STREAM_CAPTURE_MODE_GLOBAL))
    for step in range(30):
        use_once(stream, size, out, step)
    executable = scope.executable(scope.own(driver.cuStreamEndCapture(stream), driver.cuGraphDestroy))
    for _ in range(2):
        ok(driver.cuGraphLaunch(executable, stream))
    check_steps(out, 30)
    ok(driver.cuDeviceGraphMemTrim(0))


def mapped_and_resident_bytes():
    return [int(pages) * resource.getpagesize() for pages in Path("/proc/self/statm").read_text().split()[:2]]


def limit_address_space(more):
    resource.setrlimit(resource.RLIMIT_AS, (mapped_and_resident_bytes()[0] + more, resource.RLIM_INFINITY))


@on_lazy_cpu_device
def test_queued_allocations_take_no_pages():
    start()
    scope = Scope()
    stream, steps, total = scope.stream(), 300, free_bytes()
    host, managed = CU.MEM_ALLOCATION_TYPE_PINNED, CU.MEM_ALLOCATION_TYPE_MANAGED
    for place, kind in [("DEVICE", host), ("HOST", host), ("DEVICE", managed)]:
        pool, out = ok(driver.cuMemGetDefaultMemPool(location(place), kind)), scope.memory(steps)
        before = mapped_and_resident_bytes()[1]
        for _ in range(steps):
            address = int(ok(driver.cuMemAllocFromPoolAsync(total // 20, pool, stream)))
            ok(driver.cuMemFreeAsync(address, stream))
        assert mapped_and_resident_bytes()[1] - before < 200 * MIB
        use_once(stream, total // 20, out, 1, pool)
        ok(driver.cuStreamSynchronize(stream))
        assert read(out, 2) == b"\0\1"


@on_lazy_cpu_device
def test_memory_that_another_stream_frees_is_waited_for():
    start()
    scope = Scope()
    first, second, number, size = scope.stream(), scope.stream(), scope.number(), free_bytes() // 4 * 3
    for digit, stream in enumerate([first, second], 1):
        address = ok(driver.cuMemAllocAsync(size, stream))
        assert_status(driver.cuMemAllocAsync(size, stream), "OUT_OF_MEMORY")
        ok(scope.append(stream, number, digit))
        ok(driver.cuMemFreeAsync(address, stream))
    ok(driver.cuMemAlloc(size))
    assert number.value == 12


@on_lazy_cpu_device
def test_graph_that_needs_too_much_at_once():
    start()
    scope = Scope()
    stream, before = scope.stream(), free_bytes()
    ok(driver.cuStreamBeginCapture(stream, CU.STREAM_CAPTURE_MODE_GLOBAL))
    for address in [ok(driver.cuMemAllocAsync(before // 4 * 3, stream)) for _ in range(2)]:
        ok(driver.cuMemFreeAsync(address, stream))
    assert_status(
        driver.cuGraphLaunch(scope.executable(ok(driver.cuStreamEndCapture(stream))), stream), "OUT_OF_MEMORY"
    )
    assert free_bytes() == before


@on_lazy_cpu_device
def test_use_after_free_in_a_loop_is_still_a_fault():
    start()
    scope = Scope()
    stream, out, size = scope.stream(), scope.memory(12), free_bytes() // 2
    stale = [use_once(stream, size, out, step) for step in range(12)][-2]
    ok(driver.cuMemAllocAsync(size, stream))
    ok(driver.cuMemsetD8Async(stale, 0, 1, stream))
    assert_status(driver.cuStreamSynchronize(stream), "ILLEGAL_ADDRESS")


@on_lazy_cpu_device
def test_loop_that_outruns_the_addresses():
    start()
    stream, size = Scope().stream(), free_bytes()
    for _ in range(2 * (4 << 40) // size):
        ok(driver.cuMemFreeAsync(ok(driver.cuMemAllocAsync(size, stream)), stream))


@on_lazy_cpu_device
def test_limit_on_the_address_space():
    limit_address_space(2100 * MIB)
    start()
    scope = Scope()
    stream, out, total = scope.stream(), scope.memory(40), ok(driver.cuDeviceTotalMem(0))
    assert 900 * MIB < total <= 1050 * MIB
    for step in range(40):
        use_once(stream, total // 5, out, step)
    mmap.mmap(-1, 500 * MIB).close()
    check_steps(out, 40)
    everything = ok(driver.cuMemAlloc(free_bytes()))
    assert_status(driver.cuMemAlloc(1), "OUT_OF_MEMORY")
    assert read(everything, 1) == b"\xcd"
