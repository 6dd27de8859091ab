"""What the CPU device promises where a GPU promises nothing. These use it even beside a GPU."""

import ctypes
import functools
import re
import time
from pathlib import Path

import cupric
import list_cpu_calls
import pytest
from cuda.bindings import driver, nvrtc, runtime
from description import API_FOLDER, Typedef
from description import read as read_description

from tests.driver.helpers import CU, alone, gives, packed, read, result_of, row_copy, same, start
from tests.driver.scope import Scope
from tests.support import ROOT, ok

pytestmark = pytest.mark.slow_under_asan

on_cpu = functools.partial(alone, CUPRIC_DEVICE="cpu")
never_unasked = functools.partial(on_cpu, CUPRIC_CPU_DELAY_MS=3600000)
PACKAGE = Path(cupric.__file__).parent


def explains(result, status, words):
    gives(result, status)
    text = ok(driver.cuGetErrorString(result[0])).decode()
    assert words in text, text


def test_table_of_calls_is_current(programs):
    page = list_cpu_calls.page(programs.parent / "lib/libcupric_cpu.so.0")
    assert (ROOT / "docs/reference/cpu-calls.md").read_text() == page


def test_suite_uses_every_call(programs):
    files = [path for folder in ("driver", "runtime") for path in (ROOT / "tests" / folder).glob("*.py")]
    used = set(re.findall(r"\bcu\w+", "".join(path.read_text() for path in files)))
    present = list_cpu_calls.implemented(programs.parent / "lib/libcupric_cpu.so.0")
    assert len(present) > 300
    assert present - used == set()


@never_unasked
def test_missing_wait_for_a_stream_shows():
    start()
    scope = Scope()
    stream, number = scope.stream(), scope.number()
    ok(scope.append(stream, number, 1))
    time.sleep(0.1)
    same(read(ctypes.addressof(number), 1), b"\0")
    while driver.cuStreamQuery(stream)[0]:
        pass
    same(number.value, 1)


@never_unasked
def test_missing_wait_between_streams_shows():
    start()
    scope = Scope()
    producer, consumer, number = scope.stream(), scope.stream(), scope.number()
    ok(scope.append(producer, number, 1))
    ok(scope.append(consumer, number, 2))
    ok(driver.cuStreamSynchronize(consumer))
    ok(driver.cuStreamSynchronize(producer))
    same(number.value, 21)


@never_unasked
def test_use_after_a_free_in_another_stream_is_a_fault():
    start()
    scope = Scope()
    user, freer = scope.stream(), scope.stream()
    address = ok(driver.cuMemAllocAsync(16, user))
    ok(driver.cuMemsetD8Async(address, 0, 16, user))
    ok(driver.cuMemFreeAsync(address, freer))
    ok(driver.cuStreamSynchronize(freer))
    explains(driver.cuStreamSynchronize(user), "ILLEGAL_ADDRESS", "was not allocated")


@on_cpu
def test_graph_that_outlives_its_memory_faults():
    context = start()
    scope = Scope()
    graph, address = scope.graph(), ok(driver.cuMemAlloc(8))
    ok(driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(scope.memory(8), address, 8), context))
    executable = scope.executable(graph)
    ok(driver.cuMemFree(address))
    ok(driver.cuGraphLaunch(executable, 0))
    explains(driver.cuStreamSynchronize(0), "ILLEGAL_ADDRESS", "was not allocated")


@functools.partial(on_cpu, CUPRIC_CPU_DELAY_MS="soon")
def test_bad_delay():
    explains(driver.cuInit(0), "INVALID_VALUE", 'CUPRIC_CPU_DELAY_MS is "soon"')


@on_cpu
def test_any_amount_of_work_can_be_blocked_at_once():
    """Each host function waits for its turn behind the first, which waits for the last stream."""
    start()
    scope = Scope()
    number, sleep = scope.number(), ctypes.cast(ctypes.CDLL(None).usleep, ctypes.c_void_p).value

    def wait(_):
        deadline = time.monotonic() + 30
        while not number.value and time.monotonic() < deadline:
            time.sleep(0.01)
        same(number.value, 1)

    ok(driver.cuLaunchHostFunc(scope.stream(), scope.function(wait), 0))
    time.sleep(0.1)
    for _ in range(300):
        ok(driver.cuLaunchHostFunc(scope.stream(), sleep, 0))
    ok(scope.append(scope.stream(), number, 1))
    ok(driver.cuCtxSynchronize())


@on_cpu
def test_version_is_no_older_than_the_compiler():
    major, minor = ok(nvrtc.nvrtcVersion())
    assert ok(driver.cuDriverGetVersion()) == ok(runtime.cudaRuntimeGetVersion()) >= 1000 * major + 10 * minor


@on_cpu
def test_new_memory_is_not_zeroed():
    start()
    managed = driver.cuMemAllocManaged(64, CU.MEM_ATTACH_GLOBAL)
    for result in (driver.cuMemAlloc(64), driver.cuMemAllocAsync(64, 0), driver.cuMemAllocHost(64), managed):
        same(read(ok(result), 64), b"\xcd" * 64)


@on_cpu
def test_pageable_memory_that_is_not_there():
    start()
    explains(driver.cuMemcpyDtoH(4096, ok(driver.cuMemAlloc(8)), 8), "INVALID_VALUE", "not all mapped")


@on_cpu
def test_what_is_absent_is_refused_by_name():
    start()
    explains(driver.cuMemAddressReserve(1 << 21, 0, 0, 0), "NOT_SUPPORTED", "cuMemAddressReserve")
    gives(refusal := runtime.cudaIpcGetMemHandle(1), "NotSupported")
    assert b"cudaIpcGetMemHandle" in ok(runtime.cudaGetErrorString(refusal[0]))
    gives(runtime.cudaGetLastError(), "NotSupported")


@on_cpu
def test_options_that_are_refused():
    start()
    scope, text = Scope(), b".version 8.0 .target sm_90 .address_size 64\0"
    for option, words in ((CU.JIT_LTO, "use nvJitLink"), (CU.JIT_GLOBAL_SYMBOL_COUNT, "host addresses")):
        explains(driver.cuModuleLoadDataEx(text, 1, [option], [1]), "NOT_SUPPORTED", words)
        ok(driver.cuModuleLoadDataEx(text, 1, [option], [0]))
    explains(driver.cuModuleLoad(b"/"), "FILE_NOT_FOUND", "not a regular file")

    number, shape = scope.number(), {f"{what}Dim{axis}": 1 for what in ("grid", "block") for axis in "XYZ"}

    def launch_with(name):
        attribute = driver.CUlaunchAttribute(id=getattr(CU, f"LAUNCH_ATTRIBUTE_{name}"))
        config = driver.CUlaunchConfig(**shape, attrs=[attribute], numAttrs=1)
        return driver.cuLaunchKernelEx(config, scope.count_kernel, packed(ctypes.addressof(number)), 0)

    ok(launch_with("PRIORITY"))
    explains(launch_with("LAUNCH_COMPLETION_EVENT"), "NOT_SUPPORTED", "launch attribute 12")
    explains(launch_with("SYNCHRONIZATION_POLICY"), "INVALID_VALUE", "not an attribute of a launch")
    ok(driver.cuCtxSynchronize())
    same(number.value, 1)


@on_cpu
def test_words_for_an_error_that_is_not_the_latest():
    start()
    explains(driver.cuMemAlloc(0), "INVALID_VALUE", "0 bytes")
    explains(driver.cuEventQuery(1), "INVALID_HANDLE", "names no event")
    same(ok(driver.cuGetErrorString(CU.CUDA_ERROR_INVALID_VALUE)), b"an argument is not acceptable")
    same(ok(driver.cuGetErrorString(CU.CUDA_ERROR_OUT_OF_MEMORY)), b"out of memory")


@on_cpu
def test_edge_with_data():
    start()
    scope = Scope()
    number, graph = scope.number(), scope.graph()
    first, second = (scope.add_append(graph, [], number, digit) for digit in (1, 2))
    data = driver.CUgraphEdgeData(
        type=CU.GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, from_port=driver.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
    )
    ok(driver.cuGraphAddDependencies(graph, [first], [second], [data], 1))
    _, _, (found,), _ = ok(driver.cuGraphGetEdges(graph, 1))
    same((found.type, found.from_port, found.to_port), (data.type, data.from_port, 0))
    ok(driver.cuGraphRemoveDependencies(graph, [first], [second], [data], 1))
    data.to_port = 1
    gives(driver.cuGraphAddDependencies(graph, [first], [second], [data], 1), "INVALID_VALUE")


@on_cpu
def test_long_and_deep_graphs():
    start()
    scope = Scope()
    graph, number, last = scope.graph(), scope.number(), []
    for _ in range(100000):
        last = [ok(driver.cuGraphAddEmptyNode(graph, last, len(last)))]
    scope.add_append(graph, last, number, 7)
    same(result_of(scope.executable(graph), number), 7)
    inner = scope.graph()
    for _ in range(64):
        ok(driver.cuGraphAddChildGraphNode(outer := scope.graph(), None, 0, inner))
        inner = outer
    explains(driver.cuGraphAddChildGraphNode(scope.graph(), None, 0, inner), "NOT_SUPPORTED", "64 deep")


def call_everything(handle, with_pointers):
    """Calls each function of the driver as C would, and gives its status and whether it takes a handle."""
    description = read_description(API_FOLDER / "driver.api")
    handles = {item.name for item in description.types if isinstance(item, Typedef) and item.kind == "handle"}
    library = ctypes.CDLL(PACKAGE / "lib/cupric-cpu/libcuda.so.1")

    def argument(parameter):
        if parameter.stars:
            return ctypes.create_string_buffer(4096) if with_pointers else None
        # An empty copy would succeed without a look at its handles.
        return ctypes.c_uint64(handle if parameter.base in handles else parameter.name == "ByteCount")

    for function in description.functions:
        symbol = function.name + function.notes.get("links", "") + function.notes.get("per_thread", "")
        status = library[symbol](*map(argument, function.parameters))
        yield function.name, status, any(each.type in handles for each in function.parameters)


@on_cpu
def test_every_call_refuses_a_bad_handle():
    context = start()
    stale = ok(driver.cuEventCreate(0))
    ok(driver.cuEventDestroy(stale))
    for handle in (int(stale), 0xDEADBEEF):
        for name, status, takes_handle in call_everything(handle, with_pointers=True):
            same(takes_handle and status == 0, False, name)
            same(start(), context)


@on_cpu
def test_every_call_survives_null_pointers():
    start()
    statuses = []
    for _, status, _ in call_everything(0, with_pointers=False):
        statuses.append(status)
        start()
    assert statuses.count(CU.CUDA_ERROR_INVALID_VALUE) > 100
