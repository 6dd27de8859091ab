"""Streams and their order, events, host functions, and launches."""

import ctypes
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, compiled, on_new_thread, packed, read
from tests.driver.scope import CALLBACK, SOURCE
from tests.support import ok

LEGACY, PER_THREAD = driver.CU_STREAM_LEGACY, driver.CU_STREAM_PER_THREAD


def settled(number):
    """The value once all that can run has had time to."""
    time.sleep(0.1)
    return number.value


def test_properties(scope, context):
    least, greatest = ok(driver.cuCtxGetStreamPriorityRange())
    assert (least, greatest) == (0, -5)
    urgent = scope.own(driver.cuStreamCreateWithPriority(1, -100), driver.cuStreamDestroy)
    idle = scope.own(driver.cuStreamCreateWithPriority(0, 100), driver.cuStreamDestroy)
    streams = [(LEGACY, 0, 0), (PER_THREAD, 0, 0), (urgent, 1, greatest), (idle, 0, least)]
    for stream, flags, priority in streams:
        assert (ok(driver.cuStreamGetFlags(stream)), ok(driver.cuStreamGetPriority(stream))) == (
            flags,
            priority,
        )
        assert (ok(driver.cuStreamGetCtx(stream)), int(ok(driver.cuStreamGetDevice(stream)))) == (context, 0)
        assert ok(driver.cuStreamGetCtx_v2(stream)) == (context, driver.CUgreenCtx(0))
        assert_status(driver.cuStreamQuery(stream), "SUCCESS")
    assert len({ok(driver.cuStreamGetId(stream)) for stream, _, _ in streams}) == 4
    assert ok(driver.cuStreamGetId(0)) == ok(driver.cuStreamGetId(LEGACY))
    assert_status(driver.cuStreamCreate(0x100), "INVALID_VALUE")
    assert_status(driver.cuStreamDestroy(0), "INVALID_HANDLE")


def test_stream_runs_in_order_and_on_its_own(scope):
    held, free, number = scope.stream(), scope.stream(), scope.number()
    gate = scope.gate(held)
    for digit in (2, 3, 4):
        ok(scope.append(held, number, digit))
    ok(scope.append(free, number, 1))
    ok(driver.cuStreamSynchronize(free))
    assert_status(driver.cuStreamQuery(held), "NOT_READY")
    assert number.value == 1
    gate.open()
    deadline = time.monotonic() + 30
    while number.value != 1234 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert number.value == 1234


@pytest.mark.parametrize(
    ("first", "second", "waits"),
    [
        ("legacy", "blocking", True),
        ("blocking", "legacy", True),
        ("legacy", "per thread", True),
        ("per thread", "legacy", True),
        ("legacy", "non-blocking", False),
        ("non-blocking", "legacy", False),
        ("blocking", "blocking", False),
        ("per thread", "blocking", False),
    ],
)
def test_default_stream_rules(scope, first, second, waits):
    known = {"legacy": LEGACY, "per thread": PER_THREAD}
    first, second = (known.get(kind) or scope.stream(kind == "non-blocking") for kind in (first, second))
    number = scope.number()
    gate = scope.gate(first)
    ok(scope.append(first, number, 1))
    ok(scope.append(second, number, 2))
    if waits:
        assert settled(number) == 0
    else:
        ok(driver.cuStreamSynchronize(second))
    gate.open()
    ok(driver.cuCtxSynchronize())
    assert number.value == (12 if waits else 21)


def test_waiting_for_the_legacy_stream_waits_for_blocking_ones(scope):
    gate = scope.gate(scope.stream(0))
    assert_status(driver.cuStreamQuery(LEGACY), "NOT_READY")
    gate.open_soon()
    ok(driver.cuStreamSynchronize(LEGACY))
    assert gate.is_open


def test_each_thread_has_its_own_default_stream(scope, context):
    scope.gate(PER_THREAD)
    assert_status(on_new_thread(lambda: driver.cuStreamQuery(PER_THREAD), context), "SUCCESS")
    assert_status(driver.cuStreamQuery(PER_THREAD), "NOT_READY")


def test_work_outlives_its_stream(scope):
    stream, number = ok(driver.cuStreamCreate(CU.STREAM_NON_BLOCKING)), scope.number()
    gate = scope.gate(stream)
    ok(scope.append(stream, number, 1))
    ok(driver.cuStreamDestroy(stream))
    gate.open_soon()
    ok(driver.cuCtxSynchronize())
    assert number.value == 1


def test_wait_is_for_the_record_before_it(scope):
    first, second, event, number = scope.stream(), scope.stream(), scope.event(), scope.number()
    ok(driver.cuStreamWaitEvent(second, event, 0))
    ok(driver.cuStreamSynchronize(second))
    gate = scope.gate(first)
    ok(scope.append(first, number, 1))
    ok(driver.cuEventRecord(event, first))
    assert_status(driver.cuEventQuery(event), "NOT_READY")
    ok(driver.cuStreamWaitEvent(second, event, 0))
    ok(scope.append(second, number, 2))
    ok(driver.cuEventRecordWithFlags(event, LEGACY, 0))
    ok(driver.cuEventSynchronize(event))
    assert settled(number) == 0
    gate.open()
    ok(driver.cuStreamSynchronize(second))
    assert number.value == 12


def test_elapsed_time(scope):
    stream, start, end = scope.stream(), scope.event(), scope.event(CU.EVENT_BLOCKING_SYNC)
    untimed = scope.event(CU.EVENT_DISABLE_TIMING)
    assert_status(driver.cuEventQuery(start), "SUCCESS")
    assert_status(driver.cuEventElapsedTime(start, end), "INVALID_HANDLE")
    ok(driver.cuEventRecord(start, stream))
    ok(driver.cuEventSynchronize(start))
    gate = scope.gate(stream)
    ok(driver.cuEventRecord(untimed, stream))
    ok(driver.cuEventRecord(end, stream))
    assert_status(driver.cuEventElapsedTime(start, end), "NOT_READY")
    gate.open_soon()
    ok(driver.cuEventSynchronize(end))
    assert 90 < ok(driver.cuEventElapsedTime(start, end)) < 60000
    assert ok(driver.cuEventElapsedTime(end, start)) < 0
    assert_status(driver.cuEventElapsedTime(start, untimed), "INVALID_HANDLE")


def test_bad_events(scope):
    event, stream = scope.event(), scope.stream()
    assert_status(driver.cuEventCreate(0x100), "INVALID_VALUE")
    assert_status(driver.cuEventCreate(CU.EVENT_INTERPROCESS), "INVALID_VALUE")
    assert_status(driver.cuEventRecordWithFlags(event, stream, 0x100), "INVALID_VALUE")
    assert_status(driver.cuEventRecordWithFlags(event, stream, CU.EVENT_RECORD_EXTERNAL), "ILLEGAL_STATE")
    assert_status(driver.cuStreamWaitEvent(stream, event, 0x100), "INVALID_VALUE")
    assert_status(driver.cuStreamWaitEvent(stream, 0, 0), "INVALID_HANDLE")
    for call in (driver.cuEventQuery, driver.cuEventSynchronize, driver.cuEventDestroy):
        assert_status(call(0), "INVALID_HANDLE")
    other = ok(driver.cuCtxCreate(None, 0, 0))
    assert_status(driver.cuEventRecord(event, 0), "INVALID_HANDLE")
    assert_status(driver.cuStreamWaitEvent(0, event, 0), "SUCCESS")
    ok(driver.cuCtxDestroy(other))


def test_host_functions_take_their_turn(scope):
    stream, number, seen = scope.stream(), scope.number(), []

    def host(digit):
        number.value = number.value * 10 + digit

    def callback(handle, status, digit):
        seen.append((handle, status))
        host(digit)

    ok(scope.append(stream, number, 1))
    ok(driver.cuLaunchHostFunc(stream, scope.function(host), 2))
    ok(scope.append(stream, number, 3))
    ok(driver.cuStreamAddCallback(stream, scope.function(callback, CALLBACK), 4, 0))
    ok(scope.append(stream, number, 5))
    assert_status(
        driver.cuStreamAddCallback(stream, scope.function(callback, CALLBACK), 4, 1), "INVALID_VALUE"
    )
    ok(driver.cuStreamSynchronize(stream))
    assert (number.value, seen) == (12345, [(int(stream), 0)])


def test_what_a_host_function_may_call(scope, context):
    stream, other, event, number = scope.stream(), scope.stream(), scope.event(), scope.number()
    calls = [
        (lambda: driver.cuMemAlloc(1), "CUDA_ERROR_NOT_PERMITTED"),
        (lambda: driver.cuCtxSetCurrent(context), "CUDA_ERROR_NOT_PERMITTED"),
        (lambda: driver.cuEventCreate(0), "CUDA_ERROR_NOT_PERMITTED"),
        (lambda: scope.append(other, number, 1), "CUDA_ERROR_NOT_PERMITTED"),
        (lambda: driver.cuStreamQuery(stream), "CUDA_ERROR_NOT_READY"),
        (lambda: driver.cuEventRecord(event, other), "CUDA_SUCCESS"),
        (lambda: driver.cuEventSynchronize(event), "CUDA_SUCCESS"),
    ]
    statuses = []
    host = scope.function(lambda _: statuses.extend(call()[0].name for call, _ in calls))
    ok(driver.cuLaunchHostFunc(stream, host, 0))
    ok(driver.cuStreamSynchronize(stream))
    assert statuses == [expected for _, expected in calls]


@pytest.mark.parametrize(
    ("write", "wait", "top"),
    [
        (driver.cuStreamWriteValue32, driver.cuStreamWaitValue32, 2**32 - 1),
        (driver.cuStreamWriteValue64, driver.cuStreamWaitValue64, 2**64 - 1),
    ],
)
def test_values(scope, write, wait, top):
    waiter, writer, word = scope.stream(), scope.stream(), scope.number()
    address = ctypes.addressof(word)
    for comparison, operand, before, after in [("GEQ", 5, 4, 6), ("AND", 4, 3, 6), ("NOR", 1, top - 1, 0)]:
        word.value = before
        ok(wait(waiter, address, operand, getattr(CU, f"STREAM_WAIT_VALUE_{comparison}")))
        time.sleep(0.05)
        assert_status(driver.cuStreamQuery(waiter), "NOT_READY")
        ok(write(writer, address, after, 0))
        ok(driver.cuStreamSynchronize(waiter))
        assert word.value == after
    assert_status(write(writer, address + 1, 0, 0), "INVALID_VALUE")
    assert_status(write(writer, address, 0, 0x100), "INVALID_VALUE")
    assert_status(wait(waiter, 0, 0, 0), "INVALID_VALUE")


def test_ways_to_launch(scope):
    address, kernel = scope.memory(8), scope.count_kernel
    arguments = packed(address)
    ok(driver.cuLaunchKernel(kernel, 2, 3, 4, 5, 3, 2, 0, 0, arguments, 0))
    ok(driver.cuLaunchCooperativeKernel(kernel, 1, 1, 1, 40, 1, 1, 0, 0, arguments))
    shape = {f"{what}Dim{axis}": 2 for what in ("grid", "block") for axis in "XYZ"}
    ok(driver.cuLaunchKernelEx(driver.CUlaunchConfig(**shape), kernel, arguments, 0))
    buffer, size = ctypes.c_uint64(address), ctypes.c_size_t(8)
    extra = (ctypes.c_void_p * 5)(1, ctypes.addressof(buffer), 2, ctypes.addressof(size), 0)
    ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, ctypes.addressof(extra)))
    assert read(address, 8) == struct.pack("Q", 720 + 40 + 64 + 1)
    assert_status(
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, ctypes.addressof(extra)),
        "INVALID_VALUE",
    )
    assert_status(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0), "INVALID_VALUE")
    assert_status(driver.cuLaunchKernel(kernel, 0, 1, 1, 1, 1, 1, 0, 0, arguments, 0), "INVALID_VALUE")
    assert_status(driver.cuLaunchKernel(kernel, 1, 1, 1, 1025, 1, 1, 0, 0, arguments, 0), "INVALID_VALUE")
    assert_status(driver.cuLaunchKernel(0, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0), "INVALID_HANDLE")


def test_many_threads(scope, context):
    threads, rounds, size = 16, 20, 4096
    slices = scope.memory(threads * rounds * size)
    tools = [(scope.stream(), scope.event(), scope.pinned(size)) for _ in range(threads)]

    def fill(index):
        stream, done, staging = tools[index]
        ok(driver.cuCtxSetCurrent(context))
        for turn in range(index * rounds, (index + 1) * rounds):
            ctypes.memset(staging, turn % 251, size)
            ok(driver.cuMemcpyHtoDAsync(slices + turn * size, staging, size, stream))
            ok(driver.cuEventRecord(done, stream))
            ok(driver.cuEventSynchronize(done))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(threads)))
    expected = b"".join(bytes([turn % 251]) * size for turn in range(threads * rounds))
    assert read(slices, len(expected)) == expected


@pytest.mark.parametrize("blocked_in", ["free", "copy", "load", "full queue"])
def test_calls_that_keep_the_gil_wait_for_no_other_thread(scope, context, blocked_in):
    """The gate's watchdog needs the GIL, so a call that waited here would hang for good."""
    address, number, image = ok(driver.cuMemAlloc(16)), scope.number(), compiled(SOURCE)
    blockers = {
        "free": lambda: driver.cuMemFree(address),
        "copy": lambda: driver.cuMemcpyDtoH(bytearray(16), address, 16),
        "load": lambda: driver.cuModuleUnload(ok(driver.cuModuleLoadData(image))),
        "full queue": lambda: [scope.append(0, number, 0) for _ in range(5000)],
    }
    gate = scope.gate(0)
    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(on_new_thread, blockers[blocked_in], context)
        time.sleep(0.1)
        for _ in range(2):
            assert (ok(driver.cuCtxGetCurrent()), ok(driver.cuCtxGetDevice())) == (
                context,
                ok(driver.cuDeviceGet(0)),
            )
            assert ok(driver.cuDeviceGetCount()) and ok(driver.cuDriverGetVersion())
            for attribute in driver.CUdevice_attribute:
                driver.cuDeviceGetAttribute(attribute, 0)
        gate.open()
        blocked.result()


def test_newest_form_of_launching_a_host_function(scope):
    """Its name gives cuLaunchHostFunc_v2 from CUDA 13.2 on. An older form ignores the last argument."""
    address, _ = ok(driver.cuGetProcAddress(b"cuLaunchHostFunc", ok(driver.cuDriverGetVersion()), 0))
    call, seen = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3, ctypes.c_uint)(address), []
    assert call(None, scope.function(seen.append), 5, 0) == 0
    ok(driver.cuCtxSynchronize())
    assert seen == [5]
