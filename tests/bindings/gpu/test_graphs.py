"""Lists of nodes and edges, in today's forms and in CUDA 12's, from a real driver."""

import pytest

from tests.support import download, ok, output_of, python

pytestmark = pytest.mark.gpu


@pytest.fixture
def graph(api):
    made = ok(api.GraphCreate(0))
    yield made
    ok(api.GraphDestroy(made))


def test_lists_have_the_capacity_asked_for(api, graph):
    first = ok(api.GraphAddEmptyNode(graph, None, 0))
    second = ok(api.GraphAddEmptyNode(graph, [first], 1))
    assert ok(api.GraphGetNodes(graph)) == ([], 2)
    nodes, count = ok(api.GraphGetNodes(graph, 3))
    assert (set(nodes[:2]), int(nodes[2]), count) == ({first, second}, 0, 2)
    assert ok(api.GraphGetRootNodes(graph, 1)) == ([first], 1)
    sources, targets, (data,), count = ok(api.GraphGetEdges(graph, 1))
    assert (sources, targets, data.from_port, count) == ([first], [second], 0, 1)
    assert ok(api.GraphNodeGetDependencies(second, 1))[::2] == ([first], 1)
    assert ok(api.GraphNodeGetDependentNodes(first, 1))[::2] == ([second], 1)


@pytest.mark.parametrize("edge_data", [(), (None,)], ids=["12", "13"])
def test_nodes_and_edges_in_both_forms(api, graph, edge_data):
    empty = api.pick("CUgraphNodeParams", "cudaGraphNodeParams")(type=5)
    first = ok(api.GraphAddNode(graph, None, *edge_data, 0, empty))
    second = ok(api.GraphAddNode(graph, [first], *edge_data, 1, empty))
    assert ok(api.GraphGetEdges(graph))[-1] == 1
    ok(api.GraphRemoveDependencies(graph, [first], [second], *edge_data, 1))
    assert ok(api.GraphGetEdges(graph))[-1] == 0
    ok(api.GraphAddDependencies(graph, [second], [first], *edge_data, numDependencies=1))
    assert ok(api.GraphGetEdges(graph, 1))[:2] == ([second], [first])


@pytest.mark.parametrize("edge_data", [(), (None,)], ids=["12", "13"])
def test_capture(api, device, stream, edge_data):
    buffer = device.allocate(4, stream=stream)
    assert ok(api.StreamGetCaptureInfo(stream.handle))[3:] == ([], [], 0)
    ok(api.StreamBeginCapture(stream.handle, 0))
    buffer.fill(7, stream=stream)
    status, _, graph, (node,), (_,), count = ok(api.StreamGetCaptureInfo(stream.handle))
    assert (status, count) == (1, 1)
    ok(api.StreamUpdateCaptureDependencies(stream.handle, [node], *edge_data, 1, 1))
    assert ok(api.StreamEndCapture(stream.handle)) == graph

    parameters = api.pick("CUDA_GRAPH_INSTANTIATE_PARAMS", "cudaGraphInstantiateParams")(result_out=1)
    executable = ok(api.GraphInstantiateWithParams(graph, parameters))
    assert parameters.result_out == 0
    ok(api.GraphLaunch(executable, stream.handle))
    assert download(buffer, stream) == b"\7" * 4
    ok(api.GraphExecDestroy(executable))
    ok(api.GraphDestroy(graph))


def test_conditional_node_gives_its_bodies(api, graph):
    node = api.pick("CUgraphNodeParams", "cudaGraphNodeParams")(type=13)
    context = ()
    if api.prefix == "cu":
        context = (ok(api.CtxGetCurrent()),)
        node.conditional.ctx = context[0]
    node.conditional.handle = ok(api.GraphConditionalHandleCreate(graph, *context, 0, 0))
    node.conditional.size = 2
    ok(api.GraphAddNode(graph, None, None, 0, node))
    assert [ok(api.GraphGetNodes(body))[1] for body in node.conditional.phGraph_out] == [0, 0]


def test_capture_mode_is_exchanged(api):
    before = ok(api.ThreadExchangeStreamCaptureMode(2))
    assert ok(api.ThreadExchangeStreamCaptureMode(before)) == 2


@pytest.mark.parametrize(("choice", "status"), [("1", "0"), ("0", "900"), (None, "900")])
def test_per_thread_default_stream(api, choice, status):
    # Only the per-thread default stream can be captured.
    code = f"""
        from cupric.core import Device
        from {api.module.__name__} import {api.prefix}StreamBeginCapture as begin
        Device().set_current()
        print(int(begin(0, 0)[0]))
    """
    assert output_of(python(code), CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=choice) == status
