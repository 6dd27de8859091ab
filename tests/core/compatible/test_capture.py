"""GraphBuilder, Graph and GraphMemoryResource."""

import ctypes
import gc

import pytest
from cuda.core import GraphMemoryResource, launch
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.graph import GraphBuilder, GraphCompleteOptions, GraphDebugPrintOptions

from tests.core.helpers import ONE, adder, fetch, kernel_of, zeros


def adding(device, out, *steps):
    kernel, builder = adder(), device.create_graph_builder().begin_building()
    for step in steps:
        launch(builder, ONE, kernel, out, step)
    return builder.end_building()


def test_capture_runs_nothing_and_replays(device, stream):
    out = zeros(device, stream)
    builder = adding(device, out, 1, 10)
    assert fetch(out, stream) == [0]
    graph = builder.complete(GraphCompleteOptions(upload_stream=stream, use_node_priority=True))
    builder.close()
    graph.upload(stream)
    for _ in range(3):
        graph.launch(stream)
    assert int(graph.handle)
    graph.close()
    graph.close()
    assert fetch(out, stream) == [33]
    assert (builder.is_closed, graph.is_closed) == (True, True)
    for call in (lambda: graph.launch(stream), builder.complete, lambda: builder.stream):
        with pytest.raises(RuntimeError, match="has been closed"):
            call()


@pytest.mark.parametrize("mode", ["relaxed", "global", "thread_local"])
def test_stages(stream, mode):
    def refuses(call, message):
        with pytest.raises(RuntimeError, match=f"(?i){message}"):
            call()

    builder = stream.create_graph_builder()
    assert (builder.is_building, builder.is_join_required, builder.stream) == (False, False, stream)
    assert builder.__cuda_stream__() == stream.__cuda_stream__()
    refuses(builder.end_building, "is not building")
    with pytest.raises(ValueError, match="Unsupported build mode"):
        builder.begin_building("eager")
    assert builder.begin_building(mode).is_building
    refuses(builder.begin_building, "is already building")
    refuses(builder.complete, "has not finished building")
    assert not builder.end_building().is_building
    refuses(builder.begin_building, "cannot resume")


def test_abandoned_capture_frees_its_stream(device, stream):
    stream.create_graph_builder().begin_building().close()
    assert fetch(zeros(device, stream), stream) == [0]


def test_update(device, stream):
    out = zeros(device, stream)
    graph = adding(device, out, 1).complete()
    graph.launch(stream)
    graph.update(adding(device, out, 100))
    graph.launch(stream)
    with pytest.raises(CUDAError, match=r"(?i)topology"):
        graph.update(adding(device, out, 5, 5))
    graph.launch(stream)
    assert fetch(out, stream) == [201]
    with pytest.raises(TypeError):
        graph.update(3)


def test_split_join_and_embed(device, stream):
    left, right = zeros(device, stream), zeros(device, stream)
    child, total = adding(device, left, 100), kernel_of("int *a, int *b", "*a += *b;")
    builder = device.create_graph_builder().begin_building()
    same, branch = builder.split(2)
    assert (same, branch.is_join_required, branch.is_building) == (builder, True, True)
    launch(same, ONE, adder(), left, 1)
    launch(branch, ONE, adder(), right, 10)
    assert GraphBuilder.join(branch, same) is builder
    assert branch.is_closed
    launch(builder, ONE, total, left, right)
    builder.embed(child)
    launch(builder, ONE, total, right, left)
    for call, error in [
        (lambda: builder.split(1), ValueError),
        (lambda: builder.join(builder), ValueError),
        (lambda: builder.join(builder, 3), TypeError),
    ]:
        with pytest.raises(error):
            call()
    builder.end_building().complete().launch(stream)
    assert (fetch(left, stream), fetch(right, stream)) == ([111], [121])


def test_callbacks(device, stream):
    calls = []
    native = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda data: calls.append(ctypes.string_at(data, 3)))
    builder = device.create_graph_builder().begin_building()
    builder.callback(lambda: calls.append("python"))
    builder.callback(native, user_data=b"abc")
    for function, data, error in [
        (3, None, TypeError),
        (print, 1, ValueError),
        (ctypes.CFUNCTYPE(ctypes.c_int)(int), None, TypeError),
    ]:
        with pytest.raises(error):
            builder.callback(function, user_data=data)
    graph = builder.end_building().complete()
    del builder
    gc.collect()
    assert not calls
    graph.launch(stream)
    graph.launch(stream)
    stream.sync()
    assert calls == ["python", b"abc"] * 2


def test_graph_memory(device, stream):
    resource, out, kernel = GraphMemoryResource(device), zeros(device, stream), adder()
    assert resource is GraphMemoryResource(0)
    assert (resource.device_id, resource.is_device_accessible, resource.is_host_accessible) == (
        0,
        True,
        False,
    )
    with pytest.raises(RuntimeError, match="non-capturing stream"):
        resource.allocate(4, stream=stream)
    builder = device.create_graph_builder().begin_building()
    with pytest.raises(RuntimeError, match="capturing stream"):
        device.allocate(4, stream=builder)
    with resource.allocate(4, stream=builder) as scratch:
        scratch.copy_from(out, stream=builder)
        launch(builder, ONE, kernel, scratch, 7)
        scratch.copy_to(out, stream=builder)
    graph = builder.end_building().complete()
    graph.launch(stream)
    graph.launch(stream)
    assert fetch(out, stream) == [14]
    assert resource.attributes.reserved_mem_high >= resource.attributes.used_mem_high > 0
    graph.close()
    builder.close()
    resource.trim()
    resource.attributes.used_mem_high = 0
    assert resource.attributes.used_mem_high == resource.attributes.used_mem_current
    with pytest.raises(AttributeError, match="zero"):
        resource.attributes.used_mem_high = 1


def test_debug_print(device, stream, tmp_path):
    builder = adding(device, zeros(device, stream), 1, 2)
    builder.debug_dot_print(str(tmp_path / "graph.dot"), GraphDebugPrintOptions(verbose=True))
    text = (tmp_path / "graph.dot").read_text()
    assert text.startswith("digraph")
    assert text.count("->") == 1
