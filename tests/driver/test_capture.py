"""Capturing streams into graphs, and what spoils a capture."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import (
    CU,
    assert_status,
    compiled,
    launch,
    location,
    on_new_thread,
    pool_properties,
    read,
    result_of,
)
from tests.driver.scope import CALLBACK, SOURCE
from tests.support import ok

GLOBAL, LOCAL, RELAXED = driver.CUstreamCaptureMode
NONE, ACTIVE, INVALIDATED = driver.CUstreamCaptureStatus


def begin(scope, mode=GLOBAL, flags=CU.STREAM_NON_BLOCKING):
    stream = scope.stream(flags)
    ok(driver.cuStreamBeginCapture(stream, mode))
    return stream


def end(scope, stream):
    return scope.own(driver.cuStreamEndCapture(stream), driver.cuGraphDestroy)


def status(stream):
    return ok(driver.cuStreamIsCapturing(stream))


def follow(stream, other, event):
    ok(driver.cuEventRecord(event, other))
    return driver.cuStreamWaitEvent(stream, event, 0)


def test_work_is_recorded_and_not_run(scope):
    number, result, seen = scope.number(), scope.memory(8), []
    stream = begin(scope)
    scratch = ok(driver.cuMemAllocAsync(8, stream))
    ok(driver.cuMemsetD8Async(scratch, 4, 1, stream))
    ok(driver.cuMemcpyDtoHAsync(ctypes.addressof(number), scratch, 1, stream))
    ok(driver.cuMemFreeAsync(scratch, stream))
    ok(scope.append(stream, number, 2))
    ok(driver.cuLaunchHostFunc(stream, scope.function(lambda _: seen.append(number.value)), 0))
    ok(driver.cuStreamWriteValue32(stream, result, 9, 0))
    graph = end(scope, stream)
    ok(driver.cuCtxSynchronize())
    assert (status(stream), number.value, seen) == (NONE, 0, [])
    kinds = [ok(driver.cuGraphNodeGetType(node)).name for node in ok(driver.cuGraphGetNodes(graph, 7))[0]]
    expected = ["MEM_ALLOC", "MEMSET", "MEMCPY", "MEM_FREE", "KERNEL", "HOST", "BATCH_MEM_OP"]
    assert kinds == [f"CU_GRAPH_NODE_TYPE_{kind}" for kind in expected]
    executable = scope.executable(graph)
    launch(executable)
    launch(executable)
    assert (seen, read(result, 1)) == ([42, 42], b"\x09")


def test_streams_fork_and_join(scope):
    number, aside, event, other = scope.number(), scope.number(), scope.event(), scope.stream()
    stream = begin(scope)
    ok(scope.append(stream, number, 1))
    ok(follow(other, stream, event))
    assert status(other) == ACTIVE
    first, second = (ok(driver.cuStreamGetCaptureInfo(each))[1:4] for each in (stream, other))
    assert first == second
    ok(scope.append(other, number, 2))
    ok(scope.append(stream, aside, 7))
    ok(follow(stream, other, event))
    assert ok(driver.cuStreamGetCaptureInfo(stream))[-1] == 2
    ok(scope.append(stream, number, 3))
    graph = end(scope, stream)
    assert (status(other), ok(driver.cuGraphGetEdges(graph))[-1]) == (NONE, 4)
    assert (result_of(scope.executable(graph), number), aside.value) == (123, 7)
    assert_status(driver.cuEventQuery(event), "INVALID_VALUE")
    assert_status(driver.cuStreamWaitEvent(other, event, 0), "INVALID_VALUE")


def test_capture_into_a_graph_and_between_its_nodes(scope):
    graph, stream, number = scope.graph(), scope.stream(), scope.number()
    first = scope.add_append(graph, [], number, 1)
    ok(driver.cuStreamBeginCaptureToGraph(stream, graph, [first], None, 1, GLOBAL))
    ok(scope.append(stream, number, 2))
    _, _, target, last, _, _ = ok(driver.cuStreamGetCaptureInfo(stream))
    third = scope.add_append(target, last, number, 3)
    replace = CU.STREAM_SET_CAPTURE_DEPENDENCIES
    ok(driver.cuStreamUpdateCaptureDependencies(stream, [third], None, 1, replace))
    assert_status(driver.cuStreamUpdateCaptureDependencies(stream, [third], None, 1, 0x100), "INVALID_VALUE")
    ok(scope.append(stream, number, 4))
    assert ok(driver.cuStreamEndCapture(stream)) == graph
    assert (ok(driver.cuGraphGetEdges(graph))[-1], result_of(scope.executable(graph), number)) == (3, 1234)
    assert_status(
        driver.cuStreamUpdateCaptureDependencies(stream, [third], None, 1, replace), "ILLEGAL_STATE"
    )


def test_external_events_become_nodes(scope):
    event, stream = scope.event(), begin(scope)
    ok(driver.cuStreamWaitEvent(stream, event, CU.EVENT_WAIT_EXTERNAL))
    ok(driver.cuEventRecordWithFlags(event, stream, CU.EVENT_RECORD_EXTERNAL))
    nodes, _ = ok(driver.cuGraphGetNodes(end(scope, stream), 2))
    kinds = [ok(driver.cuGraphNodeGetType(node)) for node in nodes]
    assert kinds == [CU.GRAPH_NODE_TYPE_WAIT_EVENT, CU.GRAPH_NODE_TYPE_EVENT_RECORD]


def test_beginning_and_ending(scope):
    assert_status(driver.cuStreamBeginCapture(driver.CU_STREAM_LEGACY, GLOBAL), "STREAM_CAPTURE_UNSUPPORTED")
    assert_status(driver.cuStreamBeginCapture(scope.stream(), 99), "INVALID_VALUE")
    assert_status(driver.cuStreamEndCapture(scope.stream()), "ILLEGAL_STATE")
    stream = begin(scope)
    assert_status(driver.cuStreamBeginCapture(stream, GLOBAL), "ILLEGAL_STATE")
    assert ok(driver.cuGraphGetNodes(end(scope, stream)))[1] == 0
    ok(driver.cuStreamBeginCapture(driver.CU_STREAM_PER_THREAD, GLOBAL))
    end(scope, driver.CU_STREAM_PER_THREAD)


SPOILERS = {
    "stream wait": (lambda t: driver.cuStreamSynchronize(t["stream"]), "STREAM_CAPTURE_UNSUPPORTED"),
    "stream query": (lambda t: driver.cuStreamQuery(t["stream"]), "STREAM_CAPTURE_UNSUPPORTED"),
    "context wait": (lambda t: driver.cuCtxSynchronize(), "STREAM_CAPTURE_UNSUPPORTED"),
    "callback": (
        lambda t: driver.cuStreamAddCallback(t["stream"], t["callback"], 0, 0),
        "STREAM_CAPTURE_UNSUPPORTED",
    ),
    "graph": (lambda t: driver.cuGraphLaunch(t["executable"], t["stream"]), "STREAM_CAPTURE_UNSUPPORTED"),
    "legacy stream": (lambda t: driver.cuMemsetD8(t["address"], 0, 1), "STREAM_CAPTURE_IMPLICIT"),
    "captured event": (lambda t: driver.cuEventSynchronize(t["inside"]), "CAPTURED_EVENT"),
    "outside event": (
        lambda t: driver.cuStreamWaitEvent(t["stream"], t["outside"], 0),
        "STREAM_CAPTURE_ISOLATION",
    ),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_spoilt_capture(scope, name):
    number, other, graph = scope.number(), scope.stream(), scope.graph()
    scope.add_append(graph, [], number, 1)
    things = {
        "address": scope.memory(1),
        "inside": scope.event(),
        "outside": scope.event(),
        "callback": scope.function(lambda *_: None, CALLBACK),
        "executable": scope.executable(graph),
    }
    ok(scope.append(other, number, 1))
    ok(driver.cuEventRecord(things["outside"], other))
    stream = things["stream"] = begin(scope, RELAXED, flags=0)
    ok(driver.cuEventRecord(things["inside"], stream))
    call, expected = SPOILERS[name]
    assert_status(call(things), expected)
    assert status(stream) == INVALIDATED
    assert_status(scope.append(stream, number, 1), "STREAM_CAPTURE_INVALIDATED")
    assert_status(driver.cuStreamEndCapture(stream), "STREAM_CAPTURE_INVALIDATED")
    assert status(stream) == NONE


def test_legacy_stream_beside_a_capture(scope):
    address = scope.memory(1)
    stream = begin(scope, flags=0)
    assert_status(driver.cuStreamIsCapturing(0), "STREAM_CAPTURE_IMPLICIT")
    end(scope, stream)
    stream = begin(scope)
    assert_status(driver.cuMemsetD8(address, 0, 1), "SUCCESS")
    end(scope, stream)


def test_streams_that_do_not_match(scope):
    number, event, other = scope.number(), scope.event(), scope.stream()
    stream = begin(scope)
    ok(follow(other, stream, event))
    ok(scope.append(other, number, 1))
    assert_status(driver.cuStreamEndCapture(stream), "STREAM_CAPTURE_UNJOINED")
    assert (status(stream), status(other)) == (NONE, NONE)
    stream = begin(scope)
    ok(follow(other, stream, event))
    assert_status(driver.cuStreamEndCapture(other), "STREAM_CAPTURE_UNMATCHED")
    assert_status(driver.cuStreamEndCapture(stream), "STREAM_CAPTURE_INVALIDATED")
    assert_status(follow(begin(scope), begin(scope), event), "STREAM_CAPTURE_MERGE")


def test_ending_on_another_thread(scope, context):
    strict = begin(scope, LOCAL)
    assert_status(
        on_new_thread(lambda: driver.cuStreamEndCapture(strict), context), "STREAM_CAPTURE_WRONG_THREAD"
    )
    relaxed = begin(scope, RELAXED)
    on_new_thread(lambda: end(scope, relaxed), context)


@pytest.mark.parametrize(
    ("mode", "thread_mode", "elsewhere", "allowed"),
    [
        (GLOBAL, GLOBAL, False, False),
        (GLOBAL, GLOBAL, True, False),
        (GLOBAL, LOCAL, True, True),
        (GLOBAL, RELAXED, False, True),
        (LOCAL, GLOBAL, False, False),
        (LOCAL, GLOBAL, True, True),
        (RELAXED, GLOBAL, False, True),
    ],
)
def test_modes(scope, context, mode, thread_mode, elsewhere, allowed):
    def allocate():
        assert ok(driver.cuThreadExchangeStreamCaptureMode(thread_mode)) == GLOBAL
        result = driver.cuMemAlloc(16)
        assert ok(driver.cuThreadExchangeStreamCaptureMode(GLOBAL)) == thread_mode
        return result

    stream = begin(scope, mode)
    result = on_new_thread(allocate, context) if elsewhere else allocate()
    assert_status(result, "SUCCESS" if allowed else "STREAM_CAPTURE_UNSUPPORTED")
    assert status(stream) == (ACTIVE if allowed else INVALIDATED)
    if allowed:
        scope.own(result, driver.cuMemFree)


def test_calls_beside_a_strict_capture(scope):
    stream, other, event, address = scope.stream(), scope.stream(), scope.event(), scope.memory(1)
    managed = scope.own(driver.cuMemAllocManaged(16, CU.MEM_ATTACH_GLOBAL), driver.cuMemFree)
    ok(driver.cuEventRecord(event, other))
    pool, default = (
        scope.own(driver.cuMemPoolCreate(pool_properties()), driver.cuMemPoolDestroy),
        ok(driver.cuDeviceGetMemPool(0)),
    )
    threshold, here = CU.MEMPOOL_ATTR_RELEASE_THRESHOLD, location("DEVICE")
    access = driver.CUmemAccessDesc(location=here, flags=CU.MEM_ACCESS_FLAGS_PROT_READWRITE)
    shape = driver.CUDA_ARRAY3D_DESCRIPTOR(Width=8, Format=1, NumChannels=1)
    library = driver.cuLibraryLoadData(compiled(SOURCE), [], [], 0, [], [], 0)
    graph = scope.graph()
    forbidden = [
        (driver.cuPointerSetAttribute, 0, CU.POINTER_ATTRIBUTE_SYNC_MEMOPS, address),
        (driver.cuMemAdvise, managed, 16, CU.MEM_ADVISE_SET_READ_MOSTLY, here),
        (driver.cuStreamAttachMemAsync, other, managed, 0, CU.MEM_ATTACH_GLOBAL),
        (driver.cuDeviceSetMemPool, 0, default),
        (driver.cuMemSetMemPool, here, CU.MEM_ALLOCATION_TYPE_PINNED, default),
        (driver.cuMemPoolCreate, pool_properties()),
        (driver.cuMemPoolDestroy, pool),
        (driver.cuMemPoolGetAttribute, pool, threshold),
        (driver.cuMemPoolSetAttribute, pool, threshold, driver.cuuint64_t(1)),
        (driver.cuMemPoolGetAccess, pool, here),
        (driver.cuMemPoolSetAccess, pool, [access], 1),
        (driver.cuMemPoolTrimTo, pool, 0),
        (driver.cuMemFreeAsync, scope.own(driver.cuMemAllocAsync(16, other), driver.cuMemFree), other),
        (driver.cuArrayDestroy, scope.own(driver.cuArray3DCreate(shape), driver.cuArrayDestroy)),
        (driver.cuCtxSetLimit, CU.LIMIT_STACK_SIZE, 1024),
        (driver.cuCtxSetCacheConfig, CU.FUNC_CACHE_PREFER_NONE),
        (driver.cuModuleUnload, scope.own(driver.cuModuleLoadData(compiled(SOURCE)), driver.cuModuleUnload)),
        (driver.cuLibraryUnload, scope.own(library, driver.cuLibraryUnload)),
        (driver.cuGraphInstantiate, graph, 0),
        (driver.cuGraphExecDestroy, scope.executable(graph)),
        (driver.cuProfilerStart,),
        (driver.cuProfilerStop,),
        (driver.cuMemAllocHost, 16),
        (driver.cuMemFree, address),
        (driver.cuMemAllocAsync, 16, other),
        (driver.cuArray3DCreate, shape),
        (driver.cuStreamQuery, other),
        (driver.cuStreamSynchronize, other),
        (driver.cuEventQuery, event),
        (driver.cuEventSynchronize, event),
        (driver.cuStreamAttachMemAsync, stream, managed, 0, CU.MEM_ATTACH_GLOBAL),
        (driver.cuStreamGetFlags, stream),
        (driver.cuStreamGetId, stream),
        (driver.cuStreamGetDevice, stream),
    ]
    for call, *arguments in forbidden:
        ok(driver.cuStreamBeginCapture(stream, GLOBAL))
        assert call(*arguments)[0] == CU.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call.__name__
        assert driver.cuStreamEndCapture(stream)[0] == CU.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, call.__name__
    ok(driver.cuStreamBeginCapture(stream, GLOBAL))
    assert_status(driver.cuStreamGetPriority(stream), "SUCCESS")
    assert_status(driver.cuStreamGetCtx(stream), "SUCCESS")
    assert_status(driver.cuMemGetInfo(), "SUCCESS")
    assert_status(driver.cuDeviceGetMemPool(0), "SUCCESS")
    assert_status(driver.cuDeviceGetGraphMemAttribute(0, CU.GRAPH_MEM_ATTR_USED_MEM_HIGH), "SUCCESS")
    assert_status(driver.cuDeviceGraphMemTrim(0), "SUCCESS")
    assert_status(driver.cuMemPrefetchAsync(managed, 16, here, 0, other), "SUCCESS")
    end(scope, stream)
