"""The CPU device makes a missing wait show, and blocked work never holds up the rest."""

import ctypes
import time

import pytest
from cuda.bindings import driver

from tests.driver.helpers import assert_error, in_new_process, on_cpu_device, on_lazy_cpu_device, read, start
from tests.driver.scope import Scope
from tests.support import ok

pytestmark = pytest.mark.slow_under_asan


@on_lazy_cpu_device
def test_missing_wait_for_a_stream_shows():
    start()
    scope = Scope()
    stream, number = scope.stream(), scope.number()
    ok(scope.append(stream, number, 1))
    time.sleep(0.1)
    assert read(ctypes.addressof(number), 1) == b"\0"
    while driver.cuStreamQuery(stream)[0]:
        pass
    assert number.value == 1


@on_lazy_cpu_device
def test_missing_wait_between_streams_shows():
    start()
    scope = Scope()
    producer, consumer, number = scope.stream(), scope.stream(), scope.number()
    ok(scope.append(producer, number, 1))
    ok(scope.append(consumer, number, 2))
    ok(driver.cuStreamSynchronize(consumer))
    ok(driver.cuStreamSynchronize(producer))
    assert number.value == 21


@on_lazy_cpu_device
def test_use_after_a_free_in_another_stream_is_a_fault():
    start()
    scope = Scope()
    user, freer = scope.stream(), scope.stream()
    address = ok(driver.cuMemAllocAsync(16, user))
    ok(driver.cuMemsetD8Async(address, 0, 16, user))
    ok(driver.cuMemFreeAsync(address, freer))
    ok(driver.cuStreamSynchronize(freer))
    assert_error(driver.cuStreamSynchronize(user), "ILLEGAL_ADDRESS", "was not allocated")


@in_new_process(CUPRIC_DEVICE="cpu", CUPRIC_CPU_DELAY_MS="soon")
def test_bad_delay():
    assert_error(driver.cuInit(0), "INVALID_VALUE", 'CUPRIC_CPU_DELAY_MS is "soon"')


@on_cpu_device
def test_any_amount_of_work_can_be_blocked_at_once():
    """Each host function waits for its turn behind the first, which waits for the last stream."""
    start()
    scope = Scope()
    number, sleep = scope.number(), ctypes.cast(ctypes.CDLL(None).usleep, ctypes.c_void_p).value
    seen = []

    def wait(_):
        deadline = time.monotonic() + 30
        while not number.value and time.monotonic() < deadline:
            time.sleep(0.01)
        seen.append(number.value)

    ok(driver.cuLaunchHostFunc(scope.stream(), scope.function(wait), 0))
    time.sleep(0.1)
    for _ in range(300):
        ok(driver.cuLaunchHostFunc(scope.stream(), sleep, 0))
    ok(scope.append(scope.stream(), number, 1))
    ok(driver.cuCtxSynchronize())
    assert seen == [1]
